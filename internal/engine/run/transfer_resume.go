package run

import (
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/remedy"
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

// takeUp starts the transfer of a part that has a journal, where that journal ends.
func (r *Run) takeUp(ctx context.Context, p *part, request plan.Request) (*transfer, error) {
	j, err := r.runner.preparePart(ctx, p.Part, request, r.shared)
	if err != nil {
		return nil, err
	}
	t := &transfer{job: j, past: &past{writeOff: r.writeOff}, order: Order{Plan: r.order.Plan}}
	if err = t.resume(ctx, p.id, r.Pacer, r.remarkFor(p)); err == nil {
		t.opened, err = t.takeOver(ctx, r.waiting.take(p))
	}
	if err != nil {
		if t.journal != nil {
			t.journal.Unlock()
		}
		t.unlock()
		return nil, err
	}
	return t, nil
}

// remarkFor returns what a part's journal is to say of who takes it up. A run over many has that in its index.
func (r *Run) remarkFor(p *part) *journal.Remark {
	if journal.WholeOf(p.id) != p.id {
		return nil
	}
	return r.remark
}

func (t *transfer) resume(ctx context.Context, id string, pacer *replay.Pacer, remark *journal.Remark) (err error) {
	if err := t.lockQueue(ctx); err != nil {
		return err
	}
	if t.journal, err = t.reopenUnfinished(ctx, t.team, id, t.request.Allowed(), remark); err != nil {
		return err
	}
	t.journal.Read(func(s *journal.State) {
		t.past.interrupted = s.End == nil || s.End.Lost || len(s.Unsettled()) > 0
		if s.End != nil {
			t.past.brokerLost, t.past.failedAgain = s.End.Lost, s.End.FailedAgain
		}
	})
	if t.request.Pace.HasHadCanary() || len(t.keys) > 0 { // What has come back is told by its original.
		if _, err := t.team.Fetch(ctx, id); err != nil {
			t.warn(remedy.Of(err))
		}
	}
	t.attach(pacer)
	return nil
}

// takeOver returns the source, locked: the look that has listed it if that still holds its messages, or a new one.
// listed may be nil.
func (t *transfer) takeOver(ctx context.Context, listed *look.Look) (*look.Look, error) {
	if listed == nil {
		return t.reopen(ctx, killedHoldPatience)
	}
	listed.Lock()
	holds := listed.Holds()
	err := t.journal.Begin(listed.Status().Total)
	if err == nil && holds {
		if err = t.adopt(listed); err == nil {
			t.order.Look, t.order.ownsLook, t.past = listed, true, nil
			return listed, nil
		}
	}
	listed.Unlock()
	if err = errors.Join(err, listed.Close()); err != nil {
		return nil, err
	}
	if listed.Status().State == hold.Lost {
		t.noteLoss()
	}
	return t.reopen(ctx, lostHoldPatience)
}

// reopen opens the source for another attempt, after waiting for what the last one held. It returns
// the look locked.
func (t *transfer) reopen(ctx context.Context, patience time.Duration) (*look.Look, error) {
	var copies bool
	var copied journal.Copied
	t.journal.Read(func(s *journal.State) { copies, copied = s.Copies, t.copiedOf(s) })
	if !copies && t.past.interrupted && !t.request.Shared && t.request.Source.Catch == 0 { // Others take from those queues, so no depth is due.
		t.past.returnsBy = time.Now().Add(patience)
		if err := t.awaitReturn(ctx, patience); err != nil {
			return nil, err
		}
	}
	l, err := t.open(ctx, copied)
	for err == nil && l.Status().Elsewhere > 0 && time.Now().Before(t.past.returnsBy) {
		_ = l.Close() // It has taken nothing.
		if err = wait.For(ctx, 200*time.Millisecond); err == nil {
			l, err = t.open(ctx, copied)
		}
	}
	if err == nil && t.shouldRenewFirst(l) {
		if err = renew(ctx, l); err == nil {
			l, err = t.open(ctx, copied)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := t.journal.Begin(l.Status().Total); err != nil {
		_ = l.Close() // It has taken nothing.
		return nil, err
	}
	l.Lock()
	return l, nil
}

// copiedOf is empty for a lineup, which need not go in the order of the offsets, and knows what it has done by id.
func (t *transfer) copiedOf(s *journal.State) journal.Copied {
	if t.request.Lineup != nil {
		return journal.Copied{}
	}
	return s.Copied()
}

// shouldRenewFirst is true when a resume finds that earlier attempts have brought its queue near the delivery limit. A run
// may take long and be cut off again, where a look is over in a moment and leaves fresh counts.
func (t *transfer) shouldRenewFirst(l *look.Look) bool {
	isNewProcess := t.current == nil
	return isNewProcess && l.Lease != nil && l.Lease.NearLimit() && t.strategy.kind() != reconcile.Renewing
}

// renew looks at a queue and lets go, which renews it if that is due.
func renew(ctx context.Context, l *look.Look) error {
	l.Lock()
	err := l.Through(ctx, func(replay.Item) error { return nil })
	l.Unlock()
	return errors.Join(err, l.Close())
}

// awaitReturn waits until the queue is as deep as the journal says that it should be.
func (t *transfer) awaitReturn(ctx context.Context, patience time.Duration) error {
	kind := reconcile.Moving
	if t.request.Rotate || t.request.Action == plan.Renew {
		kind = reconcile.Rotating
	}
	var least, most int
	t.journal.Read(func(s *journal.State) { least, most = reconcile.Recall(s, kind).ExpectedDepth() })
	if err := t.awaitDepth(ctx, least, patience); err != nil {
		return err
	}
	// The last acknowledgements may have counted, so this depth may never come.
	return t.awaitDepth(ctx, most, time.Second)
}

func (t *transfer) awaitDepth(ctx context.Context, want int, patience time.Duration) error {
	for range wait.Poll(ctx, 50*time.Millisecond, patience) {
		depth, err := t.Vhost.Broker.Depth(ctx, t.request.Source.Name)
		if errors.Is(err, broker.ErrNotFound) {
			return nil // Opening it will say so.
		}
		if err != nil || depth.Ready >= want {
			return err
		}
	}
	return ctx.Err()
}
