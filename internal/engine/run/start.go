package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Order is what to start.
type Order struct {
	Request plan.Request
	// Plan is set if the request was previewed, and Look is then where that was done. The run uses the
	// look if it still holds its messages, and releases it afterwards unless KeepHolding is set.
	Plan        *plan.Plan
	Look        *look.Look
	KeepHolding bool
	// Visit, if set, sees each selected message once.
	Visit func(*letter.Letter)
}

// Start begins a run. Cancelling ctx stops it once what is in flight has settled. After an error
// nothing has changed.
func (rn *Runner) Start(ctx context.Context, order Order) (*Run, error) {
	j, err := rn.prepare(ctx, order.Request)
	if err != nil {
		return nil, err
	}
	r := &Run{job: j, order: order, done: make(chan struct{})}
	l, err := r.start(ctx)
	if err != nil {
		r.unlock()
		return nil, err
	}
	go r.drive(ctx, l)
	return r, nil
}

// start returns the source, locked, once the run has a journal.
func (r *Run) start(ctx context.Context) (*look.Look, error) {
	if err := r.lockQueue(); err != nil {
		return nil, err
	}
	once, err := r.LockRepeats(r.request)
	if err != nil {
		return nil, err
	}
	if once != nil {
		defer once.Close()
	}
	l, err := r.acquire(ctx)
	if err != nil {
		return nil, err
	}
	if err = r.refuseRepeat(l); err == nil {
		err = r.beginJournal(l)
	}
	if err != nil {
		l.Unlock()
		if l != r.order.Look {
			_ = l.Close() // It has taken nothing.
		}
		return nil, err
	}
	return l, nil
}

// lockQueue keeps this machine's other runs off the source until the run ends. A source that is only copied from
// is locked for one target, since two runs that overlap cannot learn from each other's journal what has been sent.
func (r *Run) lockQueue() error {
	from, to := r.request.Source, r.request.Target
	name := from.Name
	switch isCopied := from.Name == "" || from.Stream; {
	case r.request.Shared, isCopied && (r.request.Undoes != "" || r.request.Allowed().Has(hazard.Duplicate)):
		return nil
	case isCopied:
		name = strings.Join([]string{cmp.Or(from.Digest, from.String()), to.Profile, to.Queue, to.Exchange, to.JMS}, "\x00")
	}
	lock, err := r.Journals.LockQueue(r.broker, name)
	if errors.Is(err, journal.ErrRunning) {
		return fmt.Errorf("%s %s: %w; wait for it (acemq-tui history shows it)", r.request.Action, from, err)
	}
	if err == nil {
		r.locks = append(r.locks, lock)
	}
	return err
}

func (r *Run) unlock() {
	for _, lock := range r.locks {
		_ = lock.Close()
	}
}

// LockRepeats locks what a request may do only once: undo a run, or apply a saved plan. The lock is nil
// for any other request.
//
// Two runs that check for each other at the same moment would both find nothing. So hold the lock from
// the check until the journal, which the other would find, has been written.
func (rn *Runner) LockRepeats(request plan.Request) (lock io.Closer, err error) {
	switch {
	case request.Undoes != "":
		lock, err = rn.Journals.LockRun(request.Undoes)
	case request.SavedAs != "":
		lock, err = rn.Journals.LockPlan(request.SavedAs)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", request.Action, request.Source, err)
	}
	return lock, nil
}

// refuseRepeat keeps a run from sending again what an earlier one has sent. Only a source from which
// nothing is removed needs this: in a queue, the messages would be gone.
func (r *Run) refuseRepeat(l *look.Look) error {
	if r.request.Undoes != "" {
		return r.refuseSecondUndo(r.request)
	}
	if r.request.SavedAs == "" || r.request.Again || l.Lease != nil {
		return nil
	}
	runs, _ := r.Journals.List()
	i := slices.IndexFunc(runs, func(s journal.Summary) bool {
		sentAny := s.End.Moved+s.End.InDoubt > 0 || s.Running
		return s.Plan == r.request.SavedAs && s.Broker.Is(r.broker) && sentAny
	})
	switch {
	case i < 0:
		return nil
	case runs[i].End.Finished:
		return hazard.Refuse(hazard.Duplicate, "this plan has already been applied, by run %s, and would send its messages a second time", runs[i].Run)
	}
	return problem.Refusef("this plan has already been applied in part, by run %s. To send the rest, run: acemq-tui resume %[1]s", runs[i].Run)
}

// acquire returns the source, locked: the plan's own look if that still holds its messages, or a new one.
func (r *Run) acquire(ctx context.Context) (*look.Look, error) {
	if l := r.order.Look; l != nil && l.Lease != nil {
		if r.request.Shared || r.request.Rotate && r.order.KeepHolding {
			// The other hosts are to have their part of what was previewed, and a rotation would put
			// back, one by one, the very rows that are being browsed.
			if err := l.Release(wholeQueueNeeded); err != nil {
				return nil, err
			}
		}
		l.Lock()
		if l.Holds() {
			err := r.adopt(l)
			if err != nil {
				l.Unlock()
			}
			return l, err
		}
		l.Unlock()
		// A lease that has lost its connection must have ended before its queue is taken again.
		_ = l.Release(hold.ConnectionLost) // Events have told of it.
	}
	l, err := r.open(ctx, journal.Copied{})
	if err != nil {
		return nil, err
	}
	r.request.Source = l.Source
	if r.order.Plan == nil {
		for _, text := range slices.Concat(l.Warnings, r.notes(r.request, l)) {
			r.Events(Warning{text})
		}
	}
	l.Lock()
	return l, nil
}

const wholeQueueNeeded hold.Reason = "a run needed the whole queue"

func (r *Run) beginJournal(l *look.Look) error {
	described := r.request
	if p := r.order.Plan; p != nil && p.Asked().Exact == nil {
		described.Select = p.Asked()
	}
	if l.Lease != nil {
		r.request.Source.Assume = l.Lease.Facts().Statement()
	}
	request, err := json.Marshal(r.request)
	if err != nil {
		return err
	}
	r.Journals.Prune()
	r.journal, err = r.Journals.Create(journal.Header{
		Action: string(r.request.Action), Operator: r.Operator, Broker: r.broker, Source: r.request.Source.String(),
		Undoes: r.request.Undoes, Plan: r.request.SavedAs, Rule: r.request.Rule, Reads: r.request.Source.Run, Digest: r.request.Source.Digest,
		Copies: l.Lease == nil, Exact: r.request.Select.Exact != nil, Command: r.Describe(described),
	}, request)
	if err != nil {
		return fmt.Errorf("%s %s: nothing was changed, because %w", r.request.Action, r.request.Source, err)
	}
	r.attach()
	status := l.Status()
	if err := r.journal.Begin(status.Total + status.Elsewhere - status.Removed); err != nil {
		r.journal.Unlock()
		return err
	}
	return nil
}

// attach makes ready what needs the journal.
func (r *Run) attach() {
	r.journal.Read(func(s *journal.State) { r.ID, r.started = s.Run, s.Started })
	r.mover.Run = r.ID
	r.mover.From = cmp.Or(r.mover.From, r.request.Source.String())
	r.size = r.request.Size()
	r.watcher = &watcher{run: r, failedIn: map[string]int{}}
	if leader := r.request.Leader; leader != nil {
		r.Pacer = leader.Follower(r.destination.Settings.Vhost, r.watcher, r.watcher.of)
	} else {
		r.Pacer = replay.NewPacer(r.request.Pace, r.watcher)
	}
	if r.order.Plan == nil && !r.request.Previewed {
		r.sums.OnWarning = func(text string) { r.Events(Warning{text}) }
	}
	if pace := r.request.Pace; r.request.Observed || pace.Canary > 0 || pace.MaxTargetDepth > 0 {
		r.sums.OnQueue = r.watcher.add
	}
}
