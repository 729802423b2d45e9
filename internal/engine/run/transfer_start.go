package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
)

// begin starts the transfer of a source that is a run's only one: it opens the source, and writes the journal. After an
// error nothing has changed.
func (r *Run) begin(ctx context.Context) (_ *transfer, err error) {
	j, err := r.runner.prepare(ctx, r.order.Request, r.shared)
	if err != nil {
		return nil, err
	}
	t := &transfer{job: j, order: r.order}
	// A file is locked by its content, whatever its name, and that is known only once it has been read.
	isUnread := t.request.Source.File != "" && t.request.Source.Digest == ""
	if !isUnread {
		err = t.lockQueue(ctx)
	}
	if err == nil {
		t.opened, err = t.acquire(ctx)
	}
	if err != nil {
		t.unlock()
		return nil, err
	}
	if isUnread {
		if err = t.lockQueue(ctx); err == nil {
			err = t.recallRepeats(t.opened)
		}
	}
	if err == nil {
		err = t.beginJournal(ctx, t.opened)
	}
	if err != nil {
		t.opened.Unlock()
		if t.opened != t.order.Look {
			_ = t.opened.Close() // It has taken nothing.
		}
		t.unlock()
		return nil, err
	}
	t.attach(r.Pacer)
	return t, nil
}

// acquire returns the source, locked: the plan's own look if that still holds its messages, or a new one.
func (t *transfer) acquire(ctx context.Context) (*look.Look, error) {
	if l := t.order.Look; l != nil && l.Lease != nil {
		if t.request.Shared || t.request.Rotate && t.order.Browsed {
			// The other hosts are to have their part of what was previewed, and a rotation would put
			// back, one by one, the very rows that are being browsed.
			if err := l.Release(wholeQueueNeeded); err != nil {
				return nil, err
			}
		}
		l.Lock()
		if l.Holds() {
			err := t.adopt(l)
			if err != nil {
				l.Unlock()
			}
			return l, err
		}
		l.Unlock()
		// A lease that has lost its connection must have ended before its queue is taken again.
		_ = l.Release(hold.ConnectionLost) // Events have told of it.
	}
	l, err := t.open(ctx, journal.Copied{})
	if err != nil {
		return nil, err
	}
	t.request.Source = l.Source
	if t.order.Plan == nil {
		for _, note := range slices.Concat(remedy.Plains(l.Warnings...), t.notes(t.request, l)) {
			t.warn(note)
		}
	}
	l.Lock()
	return l, nil
}

const wholeQueueNeeded hold.Reason = "a run needed the whole queue"

func (t *transfer) beginJournal(ctx context.Context, l *look.Look) (err error) {
	described := t.request
	if p := t.order.Plan; p != nil && p.Asked().Exact == nil {
		described.Select = p.Asked()
	}
	if l.Lease != nil {
		t.request.Source.Assume = l.Lease.Facts().Statement()
	}
	if t.journal, err = t.CreateJournal(ctx, t.request, t.Describe(described)); err != nil {
		return err
	}
	status := l.Status()
	if err := t.journal.Begin(status.Total + status.Elsewhere - status.Removed); err != nil {
		t.journal.Unlock()
		return err
	}
	return nil
}

// attach makes ready what needs the journal.
func (t *transfer) attach(pacer *replay.Pacer) {
	t.journal.Read(func(s *journal.State) { t.id, t.started = s.Run, s.Started })
	t.mover.Run = t.id
	t.mover.From = cmp.Or(t.mover.From, t.request.Source.String())
	t.size = t.request.Size()
	t.monitor = &monitor{transfer: t, keys: map[uint64]int{}, sent: verify.NewSent(t.id, time.Now(), time.Time{})}
	t.journal.Read(func(s *journal.State) { t.monitor.movedBefore = s.Moved + s.Resent })
	t.gate = pacer.Gate(t.destination.Settings.Vhost, t.monitor)
	if t.order.Plan == nil {
		t.sums.OnWarning = t.warn
	}
	if pace := t.request.Pace; t.request.Action == plan.Replay || t.request.Observed || pace.Canary > 0 || pace.MaxTargetDepth > 0 {
		t.sums.OnQueues = t.monitor.add
	}
}
