package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Release gives the queue its messages back, in order, and renews them if few deliveries are left.
// It waits for whoever has the lease locked. It takes no context, because stopping half-way is what
// loses the order; each of its waits is bounded. A second call does nothing.
func (l *Lease) Release(reason Reason) error {
	l.use.Lock()
	err := l.end(reason)
	l.use.Unlock()
	l.watched.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	err = cmp.Or(err, l.unreported)
	l.unreported = nil
	return err
}

// end is the one way out of a lease. The caller has it locked.
func (l *Lease) end(reason Reason) (err error) {
	if l.currentState().Ended() {
		return nil
	}
	l.hold.AwaitPage()
	l.EndRun()
	var allBack bool
	untouched := l.currentState() == Open
	switch {
	case l.ledger == nil:
		allBack = l.endClassic()
	case untouched:
		allBack, err = l.endUntouched()
	default:
		allBack, err = l.endQuorum()
	}

	if l.ledger != nil {
		l.exposure.close(l.hold.Err() != nil)
	}
	l.noteProtocols()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.reason, l.allBack = Released, reason, allBack
	if l.hold.Err() != nil {
		l.state, l.reason = Lost, ConnectionLost
		l.holder.lost.Store(l.facts.Name, true)
	} else if !untouched {
		l.holder.lost.Delete(l.facts.Name)
	}
	close(l.ended)
	return err
}

// endClassic only has to let go. A classic queue puts each message back in its place, however it is returned.
func (l *Lease) endClassic() (allBack bool) {
	held, lost := l.hold.Held(), l.hold.Err()
	err := l.hold.Release()
	l.noteVisit()
	// After a catch the consumers take the messages at once, so the depth says nothing.
	return lost == nil && (held == 0 || err == nil && l.catch == nil && l.hold.AllBack())
}

// endUntouched ends a lease that has taken nothing. If that is because the queue is empty, whatever
// an earlier look saved is missing from it, and no delivery counts are left to remember.
func (l *Lease) endUntouched() (allBack bool, err error) {
	empty := l.hold.Total() == 0 && l.Elsewhere == 0 && !l.shared
	_ = l.hold.Release() // There is nothing to return.
	if empty {
		_ = l.noteCounts(KnownCounts{}) // Without this, the next look is only more careful.
	}
	l.noteVisit()
	err = l.accountForEarlierLooks(empty)
	return err == nil, err
}

// endQuorum renews or returns the messages, and then accounts for them.
func (l *Lease) endQuorum() (allBack bool, err error) {
	whole := l.takeWhatTheReleaseNeeds()
	l.rereadLimit(context.Background())

	exit := ChooseExit(l.holding())
	var renewalErr error
	var pushedOut int
	if exit == Renew {
		if whole, pushedOut, renewalErr = l.renew(); errors.Is(renewalErr, errNotWhole) {
			exit, renewalErr = ReturnNearLimit, nil
		}
	}
	// What a renewal has left, or what was not due for one, goes back as it is.
	inOrder := l.shared || l.hold.RetakePastCap()
	returned := l.ledger.held()
	if len(returned) > 0 && !l.shared && l.hold.Err() == nil {
		l.hasRivals(context.Background()) // It notes any in l.contended, by which the return is judged.
	}
	l.returned = len(returned)
	missing, orderErr := l.giveBack()
	fate, accountErr := l.account(returned, missing, l.way())
	if pushedOut > 0 {
		fate, accountErr = Doubtful, l.accountForRenewal(pushedOut)
	}
	if l.arbiter != nil {
		fate = max(fate, l.arbiter.fate)
	}
	compareErr := l.accountForEarlierLooks(whole)
	l.closeCopy(fate)

	l.rememberCounts(returned, fate, renewalErr)
	l.noteVisit()
	if l.catch == nil || exit == ReturnNearLimit || renewalErr != nil { // A catch renews only the messages that need it.
		l.tellOfReturn(returned, exit, fate, orderErr)
	}
	if isTold := orderErr != nil && len(returned) > 0; !isTold && (!inOrder || l.mayHaveTurned()) {
		l.holder.Events(OrderChanged{Queue: l.facts.Name, IsSure: !inOrder && l.hold.Err() == nil})
	}
	if renewalErr != nil {
		renewalErr = problem.Partial(fmt.Errorf("%s could not be renewed: %w", l.facts.Name, renewalErr))
	}
	return fate == Back && compareErr == nil, errors.Join(renewalErr, accountErr, compareErr)
}

// mayHaveTurned reports whether the queue may have put what it got back behind messages that it had got back before, as
// it does if a look stops short of those.
func (l *Lease) mayHaveTurned() bool {
	a := l.arbiter
	_, seen := l.ledger.state()
	switch {
	case l.shared:
		return false
	case a != nil && a.wasForced && l.ledger.isRetaking():
		return true
	case seen.Covered || l.returned == 0:
		return false
	}
	// From 4.0, dead letters of a quorum queue look as if they had been returned. The queue's own count tells them apart.
	return a == nil || l.facts.Assumed != "" || a.returned > seen.Taken
}

// takeWhatTheReleaseNeeds reads on where letting go at once would do harm. It reports whether the
// lease has then had every message of the queue.
func (l *Lease) takeWhatTheReleaseNeeds() (whole bool) {
	if l.shared {
		return false
	}
	if l.hold.Held() > 0 {
		defer l.hold.Retake()
	}
	if l.leftovers.exist() {
		return l.takeUntil(func() bool { return false })
	}
	// Returned messages line up behind those that an earlier, longer look returned. So the order is
	// kept only by returning at least as many as any look before.
	return l.takeUntil(func() bool {
		_, seen := l.ledger.state()
		return seen.Covered || l.hold.Held() == 0
	})
}

// takeUntil reports whether it reached the queue's end, with no message in another client's hands.
// It also stops at the cap, and at a failure that the release will meet too.
func (l *Lease) takeUntil(enough func() bool) (whole bool) {
	defer l.hold.AwaitPage()
	for !enough() {
		d, err := l.take(context.Background())
		if err != nil {
			return errors.Is(err, io.EOF) && l.Elsewhere == 0 && !l.contended.Load()
		}
		l.ledger.store(d)
	}
	return false
}

func (l *Lease) holding() Holding {
	h := Holding{Limit: l.limit(), CanRenew: l.hold.Err() == nil && !l.holder.Vhost.Settings.ReadOnly}
	h.Count, h.Highest = l.ledger.countHeld()
	return h
}

// giveBack returns all that is held, and counts by how many the queue's depth then falls short. The
// error says that the pages may not have gone back in their order.
func (l *Lease) giveBack() (missing topology.Fact[int], err error) {
	held := l.hold.Held()
	if lost := l.hold.Err(); lost != nil {
		_ = l.hold.Release() // Its error would only repeat the loss.
		return missing, lost
	}
	if held == 0 {
		return topology.Known(0), l.hold.Release()
	}
	before, beforeErr := l.depth()
	release := l.hold.Release
	if l.way().Nack {
		release = l.hold.ReleaseByNack
	}
	// After a catch the consumers take the messages at once, so the depth says nothing.
	if err := release(); err != nil || beforeErr != nil || l.catch != nil {
		return missing, err
	}
	// The release has waited for each page, but only briefly once one of them fell short.
	want, highest := before.Ready+held, 0
	for rose := time.Now(); highest < want && time.Since(rose) < 500*time.Millisecond; {
		now, err := l.depth()
		if err != nil {
			return missing, nil //nolint:nilerr // The messages went back in order; only the count is unknown.
		}
		if now.Ready > highest {
			highest, rose = now.Ready, time.Now()
		}
		if highest < want {
			l.contended.CompareAndSwap(false, now.Consumers > l.deadConsumers)
			time.Sleep(20 * time.Millisecond)
		}
	}
	return topology.Known(want - highest), nil
}

func (l *Lease) way() Way { return ChooseReturn(l.facts, l.limit()) }

func (l *Lease) depth() (broker.Depth, error) {
	return l.holder.Vhost.Broker.Depth(context.Background(), l.facts.Name)
}

func (l *Lease) rememberCounts(returned []*entry, fate ReturnResult, renewalErr error) {
	limit, seen := l.ledger.state()
	var gaveBack Observed
	for _, e := range returned {
		gaveBack.Add(limit, e.deliveries, true)
	}
	counts := l.before.After(seen, gaveBack, l.way(), lasting(renewalErr))
	if gaveBack.Spent > 0 && fate != Dropped && l.way().Nack {
		// A nack has spared them, and they still have no delivery left for a look that is cut off.
		counts.Deliveries, _ = limit.Get()
	}
	switch lost := l.hold.Err(); {
	case errors.Is(lost, broker.ErrDenied) && seen.Taken == 0:
		counts = l.before // The login may not read the queue, and was given nothing.
	case lost != nil:
		counts = l.before.AfterLoss(seen, lasting(lost))
	}
	_ = l.noteCounts(counts) // What was remembered during the look errs high.
}

// lasting words a failure that the next look would meet too. It is "" for none, and for one that
// passes or that Admit can test for.
func lasting(err error) string {
	passes := errors.Is(err, broker.ErrLost) || errors.Is(err, broker.ErrBlocked)
	if err == nil || passes || errors.Is(err, broker.ErrDenied) {
		return ""
	}
	fact, _ := remedy.Of(err).CutAdvice() // The refusal that quotes it has advice of its own.
	return fact.Text
}

// noteVisit keeps the visit if it can. Without it the next command only waits longer.
func (l *Lease) noteVisit() {
	last := recall[visit](l.memory, visitFile)
	lost := l.hold.Err()
	refusal, _ := errors.AsType[*broker.Refusal](lost)
	const notAllowed = 530
	switch {
	case refusal != nil && refusal.Code == notAllowed:
		last.RanShort = time.Now()
		_ = remember(l.memory, visitFile, last, false)
	case l.facts.Type == topology.Quorum && lost == nil && l.Elsewhere == 0 && !l.contended.Load():
		l.mu.Lock()
		now := visit{At: time.Now(), Found: l.hold.Total(), Left: l.hold.Total() - l.settled, RanShort: last.RanShort}
		l.mu.Unlock()
		if l.way().Delayed {
			now.Delayed, now.DelayedUntil = l.returned, time.Now().Add(l.facts.RetryDelay)
		}
		if time.Since(last.At) < quorumLag {
			now.Found = max(now.Found, last.Found) // The statistics may still show the earlier visit.
		}
		_ = remember(l.memory, visitFile, now, false)
	}
}

// tellOfReturn says what the return has cost, apart from messages that are missing.
func (l *Lease) tellOfReturn(returned []*entry, exit Exit, fate ReturnResult, orderErr error) {
	if len(returned) == 0 {
		return
	}
	// The remembered count will not do for this, as it outlives the renewal of a queue that is deeper than the cap.
	isDue := func(e *entry) bool { return Few(l.limit(), e.deliveries+1) }
	tell, name := l.holder.Events, l.facts.Name
	if !l.shared && (orderErr != nil || l.contended.Load()) {
		tell(OrderUncertain{Queue: name, Cause: orderErr})
	} else if l.restless {
		tell(ArrivalAhead{Queue: name})
	}
	switch status := l.Status(); {
	case l.hold.Err() != nil && lasting(l.hold.Err()) == "":
		// The lost connection is reported by itself. A run then takes the messages again, so advice on renewal would mislead.
	case exit != Return && fate == Dropped:
		// The drop has been told of, and says more.
	case exit != Return:
		tell(NotRenewed{Queue: name, LooksLeft: status.LooksLeft, Free: l.way().Nack, Cure: l.cure(context.Background())})
	case Few(l.limit(), status.Limit-status.LooksLeft) && !l.way().Nack && slices.ContainsFunc(returned, isDue):
		tell(RenewalNear{Queue: name, Cure: l.cure(context.Background())})
	}
}
