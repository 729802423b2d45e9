package estate

import (
	"context"

	"github.com/acemq/acemq-tui/internal/look"
	"github.com/acemq/acemq-tui/internal/plan"
	"github.com/acemq/acemq-tui/internal/run"
	"github.com/acemq/acemq-tui/internal/source"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// enrolAll gives a journal to each part that has none. One that fails is tried again by the next resume.
func (r *Run) enrolAll(ctx context.Context) {
	var due []*part
	var planned []plan.Part
	left := r.request.Select.Limit
	for _, p := range r.parts {
		if !p.enrolled && !p.Skipped {
			due, planned = append(due, p), append(planned, p.Part)
		}
		left -= p.size + p.limit
	}
	r.set(func() { r.enrolling = len(due) })
	limited := r.request.Select.Limit > 0
	r.estate.Each(ctx, planned, limited, func(i int) {
		p := due[i]
		err := r.patiently(ctx, func() error { return r.enrol(ctx, p, left) })
		if limited && p.Request == nil {
			left -= p.size + p.limit
		}
		r.set(func() {
			p.err = err
			r.enrolling--
		})
	})
}

// enrol fixes which of a queue's messages are the run's. A plan has done that already. Without one they
// are listed now, or where that cannot be done, counted. left is what remains of the run's limit, if any.
func (r *Run) enrol(ctx context.Context, p *part, left int) error {
	runner, err := r.estate.In(p.Vhost)
	if err != nil {
		return err
	}
	e := run.Enrolment{ID: p.id, Request: r.request.For(p.Part), Began: r.began, Depth: p.Depth}
	limited := p.Request == nil && e.Request.Select.Limit > 0
	if limited {
		e.Request.Select.Limit = left
	}
	switch {
	case p.Request != nil:
	case limited && left <= 0:
		e.Request.Select, e.Request.Shared = replay.Selection{Exact: map[message.ID]int{}}, false
	case !r.resumed && !e.Request.Shared:
		err = r.list(ctx, runner, p, &e)
	default:
		// A list that was made now would have later arrivals in it, so the depth from the start must do.
		e.Request.Source, err = pin(ctx, runner, e.Request)
		if limited {
			e.Request.Select.Limit = min(left, max(p.Depth, 1))
		}
	}
	if err == nil {
		err = runner.Enrol(ctx, e)
	}
	if err != nil {
		return err
	}
	return r.reload(p)
}

// list reads a queue, and narrows its enrolment to the ids of the selected messages. It keeps no verdict:
// as in any run without a plan, each message is decided when it is met. If not all of the queue could be
// read, the enrolment keeps its selection, and gets the depth that was found.
func (r *Run) list(ctx context.Context, runner *run.Runner, p *part, e *run.Enrolment) error {
	request := e.Request
	request.Edits.Transform = "" // The command is to run once for each message.
	found, err := Reading(ctx, runner, 0, request)
	if err != nil {
		return err
	}
	summary, own := found.Summary(), &e.Request
	own.Source, e.Depth = found.Request().Source, summary.Total+summary.Elsewhere
	if !found.IsSample() && found.Unseen() == nil {
		own.Select, own.Rotate, own.Reaches = found.Request().Select, false, found.Reaches()
	} else if own.Select.Limit > 0 {
		own.Select.Limit = min(own.Select.Limit, max(summary.Matched+e.Depth-summary.Scanned, 1))
	}
	r.set(func() { p.listed = &listing{summary.Coverage, summary.Lacking, summary.FilterHint} })
	if summary.Matched > 0 {
		for _, note := range found.RunNotes() {
			r.note(runner, note)
		}
	}
	return nil
}

// pin applies the guards to a source without taking anything, and fixes its range if it is a stream.
func pin(ctx context.Context, runner *run.Runner, request plan.Request) (source.Source, error) {
	l, err := runner.Looks.OpenToChange(ctx, request.Source, look.Purpose{Shared: request.Shared})
	if err != nil {
		return source.Source{}, err
	}
	return l.Source, l.Close()
}
