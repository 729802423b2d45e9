package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	defaultCanaryWait = 5 * time.Second
	// DefaultTolerance is the percentage of a canary that may fail for a new cause.
	DefaultTolerance = 20.0
	// rampFactor is how much larger each stage after the canary is than the one before.
	rampFactor = 4
	// mostRefused is how many times its own size a stage may have had nacked before the canary stops.
	mostRefused = 2
	watchEvery  = 200 * time.Millisecond
)

// Canaries says how a run's targets are shared out among canaries.
type Canaries uint8

const (
	// OneCanary watches all the targets together, and its verdict stops the run.
	OneCanary Canaries = iota
	// CanaryPerTarget watches each by itself, and a verdict stops only the messages for that target.
	CanaryPerTarget
)

// canary lets messages go in stages, each of which is watched before the next. The first is watched
// for the whole wait, and then until its consumers have settled it: delivered is not handled, and a consumer may
// be slow to fail. Each later stage is watched until it is settled, or for the wait at most.
type canary struct {
	pace     Pace
	patience time.Duration
	// sent counts the messages that have been confirmed, and those in flight.
	sent int
	// stage is the size of the current stage, and stageLeft what remains of it.
	stage, stageLeft int
	// refused counts the messages of this stage that the broker has nacked, and that a queue may have all the same.
	refused int
	// passed is how many had been sent when a watch last ended well.
	passed int
	// deadline is when the present watch ends, and zero between watches.
	deadline, watched time.Time
	// sameCause and otherCause count the messages that have come back, over all the sources.
	sameCause, otherCause int
	// verdict is why no more may go, once a watch has ended badly.
	verdict error
}

// unwatched reports whether messages have gone on which there is no word yet.
func (c *canary) unwatched() bool { return c.verdict == nil && c.passed < c.sent }

// target is what one canary watches for one source: the queues that get its messages, and those to which they
// could fail. The canary itself is shared with the run's other sources.
type target struct {
	*canary
	name string
	// sentTo counts what this source has sent to each queue.
	sentTo   map[string]int
	failures []string
	monitor  Monitor
	// last is the monitor's latest answer, and progressed when the consumers were last seen to get anything done.
	last       Standing
	progressed time.Time
	// nextTrace is when the failure queues may be read again. traceEvery doubles, since each look has its cost.
	nextTrace  time.Time
	traceEvery time.Duration
	// kept means that its verdict has been given as the reason why messages stayed.
	kept bool
}

// count adds n messages on a route to the current stage, or takes them out of it.
func (t *target) count(rt *route, n int) {
	t.sent += n
	t.stageLeft -= n
	for _, q := range rt.queues {
		t.sentTo[q.Name] += n
	}
}

// miss is a message that a canary has counted, and that is not known to have arrived.
type miss struct {
	target   *target
	route    *route
	isNacked bool
}

// landed hears of moves whose fates are known. Any goroutine may call it.
func (g *Gate) landed(moves []*move) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, mv := range moves {
		if mv.countedBy != nil && (!mv.sent || mv.fate != broker.Confirmed) {
			g.misses = append(g.misses, miss{mv.countedBy, mv.route, mv.sent && mv.fate == broker.Nacked})
		}
	}
}

// discountMisses gives the places of the misses in their stages to other messages.
//
// A canary knows that its messages are consumed only by their absence from the target, and one that never arrived is
// absent too. Say that a canary of one is lost with its connection, on the way to a queue with no consumer. If it
// still counted, the empty queue would pass it, and the rest would follow.
func (g *Gate) discountMisses() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range g.misses {
		m.target.count(m.route, -1)
		if _, certain := m.route.refusal(); m.isNacked && !certain {
			m.target.refused++
		}
	}
	g.misses = nil
}

func (t *target) hasFailed() bool { return t.verdict != nil }

func (t *target) stopped() error { return fmt.Errorf("the canary stopped %s: %w", t.name, t.verdict) }

// advance does what is due without waiting for it: it checks a running stage, or watches a complete one
// and opens the next. drain must discount the misses. Its error is the broker's.
func (t *target) advance(ctx context.Context, drain func() error) error {
	switch {
	case t.hasFailed():
		return nil
	// One of an exchange's queues can refuse what the others take. The stage would then never fill, and they would get the whole run.
	case t.stageLeft > 0 && t.refused >= mostRefused*t.stage:
		t.verdict = fmt.Errorf("the broker refused %d that may have reached a queue all the same, so they cannot be watched; see to the target first", t.refused)
		return nil
	case t.stageLeft > 0 && !t.isFirstStage() && time.Since(t.watched) > watchEvery:
		return t.ask(ctx, false)
	case t.stageLeft > 0:
		return nil
	}
	if t.deadline.IsZero() {
		if err := drain(); err != nil {
			return err
		}
		if t.stageLeft > 0 { // Some have not arrived.
			return t.advance(ctx, drain)
		}
	}
	err := t.watch(ctx)
	if t.passed == t.sent {
		t.stage *= rampFactor
		t.stageLeft, t.refused = t.stage, 0
	}
	return err
}

// watch takes one look at what has been sent, if it is time for one.
func (t *target) watch(ctx context.Context) error {
	if !t.unwatched() {
		return nil
	}
	if t.deadline.IsZero() {
		t.watched = time.Now()
		t.deadline, t.progressed = t.watched.Add(t.pace.CanaryWait), t.watched
	}
	if time.Since(t.watched) < min(watchEvery, t.pace.CanaryWait) {
		return nil
	}
	if err := t.ask(ctx, true); err != nil {
		return err
	}
	s, over, idle := t.last, time.Now().After(t.deadline), time.Since(t.progressed)
	switch first := t.isFirstStage(); {
	case t.mayStop():
		// Either the verdict is in, or the arrivals are about to be read.
	case t.wasDropped():
		t.verdict = fmt.Errorf("%q may have dropped it, as by a purge, a TTL or the queue's deletion, since no consumer was seen to take it; "+
			"start its consumer", s.DroppedBy)
	case first && over && s.Waiting == 0, !first && (over || s.Waiting == 0):
		t.passed, t.deadline = t.sent, time.Time{}
	case first && over && !s.HasConsumers && idle > t.pace.CanaryWait:
		t.verdict = remedy.Errorf("%q did not consume it within %s%s", s.In, t.pace.CanaryWait, remedy.Advise("start its consumer, or %s", remedy.Raise(remedy.CanaryWait)))
	case first && over && idle > t.patience:
		t.verdict = remedy.Errorf("the consumers of %q have not finished with %d of the %d sent, and have got nothing done for %s%s",
			s.In, s.Waiting, t.sent, t.patience, remedy.Advise("see to them, or %s", remedy.Raise(remedy.CanaryWait)))
	}
	return nil
}

func (c *canary) isFirstStage() bool { return c.sent <= c.pace.Canary }

func (t *target) wasDropped() bool { return t.isFirstStage() && t.last.DroppedBy != "" }

// reportDropped tells of the canaries that their targets may not have kept. Call it once the pipeline has ended.
func (g *Gate) reportDropped(risk func(target string, most int)) {
	for rt, t := range g.byRoute {
		if t.wasDropped() {
			risk(rt.label, t.sent)
		}
	}
}

// ask takes the monitor's answer, and gives the verdict if too many have come back. Arrivals that may be anybody's
// count as the run's own. But before they stop it, their queues are read, so that others' failures do not.
func (t *target) ask(ctx context.Context, allConfirmed bool) error {
	t.watched = time.Now()
	q := Question{Targets: t.sentTo, Failures: t.failures, AllConfirmed: allConfirmed}
	q.Trace = t.mayStop() && (time.Now().After(t.nextTrace) || t.last.Waiting == 0 && time.Now().After(t.deadline))
	s, err := t.monitor.Standing(ctx, q)
	if err != nil {
		return err
	}
	if s.Waiting != t.last.Waiting || s.Progress != t.last.Progress {
		t.progressed = time.Now()
	}
	t.sameCause += s.SameCause - t.last.SameCause
	t.otherCause += s.OtherCause - t.last.OtherCause
	t.last = s
	if q.Trace {
		t.traceEvery = max(2*t.traceEvery, time.Second)
		t.nextTrace = time.Now().Add(t.traceEvery)
		t.verdict = t.whyStop(s.Untraced)
	} else {
		t.verdict = t.whyStop(0)
	}
	return nil
}

// mayStop reports whether the run would stop if all the untraced arrivals were its own.
func (t *target) mayStop() bool { return t.whyStop(t.last.Untraced) != nil }

// whyStop is the verdict on what has come back, with so many untraced arrivals counted in. In the first stage, one
// that has its old cause shows that the consumer is not mended. Otherwise some failures are to be expected.
func (t *target) whyStop(untraced int) error {
	same := t.sameCause + untraced
	back := min(same+t.otherCause, t.sent)
	switch tolerated := float64(back)*100 <= *t.pace.Tolerate*float64(t.sent); {
	case same > 0 && (t.isFirstStage() || !tolerated && same >= t.otherCause):
		return fmt.Errorf("%d of the %d replayed messages failed again and came back; fix the consumer first", back, t.sent)
	case !tolerated:
		return remedy.Errorf("%d of the %d replayed messages failed again and came back, for a new cause: %s. Fix that, or %s above %g",
			back, t.sent, t.last.NewCause, remedy.Raise(remedy.Tolerate), *t.pace.Tolerate)
	}
	return nil
}

// targetOf goes by the queues that a route reaches, since an exchange may have a key for each message.
func (g *Gate) targetOf(rt *route) *target {
	if t := g.byRoute[rt]; t != nil {
		return t
	}
	var queues []string
	for _, q := range rt.queues {
		queues = append(queues, q.Name)
	}
	name := "the run"
	if g.pacer.canaries == CanaryPerTarget {
		name = cmp.Or(strings.Join(queues, ", "), "exchange "+rt.exchange)
	}
	i := slices.IndexFunc(g.targets, func(t *target) bool { return t.name == name })
	if i < 0 {
		i = len(g.targets)
		g.targets = append(g.targets, &target{canary: g.pacer.canaryOf(targetKey{g.vhost, name}), name: name, sentTo: map[string]int{}, monitor: g.monitor})
	}
	t := g.targets[i]
	for _, failure := range rt.failures {
		include(&t.failures, failure)
	}
	if len(g.byRoute) == cacheSize {
		clear(g.byRoute)
	}
	g.byRoute[rt] = t
	return t
}

// passCanaries brings to the front the moves that their canaries let go, and returns how many those are.
// A move to a target that has been stopped is among them, as one that stays.
//
// Messages for one target keep their order, but may overtake those for another that is being watched.
// Otherwise a queue with twelve origins would wait out twelve canaries, one after the other. A file or a
// stream is resumed by offset, so its messages never overtake.
func (g *Gate) passCanaries(ctx context.Context, waiting []*move, drain func() error) (int, error) {
	if g.pacer.pace.Canary == 0 {
		return len(waiting), nil
	}
	g.discountMisses()
	drainAndDiscount := func() error {
		defer g.discountMisses()
		return drain()
	}
	perTarget := g.pacer.canaries == CanaryPerTarget
	var ready, watched []*move
	left := map[*target]int{}
	for _, mv := range waiting {
		if mayOvertake := perTarget && mv.isHeld(); len(watched) > 0 && !mayOvertake {
			watched = append(watched, mv)
			continue
		}
		if !mv.paced() || mv.route == nil {
			ready = append(ready, mv)
			continue
		}
		t := g.targetOf(mv.route)
		if _, asked := left[t]; !asked {
			if err := t.advance(ctx, drainAndDiscount); err != nil {
				return 0, err
			}
			left[t] = t.stageLeft
		}
		switch {
		case t.hasFailed() && !perTarget:
			return 0, t.stopped()
		case t.hasFailed():
			mv.Stay, t.kept = obstacle("%v", t.stopped()), true
			ready = append(ready, mv)
		case t.last.Keys[mv.Key]:
			mv.Stay = Overtaking()
			ready = append(ready, mv)
		case left[t] > 0:
			left[t]--
			ready = append(ready, mv)
		default:
			watched = append(watched, mv)
		}
	}
	copy(waiting, append(ready, watched...))
	if len(ready) == 0 {
		return 0, g.pause(ctx)
	}
	return len(ready), nil
}

func (g *Gate) pause(ctx context.Context) error {
	g.waitsFor("watching the %d sent so far for failures", g.sent)
	return wait.For(ctx, glance)
}

// finish watches the last stage of every target at once, so that a run whose messages come back does not report success.
func (g *Gate) finish(ctx context.Context) error {
	defer g.waitsFor("")
	for slices.ContainsFunc(g.targets, (*target).unwatched) {
		if err := g.pause(ctx); err != nil {
			return err
		}
		for _, t := range g.targets {
			if err := t.watch(ctx); err != nil {
				return err
			}
		}
	}
	var verdicts []error
	for _, t := range g.targets {
		if t.hasFailed() && !t.kept {
			verdicts = append(verdicts, t.stopped())
		}
	}
	return errors.Join(verdicts...)
}
