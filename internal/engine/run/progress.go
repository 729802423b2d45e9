package run

import "github.com/acemq/acemq-tui/internal/engine/journal"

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

// Progress does no I/O.
func (r *Run) Progress() Progress {
	var p Progress
	var aside int
	r.journal.Read(func(s *journal.State) {
		p.Moved = s.Moved
		p.InDoubt = len(s.Doubts)
		aside = s.Aside
		for _, n := range s.Stayed {
			p.Stayed += n
		}
	})
	p.Rate, p.Paused, p.Waiting = r.Pacer.State()
	p.Done, p.Total = p.Moved+p.Stayed, r.size

	r.mu.Lock()
	defer r.mu.Unlock()
	p.Phase = r.phase
	at := r.current
	if at == nil {
		return p
	}
	if p.Total == 0 && !r.request.Source.Range.Follow {
		status := at.look.Status()
		inFlight := max(at.movedBefore+int(at.matched.Load()+at.aside.Load())-p.Done-aside, 0)
		p.Done, p.Total = at.movedBefore+status.Scanned-inFlight, at.movedBefore+status.Total
	}
	if publisher := at.publisher.Load(); r.phase == Reconnecting {
		p.Waiting = "reconnecting: " + r.loss.Error()
	} else if publisher != nil && publisher.Blocked() != "" {
		p.Waiting = "the broker has blocked publishers: " + publisher.Blocked()
	} else if r.Vhost.Broker.Waits().AnyLong() {
		p.Waiting = "the broker is not answering; the node of a queue may be down"
	}
	return p
}
