package replay

import (
	"math/rand/v2"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
)

// A confirm does not show that a target kept a message. A full drop-head queue confirms it and pushes out
// its oldest, and a queue with a TTL confirms it and lets it expire. Nor does a consumer show it, since
// that may be slow, may leave, or may be a colleague's look. So a run reads each such target before each
// batch, and sends only what the reading has room for.
//
// This file adds the readings up, and shortage.go decides by them. Neither asks anything of the broker: fit.go does.

const (
	// shares is how many publishers can each take a share of the same free room without overfilling it.
	shares = 4
	// shortLine is how many messages a run lets wait in a target whose limit cannot be learnt, or that can go at any moment.
	shortLine = 10
	// trafficShowsWithin is how long a target must be idle before a run fills more than its share.
	trafficShowsWithin = 3 * time.Second
	// slowestConsumer is how long a consumer is taken to need for a message, until it shows that it is faster.
	slowestConsumer = time.Minute
	// A quorum queue gives a consumer that sets no prefetch count this many messages at once.
	quorumPrefetch = 2000
	// largestMessage is the broker's default limit from 4.0, and stands for a size that is not known yet.
	largestMessage = 16 << 20
)

// reading is one look at a target.
type reading struct {
	at time.Time
	// depth is unknown if the login may not ask the queue itself.
	depth topology.Fact[broker.Depth]
	// activity is unknown if the API was not asked this time, and absent if it does not answer.
	activity topology.Fact[topology.Activity]
	// atRest means that the broker has confirmed all that the run has sent.
	atRest bool
}

// gauge is all that a run has seen of one target. Only the publishing stage uses it.
type gauge struct {
	queue topology.Queue
	// blind means that there is no management API to tell the queue's limits.
	blind   bool
	allowed hazard.Set
	// isWork means that the messages are sent for the queue's consumers. In a parking queue, whoever takes
	// messages is an operator, who gives most of them back.
	isWork bool

	began, now       time.Time
	ready, consumers int
	// estimated means that those two are not the queue's own answer, but come from the API and what was sent.
	estimated bool
	// deepest is the most messages that the queue has been seen to have ready, and so can hold.
	deepest int
	// hadConsumers means that the queue has had one since the run began, so that waiting may help.
	hadConsumers bool
	// crowdedUntil is in the future while another publisher is taken to be filling the queue.
	crowdedUntil time.Time
	// hasTraffic means that another publisher has been seen at all, and backlog is the depth at the start.
	hasTraffic bool
	backlog    int

	// activity is as the API gave it at reportedAt. apiGone means that it has stopped answering.
	activity   topology.Activity
	reportedAt time.Time
	apiGone    bool
	// finishedAt is when consumers were last seen to finish a message.
	finishedAt time.Time
	// steady is how many held messages are other publishers' work in progress. See excuseSteadyWork.
	steady int

	// sent counts the run's messages, and taken those that have left the ready ones since.
	sent, taken series
	sizes       sizes
	// earlierSize is the mean size of the messages that were there before the run's, or 0 if that is unknown.
	earlierSize int64
	// restReady and restSent are the depth and the number sent at the last reading at rest.
	restReady, restSent int

	// count and size are the queue's limits as of the last reading, each with the next batch so far.
	count, size capacity
	wait        holdup
}

// capacity is a limit, how much of it is used, and how much of it the next batch is going to use.
type capacity struct {
	limit       topology.Fact[int64]
	used, batch int64
}

// admits reports whether the batch can grow by so much. A queue that others are using is filled to three
// quarters, since at the brim it is their next message that pushes one out.
func (c capacity) admits(more int64, shared bool) bool {
	limit, limited := c.limit.Get()
	if !limited {
		return true
	}
	top := limit
	if shared && c.used+c.batch > 0 {
		top -= limit / shares
	}
	withinShare := c.batch == 0 || c.batch+more <= (limit-c.used)/shares
	return withinShare && c.used+c.batch+more <= top
}

// observe takes a reading in, and starts a new batch.
func (g *gauge) observe(r reading) {
	first := g.began.IsZero()
	if first {
		g.began = r.at
	}
	g.now = r.at
	g.observeActivity(r.activity)
	depth, counted := r.depth.Get()
	g.estimated = !counted || g.isMadeUp(depth)
	if g.estimated {
		depth = broker.Depth{Ready: g.activity.Ready + g.unreported(), Consumers: g.activity.Consumers}
	}
	g.ready, g.consumers = depth.Ready, depth.Consumers
	g.deepest = max(g.deepest, g.ready)
	if first {
		g.backlog, g.hasTraffic = g.ready, g.activity.PublishRate > 0
	}
	g.hadConsumers = g.hadConsumers || g.consumed()
	if r.atRest {
		g.observeAtRest(first || g.estimated)
	}

	messages := g.ready + min(g.sent.total-g.restSent, window)
	if g.queue.DropsHead() {
		// The limit counts only ready messages, but the queue applies it again when held ones come back.
		messages += max(g.held()-g.steady, 0)
	}
	g.count = capacity{limit: factOf(g.queue.LengthLimit()), used: int64(messages)}
	g.size = capacity{limit: factOf(g.queue.SizeLimit())}
	if g.size.limit.IsKnown() {
		g.size.used = g.sizeOf(messages)
	}
}

// isMadeUp reports whether an empty answer is at odds with what else is known. The broker gives one for a quorum
// queue that has no leader and, in a cluster of mixed versions, for one whose leader is the newer.
func (g *gauge) isMadeUp(depth broker.Depth) bool {
	return depth.MayBeMadeUp(g.queue.Type == topology.Quorum) && !g.activity.Polled && g.activity.Ready+g.unreported() > 0
}

func factOf(value int64, present bool) topology.Fact[int64] {
	if present {
		return topology.Known(value)
	}
	return topology.Absent[int64]()
}

func (g *gauge) observeActivity(fact topology.Fact[topology.Activity]) {
	g.apiGone = g.apiGone || fact.IsAbsent()
	now, reported := fact.Get()
	if !reported {
		return
	}
	if now.FinishRate > 0 || !g.reportedAt.IsZero() && now.Finished > g.activity.Finished {
		g.finishedAt = g.now
	}
	g.activity, g.reportedAt = now, g.now
	if g.sent.total == 0 {
		g.earlierSize = now.MeanSize()
	}
}

// observeAtRest sets the depth against what the run has sent since the last such reading. More than that
// is another publisher's, and less has been taken by consumers.
func (g *gauge) observeAtRest(incomparable bool) {
	switch surplus := g.ready - g.restReady - (g.sent.total - g.restSent); {
	case incomparable:
	case surplus > 0:
		g.hasTraffic = true
		// Two runs that wait for each other must not both go on at the same moment.
		g.crowdedUntil = g.now.Add(500*time.Millisecond + rand.N(time.Second)) //nolint:gosec // It only breaks a tie.
	default:
		// What was there before may have expired, and says nothing of the consumers.
		g.taken.add(g.now, min(-surplus, g.sent.total-g.taken.total))
	}
	g.restReady, g.restSent = g.ready, g.sent.total
}

func (g *gauge) consumed() bool { return g.consumers > 0 || g.isWork && g.activity.Polled }
func (g *gauge) crowded() bool  { return g.now.Before(g.crowdedUntil) }

// advancing reports whether the consumers are finishing messages, as far as statistics that lag can tell.
func (g *gauge) advancing() bool {
	return g.isWork && !g.finishedAt.IsZero() && g.now.Sub(g.finishedAt) < 2*topology.ReportLag
}

// reportsAreFresh means that the API has had the time to show how the queue was when the run began.
func (g *gauge) reportsAreFresh() bool { return g.reportedAt.Sub(g.began) > topology.ReportLag }

// unreported is how many of the run's messages the API's last counts may not include.
func (g *gauge) unreported() int {
	if g.queue.Type == topology.Classic {
		return g.sent.since(g.reportedAt)
	}
	return g.sent.since(g.reportedAt.Add(-topology.ReportLag))
}

// held is the most messages that clients can be holding unacknowledged.
//
// A classic queue reports that at once. A quorum queue does so every five seconds, so whatever has left the
// ready messages since is taken to be held. That alone would let a run send one queueful in five seconds.
// It may go faster if the consumers' prefetch counts show that they cannot hold much, or else if they are
// acknowledging.
func (g *gauge) held() int {
	a := g.activity
	prefetch, bounded := a.MostHeld.Get()
	bounded = bounded && a.Consumers == g.consumers
	most := max(a.Held, a.Ready+a.Held+g.unreported()-g.ready)
	switch limit, limited := g.queue.LengthLimit(); {
	case g.queue.Type == topology.Quorum && g.consumers == 0:
		return 0 // It counts whoever holds a message as a consumer.
	case g.apiGone:
		return prefetch
	case g.queue.Type == topology.Classic:
		return most
	case g.advancing() && (!bounded || !limited || int64(prefetch) >= limit/2):
		return a.Held
	}
	if !g.reportsAreFresh() {
		most += g.consumers * quorumPrefetch
	}
	if bounded {
		return min(most, prefetch)
	}
	return most
}

// sizeOf estimates the bytes in the queue when it has so many messages. The broker reports them only in its
// statistics, but the newest messages are the run's own, whose sizes are known.
func (g *gauge) sizeOf(messages int) int64 {
	other := g.earlierSize
	switch {
	case other > 0:
	case !g.reportsAreFresh() && !g.apiGone && g.sent.total == 0:
		other = largestMessage
	default:
		other = g.sizes.mean()
	}
	reported := min(int64(messages)*g.activity.MeanSize(), g.activity.Bytes)
	return max(g.sizes.ofLast(messages, other), reported)
}
