package replay

import (
	"sync"
	"time"
)

// throttle is what a pacer shares with its followers.
type throttle struct {
	mu     sync.Mutex
	rate   float64
	paused bool
	// due is when the rate allows the next message.
	due      time.Time
	canaries map[targetKey]*canary
}

type targetKey struct{ vhost, name string }

func (t *throttle) set(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

// take returns how many of the wanted messages may go now. It keeps to a schedule, so that small delays do
// not add up. It makes good no more than a moment of lost time, since a burst is what the rate is there
// to prevent.
func (t *throttle) take(want int) int {
	const slack = 250 * time.Millisecond
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.due.IsZero() || t.paused || t.rate == 0 {
		t.due = now
	}
	switch {
	case t.paused || t.due.After(now):
		return 0
	case t.rate == 0:
		return want
	}
	behind := min(now.Sub(t.due), slack)
	n := min(want, 1+int(behind.Seconds()*t.rate))
	t.due = now.Add(t.timeFor(n) - behind)
	return n
}

// giveBack returns turns that were taken and not used.
func (t *throttle) giveBack(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rate > 0 && n > 0 {
		t.due = t.due.Add(-t.timeFor(n))
	}
}

func (t *throttle) timeFor(n int) time.Duration {
	return time.Duration(float64(n) / t.rate * float64(time.Second))
}

func (t *throttle) canaryOf(vhost, target string, pace Pace) *canary {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := targetKey{vhost, target}
	if t.canaries == nil {
		t.canaries = map[targetKey]*canary{}
	}
	if t.canaries[key] == nil {
		t.canaries[key] = newCanary(pace)
	}
	return t.canaries[key]
}
