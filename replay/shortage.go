package replay

import (
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
)

// This file decides from a gauge whether one more message may be sent, and whether to wait if not.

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

// holdup is how long a run has been waiting for a target.
type holdup struct {
	// since is when the target last made progress, and zero while the run is not waiting.
	since time.Time
	// lowest is the fewest messages that the queue has had meanwhile.
	lowest int64
	// finished is how many its consumers had finished when the wait began.
	finished int64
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
// make the consumer any faster. So only a queue that has been idle for a moment, at both ends, gets more.
func (g *gauge) leavesRoomForBursts(l load) bool {
	own := int64(g.inLine() - g.backlog)
	lately := g.now.Add(-trafficShowsWithin)
	isBusy := g.hasTraffic || g.began.After(lately) || g.taken.since(lately) > 0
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
