package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// UndoneError says that a run already has an undo, so that a second adds nothing. If that one is
// not finished, resume it.
type UndoneError struct {
	Run string
	By  journal.Summary
}

func (e *UndoneError) Error() string {
	return fmt.Sprintf("run %s has already been undone, by run %s", e.Run, e.By.Run)
}

// Undo returns the request that puts back what a run discarded or parked.
func (a *App) Undo(ctx context.Context, run string, force bool) (Request, error) {
	record, err := a.Record(run)
	if err != nil {
		return Request{}, err
	}
	if err := record.undoable(); err != nil {
		return Request{}, err
	}
	if err := a.undone(record.Run); err != nil {
		return Request{}, err
	}
	req := Request{Action: Undo, Undoes: record.Run, Target: replay.Target{Queue: record.Request.Source.Name}, Force: force}
	if record.Action == Discard {
		req.Source, req.Select = Source{Run: record.Run}, replay.Selection{All: true}
	} else {
		req.Source = Source{Name: record.Request.Target.Queue}
		if req.Select.Exact, err = a.moved(record.Run); err != nil {
			return Request{}, err
		}
	}
	return req, a.sameBroker(ctx, record.Broker, "run "+record.Run, force)
}

// LastUndoable returns the newest discard or park in this vhost that moved something and has no
// undo: of one queue, or of any if queue is "".
func (a *App) LastUndoable(ctx context.Context, queue string) (run string, err error) {
	here, err := a.identity(ctx)
	if err != nil {
		return "", err
	}
	runs, _ := a.journals.List()
	undone := map[string]bool{}
	for _, s := range runs {
		undone[s.Undoes] = true
		removed := Action(s.Action) == Discard || Action(s.Action) == Park
		if removed && s.End.Moved > 0 && !undone[s.Run] && same(s.Broker, here) && (queue == "" || s.Source == queue) {
			return s.Run, nil
		}
	}
	return "", errors.New("there is no discard or park to undo here")
}

func (r *Record) undoable() error {
	switch {
	case r.Running:
		return fmt.Errorf("run %s: %w", r.Run, journal.ErrRunning)
	case r.Action == Discard, r.Action == Park:
		return nil
	case r.Action == Renew:
		return refuse("run %s was a renewal, which left its messages in their queue: there is nothing to undo", r.Run)
	case r.Saved > 0:
		return refuse("run %s was a %s: the copies that it sent cannot be recalled. The originals of the %s that it edited are in %s; to get them, run: acemq-tui export --run %[1]s --out originals.jsonl",
			r.Run, r.Action, text.Count(r.Saved, "message"), r.Journal)
	}
	return refuse("run %s (%s) has sent copies, which cannot be recalled; it edited none, so it kept no originals", r.Run, r.Action)
}

// undone returns an *UndoneError if the run has an undo.
func (a *App) undone(run string) error {
	runs, _ := a.journals.List()
	if i := slices.IndexFunc(runs, func(s journal.Summary) bool { return s.Undoes == run }); i >= 0 {
		return &UndoneError{Run: run, By: runs[i]}
	}
	return nil
}

// moved counts by id what a run moved.
func (a *App) moved(run string) (map[message.ID]int, error) {
	moves, err := a.journals.Moves(run)
	if err != nil {
		return nil, err
	}
	defer moves.Close()
	ids := map[message.ID]int{}
	for {
		move, err := moves.Next()
		if errors.Is(err, io.EOF) {
			return ids, nil
		} else if err != nil {
			return nil, err
		}
		ids[move.ID]++
	}
}
