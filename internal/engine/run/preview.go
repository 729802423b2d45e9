package run

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/diff"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Preview reads a request's sources and works out what would happen.
//
// A queue that is alone stays held by the look that is returned, so that a run can act on the very messages that were
// seen. Close that look. Many queues could not all be held, so each is let go and the look is nil: their run takes
// the planned messages again, by their ids.
func (rn *Runner) Preview(ctx context.Context, request plan.Request) (_ *plan.Plan, held *look.Look, err error) {
	if request.NeedsLineup() {
		return rn.previewCompared(ctx, request, nil)
	}
	p, err := rn.planParts(ctx, request, func(j *job, _ int) (*plan.Plan, error) {
		own, l, err := j.previewSource(ctx)
		if err == nil && request.Source.Many != nil {
			return own, l.Close()
		} else if err == nil {
			held = l
		}
		return own, err
	})
	return p, held, err
}

// PreviewRows works out what a request would do to the rows that a look has read, whether or not it still holds them.
// It takes nothing from the broker. members has the look at each of the request's parts.
func (rn *Runner) PreviewRows(ctx context.Context, request plan.Request, members ...*look.Look) (*plan.Plan, error) {
	if request.NeedsLineup() {
		p, _, err := rn.previewCompared(ctx, request, append([]*look.Look{}, members...))
		return p, err
	}
	return rn.planParts(ctx, request, func(j *job, i int) (*plan.Plan, error) {
		l := members[i]
		if err := j.adopt(l); err != nil {
			return nil, err
		}
		// The operator sees the coverage, and acts on what is in view.
		return j.preview(ctx, l, true, func(visit, _ func(*letter.Letter) error) error {
			return look.IgnoreEnd(l.Each(ctx, l.Candidates(j.request.Select), func(_ int, m *letter.Letter) error { return visit(m) }))
		})
	})
}

// planParts makes one plan of those that preview makes for the part at each index. preview may return an error along
// with a plan. Among many, a queue that cannot be planned is a gap in the plan.
func (rn *Runner) planParts(ctx context.Context, request plan.Request, preview func(j *job, index int) (*plan.Plan, error)) (*plan.Plan, error) {
	if request.Source.Range.Follow {
		return nil, problem.Usagef("%s has no end to preview: run it with %s", remedy.Follow, remedy.Yes)
	}
	if err := rn.Check(request); err != nil {
		return nil, err
	}
	_, here, err := rn.identifyHome(ctx, request)
	if err != nil {
		return nil, err
	}
	parts := rn.partsOf(request)
	common := newShared(len(parts) > 1)
	previews := make([]plan.PartPlan, len(parts))
	byName := make([]*vhost.Client, len(parts))
	left := request.Select.Limit
	rn.Each(ctx, parts, left > 0, func(i int) {
		own, limited := request.For(parts[i]), request.Select.Limit > 0 && parts[i].Request == nil
		if limited && left == 0 {
			return
		}
		if limited {
			own.Select.Limit = left
		}
		o := &previews[i]
		o.Part = parts[i]
		var j *job
		if j, o.Err = rn.preparePart(ctx, parts[i], own, common); o.Err == nil {
			o.Plan, o.Err = preview(j, i)
		}
		if o.Plan != nil && j.sendsByName {
			byName[i] = j.destination
		}
		if limited && o.Plan != nil {
			left -= min(mostSelected(o.Plan), left)
		}
	})
	previews = slices.DeleteFunc(previews, func(o plan.PartPlan) bool { return o.Plan == nil && o.Err == nil })
	if request.Source.Many == nil && len(previews) == 1 {
		return withDenial(ctx, previews[0].Plan, byName), previews[0].Err
	}
	if err := cmp.Or(ctx.Err(), commonFailure(previews)); err != nil {
		return nil, err
	}
	return withDenial(ctx, plan.Combine(request, here, previews), byName), nil
}

// preparePart is prepare in a part's own vhost.
func (rn *Runner) preparePart(ctx context.Context, part plan.Part, own plan.Request, common *shared) (*job, error) {
	if part.Skipped {
		return nil, problem.Refusef("%s", part.WhyUnseen())
	}
	there, err := rn.In(part.Vhost)
	if err != nil {
		return nil, err
	}
	return there.prepare(ctx, own, common)
}

// commonFailure returns the error that every queue has met alike. Such an error, as for a misspelt
// target, is the request's and no queue's.
func commonFailure(previews []plan.PartPlan) error {
	for _, o := range previews {
		if o.Plan != nil || problem.Refused(o.Err) || problem.IsPartial(o.Err) {
			return nil
		}
	}
	if len(previews) == 0 {
		return nil
	}
	return previews[0].Err
}

// mostSelected is how many messages the run of a plan for one queue could select. Where the plan is
// only a sample, that is every message that it has not seen, too.
func mostSelected(p *plan.Plan) int {
	s := p.Summary()
	if !p.IsSample() {
		return s.Matched
	}
	return s.Matched + s.Total + s.Elsewhere - s.Scanned
}

// previewSource opens the job's source and reads it. Close the look.
func (j *job) previewSource(ctx context.Context) (*plan.Plan, *look.Look, error) {
	l, err := j.open(ctx, journal.Copied{})
	if err != nil {
		return nil, nil, err
	}
	l.Lock()
	p, err := j.previewLook(ctx, l)
	l.Unlock()
	if err != nil {
		_ = l.Close() // The error at hand says more, and events have told of the release.
		return nil, nil, err
	}
	return p, l, nil
}

func (j *job) previewLook(ctx context.Context, l *look.Look) (*plan.Plan, error) {
	if j.request.Lineup != nil {
		found, err := j.stockOf(ctx, l)
		if err != nil {
			return nil, err
		}
		return j.previewLineup(ctx, l, found)
	}
	return j.preview(ctx, l, false, func(visit, _ func(*letter.Letter) error) error {
		if l.Lease != nil {
			return l.Gather(ctx, visit)
		}
		return l.Through(ctx, func(item replay.Item) error { return visit(item.Letter) })
	})
}

// preview decides on each message that read shows to visit, and counts those that it shows to superseded. onlyInView
// means that no other is meant.
func (j *job) preview(ctx context.Context, l *look.Look, onlyInView bool, read func(visit, superseded func(*letter.Letter) error) error) (*plan.Plan, error) {
	selector, err := replay.NewSelector(j.request.Select)
	if err != nil {
		return nil, err
	}
	draft := plan.NewDraft(j.request, j.Looks.Holder.MaxHeld)
	verdicts := plan.NewVerdicts(j.request, 0, nil)
	defer j.mover.DropEdits()
	j.request.Transforms.Add(0, min(l.Status().Total, cmp.Or(j.request.Size(), j.request.Select.Limit, math.MaxInt)))
	// The selected messages wait here in their order, while their transforms run.
	var waiting []*letter.Letter
	catchUp := func(lead int) error {
		for ; len(waiting) > lead; waiting = waiting[1:] {
			if err := j.addTo(ctx, draft, verdicts, waiting[0]); err != nil {
				return err
			}
		}
		return nil
	}
	err = read(func(m *letter.Letter) error {
		if selector.Select(m) {
			j.editAhead(ctx, verdicts, m)
			waiting = append(waiting, m)
			if err := catchUp(j.mover.Lead()); err != nil {
				return err
			}
		}
		if selector.Satisfied() {
			return io.EOF
		}
		return nil
	}, func(m *letter.Letter) error {
		draft.Supersede(m)
		return nil
	})
	if err == nil {
		err = catchUp(0)
	}
	if err != nil {
		return nil, err
	}
	reading := plan.Reading{
		Broker: j.broker, Source: l.Source, IsQueue: l.Lease != nil, Coverage: l.Status().Coverage,
		Satisfied: onlyInView || selector.Satisfied(), Missing: selector.Missing(), Misses: selector.Misses(),
	}
	return draft.Plan(reading, func(r plan.Request) []remedy.Sentence { return append(j.notes(r, l), remedy.Plains(l.Warnings...)...) }), nil
}

// addTo puts the decision on a selected message into a draft.
func (j *job) addTo(ctx context.Context, draft *plan.Draft, verdicts *plan.Verdicts, m *letter.Letter) error {
	step, _, err := j.decide(ctx, verdicts, m)
	if err != nil {
		return err
	}
	j.sendsByName = j.sendsByName || step.IsByName()
	decoder, before := j.Reader.Decoder, m.Content()
	draft.Count(m, step.Stay == nil)
	draft.Add(m.ID(), m.Variant(), &step,
		func() string {
			return diff.Shape(diff.View(decoder, before), diff.View(decoder, step.Patch.Apply(before)))
		},
		func() (journal.Ref, string) {
			return refOf(m), j.Reader.Mask.Diff(decoder, before, step.Patch.Apply(before))
		})
	j.request.Transforms.Add(1, 0)
	return nil
}

func refOf(l *letter.Letter) journal.Ref {
	return journal.Ref{ID: l.ID(), MessageID: l.ShownID()}
}
