package replay

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/wait"
)

const (
	defaultCanaryWait = 5 * time.Second
	// rampFactor is how much larger each stage after the canary is than the one before.
	rampFactor = 4
	watchEvery = 200 * time.Millisecond
)

// Pace says how fast a run may go. The zero Pace is as fast as the broker allows.
type Pace struct {
	// Rate is in messages a second.
	Rate float64 `json:"rate,omitempty"`
	// Canary messages go first, and are watched for CanaryWait.
	Canary     int           `json:"canary,omitempty"`
	CanaryWait time.Duration `json:"canary_wait_ns,omitempty"`
	// MaxTargetDepth pauses the run while any target has this many messages ready.
	MaxTargetDepth int `json:"max_target_depth,omitempty"`
}

// With returns the pace with each part replaced that is set in other.
func (p Pace) With(other Pace) Pace {
	return Pace{
		cmp.Or(other.Rate, p.Rate), cmp.Or(other.Canary, p.Canary),
		cmp.Or(other.CanaryWait, p.CanaryWait), cmp.Or(other.MaxTargetDepth, p.MaxTargetDepth),
	}
}

// String describes the pace, or is "" for the zero Pace.
func (p Pace) String() string {
	var parts []string
	if p.Canary > 0 {
		parts = append(parts, fmt.Sprintf("a canary of %d goes first, and is watched for %s", p.Canary, cmp.Or(p.CanaryWait, defaultCanaryWait)))
	}
	if p.Rate > 0 {
		parts = append(parts, fmt.Sprintf("at most %g a second", p.Rate))
	}
	if p.MaxTargetDepth > 0 {
		parts = append(parts, fmt.Sprintf("pauses while a target has %d ready", p.MaxTargetDepth))
	}
	return strings.Join(parts, "; ")
}

// Watcher reports on the queues around a run.
type Watcher interface {
	// Deepest returns the target that has the most messages ready.
	Deepest(ctx context.Context) (queue string, ready int, err error)
	// Unconsumed names a target that has not taken up what it was sent, or returns "".
	Unconsumed(ctx context.Context) (queue string, err error)
	// FailedAgain counts the replayed messages that have come back.
	FailedAgain(ctx context.Context) (int, error)
}

// Pacer lets a run's messages go. Its exported methods are safe for concurrent use.
type Pacer struct {
	pace    Pace
	watcher Watcher

	mu      sync.Mutex
	rate    float64
	paused  bool
	waiting string

	// The rest belongs to the publishing goroutine.
	sent int
	// due is when the rate allows the next message.
	due time.Time
	// stage is the size of the current stage of the ramp, and stageLeft what remains of it.
	stage, stageLeft int
	watched          time.Time
	// room is how many messages the targets are known to have room for.
	room int
}

// NewPacer returns a pacer. The watcher is asked only for a canary or a depth limit.
func NewPacer(pace Pace, watcher Watcher) *Pacer {
	pace.CanaryWait = cmp.Or(pace.CanaryWait, defaultCanaryWait)
	return &Pacer{pace: pace, watcher: watcher, rate: pace.Rate, stage: pace.Canary, stageLeft: pace.Canary}
}

// SetRate changes the rate; 0 lifts it.
func (p *Pacer) SetRate(rate float64) { p.set(func() { p.rate = rate }) }

// SetPaused holds back further messages, or lets them go again.
func (p *Pacer) SetPaused(paused bool) { p.set(func() { p.paused = paused }) }

// State returns the settings, and what the run is waiting for, if anything.
func (p *Pacer) State() (rate float64, paused bool, waiting string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rate, p.paused, p.waiting
}

func (p *Pacer) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Pacer) waitsFor(format string, args ...any) {
	p.set(func() { p.waiting = fmt.Sprintf(format, args...) })
}

// admit waits until messages may go, and returns how many of the wanted. drain waits until all
// that was sent is confirmed. The caller reports what it then sends to spent.
func (p *Pacer) admit(ctx context.Context, want int, drain func() error) (n int, err error) {
	defer p.waitsFor("")
	if p.pace.Canary > 0 {
		if err := p.ramp(ctx, drain); err != nil {
			return 0, err
		}
		want = min(want, p.stageLeft)
	}
	if p.pace.MaxTargetDepth > 0 {
		if err := p.awaitRoom(ctx, drain); err != nil {
			return 0, err
		}
		want = min(want, p.room)
	}
	return p.awaitTurn(ctx, want)
}

// unlimited reports whether admit would return at once, so that it may be asked before it is needed.
func (p *Pacer) unlimited() bool {
	rate, _, _ := p.State()
	return rate == 0 && p.pace.Canary == 0 && p.pace.MaxTargetDepth == 0
}

func (p *Pacer) spent(n int) {
	p.sent, p.stageLeft, p.room = p.sent+n, p.stageLeft-n, p.room-n
	if rate, _, _ := p.State(); rate > 0 {
		p.due = p.due.Add(time.Duration(float64(n) / rate * float64(time.Second)))
	}
}

// awaitTurn keeps to a schedule, so that small delays do not add up. It makes good no more than a
// moment of lost time, since a burst is what the rate is there to prevent. What falls due within one
// glance goes together, which spares the journal a sync for each message.
func (p *Pacer) awaitTurn(ctx context.Context, want int) (int, error) {
	const slack, glance = 250 * time.Millisecond, 20 * time.Millisecond
	for {
		rate, paused, _ := p.State()
		now := time.Now()
		if p.sent == 0 || paused || rate == 0 {
			p.due = now
		}
		switch {
		case paused:
		case rate == 0:
			return want, ctx.Err()
		case !p.due.After(now):
			p.due = now.Add(-min(now.Sub(p.due), slack))
			return min(want, 1+int(now.Sub(p.due).Seconds()*rate)), ctx.Err()
		}
		if err := wait.For(ctx, glance); err != nil {
			return 0, err
		}
	}
}

func (p *Pacer) awaitRoom(ctx context.Context, drain func() error) error {
	for p.room <= 0 {
		if err := drain(); err != nil {
			return err
		}
		queue, ready, err := p.watcher.Deepest(ctx)
		if p.room = p.pace.MaxTargetDepth - ready; err != nil || p.room > 0 {
			return err
		}
		p.waitsFor("%s has %d messages ready, and the limit is %d", queue, ready, p.pace.MaxTargetDepth)
		if err := wait.For(ctx, watchEvery); err != nil {
			return err
		}
	}
	return nil
}

// ramp watches the canary for the whole wait, since a consumer may be slow to fail. Each later
// stage is watched until it is consumed.
func (p *Pacer) ramp(ctx context.Context, drain func() error) error {
	if p.stageLeft > 0 {
		if p.sent > p.pace.Canary && time.Since(p.watched) > watchEvery {
			return p.checkFailures(ctx)
		}
		return nil
	}
	if err := drain(); err != nil {
		return err
	}
	if err := p.watch(ctx); err != nil {
		return err
	}
	p.stage *= rampFactor
	p.stageLeft = p.stage
	return nil
}

func (p *Pacer) watch(ctx context.Context) error {
	canary := p.sent <= p.pace.Canary
	for deadline := time.Now().Add(p.pace.CanaryWait); ; {
		p.waitsFor("watching the %d sent so far for failures", p.sent)
		if err := wait.For(ctx, min(watchEvery, p.pace.CanaryWait)); err != nil {
			return err
		}
		queue, err := p.watcher.Unconsumed(ctx)
		if err == nil {
			err = p.checkFailures(ctx)
		}
		over := time.Now().After(deadline)
		switch {
		case err != nil:
			return err
		case over && canary && queue != "":
			return fmt.Errorf("the canary stopped the run: %q did not consume it within %s; start its consumer, or raise --canary-wait", queue, p.pace.CanaryWait)
		case over, !canary && queue == "":
			return nil
		}
	}
}

func (p *Pacer) checkFailures(ctx context.Context) error {
	p.watched = time.Now()
	n, err := p.watcher.FailedAgain(ctx)
	if n > 0 {
		return fmt.Errorf("the canary stopped the run: %d of the %d replayed messages failed again and came back; fix the consumer first", min(n, p.sent), p.sent)
	}
	return err
}

// finish watches the last stage, so that a run whose messages come back does not report success.
func (p *Pacer) finish(ctx context.Context) error {
	defer p.waitsFor("")
	if p.pace.Canary == 0 || p.sent == 0 {
		return nil
	}
	return p.watch(ctx)
}
