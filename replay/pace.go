package replay

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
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
	// Tolerate is the percentage of the messages that may come back before a canary stops. Nil is the default.
	Tolerate *float64 `json:"tolerate,omitempty"`
	// MaxTargetDepth pauses the run while any target has this many messages ready.
	MaxTargetDepth int `json:"max_target_depth,omitempty"`
	// FormerCanary is the canary that a resumed run began with. It holds for that resume alone, and is not stored.
	FormerCanary int `json:"-"`
}

// With returns the pace with each part replaced that is set in other.
func (p Pace) With(other Pace) Pace {
	return Pace{
		cmp.Or(other.Rate, p.Rate), cmp.Or(other.Canary, p.Canary),
		cmp.Or(other.CanaryWait, p.CanaryWait), cmp.Or(other.Tolerate, p.Tolerate), cmp.Or(other.MaxTargetDepth, p.MaxTargetDepth), p.FormerCanary,
	}
}

// Lifted names parts of a pace that are to be taken away.
type Lifted struct{ Rate, Canary, MaxTargetDepth bool }

// Without returns the pace without some of its parts.
func (p Pace) Without(l Lifted) Pace {
	if l.Rate {
		p.Rate = 0
	}
	if l.Canary {
		p.Canary = 0
	}
	if l.MaxTargetDepth {
		p.MaxTargetDepth = 0
	}
	return p
}

// HasHadCanary reports whether canaries may have come back. A resume sends those first, even if it watches for no more:
// they are older than the rest, and with a key must not be overtaken.
func (p Pace) HasHadCanary() bool { return p.Canary > 0 || p.FormerCanary > 0 }

// Tolerance is Tolerate, or its default.
func (p Pace) Tolerance() float64 { return *cmp.Or(p.Tolerate, new(DefaultTolerance)) }

// String describes the pace, or is "" for the zero Pace.
func (p Pace) String() string {
	var parts []string
	if p.Canary > 0 {
		parts = append(parts, fmt.Sprintf("a canary of %d goes first, and is watched for %s", p.Canary, cmp.Or(p.CanaryWait, defaultCanaryWait)))
	}
	if p.Canary > 0 && p.Tolerate != nil {
		parts = append(parts, fmt.Sprintf("%g%% may fail for a new cause", *p.Tolerate))
	}
	if p.Rate > 0 {
		parts = append(parts, fmt.Sprintf("at most %g a second", p.Rate))
	}
	if p.MaxTargetDepth > 0 {
		parts = append(parts, fmt.Sprintf("pauses while a target has %d ready", p.MaxTargetDepth))
	}
	return strings.Join(parts, "; ")
}

// Pacer keeps the pace of a whole run: its rate, its pause and its canaries. Each of the run's sources goes
// through a Gate of its own. It is safe for concurrent use.
type Pacer struct {
	pace     Pace
	canaries Canaries
	patience time.Duration

	mu     sync.Mutex
	rate   float64
	paused bool
	// due is when the rate allows the next message.
	due      time.Time
	byTarget map[targetKey]*canary
}

type targetKey struct{ vhost, name string }

// NewPacer returns the pacer of a run that has yet to send anything. patience is how long a canary waits for
// consumers that get nothing done.
func NewPacer(pace Pace, canaries Canaries, patience time.Duration) *Pacer {
	pace.CanaryWait = cmp.Or(pace.CanaryWait, defaultCanaryWait)
	pace.Tolerate = new(pace.Tolerance())
	return &Pacer{pace: pace, canaries: canaries, patience: patience, rate: pace.Rate, byTarget: map[targetKey]*canary{}}
}

// SetRate changes the rate; 0 lifts it.
func (p *Pacer) SetRate(rate float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rate = rate
}

// SetPaused holds back further messages, or lets them go again.
func (p *Pacer) SetPaused(paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused = paused
}

// State returns what SetRate and SetPaused have set.
func (p *Pacer) State() (rate float64, paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rate, p.paused
}

// take returns how many of the wanted messages may go now. It keeps to a schedule, so that small delays do
// not add up. It makes good no more than a moment of lost time, since a burst is what the rate is there
// to prevent.
func (p *Pacer) take(want int) int {
	const slack = 250 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.due.IsZero() || p.paused || p.rate == 0 {
		p.due = now
	}
	switch {
	case p.paused || p.due.After(now):
		return 0
	case p.rate == 0:
		return want
	}
	behind := min(now.Sub(p.due), slack)
	n := min(want, 1+int(behind.Seconds()*p.rate))
	p.due = now.Add(p.timeFor(n) - behind)
	return n
}

// giveBack returns turns that were taken and not used.
func (p *Pacer) giveBack(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rate > 0 && n > 0 {
		p.due = p.due.Add(-p.timeFor(n))
	}
}

func (p *Pacer) timeFor(n int) time.Duration {
	return time.Duration(float64(n) / p.rate * float64(time.Second))
}

func (p *Pacer) canaryOf(key targetKey) *canary {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byTarget[key] == nil {
		p.byTarget[key] = &canary{pace: p.pace, patience: p.patience, stage: p.pace.Canary, stageLeft: p.pace.Canary}
	}
	return p.byTarget[key]
}
