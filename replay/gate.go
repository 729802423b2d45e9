package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// Monitor reports on the queues around a run. It is asked only for a canary or a depth limit.
type Monitor interface {
	// Deepest returns the target that has the most messages ready.
	Deepest(ctx context.Context) (queue string, ready int, err error)
	// Standing says what has become of the messages that went to some targets.
	Standing(context.Context, Question) (Standing, error)
}

// Question is what a canary asks.
type Question struct {
	// Targets counts the messages that each has been sent. They could fail to Failures, or to the source.
	Targets  map[string]int
	Failures []string
	// AllConfirmed means that no more go until the answer is good, so that the targets are worth following.
	AllConfirmed bool
	// Trace allows a look at any of the failures that has had arrivals.
	Trace bool
}

// Standing is the answer.
type Standing struct {
	// Waiting have not been settled. In is a target that has some, and HasConsumers whether all such targets have any.
	Waiting      int
	In           string
	HasConsumers bool
	// DroppedBy is a target that has been deleted, or that some have left with no sign of a worker that took them.
	DroppedBy string
	// Progress changes whenever the targets' consumers get anything done.
	Progress int64
	// SameCause have come back for the cause that they had, and OtherCause for another. NewCause is the commonest of those.
	SameCause, OtherCause int
	NewCause              string
	// Keys are those of the messages that have come back, in a run that keeps keys in order.
	Keys map[int]bool
	// Untraced have arrived where they would fail to, and have not been read. They may be anybody's.
	Untraced int
}

// Gate lets one source's messages go at the pace of their run. Two gates of one run must not be sending to the
// same target at the same time, since they share its canary.
type Gate struct {
	pacer   *Pacer
	vhost   string
	monitor Monitor

	mu sync.Mutex
	// waiting is what the pace is waiting for, and forTarget the target that holds the run up.
	waiting, forTarget string
	// misses are yet to be taken out of their canaries' counts.
	misses []miss

	// The rest belongs to the publishing goroutine.
	sent int
	// granted is what the pacer has allowed, and has not heard of since.
	granted int
	// room is how many messages the targets are known to have room for.
	room    int
	targets []*target
	byRoute map[*route]*target
}

// Gate returns the gate for a source whose messages go into a vhost.
func (p *Pacer) Gate(vhost string, monitor Monitor) *Gate {
	return &Gate{pacer: p, vhost: vhost, monitor: monitor, byRoute: map[*route]*target{}}
}

// OpenGate returns a gate that holds nothing back.
func OpenGate() *Gate { return NewPacer(Pace{}, OneCanary, 0).Gate("", nil) }

// Stopped reports whether a canary has given its verdict against going on. Ask it once the pipeline has ended.
func (g *Gate) Stopped() bool {
	return slices.ContainsFunc(g.targets, func(t *target) bool { return t.verdict != nil })
}

// Waiting says what holds the messages up, or is "". Any goroutine may call it.
func (g *Gate) Waiting() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.waiting, g.forTarget)
}

func (g *Gate) waitsForTarget(what string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forTarget = what
}

func (g *Gate) waitsFor(format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = fmt.Sprintf(format, args...)
}

// admit waits until the rate and the depth limit let messages go, and returns how many of the wanted. drain
// waits until all that was sent is confirmed. The caller reports what it then sends to spent.
func (g *Gate) admit(ctx context.Context, want int, drain func() error) (n int, err error) {
	defer g.waitsFor("")
	if g.pacer.pace.MaxTargetDepth > 0 {
		if err := g.awaitRoom(ctx, drain); err != nil {
			return 0, err
		}
		want = min(want, g.room)
	}
	for range wait.Poll(ctx, glance, wait.Forever) {
		g.granted = g.pacer.take(want)
		if g.granted > 0 {
			return g.granted, ctx.Err()
		}
	}
	return 0, ctx.Err()
}

// unlimited reports whether admit would return at once, so that it may be asked before it is needed.
func (g *Gate) unlimited() bool {
	rate, _ := g.pacer.State()
	return rate == 0 && g.pacer.pace.Canary == 0 && g.pacer.pace.MaxTargetDepth == 0
}

// spent counts the moves that go now.
func (g *Gate) spent(moves []*move) {
	if len(moves) > 0 {
		g.waitsForTarget("")
	}
	n := 0
	for _, mv := range moves {
		if !mv.paced() {
			continue
		}
		n++
		if g.pacer.pace.Canary > 0 && mv.route != nil {
			mv.countedBy = g.targetOf(mv.route)
			mv.countedBy.count(mv.route, 1)
		}
	}
	g.pacer.giveBack(g.granted - n)
	g.sent += n
	g.room -= n
	g.granted = 0
}

func (g *Gate) awaitRoom(ctx context.Context, drain func() error) error {
	limit := g.pacer.pace.MaxTargetDepth
	for g.room <= 0 {
		if err := drain(); err != nil {
			return err
		}
		queue, ready, err := g.monitor.Deepest(ctx)
		g.room = limit - ready
		if err != nil || g.room > 0 {
			return err
		}
		g.waitsFor("%s has %d messages ready, and the limit is %d", queue, ready, limit)
		if err := wait.For(ctx, watchEvery); err != nil {
			return err
		}
	}
	return nil
}
