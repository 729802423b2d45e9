package team

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// lockPatience gives the broker time to notice that a lock's holder has just been killed.
const lockPatience = 2 * time.Second

func runLock(run string) string { return broker.LockPrefix + "run." + run }

// namedLock has a hash, since a queue's name may be as long as a lock's can be.
func namedLock(kind, name string) string {
	return fmt.Sprintf("%s%s.%.8x", broker.LockPrefix, kind, sha256.Sum256([]byte(name)))
}

// lock takes a lock, or joins those in this process who have it. This machine's own locks keep them apart. unlock is
// never nil, and may be called twice.
func (r *Record) lock(ctx context.Context, name string, patient time.Duration) (unlock func(), err error) {
	for late := range wait.Poll(ctx, 100*time.Millisecond, patient) {
		if err = r.tryLock(ctx, name); !errors.Is(err, broker.ErrLocked) || late {
			break
		}
	}
	if err != nil {
		if !errors.Is(err, broker.ErrLocked) && ctx.Err() == nil {
			r.complain(unlocked, explain(err))
		}
		return func() {}, err
	}
	return sync.OnceFunc(func() {
		r.locking.Lock()
		defer r.locking.Unlock()
		if r.holders[name]--; r.holders[name] == 0 {
			delete(r.holders, name)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			defer cancel()
			r.Broker.Unlock(ctx, name)
		}
	}), nil
}

func (r *Record) tryLock(ctx context.Context, name string) (err error) {
	r.locking.Lock()
	defer r.locking.Unlock()
	if r.holders[name] == 0 {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err = r.Broker.Lock(ctx, name)
	}
	if err == nil {
		r.holders[name]++
	}
	return err
}

func (r *Record) holds(name string) bool {
	r.locking.Lock()
	defer r.locking.Unlock()
	return r.holders[name] > 0
}

// heldError is the refusal of a lock that another machine has.
type heldError struct{ *hazard.Refusal }

func (e heldError) Unwrap() []error { return []error{e.Refusal, journal.ErrRunning} }

// refuse returns the refusal of a lock that another client has, and nil for any other failure, since a lock is advisory.
func (r *Record) refuse(ctx context.Context, lockErr error, allowed hazard.Set, holders ...journal.Topic) error {
	if !errors.Is(lockErr, broker.ErrLocked) || allowed.Has(hazard.Locked) {
		return ctx.Err()
	}
	_ = r.sync(ctx, 0) // It is only for the name.
	who := remedy.Plain("another machine is at work there")
	for _, about := range holders {
		runs, _ := r.Journals.Unfinished(about)
		if i := slices.IndexFunc(runs, func(s journal.Summary) bool { return s.Running }); i >= 0 {
			who = remedy.Say("%s is at work there, in run %s", runs[i].Operator, journal.WholeOf(runs[i].Run))
		}
	}
	return heldError{hazard.Refuse(hazard.Locked, "%s%s. A lock outlasts a machine that is cut off by a minute, and "+
		"may outlast a node that has died", who, remedy.Advise("wait for it (%s shows it)", remedy.Command("history")))}
}

// LockSource keeps other machines' runs off a source until unlock is called, and then reads what they have done. name is
// what the lock is for, and about finds the run that may have it.
func (r *Record) LockSource(ctx context.Context, name string, allowed hazard.Set, about ...journal.Topic) (unlock func(), err error) {
	if !r.Exists(ctx) {
		return func() {}, nil
	}
	asked := time.Now()
	unlock, err = r.lock(ctx, namedLock("source", name), lockPatience)
	if err = r.refuse(ctx, err, allowed, about...); err != nil {
		unlock()
		return unlock, err
	}
	// A run over many queues takes many locks in a row. Unless one was in use, a reading of a moment ago serves them all.
	if waited := time.Since(asked); waited < 100*time.Millisecond {
		_ = r.sync(ctx, fresh/4)
	} else {
		_ = r.sync(ctx, 0)
	}
	return unlock, nil
}

// LockRun keeps other machines from resuming, abandoning or undoing a run until unlock is called, and then reads what
// they have done to it.
func (r *Record) LockRun(ctx context.Context, run string, allowed hazard.Set) (unlock func(), err error) {
	whole := journal.WholeOf(run)
	if !r.Exists(ctx) || r.Journals.RunningHere(whole) && !r.holds(runLock(whole)) { // This machine's lock has the plainer refusal.
		return func() {}, nil
	}
	wasHeld := r.holds(runLock(whole))
	unlock, err = r.lock(ctx, runLock(whole), lockPatience)
	if err = r.refuse(ctx, err, allowed, journal.Everything().Only(whole), journal.UndosOf(whole)); err != nil {
		unlock()
		return unlock, err
	}
	if !wasHeld {
		_ = r.sync(ctx, 0)
	}
	r.Journals.SetRunningElsewhere(whole, false)
	if shared, isShared := r.sharedRun(run); isShared && !r.Journals.RunningHere(run) {
		if _, err := r.Journals.Locate(run, shared.Mark); errors.Is(err, journal.ErrDiverged) {
			unlock()
			return unlock, fmt.Errorf("%w, and this one's journal could not be brought up to date. Make room in the state folder, or delete %s", err, r.Dir)
		}
	}
	return unlock, nil
}

// TryLock takes a lock of the caller's own, by any name. It returns broker.ErrLocked if another process has it, and
// ErrAbsent without a record.
func (r *Record) TryLock(ctx context.Context, name string) (unlock func(), err error) {
	if !r.Exists(ctx) {
		return func() {}, ErrAbsent
	}
	return r.lock(ctx, namedLock("named", name), 0)
}
