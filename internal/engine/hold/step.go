package hold

import (
	"math"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/message"
)

// A message with no delivery left is dropped if its reader dies before saving it, and its count can be seen
// only once it has been sent. So what a look can lose is what it has asked for and not yet saved. This
// file decides how much that is.

const (
	// CarefulStep is the most messages that are unsaved at a time where any may have no delivery left.
	CarefulStep = 16
	// sampleSize is how many returned messages must have shown deliveries to spare before the rest are trusted to.
	sampleSize = 1000
)

// StepRule is all that decides how many messages a look may ask for at once.
type StepRule struct {
	Limit topology.Fact[int]
	// Inherits means that a message can arrive with the deliveries that it used in another queue.
	Inherits bool
	// ArrivesSpent means that the limits upstream are not known to leave such a message any.
	ArrivesSpent bool
	// Retaking means that this process has lost a hold of the queue, so the returned messages are those that it has seen.
	Retaking bool
	Before   KnownCounts
	Seen     Observed
}

// MayBeSpent reports whether a message that has not been seen yet may have no delivery left. Without
// inheritance only a returned message can, and those all come before the first fresh one.
func (p StepRule) MayBeSpent() bool { return p.Limit.IsKnown() && (p.Inherits || !p.Seen.Fresh) }

// Step is how many messages may be asked for before they have been seen and saved.
//
// The first message comes alone. Where messages can arrive spent it says nothing of the next, since each has its own
// history. Elsewhere returned messages take turns at the head, so their counts rise together, and a thousand that have
// deliveries to spare speak for the rest.
//
// A run that reconnects needs no such sample, and must not wait for one:
// until it may ask for many, it cancels its consumers, and another node's death would leave their messages unreachable.
func (p StepRule) Step() int {
	nearLimit := p.Seen.NearLimit > 0 || p.Before.Unreturnable || Few(p.Limit, p.Before.Deliveries)
	switch {
	case !p.MayBeSpent():
		return math.MaxInt
	case p.Seen.Taken == 0 && !p.Seen.GivenBack:
		return 1
	case p.ArrivesSpent, nearLimit, p.Seen.Taken < sampleSize && !p.Retaking:
		return CarefulStep
	}
	return math.MaxInt
}

// inherits reports whether a dead letter keeps its delivery count on this broker.
func (f Facts) inherits() bool { return topology.MayHave(f.Version, topology.InheritedDeliveryCount) }

// goesBy reports whether the delivery count in a message's header is the one that the queue goes by.
//
// On a first delivery the header is whatever the message came with. Up to RabbitMQ 4.2, a message that has used
// up a quorum queue reaches the next one marked as redelivered and with a count above the limit, and yet has
// all its deliveries there. That is told from a real count by the queue having no returned messages.
func (f Facts) goesBy(m *message.Message, limit topology.Fact[int]) bool {
	most, limited := limit.Get()
	if !m.Redelivered || !limited {
		return false
	}
	if f.inherits() || f.Returned > 0 || m.DeliveryCount() <= most {
		return true
	}
	deaths := m.Deaths()
	return len(deaths) == 0 || deaths[0].Reason != "delivery_limit"
}
