package estate

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/replay"
)

// Undo returns the request that puts back what a run discarded or parked, each message into the queue that
// it came from, less what earlier undos have put back. The record must have been filled.
func (e *Estate) Undo(ctx context.Context, record *run.Record, allowed hazard.Set) (plan.Request, error) {
	if err := record.Undoable(); err != nil {
		return plan.Request{}, err
	}
	if err := e.CheckSame(ctx, record.Request, record.Broker, "run "+record.Run, allowed); err != nil {
		return plan.Request{}, err
	}
	// One that was cut short has the rest to itself, even in the queues that it has not reached.
	runs, _ := e.Home.Journals.List()
	for _, s := range runs {
		if s.Undoes == record.Run && !s.End.Finished {
			return plan.Request{}, &run.UndoneError{Run: record.Run, By: s}
		}
	}
	request := plan.Request{
		Action: plan.Undo, Undoes: record.Run, Allow: allowed, Parts: []plan.Part{},
		Source: source.Source{Many: record.Request.Source.Many}, Select: replay.Selection{All: true},
	}
	var undone *run.UndoneError
	for _, done := range record.Parts {
		if done.Moved+len(done.InDoubt) == 0 {
			continue
		}
		own, err := e.undoPart(ctx, done, allowed)
		if earlier, ok := errors.AsType[*run.UndoneError](err); ok {
			undone = &run.UndoneError{Run: record.Run, By: earlier.By}
			undone.By.Run = journal.WholeOf(undone.By.Run)
			if !earlier.By.End.Finished || earlier.By.End.Abandoned {
				return plan.Request{}, undone
			}
			continue
		}
		if err != nil {
			return plan.Request{}, fmt.Errorf("%s: %w", done.Queue, err)
		}
		request.Parts = append(request.Parts, plan.Part{Place: done.Place, Depth: done.Moved, Request: &own})
	}
	if len(request.Parts) == 0 && undone != nil {
		return plan.Request{}, undone
	}
	return request, nil
}

func (e *Estate) undoPart(ctx context.Context, done run.Part, allowed hazard.Set) (plan.Request, error) {
	runner, err := e.In(done.Vhost)
	if err != nil {
		return plan.Request{}, err
	}
	own, err := runner.Undo(ctx, done.Run, allowed)
	own.Reaches = []string{own.Source.String(), own.Target.Queue}
	return own, err
}
