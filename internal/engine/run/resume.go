package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/replay"
)

// A broker takes back a killed client's messages at once, but those of a connection that was cut
// on the way only when its heartbeats have run out. From 4.3, a quorum queue waits a minute for a
// node that has died.
const (
	killedHoldPatience = 5 * time.Second
	lostHoldPatience   = 40 * time.Second
	deadNodePatience   = 80 * time.Second
)

// Resume goes on with an unfinished run, whose request may have another pace by now. Its result is
// that of the whole run. writeOff takes messages that have not come back to be gone.
func (rn *Runner) Resume(ctx context.Context, id string, request plan.Request, writeOff bool) (*Run, error) {
	j, err := rn.prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	r := &Run{job: j, past: &past{writeOff: writeOff}, done: make(chan struct{})}
	l, err := r.resume(ctx, id)
	if err != nil {
		if r.journal != nil {
			r.journal.Unlock()
		}
		r.unlock()
		return nil, err
	}
	go r.drive(ctx, l)
	return r, nil
}

func (r *Run) resume(ctx context.Context, id string) (_ *look.Look, err error) {
	if err := r.lockQueue(); err != nil {
		return nil, err
	}
	if r.journal, err = r.ReopenJournal(id); err != nil {
		return nil, err
	}
	var closed bool
	r.journal.Read(func(s *journal.State) {
		r.past.interrupted = s.End == nil || s.End.Lost || len(s.Unsettled()) > 0
		if s.End != nil {
			r.past.brokerLost, r.past.failedAgain = s.End.Lost, s.End.FailedAgain
			closed = s.End.Finished && !s.End.Abandoned
		}
	})
	// The operator may have been at a prompt while another command finished or undid the run.
	if closed {
		return nil, fmt.Errorf("%w: run %s is finished", ErrNothingToResume, id)
	}
	if r.hasUndo(id) {
		return nil, errUndone(id)
	}
	r.attach()
	return r.reopen(ctx, killedHoldPatience)
}

// ReopenJournal locks a run's journal to go on with it. If another process has it, the error names the run.
func (rn *Runner) ReopenJournal(id string) (*journal.Writer, error) {
	w, err := rn.Journals.Reopen(id)
	if errors.Is(err, journal.ErrRunning) {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	return w, err
}

func errUndone(id string) error {
	return problem.Refusef("run %s has been undone, and resuming it would take those messages out again", id)
}

// Abandon closes an unfinished run and moves nothing. What was in flight stays listed as in doubt.
func (rn *Runner) Abandon(id string) (Result, error) {
	w, err := rn.ReopenJournal(id)
	if err != nil {
		return Result{}, err
	}
	var result Result
	w.Read(func(s *journal.State) { result = resultOf(s) })
	if result.Finished {
		w.Unlock()
		return result, fmt.Errorf("%w: run %s is finished", ErrNothingToResume, id)
	}
	result.Finished, result.Abandoned = true, true
	return result, w.Close(result.End(false))
}

// reopen opens the source for another attempt, after waiting for what the last one held. It returns
// the look locked.
func (r *Run) reopen(ctx context.Context, patience time.Duration) (*look.Look, error) {
	var copies bool
	var copied journal.Copied
	r.journal.Read(func(s *journal.State) { copies, copied = s.Copies, s.Copied() })
	if !copies && r.past.interrupted && !r.request.Shared {
		r.past.returnsBy = time.Now().Add(patience)
		if err := r.awaitReturn(ctx, patience); err != nil {
			return nil, err
		}
	}
	l, err := r.open(ctx, copied)
	for err == nil && l.Status().Elsewhere > 0 && time.Now().Before(r.past.returnsBy) {
		_ = l.Close() // It has taken nothing.
		if err = wait.For(ctx, 200*time.Millisecond); err == nil {
			l, err = r.open(ctx, copied)
		}
	}
	if err == nil && r.shouldRenewFirst(l) {
		if err = renew(ctx, l); err == nil {
			l, err = r.open(ctx, copied)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := r.journal.Begin(l.Status().Total); err != nil {
		_ = l.Close() // It has taken nothing.
		return nil, err
	}
	l.Lock()
	return l, nil
}

// shouldRenewFirst is true when a resume finds that earlier attempts have worn its queue down. A run
// may take long and be cut off again, where a look is over in a moment and leaves fresh counts.
func (r *Run) shouldRenewFirst(l *look.Look) bool {
	isNewProcess := r.current == nil
	return isNewProcess && l.Lease != nil && l.Lease.Worn() && r.strategy.kind() != reconcile.Renewing
}

// renew looks at a queue and lets go, which renews it if that is due.
func renew(ctx context.Context, l *look.Look) error {
	l.Lock()
	err := l.Through(ctx, func(replay.Item) error { return nil })
	l.Unlock()
	return errors.Join(err, l.Close())
}

// awaitReturn waits until the queue is as deep as the journal says that it should be.
func (r *Run) awaitReturn(ctx context.Context, patience time.Duration) error {
	kind := reconcile.Moving
	if r.request.Rotate || r.request.Action == plan.Renew {
		kind = reconcile.Rotating
	}
	var least, most int
	r.journal.Read(func(s *journal.State) { least, most = reconcile.Recall(s, kind).ExpectedDepth() })
	if err := r.awaitDepth(ctx, least, patience); err != nil {
		return err
	}
	// The last acknowledgements may have counted, so this depth may never come.
	return r.awaitDepth(ctx, most, time.Second)
}

func (r *Run) awaitDepth(ctx context.Context, want int, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; {
		depth, err := r.Vhost.Broker.Depth(ctx, r.request.Source.Name)
		if errors.Is(err, broker.ErrNotFound) {
			return nil // Opening it will say so.
		}
		if err != nil || depth.Ready >= want || time.Now().After(deadline) {
			return err
		}
		if err := wait.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
