package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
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

// Undo returns the request that puts back what a run discarded or parked, each message into the queue that it came
// from, less what earlier undos have put back.
func (rn *Runner) Undo(ctx context.Context, run string, allowed hazard.Set) (plan.Request, error) {
	rn.Vhost.Team.Sync(ctx)
	record, err := rn.Record(run)
	if err == nil {
		record, err = rn.Gather(ctx, record)
	}
	if err != nil {
		return plan.Request{}, err
	}
	if err := record.Undoable(); err != nil {
		return plan.Request{}, err
	}
	if record.Parts == nil {
		return rn.undoQueue(ctx, record, allowed)
	}
	if err := rn.CheckSame(ctx, record.Request, record.Broker, "run "+record.Run, allowed); err != nil {
		return plan.Request{}, err
	}
	// One that was cut short has the rest to itself, even in the queues that it has not reached.
	undos, err := rn.undosOf(record.Run)
	if err != nil {
		return plan.Request{}, err
	}
	for _, s := range undos {
		if !s.End.Finished {
			return plan.Request{}, &UndoneError{Run: record.Run, By: s}
		}
	}
	request := plan.Request{
		Action: plan.Undo, Undoes: record.Run, Allow: allowed, Parts: []plan.Part{},
		Source: source.Source{Many: record.Request.Source.Many}, Select: replay.Selection{All: true},
	}
	var undone *UndoneError
	for _, done := range record.Parts {
		if done.Removed() == 0 && (len(done.InDoubt) == 0 || done.Action == plan.Replay) {
			continue
		}
		own, err := rn.undoPart(ctx, done, allowed)
		if earlier, ok := errors.AsType[*UndoneError](err); ok {
			undone = &UndoneError{Run: record.Run, By: earlier.By}
			undone.By.Run = journal.WholeOf(undone.By.Run)
			if !earlier.By.End.Finished || earlier.By.End.Abandoned {
				return plan.Request{}, undone
			}
			continue
		}
		if err != nil {
			return plan.Request{}, fmt.Errorf("%s: %w", done.Queue, err)
		}
		request.Parts = append(request.Parts, plan.Part{Place: done.Place, Depth: done.Removed(), Request: &own})
	}
	if len(request.Parts) == 0 && undone != nil {
		return plan.Request{}, undone
	}
	return request, nil
}

func (rn *Runner) undoPart(ctx context.Context, done Part, allowed hazard.Set) (plan.Request, error) {
	runner, err := rn.In(done.Vhost)
	if err != nil {
		return plan.Request{}, err
	}
	own, err := runner.Undo(ctx, done.Run, allowed)
	own.Reaches = []string{own.Source.String(), own.Target.Queue}
	return own, err
}

// undoQueue is Undo for a run, or a part of one, that took from one queue.
func (rn *Runner) undoQueue(ctx context.Context, record *Record, allowed hazard.Set) (plan.Request, error) {
	undos, err := rn.undosOf(record.Run)
	if err != nil {
		return plan.Request{}, err
	}
	if nothingToUndo(record.Removed(), undos) {
		return plan.Request{}, &UndoneError{Run: record.Run, By: undos[0]}
	}
	if err := rn.Vhost.CheckSame(ctx, record.Broker, "run "+record.Run, allowed); err != nil {
		return plan.Request{}, err
	}
	req := plan.Request{
		Action: plan.Undo, Undoes: record.Run, Allow: allowed,
		Source: source.Source{Run: record.Run}, Target: replay.Target{Queue: record.Request.Source.Name},
	}
	missing := 0
	if record.Action != plan.Park {
		if missing, err = rn.fetchOriginals(ctx, record, record.Removed()); err != nil {
			return plan.Request{}, err
		}
	}
	if record.Action == plan.Discard && len(undos) == 0 && missing == 0 {
		req.Select.All = true
		return req, nil
	}
	if req.Select, err = rn.leftToPutBack(record.Run, undos); err != nil || record.Action != plan.Park {
		return req, err
	}
	return rn.undoPark(ctx, record, undos, req)
}

// fetchOriginals gets from the team's record what this machine lacks of a run's originals, and returns how many are still
// missing. It refuses a run of which none can be had.
func (rn *Runner) fetchOriginals(ctx context.Context, record *Record, needed int) (missing int, err error) {
	missing, err = rn.Vhost.Team.Fetch(ctx, record.Run)
	if err == nil && missing > 0 && missing >= max(needed, record.Originals) {
		err = problem.Refusef("the team's record does not have the originals of run %s, so only %s can put them back. "+
			"To hand them over, they run: %s", journal.WholeOf(record.Run), record.Operator, remedy.Command("team", "init").With(remedy.Originals))
	}
	return missing, err
}

// LastUndoable returns the newest discard or park in this vhost that has something left to
// put back: of one queue, or of any if queue is "".
func (rn *Runner) LastUndoable(ctx context.Context, queue string) (run string, err error) {
	here, err := rn.Vhost.Identity(ctx)
	if err != nil {
		return "", err
	}
	rn.Vhost.Team.Sync(ctx)
	removalsSince := func(run string) ([]journal.Summary, error) {
		if queue != "" {
			return rn.Journals.Runs(journal.From(here, queue).Since(run))
		}
		return rn.Journals.Runs(journal.OfAction(string(plan.Discard)).On(here).Since(run), journal.OfAction(string(plan.Park)).On(here).Since(run),
			journal.Superseding().On(here).Since(run))
	}
	runs, unreadable := removalsSince("")
	for _, s := range runs {
		removed := Result{Action: plan.Action(s.Action), Moved: s.End.Moved, Discarded: s.End.Discarded}.Removed()
		if removed == 0 {
			continue
		}
		undos, err := rn.undosOf(s.Run)
		if err != nil {
			return "", err
		}
		if nothingToUndo(removed, undos) {
			continue
		}
		if _, err := removalsSince(s.Run); err != nil {
			return "", fmt.Errorf("run %s may not be the last that can be undone, so name it if you mean it: %w", s.Run, err)
		}
		return s.Run, nil
	}
	return "", cmp.Or(unreadable, errors.New("there is no discard or park to undo here"))
}

// Removed is how many messages an undo would put back. Of a replay's, those are the superseded ones that it has discarded.
func (r Result) Removed() int {
	if r.Action == plan.Discard || r.Action == plan.Park {
		return r.Moved
	}
	return r.Discarded
}

// Undoable says why the run cannot be undone, or returns nil.
func (r *Record) Undoable() error {
	switch {
	case r.Running:
		return r.StillRunning()
	case r.Action == plan.Discard, r.Action == plan.Park, r.Discarded > 0:
		return nil
	case r.Action == plan.Renew:
		return problem.Refusef("run %s was a renewal, which left its messages in their queue: there is nothing to undo", r.Run)
	case r.Action == plan.Mark:
		return problem.Refusef("run %s marked a cause. A note stays; to take back a mute or a fix, run: %s", r.Run, remedy.Command("cause", r.Source).With(remedy.Reopen))
	case r.Action == plan.TeamInit:
		return problem.Refusef("run %s made the team's record. To be rid of that, delete its streams and exchanges on the broker", r.Run)
	case r.Action == plan.Protect:
		return problem.Refusef("run %s lifted a delivery limit, and bringing that back can drop every message that has been looked at more often. Change the policy on the broker once the queue is empty", r.Run)
	case r.Originals > 0:
		return problem.Refusef("run %s (%s) has sent copies, which cannot be recalled. It has kept the originals of %s; to save them, run: %s",
			r.Run, r.Action, text.Count(r.Originals, "message"), remedy.Command("export").With(remedy.Run, r.Run).With(remedy.Out, "originals.jsonl"))
	}
	return problem.Refusef("run %s (%s) has sent copies, which cannot be recalled, and has no originals", r.Run, r.Action)
}

// undosOf returns the undos of a run, newest first.
func (rn *Runner) undosOf(run string) ([]journal.Summary, error) {
	undos, err := rn.Journals.Runs(journal.UndosOf(run))
	if err != nil {
		return nil, fmt.Errorf("run %s may have been undone already, and %w", run, err)
	}
	return undos, nil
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
	undos, err := rn.undosOf(req.Undoes)
	if err != nil || len(undos) == 0 {
		return err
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

// leftToPutBack selects what a run moved, less what its undos did.
func (rn *Runner) leftToPutBack(run string, undos []journal.Summary) (left replay.Selection, err error) {
	if left.Exact, err = rn.notPutBack(run, undos); err != nil {
		return left, err
	}
	left.Variants, err = rn.variantsNotPutBack(run, undos)
	return left, err
}

// notPutBack counts by id what a run moved, less what later runs such as its undos did.
func (rn *Runner) notPutBack(run string, undos []journal.Summary) (map[message.ID]int, error) {
	left, err := rn.moved(run, true)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		putBack, err := rn.moved(undo.Run, false)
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

// variantsNotPutBack tells those messages from others of their ids, such as one that another run has parked.
func (rn *Runner) variantsNotPutBack(run string, undos []journal.Summary) (map[message.ID][]uint32, error) {
	var all, superseded replay.Selection
	err := rn.eachMove(run, func(move journal.Move) {
		if move.Variant == 0 {
			return
		}
		all.Include(move.ID, move.Variant)
		if move.Superseded {
			superseded.Include(move.ID, move.Variant)
		}
	})
	left := all.Variants
	if superseded.Variants != nil {
		left = superseded.Variants
	}
	for _, undo := range undos {
		err = cmp.Or(err, rn.eachMove(undo.Run, func(move journal.Move) {
			if i := slices.Index(left[move.ID], move.Variant); i >= 0 {
				left[move.ID] = slices.Delete(left[move.ID], i, i+1)
			}
		}))
	}
	return left, err
}

// moved counts by id what a run moved. With undoable, that is only its superseded messages, if it has discarded any.
func (rn *Runner) moved(run string, undoable bool) (map[message.ID]int, error) {
	all, superseded := map[message.ID]int{}, map[message.ID]int{}
	err := rn.eachMove(run, func(move journal.Move) {
		all[move.ID]++
		if move.Superseded {
			superseded[move.ID]++
		}
	})
	if undoable && len(superseded) > 0 {
		return superseded, err
	}
	return all, err
}

// eachMove visits what a run moved, in order.
func (rn *Runner) eachMove(run string, visit func(journal.Move)) error {
	moves, err := rn.Journals.Moves(run)
	if err != nil {
		return err
	}
	defer moves.Close()
	for {
		move, err := moves.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(move)
	}
}
