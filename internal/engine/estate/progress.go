package estate

import (
	"context"
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
)

// Progress does no I/O.
func (r *Run) Progress() run.Progress {
	sum := run.Progress{Phase: run.Moving}
	sum.Rate, sum.Paused, _ = r.Pacer.State()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.parts {
		own := p.progress()
		sum.Moved += own.Moved
		sum.Stayed += own.Stayed
		sum.InDoubt += own.InDoubt
		sum.Done += own.Done
		sum.Total += own.Total
		if own.Waiting != "" && sum.Waiting == "" {
			sum.Waiting = p.Label(r.request.Source.Many.SpansVhosts()) + ": " + own.Waiting
		}
	}
	switch {
	case !r.lostAt.IsZero():
		sum.Phase, sum.Waiting = run.Reconnecting, "the broker is away"
	case r.enrolling > 0:
		sum.Phase = run.Starting
		sum.Waiting = fmt.Sprintf("listing the messages, with %s to go", text.Count(r.enrolling, "queue"))
	}
	return sum
}

func (p *part) progress() run.Progress {
	if p.run != nil && !p.ended {
		return p.run.Progress()
	}
	own := run.Progress{Moved: p.result.Moved, InDoubt: len(p.result.InDoubt), Total: p.size}
	if p.size == 0 && !p.isOver() {
		own.Total = p.Depth
	}
	own.Done = min(own.Moved, own.Total)
	if p.ended || p.isOver() {
		own.Stayed, own.Done = p.result.Stayed, own.Total
	}
	return own
}

// Watch asks the broker about the targets so far. It works during and after an Observed run.
func (r *Run) Watch(ctx context.Context) (sum run.Surroundings, err error) {
	var begun []*run.Run
	r.set(func() {
		for _, p := range r.parts {
			if p.run != nil {
				begun = append(begun, p.run)
			}
		}
	})
	for _, own := range begun {
		around, err := own.Watch(ctx)
		if err != nil {
			return sum, err
		}
		if sum.Target == "" || around.Depth > sum.Depth {
			sum.Target, sum.Depth = around.Target, around.Depth
		}
		sum.FailedAgain += around.FailedAgain
	}
	return sum, nil
}
