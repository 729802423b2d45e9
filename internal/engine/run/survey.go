package run

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// This file is the I/O around package reconcile: it observes the queue, and carries the verdict out.

// survey reads as much of a queue as an attempt must know before it moves anything, and sets the
// attempt's scope. With ahead set, that is all of it.
func (at *attempt) survey(ctx context.Context, ahead bool) (err error) {
	t := at.transfer
	switch kind := t.strategy.kind(); {
	case t.request.Select.Exact != nil:
	case kind == reconcile.Moving, kind == reconcile.Rotating:
		at.scope = reconcile.AtTheStart()
		at.look.Lease.WatchDepth()
	case kind == reconcile.Sharing:
		at.scope = reconcile.AmongOthers()
	}
	var o reconcile.Observation
	switch {
	case t.past != nil:
		o, err = at.reconcile(ctx, ahead)
	case ahead && t.request.Lineup == nil: // A lineup reads its source itself.
		o, err = at.observeAll(ctx)
	}
	if err != nil || !ahead || !at.lists {
		return err
	}
	if fresh := at.scope.List(o.Messages); len(fresh) > 0 {
		return t.journal.Saw(fresh)
	}
	return nil
}

// reconcile closes the entries that an earlier attempt left open, and bounds the run to the messages
// that were there when it began. It returns what is in the queue afterwards.
func (at *attempt) reconcile(ctx context.Context, ahead bool) (o reconcile.Observation, err error) {
	t, past := at.transfer, at.recall()
	switch {
	case past.NeedsWholeQueue() || ahead:
		o, err = at.observeOnceReturned(ctx, past)
	case at.lists:
		o, err = at.observe(ctx, o, past.Waiting())
	}
	if err != nil {
		return o, err
	}
	if at.lists || past.NeedsWholeQueue() {
		at.account(past, o)
	}
	if at.unreachable > 0 && past.HasConfirmed() {
		return o, &UnreachableError{at.unreachable} // Those that seem to be gone may be among them.
	}
	t.past.interrupted = t.past.interrupted && at.unreachable > 0

	verdict := reconcile.Close(past, o)
	if err := at.close(verdict); err != nil {
		return o, err
	}
	if err := at.recallReturns(o, verdict.Remove); err != nil {
		return o, err
	}
	if err := at.holdKeysOfStrays(ctx); err != nil {
		return o, err
	}
	at.countFailedAgain(o)
	o = o.Without(verdict.Remove)
	if t.request.Select.Exact == nil {
		at.scope = reconcile.Bound(at.recall(), o)
	}
	if at.scope.Later > 0 {
		t.Events(LeftAlone{Queue: t.request.Source.Name, Count: at.scope.Later})
	}
	return o, nil
}

func (at *attempt) recall() (past reconcile.Past) {
	t := at.transfer
	t.journal.Read(func(s *journal.State) {
		past = reconcile.Recall(s, t.strategy.kind())
		past.Planned = t.request.Listed()
		for id := range past.Planned {
			past.Planned[id] -= s.Done[id] + s.DiscardedIDs[id]
		}
	})
	past.Interrupted, past.BrokerLost = t.past.interrupted, t.past.brokerLost
	past.MayBeShuffled = at.look.Type != topology.Classic
	return past
}

// close carries a verdict out. A new look's rows are numbered as its observation is.
//
// This is the only acknowledgement outside replay's pipeline, and it keeps the same rule: the outcome,
// which has each of these messages whole, is on disk before any of them is removed.
func (at *attempt) close(verdict reconcile.Verdict) error {
	outcome, err := verdict.Outcome(func(row int) (*message.Message, error) {
		l, err := at.look.Letter(row)
		if err != nil {
			return nil, err
		}
		return l.Message, nil
	})
	if err != nil {
		return err
	}
	if err := at.transfer.journal.Report(outcome); err != nil {
		return err
	}
	tags := make([]broker.Tag, len(verdict.Remove))
	for i, row := range verdict.Remove {
		item, err := at.look.Item(row)
		if err != nil {
			return err
		}
		tags[i] = item.Tag
	}
	if len(tags) > 0 {
		if err := at.look.Settle(tags); err != nil {
			return err
		}
	}
	return at.transfer.journal.Settled(verdict.Settled())
}

// observe adds to an observation, up to the end or the cap. If wanted is not nil, it stops as soon
// as it has found those messages, and at least one.
func (at *attempt) observe(ctx context.Context, o reconcile.Observation, wanted map[message.ID]int) (reconcile.Observation, error) {
	err := at.look.Gather(ctx, func(l *letter.Letter) error {
		seen := at.evidence(l, len(o.Messages))
		seen.Ref = refOf(l)
		o.Messages = append(o.Messages, seen)
		if wanted == nil || seen.Own {
			return nil
		}
		wanted[seen.ID]--
		if wanted[seen.ID] <= 0 {
			delete(wanted, seen.ID)
		}
		if len(wanted) == 0 && at.look.HasMore() {
			return io.EOF
		}
		return nil
	})
	coverage := at.look.Status().Coverage
	o.Whole, o.Depth = coverage.Ended, coverage.Total
	if coverage.Ended {
		o.Depth = coverage.Scanned // Some may have expired on the way.
	}
	return o, err
}

// observeAll reads the queue up to the cap, and one further for each arrival that has taken an older message's place.
func (at *attempt) observeAll(ctx context.Context) (o reconcile.Observation, err error) {
	for {
		from := len(o.Messages)
		if o, err = at.observe(ctx, o, nil); err != nil {
			return o, err
		}
		overtaken := 0
		for _, seen := range o.Messages[from:] {
			if seen.Later && seen.Grown && seen.Urgent {
				overtaken++
			}
		}
		if overtaken == 0 || !o.Whole {
			return o, nil
		}
		at.look.Extend(overtaken)
	}
}

// observeOnceReturned reads the queue up to the cap. The run's own messages, and new ones, can make
// up the depth while a dead connection still holds the rest, so it waits for any that are missing.
func (at *attempt) observeOnceReturned(ctx context.Context, past reconcile.Past) (o reconcile.Observation, err error) {
	for {
		if o, err = at.observe(ctx, o, nil); err != nil {
			return o, err
		}
		if time.Now().After(at.transfer.past.returnsBy) || !past.MayStillReturn(o) {
			return o, nil
		}
		if err := wait.For(ctx, 100*time.Millisecond); err != nil {
			return o, err
		}
		arrivals, err := at.look.Lease.Arrivals()
		if err != nil {
			return o, err
		}
		at.look.Extend(arrivals)
	}
}

// evidence describes the message at a position. It leaves out the message_id, and the time of failure unless
// something depends on it.
func (at *attempt) evidence(l *letter.Letter, position int) reconcile.Evidence {
	t, drift := at.transfer, at.look.Lease.Drift(position)
	_, isRecalled := at.recalled[l.ID()]
	seen := reconcile.Evidence{
		Ref: journal.Ref{ID: l.ID()}, Variant: l.Variant(), Own: !isRecalled && t.isOwn(l), Redelivered: l.Redelivered,
		PutBack: l.KeptBy != "", Grown: drift.Grown, Shrunk: drift.Shrunk,
	}
	if at.rankOf != nil {
		seen.Urgent, seen.Rank = l.Properties.Priority > 0, at.rankOf(l.Properties.Priority)
	}
	if t.past != nil || t.request.Shared || seen.Urgent || drift != (broker.Drift{}) {
		failure := l.Failure()
		seen.Dated = failure.Moment == convention.Failed && !failure.At.IsZero()
		seen.Later = seen.Dated && failure.At.After(t.started)
		// The broker's own record has whole seconds.
		seen.Earlier = seen.Dated && failure.At.Before(t.started.Truncate(time.Second))
	}
	return seen
}

// account says what became of messages that the run left in the queue and does not find there.
// After an interruption, only the management API can tell that nobody holds them, and only of a
// classic queue: a quorum queue has no figures for a while after a node's death.
func (at *attempt) account(past reconcile.Past, o reconcile.Observation) {
	if past.Kind == reconcile.Sharing {
		return
	}
	queue, missing := at.look.Lease.Facts(), past.Missing(o)
	held, dropped := at.look.Status().Elsewhere, at.look.Lease.Dropped() // The lease tells of those.
	if past.Interrupted && (queue.Assumed != "" || queue.Type == topology.Quorum) {
		held = max(held, missing-dropped)
	}
	switch {
	case held > 0 && past.NeedsWholeQueue() && !at.transfer.past.writeOff:
		at.unreachable = held
	case missing > held || missing > 0 && at.transfer.past.writeOff:
		at.missing = missing
		if unexplained := missing - dropped; unexplained > 0 {
			at.transfer.Events(Shortfall{Queue: queue.Name, Count: unexplained})
		}
	}
}

// countFailedAgain counts the replayed messages that are back in the source. Where the tail is out of
// sight, the last attempt's count stands.
func (at *attempt) countFailedAgain(o reconcile.Observation) {
	t := at.transfer
	at.failedAgain = t.past.failedAgain
	if o.Whole && t.request.Action == plan.Replay && t.strategy.kind() == reconcile.Moving {
		own := slices.DeleteFunc(slices.Clone(o.Messages), func(s reconcile.Evidence) bool { return !s.Own })
		at.failedAgain = len(own)
	}
}

// admit asks the scope about a message of a queue.
func (at *attempt) admit(item replay.Item) reconcile.Admission {
	seen := at.evidence(item.Letter, item.Tag.Position())
	at.sawPriority = at.sawPriority || seen.Urgent
	if seen.Own {
		at.ownMet.Add(1)
	}
	cameLater := seen.Own || seen.Later
	if cameLater && (seen.Urgent || seen.Own && at.look.Type == topology.Quorum) && at.mayOvertake() {
		at.overtaken++
	}
	admission := at.scope.Admit(seen)
	if admission == reconcile.New && at.lists {
		at.seen.add(seen.ID)
	}
	return admission
}

// mayOvertake reports whether the run's own messages can come back ahead of those that it has yet to meet.
//
// From 4.3, a quorum queue ranks a message with no priority above one of priority 1, so the run may
// be overtaken without ever seeing a priority. It then takes meeting its own messages early as the
// sign of that, unless a TTL explains it just as well.
func (at *attempt) mayOvertake() bool {
	if at.look.Lease == nil {
		return false
	}
	queue := at.look.Lease.Facts()
	return queue.HasPriorities() && (queue.MaxPriority > 0 || at.sawPriority || queue.TTL == 0)
}

// metAll reports whether the attempt has met every message that the run is for: it has counted
// them off, or has reached the run's own, which line up behind them.
func (at *attempt) metAll() bool {
	inOrder := !at.mayOvertake() && at.transfer.strategy.kind() != reconcile.Sharing
	return at.scope.Uncertain == 0 && (at.scope.Exhausted() || at.ownMet.Load() > 0 && inOrder)
}
