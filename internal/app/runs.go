package app

import (
	"context"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/run"
	"github.com/acemq/acemq-tui/replay"
)

// Start runs a request without a preview: each message is decided as it is met. Cancelling ctx
// stops the run once what is in flight has settled. After an error nothing has changed.
func (a *App) Start(ctx context.Context, req Request) (*Run, error) {
	return a.start(ctx, run.Order{Request: req})
}

func (a *App) start(ctx context.Context, order run.Order) (*Run, error) {
	if err := a.allow(order.Request); err != nil {
		return nil, err
	}
	return a.runner.Start(ctx, order)
}

// Resumption is what may be changed when a run is resumed.
type Resumption struct {
	// Run is "" for the newest unfinished run on this broker.
	Run string
	// Pace replaces the run's own in each part that is set.
	Pace    replay.Pace
	Force   bool
	Confirm string
	// WriteOff takes messages that have not come back to be gone, as Force does, but lifts no guard.
	WriteOff bool
	// Observed is as in Request.
	Observed bool
}

// Unfinished returns the record of the run that a resumption means. For a finished run it returns
// that along with run.ErrNothingToResume.
func (a *App) Unfinished(ctx context.Context, id string) (*Record, error) {
	return a.runner.Unfinished(ctx, id)
}

// Resume goes on with an unfinished run. Its result is that of the whole run.
func (a *App) Resume(ctx context.Context, how Resumption) (*Run, error) {
	record, err := a.Unfinished(ctx, how.Run)
	if err != nil {
		return nil, err
	}
	req := record.Request
	req.Force, req.Confirm, req.Observed = req.Force || how.Force, how.Confirm, how.Observed
	req.Pace = req.Pace.With(how.Pace)
	// A run from a file was made on the broker that it sends to.
	home := a.vhost
	if req.Source.Name == "" {
		if home, err = a.destination(req.Target); err != nil {
			return nil, err
		}
	}
	if err := home.CheckSame(ctx, record.Broker, "run "+record.Run, how.Force); err != nil {
		return nil, err
	}
	if err := a.allow(req); err != nil {
		return nil, err
	}
	return a.runner.Resume(ctx, record.Run, req, how.Force || how.WriteOff)
}

// Abandon closes an unfinished run and moves nothing. It needs no broker.
func (a *App) Abandon(id string) (Result, error) { return a.runner.Abandon(id) }

// Undo returns the request that puts back what a run discarded or parked.
func (a *App) Undo(ctx context.Context, id string, force bool) (Request, error) {
	return a.runner.Undo(ctx, id, force)
}

// LastUndoable returns the newest discard or park in this vhost that has something left to
// put back: of one queue, or of any if queue is "".
func (a *App) LastUndoable(ctx context.Context, queue string) (string, error) {
	return a.runner.LastUndoable(ctx, queue)
}

// Record reads a run's journal. The start of the run's id is enough.
func (a *App) Record(id string) (*Record, error) { return a.runner.Record(id) }

// History lists this user's runs on every broker, newest first.
func (a *App) History() []journal.Summary {
	runs, damaged := a.journals.List()
	for _, err := range damaged {
		a.notify(err.Error())
	}
	return runs
}
