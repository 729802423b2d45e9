package run

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/text"
)

// Progress is a run's state at one moment.
type Progress struct {
	Phase                  Phase
	Moved, Stayed, InDoubt int
	// Done of Total steps are behind it: selected messages if their number is known, else those of
	// the source. Total is 0 if there is no end.
	Done, Total int
	// Rate is the limit, or 0.
	Rate   float64
	Paused bool
	// Waiting says what holds the run up, if anything: a canary, a full target, a blocked or lost broker.
	Waiting string
}

// Phase is where a run is in its life. docs/architecture.md has the diagram.
type Phase uint8

const (
	// Starting has passed the guards and has a journal.
	Starting Phase = iota
	// Reconciling is closing what an earlier attempt left open.
	Reconciling
	// Moving is feeding the pipeline.
	Moving
	// Releasing is letting go of the source after an attempt.
	Releasing
	// Reconnecting is waiting for the broker, and for it to take back what the last attempt held.
	Reconnecting
	// Ended has a result.
	Ended
)

// Progress does no I/O.
func (r *Run) Progress() (sum Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		sum = r.parts[0].transfer.progress()
	} else {
		sum = r.progressOfParts()
	}
	sum.Rate, sum.Paused = r.Pacer.State()
	return sum
}

func (r *Run) progressOfParts() Progress {
	sum := Progress{Phase: Moving}
	for _, p := range r.parts {
		own := p.progress()
		sum.Moved += own.Moved
		sum.Stayed += own.Stayed
		sum.InDoubt += own.InDoubt
		sum.Done += own.Done
		sum.Total += own.Total
		if own.Waiting != "" && sum.Waiting == "" {
			sum.Waiting = p.Label(r.order.Request.Source.Many.SpansVhosts()) + ": " + own.Waiting
		}
	}
	switch {
	case !r.lostAt.IsZero():
		sum.Phase, sum.Waiting = Reconnecting, "the broker is away"
	case r.unlisted > 0:
		sum.Phase = Starting
		sum.Waiting = fmt.Sprintf("listing the messages, with %s to go", text.Count(r.unlisted, "queue"))
	}
	return sum
}

func (p *part) progress() Progress {
	if p.stage == partMoving {
		return p.transfer.progress()
	}
	own := Progress{Moved: p.result.Moved, InDoubt: len(p.result.InDoubt), Total: p.size}
	if p.size == 0 && !p.isOver() {
		own.Total = p.Depth
	}
	own.Done = min(own.Moved, own.Total)
	if p.stage == partEnded || p.isOver() {
		own.Stayed, own.Done = p.result.Stayed, own.Total
	}
	return own
}

func (t *transfer) progress() Progress {
	var p Progress
	var aside int
	t.journal.Read(func(s *journal.State) {
		p.Moved = s.Moved
		p.InDoubt = len(s.Doubts)
		aside = s.Aside
		for _, n := range s.Stayed {
			p.Stayed += n
		}
	})
	p.Waiting = t.gate.Waiting()
	p.Done, p.Total = p.Moved+p.Stayed, t.size

	t.mu.Lock()
	defer t.mu.Unlock()
	p.Phase = t.phase
	at := t.current
	if at == nil {
		return p
	}
	if p.Total == 0 && !t.request.Source.Range.Follow {
		status := at.look.Status()
		inFlight := max(at.movedBefore+int(at.matched.Load()+at.aside.Load())-p.Done-aside, 0)
		p.Done, p.Total = at.movedBefore+status.Scanned-inFlight, at.movedBefore+status.Total
	}
	if publisher := at.publisher.Load(); t.phase == Reconnecting {
		p.Waiting = "reconnecting: " + t.loss.Error()
	} else if publisher != nil && publisher.Blocked() != "" {
		p.Waiting = "the broker has blocked publishers: " + publisher.Blocked()
	} else if t.Vhost.Broker.Waits().AnyLong() {
		p.Waiting = "the broker is not answering; the node of a queue may be down"
	}
	return p
}
