package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// ending is all that decides how a run is said to have ended.
type ending struct {
	// Result has what the journal and the last attempt have counted.
	Result
	// failure stopped the last attempt. gap says what it could not get at. releaseErr is that of its lease.
	failure, gap, releaseErr error
	// planned is the size of a fixed selection, and unmet how many of that were not found.
	planned, unmet int
	// guarded counts the messages that a guard kept back, and ruledOut those that the plan did.
	guarded, ruledOut int
	// repeats counts those that an earlier run has sent, which no later run needs to.
	repeats int
	// unsent counts the recalled messages that are still in the source.
	unsent int
	// vanished says that an undo has not found some of what was parked, and that nothing explains it.
	vanished error
	// isInherited means that an earlier release began the run, whose ids of causes may mean nothing to this one.
	isInherited bool
	// newRisk means that more messages are at risk than an earlier attempt has told of.
	newRisk bool
	// canary means that the operator asked to hear of messages that fail again.
	canary bool
	// counted is as in Incomplete.
	counted bool
	// lastDelivery means that the queue may have at most one delivery to spare.
	lastDelivery bool
}

// explainRefusal also names another way for a replay to the origins.
func (t *transfer) explainRefusal(failure error) error {
	failure = problem.Needing("write permission on the exchange that it names", failure)
	refusal, refused := errors.AsType[*broker.Refusal](failure)
	if refused && strings.Contains(refusal.Reason, "'amq.default'") && goesHome(t.request) {
		return remedy.Errorf("%w. Without that, %s", failure, byOriginalExchange)
	}
	return failure
}

// conclude closes the journal, and returns what drive does.
func (t *transfer) conclude(ctx context.Context, failure, releaseErr error) (Result, error) {
	at := t.current
	status := at.look.Status()
	e := ending{
		gap: t.gap(at, status.Coverage), releaseErr: releaseErr, planned: t.size, unmet: at.selector.Missing(), ruledOut: at.ruledOut, repeats: at.repeats,
		failure:      t.explainRefusal(failure),
		canary:       t.request.Pace.Canary > 0 || t.past != nil && t.past.failedAgain > 0,
		lastDelivery: status.Limit > 0 && status.LooksLeft <= 1 && status.State.Ended(),
		counted:      at.missing+at.unreachable == 0 && (at.look.Lease == nil || status.AllBack || at.look.Holds()),
	}
	if ctx.Err() != nil && failure != nil {
		e.failure = WhyStopped(ctx)
	}
	var wasLeftInDoubt bool
	t.journal.Read(func(s *journal.State) {
		wasLeftInDoubt = len(s.Doubts) > at.doubtsBefore
		e.unsent = at.recalledFound - (s.Resent - at.resentBefore)
		e.Result, e.guarded, e.isInherited = resultOf(s), s.Guarded, s.IsOfEarlierFormat()
		if atRisk := t.risks.total(s.Targets); atRisk > e.AtRisk {
			e.AtRisk, e.newRisk = atRisk, true
		}
	})
	if errors.Is(failure, replay.ErrTargetLost) || e.AtRisk > 0 || at.sawShortfall.Load() || status.Expired > 0 {
		e.counted = false
	}
	e.Coverage = status.Coverage
	e.Scanned += at.readBefore
	e.Total += at.readBefore
	e.Misses = at.selector.Misses()
	if status := at.look.Status(); len(at.picks) > 0 || !status.Capped && status.Scanned < status.Total {
		e.NotFound = nil // The run was stopped before it could have found them all.
	}
	e.Matched = max(at.movedBefore+int(at.matched.Load()), e.Moved)
	e.FailedAgain = min(at.failedAgain+e.unsent+t.monitor.lastCount(), e.Moved)
	if !at.selector.Satisfied() {
		e.Uncertain = at.scope.Uncertain
	}

	if t.request.Action == plan.Undo && e.unmet > 0 && cmp.Or(failure, e.gap) == nil {
		e.vanished = t.explainUnmet(e.unmet)
	}

	result, err := e.judge()
	if incomplete, ok := errors.AsType[*Incomplete](err); ok {
		incomplete.Request, incomplete.Vhost = t.request, t.Looks.Holder.NamedVhost
	}
	// A node can die behind a connection that stays sound, and forget its last acknowledgements. The only sign
	// is then a publish or a release that went wrong, so the next attempt must look for them.
	mayHaveCrashed := !result.Finished && (wasLeftInDoubt || errors.Is(releaseErr, broker.ErrLost))
	interrupted := mayHaveCrashed || t.past != nil && t.past.interrupted
	return result, closeJournal(t.journal, result, interrupted, err)
}

// closeJournal writes a result, and returns the error that goes with it. A run whose end is not on record has not finished.
func closeJournal(w *journal.Writer, result Result, interrupted bool, verdict error) error {
	if err := w.Close(result.End(interrupted)); err != nil && verdict == nil {
		return problem.Partial(&Incomplete{Result: result, Cause: err, Next: ResumeRun})
	}
	return verdict
}

// explainUnmet is the error of an undo that has not found so many messages. It is nil if this machine's own
// runs have moved them on.
func (t *transfer) explainUnmet(unmet int) error {
	if t.request.Source.Name == "" {
		return fmt.Errorf("this machine does not have the originals of %s of run %s", text.Count(unmet, "message"), t.request.Undoes)
	}
	vanished, err := t.vanished(t.request.Undoes)
	left := plan.Request{Select: replay.Selection{Exact: vanished}}.Size()
	if err != nil || left == 0 {
		return err
	}
	return remedy.Errorf("%s that were parked are no longer in %q. If nobody has moved or handled them, put back their originals: %s",
		text.Count(min(left, unmet), "message"), t.request.Source.Name,
		remedy.Command("undo", journal.WholeOf(t.request.Undoes)).In(t.Looks.Holder.NamedVhost).With(remedy.Allow, string(hazard.Duplicate)))
}

// gap says what the run could not get at, or is nil.
func (t *transfer) gap(at *attempt, coverage source.Coverage) error {
	switch p := t.order.Plan; {
	case p != nil && p.Unseen() != nil && t.past == nil:
		return p.Unseen()
	case at.satisfied():
		return nil
	case at.unreachable > 0:
		return &UnreachableError{at.unreachable}
	case at.metAll() && coverage.Elsewhere == 0:
		return nil
	case coverage.Ended && coverage.Skipped() != nil:
		return nil //nolint:nilerr // The run was forced past those, and has nothing left to resume. judge tells of them.
	case coverage.Capped && at.scope.Uncertain > 0:
		return nil // The cap is full of what may have arrived since. judge tells of those, and a new plan reads on.
	case coverage.Capped && t.request.Rotate && at.overtaken > 0:
		return remedy.Errorf("%s has priorities, so rotated messages come back ahead of the rest until %w%s",
			t.request.Source, source.ErrCapped, remedy.Advise("%s, and %s", remedy.LeaveOut(remedy.Rotate), coverage.RaiseCap()))
	}
	return coverage.Gap()
}

// judge gives the result, and an error unless all went well. The error is a refusal if guards kept
// every message back, a plain failure if nothing has changed, and otherwise partial.
func (e ending) judge() (Result, error) {
	result, cause := e.Result, cmp.Or(e.failure, e.gap)
	if cause == nil {
		result.Gone = e.unmet
	} else {
		result.Matched, result.Uncertain = max(result.Matched, e.planned), 0
	}
	result.Stayed = result.Matched - result.Moved
	result.Matched += result.Superseded
	result.Finished = cause == nil && result.Stayed <= e.ruledOut+e.repeats && e.unsent == 0

	next := e.next(result, cause)
	switch {
	case cause != nil:
	case result.Skipped() != nil:
		cause = result.Skipped()
	case e.vanished != nil:
		cause, e.counted = e.vanished, false
	case e.isInherited && result.UnmetIDs() != nil:
		cause = fmt.Errorf("an earlier release began this run, which may have left messages behind: %w", result.UnmetIDs())
		result.MetIDs = nil // The error says it.
	case e.newRisk && result.Stayed == 0:
		cause = errors.New("a target may not have kept all that it was sent")
	case result.Uncertain > 0:
		cause = fmt.Errorf("the queue may have changed after the run began: %s may have arrived since, and were left alone", text.Count(result.Uncertain, "message"))
	case e.unsent > 0:
		cause = fmt.Errorf("%s that came back could not be sent again", text.Count(e.unsent, "message"))
	case result.FailedAgain > 0 && e.canary:
		cause = fmt.Errorf("%s of the replayed messages failed again and came back; they need a new run", text.Number(result.FailedAgain))
	}
	if e.releaseErr != nil {
		cause = errors.Join(cause, e.releaseErr)
	}
	if cause == nil && result.Stayed == 0 {
		return result, nil
	}
	result.Error = remedy.Of(cause)

	err := &Incomplete{Result: result, Cause: cause, Next: next, Counted: e.counted && e.releaseErr == nil}
	_, outOfReach := errors.AsType[*UnreachableError](e.failure)
	untouched := result.Moved+result.Rotated+result.Discarded+len(result.InDoubt) == 0
	switch {
	case untouched && cause == nil && e.guarded == result.Stayed:
		return result, problem.Refuse(err)
	case untouched && e.failure != nil && e.releaseErr == nil && !outOfReach:
		return result, err
	}
	return result, problem.Partial(err)
}

func (e ending) next(result Result, cause error) Next {
	_, refusedOverLimit := errors.AsType[*hold.LimitError](cause)
	switch {
	case result.Finished && result.Stayed+result.Uncertain > e.repeats:
		return PlanAnew
	case result.Finished, errors.Is(cause, source.ErrCapped): // Resuming would stop at the same place.
		return Nothing
	case e.lastDelivery || refusedOverLimit:
		return ProtectAndResume
	case cause == nil:
		return MendAndResume
	}
	return ResumeRun
}
