package run

import (
	"context"
	"io"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Preview reads a request's source and works out what would happen. A queue stays held by the look
// that is returned, so that a run can act on the very messages that were seen. Close the look.
func (rn *Runner) Preview(ctx context.Context, request plan.Request) (*plan.Plan, *look.Look, error) {
	j, err := rn.prepareToPreview(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	l, err := j.open(ctx, journal.Copied{})
	if err != nil {
		return nil, nil, err
	}
	l.Lock()
	p, err := j.preview(ctx, l, false, func(visit func(*letter.Letter) error) error {
		if l.Lease != nil {
			return l.Gather(ctx, visit)
		}
		return l.Through(ctx, func(item replay.Item) error { return visit(item.Letter) })
	})
	l.Unlock()
	if err != nil {
		_ = l.Close() // The error at hand says more, and events have told of the release.
		return nil, nil, err
	}
	return p, l, nil
}

// PreviewRows works out what a request would do to the rows that a look has read, whether or not it
// still holds them. The request's Source is the look's.
func (rn *Runner) PreviewRows(ctx context.Context, l *look.Look, request plan.Request) (*plan.Plan, error) {
	request.Source = l.Source
	j, err := rn.prepareToPreview(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := j.adopt(l); err != nil {
		return nil, err
	}
	// The operator sees the coverage, and acts on what is in view.
	return j.preview(ctx, l, true, func(visit func(*letter.Letter) error) error {
		return look.IgnoreEnd(l.Each(ctx, l.Candidates(request.Select), func(_ int, m *letter.Letter) error { return visit(m) }))
	})
}

func (rn *Runner) prepareToPreview(ctx context.Context, request plan.Request) (*job, error) {
	if request.Source.Range.Follow {
		return nil, problem.Usagef("--follow has no end to preview: run it with --yes")
	}
	return rn.prepare(ctx, request)
}

// preview decides on each message that read shows it. onlyInView means that no other is meant.
func (j *job) preview(ctx context.Context, l *look.Look, onlyInView bool, read func(visit func(*letter.Letter) error) error) (*plan.Plan, error) {
	selector, err := replay.NewSelector(j.request.Select)
	if err != nil {
		return nil, err
	}
	draft := plan.NewDraft(j.request, j.Looks.Holder.MaxHeld)
	verdicts := plan.NewVerdicts(j.request, 0, nil)
	err = read(func(m *letter.Letter) error {
		if selector.Select(m) {
			step, _, err := j.decide(ctx, verdicts, m)
			if err != nil {
				return err
			}
			draft.Add(refOf(m), &step, func() string {
				return j.Reader.Mask.Diff(j.Reader.Decoder, m.Content(), step.Patch.Apply(m.Content()))
			})
		}
		if selector.Satisfied() {
			return io.EOF
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	reading := plan.Reading{
		Broker: j.broker, Source: l.Source, IsQueue: l.Lease != nil, Coverage: l.Status().Coverage,
		Satisfied: onlyInView || selector.Satisfied(), Missing: selector.Missing(), Lacking: selector.Lacking, FilterHint: selector.Hint(),
	}
	return draft.Plan(reading, func(r plan.Request) []string { return append(j.notes(r, l), l.Warnings...) }), nil
}

func refOf(l *letter.Letter) journal.Ref {
	return journal.Ref{ID: l.ID(), MessageID: l.ShownID()}
}
