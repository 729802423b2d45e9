package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// addUp makes one result of those of the parts.
func addUp(id string, request plan.Request, parts []*part) Result {
	sum := Result{
		Run: id, Action: request.Action, Source: request.Source.String(), Finished: true, Parts: []Part{},
		InDoubt: []journal.Ref{}, Targets: plan.AddLines(nil, nil), Reasons: plan.AddLines(nil, nil),
	}
	withVhost := request.Source.Many.SpansVhosts() && request.Target.Profile == ""
	var covered []source.Covered
	for _, p := range parts {
		o := p.outcome(request.Action)
		sum.Parts = append(sum.Parts, o)
		covered = append(covered, source.Covered{Coverage: o.Coverage})
		sum.Matched += o.Matched
		sum.Moved += o.Moved
		sum.Stayed += o.Stayed
		sum.Superseded += o.Superseded
		sum.Discarded += o.Discarded
		sum.Resent += o.Resent
		sum.FailedAgain += o.FailedAgain
		sum.AtRisk += o.AtRisk
		sum.Originals += o.Originals
		sum.OverCap = sum.OverCap || o.OverCap
		sum.Gone += o.Gone
		sum.Rotated += o.Rotated
		sum.AddMisses(o.Misses)
		sum.Uncertain += o.Uncertain
		sum.InDoubt = append(sum.InDoubt, o.InDoubt...)
		sum.Targets = plan.AddLines(sum.Targets, plan.Targets(o.Targets, o.Vhost, withVhost))
		sum.Reasons = plan.AddLines(sum.Reasons, o.Reasons)
		sum.Finished = sum.Finished && o.Finished
	}
	sum.Coverage = source.Sum(covered)
	// A run for a list of messages stops at the last of them, and so never learns that its queue has ended.
	sum.Ended = sum.Ended || sum.Scanned > 0 && sum.Scanned == sum.Total
	return sum
}

// conclude sets the run's result and error, and closes its index.
func (r *Run) conclude(ctx context.Context) {
	defer func() {
		if r.order.misses.MetIDs != nil {
			r.result.Misses = r.order.misses
		}
	}()
	if r.index == nil {
		r.result, r.err = r.parts[0].result, r.parts[0].err
		return
	}
	r.set(func() {
		r.result, r.err = judge(addUp(r.ID, r.order.Request, r.parts), r.parts, ctx.Err() != nil, r.resumed)
	})
	if incomplete, ok := errors.AsType[*Incomplete](r.err); ok {
		if errors.Is(incomplete.Cause, ErrStopped) {
			incomplete.Cause = WhyStopped(ctx)
			r.result.Error = remedy.Of(incomplete.Cause)
		}
		incomplete.Request = r.order.Request
		incomplete.Request.Parts = nil // A new plan starts from the names.
	}
	r.err = closeJournal(r.index, r.result, false, r.err)
}

// judge gives the result, and an error unless all went well in every queue. As for one queue, the error is
// a refusal if guards kept everything back, a plain failure if no queue could be begun, and otherwise partial.
func judge(result Result, parts []*part, stopped, resumed bool) (Result, error) {
	troubled := 0
	for _, o := range result.Parts {
		if o.Troubled() {
			troubled++
		}
	}
	if troubled == 0 {
		return result, nil
	}
	e := &Incomplete{Next: ResumeRun, Counted: true}
	e.Cause = fmt.Errorf("%s of %s did not go through", text.Number(troubled), text.Count(len(parts), "queue"))
	if stopped && !result.Finished {
		e.Cause = ErrStopped
	}
	switch {
	case result.Finished:
		e.Next = PlanAnew
	case !slices.ContainsFunc(result.Parts, func(p Part) bool { return !p.Finished && p.Next != RestoreOrAbandon }):
		e.Next = RestoreOrAbandon
	}
	refused, begun := true, resumed || stopped
	var first error
	for i, p := range parts {
		first = cmp.Or(first, p.err)
		begun = begun || p.hasJournal() || p.err == nil
		refused = refused && problem.Refused(p.err) && !problem.IsPartial(p.err) && p.releaseErr == nil
		if result.Parts[i].Troubled() {
			own, ran := errors.AsType[*Incomplete](p.err)
			e.Counted = e.Counted && ran && own.Counted && p.releaseErr == nil
		}
	}
	untouched := result.Moved+result.Rotated+result.Discarded+len(result.InDoubt) == 0
	if !begun && !slices.ContainsFunc(parts, func(p *part) bool { return problem.IsPartial(p.err) }) {
		// A run for one queue would have ended before it had a journal. This one must not lie in wait for
		// a resume that is meant for another.
		result.Finished, result.Abandoned, e.Next = true, true, Nothing
	}
	result.Error = remedy.Of(e.Cause)
	e.Result = result
	_, misused := errors.AsType[*problem.UsageError](first)
	switch {
	case untouched && refused:
		return result, problem.Refuse(e)
	case result.Abandoned && misused:
		return result, problem.Usage(e)
	case result.Abandoned:
		return result, e
	}
	return result, problem.Partial(e)
}
