package estate

import (
	"context"

	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// enrolAll gives a journal to each part that has none. One that fails is tried again by the next resume.
// fresh means that the run has only just begun, so that what is in the queues is still what it is for.
func (r *Run) enrolAll(ctx context.Context, fresh bool) {
	var due []*part
	var planned []plan.Part
	for _, p := range r.parts {
		if !p.enrolled && !p.Skipped && p.err == nil {
			due = append(due, p)
			planned = append(planned, p.Part)
		}
	}
	r.set(func() { r.enrolling = len(due) })
	limited := r.request.Select.Limit > 0
	r.estate.Each(ctx, planned, limited, func(i int) {
		p, left, known := due[i], 0, true
		if limited && p.Request == nil {
			left, known = restOfLimit(r.request.Select.Limit, r.parts)
		}
		var err error
		if known {
			err = r.patiently(ctx, func() error { return r.enrol(ctx, p, left, fresh) })
		}
		r.set(func() {
			p.err = err
			r.enrolling--
		})
	})
}

// restOfLimit is what the enrolled parts leave of a limit for the next one.
//
// A queue that could not be listed has been given as much as it might select. Say that the limit is 50,
// and that a deep queue has got all 50 but turns out to have 40. The other 10 are then the next queue's,
// so that one must wait. If the deep queue has had its turn and is still unfinished, the others go on
// with whatever it could not need.
func restOfLimit(limit int, parts []*part) (left int, known bool) {
	left = limit
	var mayGrow bool
	for _, p := range parts {
		switch {
		case !p.enrolled:
		case p.limit == 0:
			left -= p.size
		case p.isOver():
			left -= p.result.Matched
		case p.isWaiting():
			return 0, false
		default:
			left -= p.limit
			mayGrow = true
		}
	}
	return left, left > 0 || !mayGrow
}

// enrol fixes which of a queue's messages are the run's. A plan has done that already. Without one they
// are listed now, or where that cannot be done, counted. left is what remains of the run's limit, if any.
func (r *Run) enrol(ctx context.Context, p *part, left int, fresh bool) error {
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
	case fresh && !e.Request.Shared:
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
	whole := !found.IsSample() && found.Unseen() == nil
	switch {
	case whole:
		own.Select, own.Rotate = found.Request().Select, false
		// A message that would stay now may move at its turn, to a target that has not been seen.
		if summary.Staying == 0 && own.Edits.Transform == "" {
			own.Reaches = found.Reaches()
		}
		r.set(func() { p.listed = &listing{summary.Coverage, summary.Lacking, summary.FilterHint} })
	case own.Select.Limit > 0:
		own.Select.Limit = min(own.Select.Limit, max(summary.Matched+e.Depth-summary.Scanned, 1))
	}
	if summary.Matched > 0 {
		for _, note := range found.RunNotes() {
			if note != plan.SampleNote {
				r.withoutRepeats(runner).Events(run.Warning{Text: note})
			}
		}
	}
	return nil
}

// pin applies the guards to a source without taking anything, and fixes its range if it is a stream.
func pin(ctx context.Context, runner *run.Runner, request plan.Request) (source.Source, error) {
	l, err := runner.Looks.OpenToChange(ctx, request.Source, look.Purpose{Shared: request.Shared, Allow: request.Allowed()})
	if err != nil {
		return source.Source{}, err
	}
	return l.Source, l.Close()
}
