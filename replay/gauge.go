package replay

import (
	"math/rand/v2"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/topology"
)

// A confirm does not show that a target kept a message. A full drop-head queue confirms it and pushes out
// its oldest, and a queue with a TTL confirms it and lets it expire. Nor does a consumer show it, since
// that may be slow, may leave, or may be a colleague's look. So a run reads each such target before each
// batch, and sends only what the reading has room for.
//
// This file decides, and asks nothing of the broker. fit.go takes the readings.

const (
	// shares is how many publishers can each take a share of the same free room without overfilling it.
	shares = 4
	// shortLine is how many messages a run lets wait in a target whose limit cannot be learnt, or that can go at any moment.
	shortLine = 10
	// trafficShowsWithin is how long a run looks out for other publishers before it fills more than its share.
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

// load is what one message asks of a target.
type load struct {
	size int64
	// lifetime is how long it can wait there before it is lost, or 0 if it can wait for ever.
	lifetime time.Duration
	// alone means that it goes to no other queue.
	alone bool
	// onFailure means that it gets there only if it fails again.
	onFailure bool
}

// shortage is what a target lacks for one more message.
type shortage uint8

const (
	noShortage shortage = iota
	lacksRoom
	lacksConsumers
	lacksFacts
	lacksPermanence
)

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

// holdup is how long a run has been waiting for a target.
type holdup struct {
	// since is when the target last made progress, and zero while the run is not waiting.
	since time.Time
	// lowest is the fewest messages that the queue has had meanwhile.
	lowest int64
	// finished is how many its consumers had finished when the wait began.
	finished int64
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
	return g.queue.Type == topology.Quorum && depth == broker.Depth{} && !g.activity.Polled && g.activity.Ready+g.unreported() > 0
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

// matters reports whether the target has to be read before it is sent this.
func (g *gauge) matters(l load) bool {
	if g.blind {
		return !g.allowed.Has(hazard.UnknownTarget)
	}
	return g.queue.Bounded && !g.allowed.Has(hazard.FullTarget) || l.lifetime > 0 && !g.allowed.Has(hazard.Expiry) || g.goesWithItsConsumers(l)
}

// goesWithItsConsumers reports whether all that waits in the queue is lost at the moment that its last consumer leaves.
func (g *gauge) goesWithItsConsumers(l load) bool {
	return g.queue.AutoDelete && g.isWork && !l.onFailure && !g.allowed.Has(hazard.Expiry)
}

// lacks says why one more message cannot join the batch.
func (g *gauge) lacks(l load) shortage {
	waiting := g.count.used + g.count.batch
	switch {
	case g.blind && g.hadConsumers && waiting >= int64(max(g.deepest, shortLine)):
		return lacksFacts
	case g.blind:
	case !g.allowed.Has(hazard.FullTarget) && !g.hasRoomFor(l):
		return lacksRoom
	case l.lifetime > 0 && !g.allowed.Has(hazard.Expiry) && g.inLine() >= g.consumableWithin(l.lifetime):
		return lacksConsumers
	case g.goesWithItsConsumers(l) && g.hadConsumers && g.inLine() >= shortLine+g.taken.since(g.now.Add(-time.Second/4)):
		return lacksPermanence
	}
	return noShortage
}

// isRoomy reports whether the target could take two windows of such messages: one in flight, and the next.
func (g *gauge) isRoomy(l load) bool {
	trial := *g
	trial.count.batch, trial.size.batch = 2*window, 2*window*l.size
	return trial.lacks(l) == noShortage
}

func (g *gauge) hasRoomFor(l load) bool {
	if g.queue.Overflow == "reject-publish" && l.alone && !g.hadConsumers {
		return true // It refuses what does not fit, which harms nothing, and no wait would change that.
	}
	shared := g.hadConsumers || g.crowded()
	return g.count.admits(1, shared) && g.size.admits(l.size, shared) && g.leavesRoomForBursts(l)
}

// leavesRoomForBursts keeps the run's own part of a busy drop-head queue to a quarter of its limit.
//
// Say that the limit is 100, and that 40 orders arrive at once every few seconds, which the consumer can
// handle. A run that kept the queue at 75 would have each such burst push 15 out. A deeper line would not
// make the consumer any faster. A queue is taken to be busy until it has had a moment to show that it is not.
func (g *gauge) leavesRoomForBursts(l load) bool {
	own := int64(g.inLine() - g.backlog)
	isBusy := g.hasTraffic || g.now.Sub(g.began) < trafficShowsWithin
	if own <= 0 || !isBusy || !g.isWork || !g.consumed() || !g.queue.DropsHead() {
		return true
	}
	messages, byCount := g.count.limit.Get()
	bytes, bySize := g.size.limit.Get()
	return (!byCount || own < messages/shares) && (!bySize || own*l.size < bytes/shares)
}

// inLine is how many messages would be ahead of the next.
func (g *gauge) inLine() int {
	return g.ready + min(g.sent.total-g.restSent, window) + int(g.count.batch)
}

// consumableWithin is how many messages may wait in line, if each is to be consumed well within its lifetime.
// It starts at one, and grows with what the consumers are seen to take.
func (g *gauge) consumableWithin(lifetime time.Duration) int {
	if !g.consumed() {
		return 0
	}
	lately := g.taken.since(g.now.Add(-min(lifetime/4, seriesSpan)))
	rate := max(g.activity.FinishRate, 1/slowestConsumer.Seconds())
	return max(1+lately, int(rate*lifetime.Seconds()/2))
}

// add puts a message in the next batch.
func (g *gauge) add(l load) {
	g.count.batch++
	g.size.batch += l.size
}

// record counts a message that is about to be sent.
func (g *gauge) record(l load) {
	g.sent.add(g.now, 1)
	if g.size.limit.IsKnown() {
		g.sizes.add(l.size)
	}
	g.wait = holdup{}
}

// worthWaiting reports whether a target that cannot take a message now may do so soon. Each new low in its
// depth is progress, and renews the patience.
func (g *gauge) worthWaiting(why shortage, l load, patience time.Duration) bool {
	switch {
	case g.neverFits(l):
		return false
	case g.hadConsumers || g.crowded():
	case g.estimated && why == lacksRoom:
		patience = 0 // Only a fresh report can help.
	default:
		return false
	}
	switch {
	case g.wait.since.IsZero():
		g.wait = holdup{since: g.now, lowest: g.count.used, finished: g.activity.Finished}
	case g.count.used < g.wait.lowest:
		g.wait.since, g.wait.lowest = g.now, g.count.used
	}
	g.excuseSteadyWork()
	if why == lacksRoom && !g.hasTraffic && g.now.Sub(g.began) < trafficShowsWithin && !g.leavesRoomForBursts(l) {
		return true
	}
	if why == lacksRoom && g.queue.Type == topology.Quorum {
		patience = max(patience, topology.ReportLag+time.Second) // Only its next report can show that there is room.
	}
	if why == lacksConsumers && g.consumed() {
		// Any later, the line would shorten by expiry, which looks just like being consumed.
		patience = min(patience, l.lifetime*3/4)
	}
	return g.now.Sub(g.wait.since) < patience
}

// neverFits reports whether even the empty queue would be too small.
func (g *gauge) neverFits(l load) bool {
	return !capacity{limit: g.count.limit}.admits(1, false) || !capacity{limit: g.size.limit}.admits(l.size, false)
}

// excuseSteadyWork stops counting the held messages of a busy queue whose consumers hold more than its
// limit all day. The sign is that they have finished as many as they hold, and hold that many again.
func (g *gauge) excuseSteadyWork() {
	held := g.activity.Held
	if g.advancing() && g.ready == 0 && g.activity.Finished-g.wait.finished >= int64(held) && g.now.Sub(g.wait.since) > topology.ReportLag {
		g.steady = max(g.steady, held)
	}
}
