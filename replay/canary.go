package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	defaultCanaryWait = 5 * time.Second
	// rampFactor is how much larger each stage after the canary is than the one before.
	rampFactor = 4
	watchEvery = 200 * time.Millisecond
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
// for the whole wait, since a consumer may be slow to fail, and each later one until it is consumed.
type canary struct {
	pace Pace
	sent int
	// stage is the size of the current stage, and stageLeft what remains of it.
	stage, stageLeft int
	// passed is how many had been sent when a watch last ended well.
	passed int
	// deadline is when the present watch ends, and zero between watches.
	deadline, watched time.Time
	// verdict is why no more may go, once a watch has ended badly.
	verdict error
}

func (c *canary) spent() {
	c.sent++
	c.stageLeft--
}

// unwatched reports whether messages have gone on which there is no word yet.
func (c *canary) unwatched() bool { return c.verdict == nil && c.passed < c.sent }

// target is what one canary watches for one source: the queues that get its messages, and those to which they
// could fail. The canary itself is shared with the run's other sources.
type target struct {
	*canary
	name             string
	queues, failures []string
	monitor          Monitor
	// kept means that its verdict has been given as the reason why messages stayed.
	kept bool
}

func (t *target) stopped() error { return fmt.Errorf("the canary stopped %s: %w", t.name, t.verdict) }

// advance does what is due without waiting for it: it checks a running stage, or watches a complete one
// and opens the next. Its error is the broker's.
func (t *target) advance(ctx context.Context, drain func() error) error {
	switch {
	case t.verdict != nil:
		return nil
	case t.stageLeft > 0 && t.sent > t.pace.Canary && time.Since(t.watched) > watchEvery:
		return t.checkFailures(ctx)
	case t.stageLeft > 0:
		return nil
	}
	if t.deadline.IsZero() {
		if err := drain(); err != nil {
			return err
		}
	}
	err := t.watch(ctx)
	if t.passed == t.sent {
		t.stage *= rampFactor
		t.stageLeft = t.stage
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
		t.deadline = t.watched.Add(t.pace.CanaryWait)
	}
	if time.Since(t.watched) < min(watchEvery, t.pace.CanaryWait) {
		return nil
	}
	queue, err := t.monitor.Unconsumed(ctx, t.queues)
	if err == nil {
		err = t.checkFailures(ctx)
	}
	first, over := t.sent <= t.pace.Canary, time.Now().After(t.deadline)
	switch {
	case err != nil || t.verdict != nil:
	case over && first && queue != "":
		t.verdict = remedy.Errorf("%q did not consume it within %s; start its consumer, or %s", queue, t.pace.CanaryWait, remedy.Raise(remedy.CanaryWait))
	case over, !first && queue == "":
		t.passed, t.deadline = t.sent, time.Time{}
	}
	return err
}

func (t *target) checkFailures(ctx context.Context) error {
	t.watched = time.Now()
	n, err := t.monitor.FailedAgain(ctx, t.queues, t.failures)
	if n > 0 {
		t.verdict = fmt.Errorf("%d of the %d replayed messages failed again and came back; fix the consumer first", min(n, t.sent), t.sent)
		return nil
	}
	return err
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
		g.targets = append(g.targets, &target{canary: g.pacer.canaryOf(targetKey{g.vhost, name}), name: name, monitor: g.monitor})
	}
	t := g.targets[i]
	for _, queue := range queues {
		include(&t.queues, queue)
	}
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
			if err := t.advance(ctx, drain); err != nil {
				return 0, err
			}
			left[t] = t.stageLeft
		}
		switch {
		case t.verdict != nil && !perTarget:
			return 0, t.stopped()
		case t.verdict != nil:
			mv.Stay, t.kept = obstacle("%v", t.stopped()), true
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
		if t.verdict != nil && !t.kept {
			verdicts = append(verdicts, t.stopped())
		}
	}
	return errors.Join(verdicts...)
}
