package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// stopGrace is how long a stopped run waits for a target to answer.
const stopGrace = 5 * time.Second

// attempt is one pass of a run over its source, on one set of connections. It is the source of
// replay's pipeline: first the rows that the look has read, then what its feed has left.
type attempt struct {
	transfer  *transfer
	look      *look.Look
	selector  *replay.Selector
	verdicts  *plan.Verdicts
	scope     *reconcile.Bounds
	copied    journal.Copied
	publisher atomic.Pointer[broker.Publisher]

	// picks are yet to be handed out. readsOn means that the feed comes after them.
	picks   []pick
	readsOn bool
	// stock has the rest of the messages that a lineup names.
	stock stock
	// recalled has every message that the run has ever recalled, and again those that go first in this attempt.
	recalled map[message.ID]journal.Recall
	again    []pick
	// recalledFound is how many those were, and resentBefore is the work of earlier attempts.
	recalledFound, resentBefore int
	// overtaken counts the messages that came later, the run's own among them, and took another's place
	// within the depth seen at the start.
	overtaken int
	// rankOf is nil unless the source ranks its messages by priority. sawPriority means that some message had one.
	rankOf      func(priority uint8) uint8
	sawPriority bool
	// midTurn means that messages have been rotated, so that only a full turn restores the order.
	midTurn bool
	// lists means that the journal is told of each message that the run meets.
	lists bool
	seen  metIDs
	// landmarks stand in for those in a fixed selection.
	landmarks landmarks
	// hasConnectedAhead means that connectAhead has met AMQP 1.0.
	hasConnectedAhead bool

	// movedBefore and doubtsBefore are the work of earlier attempts.
	movedBefore, doubtsBefore int
	// readBefore counts what they have read and this attempt's look cannot: what they took out of a queue, or passed in a stream.
	readBefore int
	// unreachable counts the messages of an earlier attempt that may be held for a lost connection, and
	// missing those that are gone without the run having moved them.
	unreachable, missing int
	// failedAgain counts the replayed messages that were found back in the source.
	failedAgain int
	// ruledOut counts the selected messages that stay because the plan said so.
	ruledOut int
	// repeats counts those that stay because an earlier run has sent them.
	repeats int
	// doubts counts by id the messages that another run may have sent.
	doubts map[message.ID]int

	matched, aside, ownMet atomic.Int64
	// sawShortfall means that a target has had fewer messages than it was given.
	sawShortfall atomic.Bool
}

func (t *transfer) attempt(ctx context.Context, l *look.Look) (err error) {
	at := &attempt{transfer: t, look: l, scope: reconcile.Everything()}
	if l.Lease != nil {
		at.rankOf = topology.Ranking(l.Queue, l.Lease.Facts().Version)
	}
	if at.selector, err = replay.NewSelector(t.request.Select); err != nil {
		return err
	}
	t.journal.Read(func(s *journal.State) {
		at.movedBefore, at.resentBefore, at.recalled = s.Moved, s.Resent, maps.Clone(s.Recalled)
	})
	at.countReadBefore()
	t.attempts++
	t.stuck = map[int]bool{}
	// Whatever fails from here on, the run is concluded from this attempt.
	t.set(func() { t.current = at })
	if err := t.admitUndo(ctx, l); err != nil {
		return err
	}
	if at.doubts, err = t.inheritedDoubts(l); err != nil {
		return err
	}

	pipeline := replay.Pipeline{
		Source: at, Decide: at.decide, Depth: t.targetDepth, Journal: listingJournal{t.journal, &at.seen}, Gate: t.gate,
		OnRisk: t.risks.add,
		OnShortfall: func(queue string, missing int) {
			at.sawShortfall.Store(true)
			if t.request.Action == plan.Park { // No worker polls a parking queue.
				t.risks.add(queue, missing)
			}
			t.Events(TargetShort{Run: t.id, Queue: queue, Count: missing})
		},
	}
	if t.request.Action != plan.Discard || t.request.Rotate {
		sink := at.connectSink(ctx)
		defer sink.close()
		pipeline.Sink, pipeline.AwaitSink = sink, sink.await
		// A limit on connections may refuse it, which must show before anything is taken.
		if !t.destination.Broker.IsUnrationed() {
			if err := sink.await(); err != nil {
				return err
			}
		}
	}
	if t.past != nil {
		t.enter(Reconciling)
	} else if t.request.Action == plan.Undo {
		doubts, err := t.doubtsOfUndone()
		if err == nil && len(doubts) > 0 {
			err = t.journal.Report(journal.Outcome{Doubts: doubts})
		}
		if err != nil {
			return err
		}
	}
	if err := t.strategy.open(ctx, at); err != nil {
		return err
	}
	if err := at.takeUpWhereTheJournalEnds(ctx); err != nil {
		return err
	}
	t.enter(Moving)

	told := at.scope.Later
	err = at.move(ctx, &pipeline)
	if later := at.scope.Later - told; later > 0 {
		t.Events(LeftAlone{Queue: t.request.Source.Name, Count: later})
	}
	if t.request.Pace.Canary > 0 && ctx.Err() == nil {
		at.countUnreached()
	}
	if t.gate.Stopped() {
		_ = t.journal.Report(journal.Outcome{CanaryStopped: true})
	}
	_ = at.seen.flush(t.journal) // A journal that cannot be written fails when it is closed.
	if errors.Is(err, broker.ErrFull) {
		return nil // The coverage says that the cap was reached.
	}
	return err
}

// move runs the pipeline. Meanwhile a queue's lease is ready for the death of its node.
func (at *attempt) move(ctx context.Context, pipeline *replay.Pipeline) error {
	t, lease := at.transfer, at.look.Lease
	defer t.mover.DropEdits()
	if lease == nil {
		return pipeline.Do(ctx)
	}
	pipeline.OnConfirms = lease.ExpectSettle
	if t.request.Select.Exact != nil {
		at.landmarks.listed = t.request.Listed()
		at.look.EachID(at.landmarks.note)
	}
	takesAll := t.request.Rotate || selectsEverything(t.request) || t.size >= lease.Total()
	if err := lease.BeginRun(at.readsOn && takesAll); err != nil {
		return err
	}
	err := at.pass(ctx, pipeline, at.again, at.decideAgain)
	if err == nil {
		err = pipeline.Do(ctx)
	}
	if err == nil && t.request.Ordering.DiscardSuperseded {
		err = at.discardSuperseded(ctx, pipeline)
	}
	if at.hasSettledAnyOf(lease.EndRun()) {
		return fmt.Errorf("%w: it took back the held messages", broker.ErrLost)
	}
	return err
}

// hasSettledAnyOf reports whether a message that the run has acknowledged has been delivered again.
// After a network partition a queue does that, and the acknowledgement has removed nothing.
func (at *attempt) hasSettledAnyOf(unasked []broker.Delivery) (found bool) {
	again := map[message.ID]bool{}
	for _, d := range unasked {
		if d.Redelivered && !at.transfer.isOwn(at.transfer.Reader.Read(d.Message)) {
			again[d.ID()] = true
		}
	}
	if len(again) > 0 {
		at.transfer.journal.Read(func(s *journal.State) {
			found = slices.ContainsFunc(s.RecentlySettled(), func(id message.ID) bool { return again[id] })
		})
	}
	return found
}

// countUnreached counts the selected messages among those that were read ahead, but that the run
// stopped before. Without them, how many are said to have stayed would depend on when it stopped.
func (at *attempt) countUnreached() {
	for _, unreached := range at.picks {
		item, err := unreached()
		if err != nil {
			return
		}
		if at.transfer.strategy.meet(at, item) != reconcile.Outside && at.selector.Select(item.Letter) {
			at.matched.Add(1)
		}
	}
	at.picks = nil
}

func (at *attempt) takeUpWhereTheJournalEnds(ctx context.Context) (err error) {
	t := at.transfer
	var moved int
	t.journal.Read(func(s *journal.State) {
		moved, at.doubtsBefore = s.Moved, len(s.Doubts)
		at.selector.Deduct(s.Moved, s.Done)
		if t.strategy.kind() == reconcile.Moving {
			doubted := at.scope.Among(s.Doubts)
			maps.DeleteFunc(doubted, func(id message.ID, _ int) bool { return s.ToResend[id] > 0 }) // These have had their places.
			at.selector.Reserve(doubted)
		}
		at.verdicts = plan.NewVerdicts(t.request, s.Moved, s.Done)
		at.copied, at.midTurn, at.resentBefore = t.copiedOf(s), s.Aside > 0, s.Resent
	})
	t.set(func() { at.movedBefore = moved })
	at.countReadBefore()
	var recalledRows map[int]bool
	if len(at.recalled) > 0 {
		if at.again, recalledRows, err = at.takeUpRecalled(); err != nil {
			return err
		}
		at.recalledFound = len(at.again)
	}
	if t.request.Lineup != nil {
		return at.takeUpLineup(ctx)
	}

	// A plan's own look has had every message of a fixed selection, and can find them by their ids.
	previewed := at.look == t.order.Look && t.request.Select.Exact != nil
	wanted := replay.Selection{}
	if previewed && !t.request.Rotate {
		wanted = t.request.Select
	}
	for _, row := range at.look.Candidates(wanted) {
		if !recalledRows[row] {
			at.picks = append(at.picks, rowOf(at.look, row))
		}
	}
	at.readsOn = !previewed && !at.look.Status().Ended
	return nil
}

// countReadBefore must come before the attempt has moved anything. What reconciling has removed is in the journal and in the look.
func (at *attempt) countReadBefore() {
	at.readBefore = at.look.Skipped
	if removed := at.look.Status().Removed; at.look.Lease != nil {
		at.transfer.journal.Read(func(s *journal.State) { at.readBefore = max(s.Moved+s.Discarded-removed, 0) })
	}
}

func (at *attempt) Next(ctx context.Context) (replay.Item, error) {
	item, err := at.next(ctx)
	if err != nil {
		return item, err
	}
	if err := at.connectAhead(); err != nil {
		at.Keep(item)
		return replay.Item{}, err
	}
	if at.landmarks.listed != nil {
		at.landmarks.note(item.ID(), item.Tag)
		item.Behind = at.landmarks.ahead(item.Tag)
	}
	if len(at.doubts) > 0 && at.doubts[item.ID()] > 0 {
		at.doubts[item.ID()]--
		item.Doubt = true
	}
	return item, nil
}

// next ends a run that has all that it wants, unless only the source's end is left to find.
func (at *attempt) next(ctx context.Context) (replay.Item, error) {
	hasMore := len(at.picks) > 0 || at.readsOn && at.look.HasMore()
	if hasMore && (at.satisfied() || at.scope.Exhausted()) {
		return replay.Item{}, io.EOF
	}
	if len(at.picks) > 0 {
		return at.takeFirst(&at.picks)
	}
	if !at.readsOn {
		return replay.Item{}, io.EOF
	}
	item, err := at.look.Next(ctx)
	if errors.Is(err, io.EOF) && at.overtaken > 0 {
		at.look.Extend(at.overtaken)
		at.overtaken = 0
		return at.look.Next(ctx)
	}
	return item, err
}

func (at *attempt) Settle(tags []broker.Tag) error { return at.look.Settle(tags) }

func (at *attempt) Keep(item replay.Item) { at.look.Keep(item) }

// satisfied reports whether no further message could be selected or need rotating.
func (at *attempt) satisfied() bool { return at.selector.Satisfied() && !at.midTurn }

// decide is the run's verdict on each message that it meets.
func (at *attempt) decide(ctx context.Context, item replay.Item) (*replay.Step, error) {
	t := at.transfer
	admission := t.strategy.meet(at, item)
	if admission == reconcile.Outside {
		return nil, nil
	}
	if !at.selector.Select(item.Letter) {
		step, err := t.strategy.passOver(ctx, at, item)
		if step != nil {
			t.sums.Add(step)
		}
		return step, err
	}
	// A message that the journal knows was shown to Visit by the attempt that listed it.
	if t.order.Visit != nil && admission == reconcile.New {
		t.order.Visit(item.Letter)
	}
	at.matched.Add(1)
	// The next message of a stream that is followed may be hours away, so none can wait for it.
	if lead := t.mover.Lead(); lead > 0 && !t.request.Source.Range.Follow {
		t.editAhead(ctx, at.verdicts, item.Letter)
		return replay.Later(lead, func() (*replay.Step, error) { return at.decideSelected(ctx, item) }), nil
	}
	return at.decideSelected(ctx, item)
}

func (at *attempt) decideSelected(ctx context.Context, item replay.Item) (*replay.Step, error) {
	t := at.transfer
	step, byPlan, err := t.decide(ctx, at.verdicts, item.Letter)
	if err == nil && step.Stay == nil {
		err = at.declareParking(ctx)
	}
	if err != nil {
		return nil, err
	}
	if step.Stay != nil && step.Stay.Hazard == hazard.Duplicate {
		at.repeats++
	} else if byPlan {
		at.ruledOut++
	}
	if step.Stay == nil && t.request.Pace.Canary > 0 {
		t.monitor.expect(item.Letter, &step, !at.readsOn)
	}
	t.sums.Add(&step)
	return &step, nil
}
