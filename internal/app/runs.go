package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/replay"
)

// Start runs a request without a preview: each message is decided as it is met. Cancelling ctx
// stops the run once what is in flight has settled. After an error nothing has changed.
func (a *App) Start(ctx context.Context, req Request) (*Run, error) {
	return a.start(ctx, run.Order{Request: a.fix(req)})
}

func (a *App) start(ctx context.Context, order run.Order) (_ *Run, err error) {
	if err := a.permit(order.Request); err != nil {
		return nil, err
	}
	if order.Request, err = a.expand(ctx, order.Request); err != nil {
		return nil, err
	}
	return a.runner.Start(ctx, order)
}

// Resumption is what may be changed when a run is resumed.
type Resumption struct {
	// Run is "" for the newest unfinished run on this broker.
	Run string
	// Pace replaces the run's own in each part that is set, and Lifted takes parts away.
	Pace    replay.Pace
	Lifted  replay.Lifted
	Force   bool
	Confirm string
	Note    string
	// Allow has hazards to accept besides the run's own.
	Allow hazard.Set
	// WriteOff takes messages that have not come back to be gone, as Force does, but lifts no guard.
	WriteOff bool
	// Observed is as in Request.
	Observed bool
}

// Unfinished returns the record of the run that a resumption means. For a finished run it returns
// that along with run.ErrNothingToResume. A part of a run stands for the whole.
func (a *App) Unfinished(ctx context.Context, id string) (*Record, error) {
	record, err := a.runner.Unfinished(ctx, id)
	return a.masked(record), err
}

// Resumable lists the unfinished runs in this vhost, newest first. A watcher looks after its own.
func (a *App) Resumable(ctx context.Context) ([]journal.Summary, error) {
	a.SyncHistory(ctx)
	open, _ := a.runner.Resumable() // History tells of those that cannot be read.
	if len(open) == 0 {
		return nil, nil
	}
	here, err := a.vhost.Identity(ctx)
	return slices.DeleteFunc(open, func(s journal.Summary) bool { return s.Running || s.Rule != "" || !s.IsFor(here) }), err
}

// Resume goes on with an unfinished run. Its result is that of the whole run.
func (a *App) Resume(ctx context.Context, how Resumption) (*Run, error) {
	record, err := a.Unfinished(ctx, how.Run)
	if err != nil {
		return nil, err
	}
	req := record.Request
	if req.Select.At.IsZero() {
		req.Select.At = record.Started.Local() // Earlier releases recorded no time of their own for the filter.
	}
	req.Allow = req.Allow.With(how.Allow...)
	req = a.fix(req)
	req.Force = req.Force || how.Force
	now := a.fix(Request{Force: how.Force, Allow: how.Allow})
	req.Confirm = how.Confirm
	req.Observed = how.Observed
	req.Pace = req.Pace.With(how.Pace).Without(how.Lifted)
	req.Pace.FormerCanary = record.Request.Pace.Canary
	if err := record.Admit(now.Allowed()); err != nil {
		return nil, err
	}
	if err := cmp.Or(a.runner.CheckSame(ctx, req, record.Broker, "run "+record.Run, now.Allowed()), a.permit(req)); err != nil {
		return nil, err
	}
	return a.runner.Resume(ctx, record.Run, req, how.Force || how.WriteOff, how.Note)
}

// Abandon closes an unfinished run and moves nothing. It needs no broker.
func (a *App) Abandon(id string) (Result, error) {
	return a.runner.Abandon(context.Background(), journal.WholeOf(id), a.opts.Allow, "") // A run that was stopped is closed too.
}

// Undo returns the request that puts back what a run discarded or parked.
func (a *App) Undo(ctx context.Context, id string, allowed hazard.Set) (Request, error) {
	return a.runner.Undo(ctx, id, a.Allowing(allowed))
}

// LastUndoable returns the newest discard or park in this vhost that has something left to
// put back: of one queue, or of any if queue is "".
func (a *App) LastUndoable(ctx context.Context, queue string) (string, error) {
	id, err := a.runner.LastUndoable(ctx, queue)
	if queue == "" {
		id = journal.WholeOf(id)
	}
	return id, err
}

// Record reads a run's journal. The start of the run's id is enough.
func (a *App) Record(id string) (*Record, error) {
	record, err := a.runner.Record(id)
	return a.masked(record), err
}

// Receipt is a run's record, with the first of the messages that it has moved.
func (a *App) Receipt(id string) (r present.Receipt, _ error) {
	const named = 50
	record, err := a.Record(id)
	if err != nil {
		return r, err
	}
	moves, err := a.journals.Moves(record.Run)
	if err != nil {
		return r, err
	}
	defer moves.Close()
	var first []journal.Move
	for len(first) < named {
		move, err := moves.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r, err
		}
		if move.IsFirstSending() {
			first = append(first, move)
		}
	}
	return present.Receipt{Record: record, First: first}, nil
}

// masked hides the secrets in a record's command. The record may be nil.
func (a *App) masked(record *Record) *Record {
	if record != nil {
		record.Command = a.Mask.Command(record.Command)
	}
	return record
}

// tellOfUnreadable is for a list of runs that is only shown, and so can do without some. The error has a line for each.
func (a *App) tellOfUnreadable(err error) {
	if err != nil {
		a.notify(strings.Split(err.Error(), "\n")...)
	}
}

// History lists the runs that this machine knows of, on every broker, newest first. A run over many queues is one of them.
func (a *App) History() []journal.Summary {
	runs, err := a.journals.Runs(journal.Everything())
	a.tellOfUnreadable(err)
	// A part stands alone if the rest of its run is in another vhost's record.
	runs = slices.DeleteFunc(runs, func(s journal.Summary) bool {
		return s.IsPart() && (!s.FromRecord || a.journals.Has(journal.WholeOf(s.Run)))
	})
	for i := range runs {
		runs[i].Command = a.Mask.Command(runs[i].Command)
	}
	return runs
}
