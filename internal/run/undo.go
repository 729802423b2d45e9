package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/source"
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
func (rn *Runner) Undo(ctx context.Context, run string, force bool) (plan.Request, error) {
	record, err := rn.Record(run)
	if err != nil {
		return plan.Request{}, err
	}
	if err := record.undoable(); err != nil {
		return plan.Request{}, err
	}
	if err := rn.Undone(record.Run); err != nil {
		return plan.Request{}, err
	}
	req := plan.Request{Action: plan.Undo, Undoes: record.Run, Target: replay.Target{Queue: record.Request.Source.Name}, Force: force}
	if record.Action == plan.Discard {
		req.Source, req.Select = source.Source{Run: record.Run}, replay.Selection{All: true}
	} else {
		req.Source = source.Source{Name: record.Request.Target.Queue}
		if req.Select.Exact, err = rn.moved(record.Run); err != nil {
			return plan.Request{}, err
		}
	}
	return req, rn.Vhost.CheckSame(ctx, record.Broker, "run "+record.Run, force)
}

// LastUndoable returns the newest discard or park in this vhost that moved something and has no
// undo: of one queue, or of any if queue is "".
func (rn *Runner) LastUndoable(ctx context.Context, queue string) (run string, err error) {
	here, err := rn.Vhost.Identity(ctx)
	if err != nil {
		return "", err
	}
	runs, _ := rn.Journals.List()
	undone := undoneRuns(runs)
	for _, s := range runs {
		removed := plan.Action(s.Action) == plan.Discard || plan.Action(s.Action) == plan.Park
		if removed && s.End.Moved > 0 && !undone[s.Run] && s.Broker.Is(here) && (queue == "" || s.Source == queue) {
			return s.Run, nil
		}
	}
	return "", errors.New("there is no discard or park to undo here")
}

func undoneRuns(runs []journal.Summary) map[string]bool {
	undone := map[string]bool{}
	for _, s := range runs {
		undone[s.Undoes] = true
	}
	return undone
}

func (r *Record) undoable() error {
	switch {
	case r.Running:
		return fmt.Errorf("run %s: %w", r.Run, journal.ErrRunning)
	case r.Action == plan.Discard, r.Action == plan.Park:
		return nil
	case r.Action == plan.Renew:
		return problem.Refusef("run %s was a renewal, which left its messages in their queue: there is nothing to undo", r.Run)
	case r.Action == plan.Protect:
		return problem.Refusef("run %s lifted a delivery limit, and bringing that back can drop every message that has been looked at more often. Change the policy on the broker once the queue is empty", r.Run)
	case r.Saved > 0:
		return problem.Refusef("run %s was a %s: the copies that it sent cannot be recalled. It has kept the originals of %s in %s; to get them, run: acemq-tui export --run %[1]s --out originals.jsonl",
			r.Run, r.Action, text.Count(r.Saved, "message"), r.Journal)
	}
	return problem.Refusef("run %s (%s) has sent copies, which cannot be recalled; it edited none, and kept no originals", r.Run, r.Action)
}

// Undone returns an *UndoneError if the run has an undo.
func (rn *Runner) Undone(run string) error {
	runs, _ := rn.Journals.List()
	if i := slices.IndexFunc(runs, func(s journal.Summary) bool { return s.Undoes == run }); i >= 0 {
		return &UndoneError{Run: run, By: runs[i]}
	}
	return nil
}

// moved counts by id what a run moved.
func (rn *Runner) moved(run string) (map[message.ID]int, error) {
	moves, err := rn.Journals.Moves(run)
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
