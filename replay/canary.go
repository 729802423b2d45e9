package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	defaultCanaryWait = 5 * time.Second
	// rampFactor is how much larger each stage after the canary is than the one before.
	rampFactor = 4
	watchEvery = 200 * time.Millisecond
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

func newCanary(pace Pace) *canary {
	return &canary{pace: pace, stage: pace.Canary, stageLeft: pace.Canary}
}

func (c *canary) spent(n int) {
	c.sent += n
	c.stageLeft -= n
}

// advance does what is due without waiting for it: it checks a running stage, or watches a complete one
// and opens the next. Its error is the broker's.
func (c *canary) advance(ctx context.Context, w Watcher, drain func() error) error {
	switch {
	case c.hasStopped():
		return nil
	case c.stageLeft > 0 && c.sent > c.pace.Canary && time.Since(c.watched) > watchEvery:
		return c.checkFailures(ctx, w)
	case c.stageLeft > 0:
		return nil
	}
	if c.deadline.IsZero() {
		if err := drain(); err != nil {
			return err
		}
	}
	err := c.watch(ctx, w)
	if c.passed == c.sent {
		c.stage *= rampFactor
		c.stageLeft = c.stage
	}
	return err
}

func (c *canary) hasStopped() bool { return c.verdict != nil }

// unwatched reports whether messages have gone on which there is no word yet.
func (c *canary) unwatched() bool { return c.verdict == nil && c.passed < c.sent }

// watch takes one look at what has been sent, if it is time for one.
func (c *canary) watch(ctx context.Context, w Watcher) error {
	if !c.unwatched() {
		return nil
	}
	if c.deadline.IsZero() {
		c.watched = time.Now()
		c.deadline = c.watched.Add(c.pace.CanaryWait)
	}
	if time.Since(c.watched) < min(watchEvery, c.pace.CanaryWait) {
		return nil
	}
	queue, err := w.Unconsumed(ctx)
	if err == nil {
		err = c.checkFailures(ctx, w)
	}
	first, over := c.sent <= c.pace.Canary, time.Now().After(c.deadline)
	switch {
	case err != nil || c.verdict != nil:
	case over && first && queue != "":
		c.verdict = fmt.Errorf("%q did not consume it within %s; start its consumer, or raise --canary-wait", queue, c.pace.CanaryWait)
	case over, !first && queue == "":
		c.passed, c.deadline = c.sent, time.Time{}
	}
	return err
}

func (c *canary) checkFailures(ctx context.Context, w Watcher) error {
	c.watched = time.Now()
	n, err := w.FailedAgain(ctx)
	if n > 0 {
		c.verdict = fmt.Errorf("%d of the %d replayed messages failed again and came back; fix the consumer first", min(n, c.sent), c.sent)
		return nil
	}
	return err
}

// ramp waits until the run's one canary lets more messages go.
func (p *Pacer) ramp(ctx context.Context, drain func() error) error {
	for {
		if err := p.canary.advance(ctx, p.watcher, drain); err != nil {
			return err
		}
		if p.canary.verdict != nil {
			return fmt.Errorf("the canary stopped the run: %w", p.canary.verdict)
		}
		if p.canary.stageLeft > 0 {
			return nil
		}
		if err := p.pause(ctx, p.canary.sent); err != nil {
			return err
		}
	}
}

func (p *Pacer) pause(ctx context.Context, sent int) error {
	p.waitsFor("watching the %d sent so far for failures", sent)
	return wait.For(ctx, glance)
}

// finish watches the last stage, so that a run whose messages come back does not report success.
func (p *Pacer) finish(ctx context.Context) error {
	defer p.waitsFor("")
	if p.canary == nil {
		return p.finishTargets(ctx)
	}
	for p.canary.unwatched() {
		if err := errors.Join(p.pause(ctx, p.canary.sent), p.canary.watch(ctx, p.watcher)); err != nil {
			return err
		}
	}
	if p.canary.verdict != nil {
		return fmt.Errorf("the canary stopped the run: %w", p.canary.verdict)
	}
	return nil
}

// target is a place that one run sends to, with the canary that all the runs of its leader share for it.
type target struct {
	*canary
	name             string
	queues, failures []string
	// kept means that its verdict has been given as the reason why messages stayed.
	kept bool
}

func (t *target) stopped() error { return fmt.Errorf("the canary stopped %s: %w", t.name, t.verdict) }

// targetOf goes by the queues that a route reaches, since an exchange may have a key for each message.
func (p *Pacer) targetOf(rt *route) *target {
	f := p.follower
	if t := f.byRoute[rt]; t != nil {
		return t
	}
	var queues []string
	for _, q := range rt.queues {
		queues = append(queues, q.Name)
	}
	name := strings.Join(queues, ", ")
	if name == "" {
		name = "exchange " + rt.exchange
	}
	i := slices.IndexFunc(f.targets, func(t *target) bool { return t.name == name })
	if i < 0 {
		i = len(f.targets)
		f.targets = append(f.targets, &target{canary: p.shared().canaryOf(f.vhost, name, p.pace), name: name, queues: queues})
	}
	t := f.targets[i]
	for _, failure := range rt.failures {
		include(&t.failures, failure)
	}
	if len(f.byRoute) == cacheSize {
		clear(f.byRoute)
	}
	f.byRoute[rt] = t
	return t
}

// sortByTarget brings to the front the moves that their targets' canaries let go, and returns how many
// those are. A move to a target that has been stopped is among them, as one that stays.
//
// Messages for one target keep their order, but may overtake those for another that is being watched.
// Otherwise a queue with twelve origins would wait out twelve canaries, one after the other. A file or a
// stream is resumed by offset, so its messages never overtake.
func (p *Pacer) sortByTarget(ctx context.Context, waiting []*move, drain func() error) (int, error) {
	if p.follower == nil || p.pace.Canary == 0 {
		return len(waiting), nil
	}
	var ready, watched []*move
	left := map[*target]int{}
	for _, mv := range waiting {
		if len(watched) > 0 && !mv.isHeld() {
			watched = append(watched, mv)
			continue
		}
		if !mv.paced() || mv.route == nil {
			ready = append(ready, mv)
			continue
		}
		t := p.targetOf(mv.route)
		if _, asked := left[t]; !asked {
			if err := t.advance(ctx, p.follower.watch(t.queues, t.failures), drain); err != nil {
				return 0, err
			}
			left[t] = t.stageLeft
		}
		switch {
		case t.verdict != nil:
			mv.Stay, t.kept = &Obstacle{Why: t.stopped().Error()}, true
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
		return 0, p.pause(ctx, p.sent)
	}
	return len(ready), nil
}

// finishTargets watches the last stage of every target at once.
func (p *Pacer) finishTargets(ctx context.Context) error {
	f := p.follower
	if f == nil {
		return nil
	}
	for slices.ContainsFunc(f.targets, (*target).unwatched) {
		if err := p.pause(ctx, p.sent); err != nil {
			return err
		}
		for _, t := range f.targets {
			if err := t.watch(ctx, f.watch(t.queues, t.failures)); err != nil {
				return err
			}
		}
	}
	var verdicts []error
	for _, t := range f.targets {
		if t.verdict != nil && !t.kept {
			verdicts = append(verdicts, t.stopped())
		}
	}
	return errors.Join(verdicts...)
}
