package hold

import "github.com/acemq/acemq-tui/internal/cluster/topology"

// Exit is the way in which a lease lets go.
type Exit uint8

const (
	// Return gives the messages back. They have deliveries to spare, or the queue does not count them.
	Return Exit = iota
	// Renew publishes each message to the tail of its own queue, and removes the original once the
	// copy is confirmed. The counts start again.
	Renew
	// ReturnNearLimit gives back messages that are due for a renewal that cannot be had. The safety copy
	// has those that the queue may drop.
	ReturnNearLimit
)

// Holding is what a lease has when it is about to let go.
type Holding struct {
	// Limit is the delivery limit as it was read just now.
	Limit topology.Fact[int]
	// Count is the number of messages held, and Highest the highest delivery count among them. Both
	// cover every message that was taken, whether or not anyone has read it.
	Count, Highest int
	// CanRenew means that the connection stands, and that this login may publish.
	CanRenew bool
}

// ChooseExit decides how to let go.
func ChooseExit(h Holding) Exit {
	switch {
	case h.Count == 0, !Few(h.Limit, h.Highest):
		return Return
	case h.CanRenew:
		return Renew
	}
	return ReturnNearLimit
}

// Way is how messages are returned to a quorum queue, and what comes of that.
type Way struct {
	// Nack is by basic.nack. Otherwise their channels are closed, which always spends a delivery.
	Nack bool
	// Delayed means that the queue will hide them for a while.
	Delayed bool
}

// Drops reports whether a message with this delivery count would be dropped if it were returned in this way.
// A nack adds nothing to the count, but the queue still tests it against the limit.
func (w Way) Drops(limit topology.Fact[int], deliveries int) bool {
	if w.Nack {
		deliveries--
	}
	return Spent(limit, deliveries)
}

// ChooseReturn prefers a way that the queue's delayed retry lets through, and then one that spends no
// delivery. A queue with no limit has none to spend, and in a cluster that still has a 4.2 node it
// would put nacked messages at its tail.
func ChooseReturn(f Facts, limit topology.Fact[int]) Way {
	mayNack := f.Type == topology.Quorum && topology.NackKeepsOrder(f.Version)
	switch f.DelayedRetry {
	case topology.DelaysReturned:
		return Way{}
	case topology.DelaysFailed:
		return Way{Nack: mayNack, Delayed: !mayNack}
	case topology.DelaysAll:
		return Way{Nack: mayNack, Delayed: true}
	}
	return Way{Nack: mayNack && limit.IsKnown() && f.Assumed == ""}
}

// Count is what was seen of a queue around a return.
type Count struct {
	// Spent is how many of the returned messages had no delivery left by their headers.
	Spent int
	// Missing is by how many the queue's depth fell short afterwards. It is unknown if the connection was lost.
	Missing topology.Fact[int]
	// Explained means that messages could leave for another reason: a consumer, a TTL, a length limit or a delayed retry.
	Explained bool
}

// ReturnResult is what a count shows of returned messages. A greater one is worse.
type ReturnResult uint8

const (
	// Back means that the depth adds up, and that no message had run out of deliveries.
	Back ReturnResult = iota
	// Uncounted means that no message had run out of deliveries, but that the depth could not show them all back.
	Uncounted
	// Dropped means that exactly the messages with no delivery left are missing.
	Dropped
	// Doubtful means that the queue may have dropped some. Only comparing it with a copy can tell which.
	Doubtful
)

// JudgeReturn says what became of returned messages. A depth that adds up does not clear those that
// had no delivery left: new arrivals may have made up for them.
func JudgeReturn(c Count) ReturnResult {
	missing, counted := c.Missing.Get()
	switch {
	case c.Spent > 0 && counted && missing == c.Spent:
		return Dropped
	case c.Spent > 0:
		return Doubtful
	case counted && missing <= 0:
		return Back
	case counted && !c.Explained:
		return Doubtful // The limit may be lower than it was said to be.
	}
	return Uncounted
}
