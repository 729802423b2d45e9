package team

import (
	"cmp"
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// An undo is the one command that depends on the record. If a colleague could undo the same run, then going on without a
// word there could put every message back twice.

// LockUndo is LockRun for a new undo. It refuses one that could not have the lock or write to the record, before that has a journal.
func (r *Record) LockUndo(ctx context.Context, run string, allowed hazard.Set) (unlock func(), err error) {
	name := runLock(journal.WholeOf(run))
	wasHeld := r.holds(name)
	if unlock, err = r.LockRun(ctx, run, allowed); err != nil || wasHeld || allowed.Has(hazard.Duplicate) {
		return unlock, err
	}
	err = r.sync(ctx, retryAfter)
	if !r.mayShare(run) || r.Journals.RunningHere(journal.WholeOf(run)) {
		return unlock, nil
	}
	if err == nil && !r.holds(name) && !allowed.Has(hazard.Locked) {
		err = errors.New("its lock cannot be taken")
	}
	if err == nil {
		err = r.claim(ctx, run)
	}
	if err != nil {
		unlock()
		return unlock, cannotRecordUndo(err)
	}
	return unlock, nil
}

// AdmitUndo says why an undo that has its journal must not send yet, or returns nil. hasRead means that it has read the
// record, which may have added to the history.
//
// The lock is not proof enough. It goes with its connection, and an undo that was cut short may be unknown to a colleague's
// until an alarm has ended. So the record's own order decides: each undo reads the record past its own first line, and
// waits for those that are ahead of it there.
func (r *Record) AdmitUndo(ctx context.Context, undo, run string, allowed hazard.Set) (hasRead bool, err error) {
	if allowed.Has(hazard.Duplicate) || !r.mayShare(run) {
		return false, nil
	}
	err = r.sync(ctx, 0)
	if errors.Is(err, ErrAbsent) {
		return false, nil
	}
	if _, isShared := r.sharedRun(undo); err == nil && !isShared {
		if _, err = r.push(ctx, undo, nil); err == nil {
			err = r.claim(ctx, run)
		}
	}
	if err != nil {
		return false, cmp.Or(ctx.Err(), cannotRecordUndo(err))
	}
	own, isShared := r.sharedRun(undo)
	undos, err := r.Journals.Runs(journal.UndosOf(run))
	for _, other := range undos {
		theirs, isKnown := r.sharedRun(other.Run)
		isAhead := isKnown && (!isShared || theirs.First < own.First)
		if isAhead && (!other.End.Finished || other.End.Abandoned) {
			first := journal.WholeOf(other.Run)
			return true, hazard.Refuse(hazard.Duplicate, "run %s, by %s, began to undo it first, and both would put the same messages back. Unless that is still under way, finish it: %s",
				first, other.Operator, remedy.Command("resume", first))
		}
	}
	return true, err
}

// claim returns once this machine knows all that was in the record when it was called.
func (r *Record) claim(ctx context.Context, run string) error {
	e := r.newEntry(kindClaim)
	e.Run = run
	return r.writeAndRead(ctx, e)
}

func cannotRecordUndo(cause error) error {
	return hazard.Refuse(hazard.Duplicate, "the run was shared in the team's record, which cannot take this undo (%s). If a colleague has undone it too, "+
		"or does so later, its messages will be back twice", remedy.Of(cause))
}

// mayShare reports whether another machine may know of a run.
func (r *Record) mayShare(run string) bool {
	s, _ := r.Journals.Summary(run) // The undo reads it too.
	return s.FromRecord || r.Journals.IsShared(run) || r.markOf(run).Lines > 0
}
