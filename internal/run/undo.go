package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// UndoneError says that a further undo of a run would add nothing to the newest one. If that is not
// finished, resume it.
type UndoneError struct {
	Run string
	By  journal.Summary
}

func (e *UndoneError) Error() string {
	return fmt.Sprintf("run %s has already been undone, by run %s", e.Run, e.By.Run)
}

// Undo returns the request that puts back what a run discarded or parked, less what earlier undos
// have put back.
func (rn *Runner) Undo(ctx context.Context, run string, force bool) (plan.Request, error) {
	record, err := rn.Record(run)
	if err != nil {
		return plan.Request{}, err
	}
	if err := record.Undoable(); err != nil {
		return plan.Request{}, err
	}
	runs, _ := rn.Journals.List()
	undos := undosOf(runs, record.Run)
	if nothingToUndo(record.Moved, undos) {
		return plan.Request{}, &UndoneError{Run: record.Run, By: undos[0]}
	}
	req := plan.Request{Action: plan.Undo, Undoes: record.Run, Target: replay.Target{Queue: record.Request.Source.Name}, Force: force}
	req.Source = source.Source{Name: record.Request.Target.Queue}
	if record.Action == plan.Discard {
		req.Source = source.Source{Run: record.Run}
	}
	if record.Action == plan.Discard && len(undos) == 0 {
		req.Select.All = true
	} else if req.Select.Exact, err = rn.notPutBack(record.Run, undos); err != nil {
		return plan.Request{}, err
	}
	return req, rn.Vhost.CheckSame(ctx, record.Broker, "run "+record.Run, force)
}

// LastUndoable returns the newest discard or park in this vhost that has something left to
// put back: of one queue, or of any if queue is "".
func (rn *Runner) LastUndoable(ctx context.Context, queue string) (run string, err error) {
	here, err := rn.Vhost.Identity(ctx)
	if err != nil {
		return "", err
	}
	runs, _ := rn.Journals.List()
	for _, s := range runs {
		removed := plan.Action(s.Action) == plan.Discard || plan.Action(s.Action) == plan.Park
		meant := s.Broker.Is(here) && (queue == "" || s.Source == queue)
		if removed && meant && s.End.Moved > 0 && !nothingToUndo(s.End.Moved, undosOf(runs, s.Run)) {
			return s.Run, nil
		}
	}
	return "", errors.New("there is no discard or park to undo here")
}

// Undoable says why the run cannot be undone, or returns nil.
func (r *Record) Undoable() error {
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

// hasUndo reports whether anyone has begun to undo the run.
func (rn *Runner) hasUndo(run string) bool {
	runs, _ := rn.Journals.List()
	return len(undosOf(runs, run)) > 0
}

// undosOf keeps the order of runs, which is newest first.
func undosOf(runs []journal.Summary, run string) (undos []journal.Summary) {
	for _, s := range runs {
		if s.Undoes == run {
			undos = append(undos, s)
		}
	}
	return undos
}

// nothingToUndo reports whether the undos of a run that moved so many messages leave no work for
// another. One that was cut short has the rest to itself, since only it knows what was in flight.
func nothingToUndo(moved int, undos []journal.Summary) bool {
	putBack := 0
	for _, undo := range undos {
		if !undo.End.Finished || undo.End.Abandoned {
			return true
		}
		putBack += undo.End.Moved
	}
	return len(undos) > 0 && putBack >= moved
}

// refuseSecondUndo stops an undo if, since it was planned, another has put back some of its messages.
func (rn *Runner) refuseSecondUndo(req plan.Request) error {
	runs, _ := rn.Journals.List()
	undos := undosOf(runs, req.Undoes)
	if len(undos) == 0 {
		return nil
	}
	left, err := rn.notPutBack(req.Undoes, undos)
	if err != nil {
		return err
	}
	overlaps := req.Select.Exact == nil || !undos[0].End.Finished
	for id, count := range req.Select.Exact {
		overlaps = overlaps || count > left[id]
	}
	if overlaps {
		return problem.Refuse(&UndoneError{Run: req.Undoes, By: undos[0]})
	}
	return nil
}

// notPutBack counts by id what a run moved and its undos did not.
func (rn *Runner) notPutBack(run string, undos []journal.Summary) (map[message.ID]int, error) {
	left, err := rn.moved(run)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		putBack, err := rn.moved(undo.Run)
		if err != nil {
			return nil, err
		}
		for id, count := range putBack {
			left[id] -= count
		}
	}
	maps.DeleteFunc(left, func(_ message.ID, count int) bool { return count <= 0 })
	return left, nil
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
