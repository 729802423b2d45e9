package replay

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// What falls due within one glance goes together, which spares the journal a sync for each message.
const glance = 20 * time.Millisecond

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
	// own is the throttle of a pacer that follows no leader.
	own throttle
	// follower is nil unless the pacer is one of several that go together.
	follower *follower

	mu sync.Mutex
	// waiting is what the pace is waiting for, and forTarget the target that holds the run up.
	waiting, forTarget string

	// The rest belongs to the publishing goroutine.
	sent int
	// granted is what the throttle has allowed, and has not heard of since.
	granted int
	// room is how many messages the targets are known to have room for.
	room int
	// canary is the whole run's. A follower has none, but one for each of its targets.
	canary *canary
}

// follower is what a pacer needs to go together with others; see Pacer.Follower.
type follower struct {
	leader *Pacer
	vhost  string
	watch  func(queues, failures []string) Watcher

	// The rest belongs to the publishing goroutine.
	targets []*target
	byRoute map[*route]*target
}

// NewPacer returns a pacer. The watcher is asked only for a canary or a depth limit.
func NewPacer(pace Pace, watcher Watcher) *Pacer {
	pace.CanaryWait = cmp.Or(pace.CanaryWait, defaultCanaryWait)
	p := &Pacer{pace: pace, watcher: watcher, own: throttle{rate: pace.Rate}}
	if pace.Canary > 0 {
		p.canary = newCanary(pace)
	}
	return p
}

// Follower returns the pacer for one of several runs that go at p's pace together. They share its rate
// and its pause. Each target has a canary of its own, whose verdict stops only the messages for it.
//
// vhost names where the run sends, and watch reports on one target: its queues, and those
// to which its messages could fail. Two followers must not be sending to one target at the same time.
func (p *Pacer) Follower(vhost string, all Watcher, watch func(queues, failures []string) Watcher) *Pacer {
	f := &follower{leader: p, vhost: vhost, watch: watch, byRoute: map[*route]*target{}}
	return &Pacer{pace: p.pace, watcher: all, follower: f}
}

func (p *Pacer) shared() *throttle {
	if p.follower != nil {
		return p.follower.leader.shared()
	}
	return &p.own
}

// SetRate changes the rate; 0 lifts it.
func (p *Pacer) SetRate(rate float64) { p.shared().set(func() { p.shared().rate = rate }) }

// SetPaused holds back further messages, or lets them go again.
func (p *Pacer) SetPaused(paused bool) { p.shared().set(func() { p.shared().paused = paused }) }

// State returns the settings, and what the run is waiting for, if anything.
func (p *Pacer) State() (rate float64, paused bool, waiting string) {
	p.shared().set(func() { rate, paused = p.shared().rate, p.shared().paused })
	p.mu.Lock()
	defer p.mu.Unlock()
	return rate, paused, cmp.Or(p.waiting, p.forTarget)
}

func (p *Pacer) waitsForTarget(what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forTarget = what
}

func (p *Pacer) waitsFor(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = fmt.Sprintf(format, args...)
}

// admit waits until messages may go, and returns how many of the wanted. drain waits until all
// that was sent is confirmed. The caller reports what it then sends to spent.
func (p *Pacer) admit(ctx context.Context, want int, drain func() error) (n int, err error) {
	defer p.waitsFor("")
	if p.canary != nil {
		if err := p.ramp(ctx, drain); err != nil {
			return 0, err
		}
		want = min(want, p.canary.stageLeft)
	}
	if p.pace.MaxTargetDepth > 0 {
		if err := p.awaitRoom(ctx, drain); err != nil {
			return 0, err
		}
		want = min(want, p.room)
	}
	for {
		p.granted = p.shared().take(want)
		if p.granted > 0 {
			return p.granted, ctx.Err()
		}
		if err := wait.For(ctx, glance); err != nil {
			return 0, err
		}
	}
}

// unlimited reports whether admit would return at once, so that it may be asked before it is needed.
func (p *Pacer) unlimited() bool {
	rate, _, _ := p.State()
	return rate == 0 && p.pace.Canary == 0 && p.pace.MaxTargetDepth == 0
}

// spent counts the moves that go now.
func (p *Pacer) spent(moves []*move) {
	if len(moves) > 0 {
		p.waitsForTarget("")
	}
	n := 0
	for _, mv := range moves {
		if !mv.paced() {
			continue
		}
		n++
		if p.canary != nil {
			p.canary.spent(1)
		} else if p.pace.Canary > 0 && mv.route != nil {
			p.targetOf(mv.route).spent(1)
		}
	}
	p.shared().giveBack(p.granted - n)
	p.sent += n
	p.room -= n
	p.granted = 0
}

func (p *Pacer) awaitRoom(ctx context.Context, drain func() error) error {
	for p.room <= 0 {
		if err := drain(); err != nil {
			return err
		}
		queue, ready, err := p.watcher.Deepest(ctx)
		p.room = p.pace.MaxTargetDepth - ready
		if err != nil || p.room > 0 {
			return err
		}
		p.waitsFor("%s has %d messages ready, and the limit is %d", queue, ready, p.pace.MaxTargetDepth)
		if err := wait.For(ctx, watchEvery); err != nil {
			return err
		}
	}
	return nil
}
