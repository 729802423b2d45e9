package views

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// planDialog is the changeDialog of a move. It lets the operator revise the request, and shows the same as a command.
type planDialog struct {
	changeDialog
	subject subject
	req     app.Request
	held    *reading
	// limit is how many of the subject are meant, or 0 for all.
	limit int
	// last is the newest plan made. Only the worker uses it.
	last          *app.Plan
	listsRewrites bool
	// transforms is the meter of the plan that the worker is making.
	transforms atomic.Pointer[app.Meter]
}

func (s *session) preview(sub subject, req app.Request) {
	req.Observed = true
	d := &planDialog{subject: sub, held: s.readingOf(sub.source.Name)}
	d.place, d.keys, d.start = middle, moveKeys, d.showRun
	d.allowed = req.Allow.With(s.acceptedFor(sub.source)...)
	d.revise(req)
	d.onClose(d.closePlan)
	s.push(d)
}

// move is the plan for the request as it is now. It is nil while that is being made.
func (d *planDialog) move() *app.Plan {
	plan, _ := d.change.(*app.Plan)
	return plan
}

// command does the same as the plan, and is "" while there is none.
func (d *planDialog) command() string {
	if d.move() == nil {
		return ""
	}
	if d.note != "" {
		return d.move().Shown + " " + text.Shell(remedy.Note.String(), d.note)
	}
	return d.move().Shown
}

func (d *planDialog) closePlan() error {
	if d.last == nil {
		return nil
	}
	defer func() { d.last = nil }()
	return d.last.Close()
}

func (d *planDialog) sync() {
	if errors.Is(d.err, broker.ErrLost) && d.session.link.err == nil && time.Since(d.answered) > time.Second {
		d.retry()
	}
	d.changeDialog.sync()
}

// revise changes the request in a way that needs a new plan.
func (d *planDialog) revise(req app.Request) {
	d.req = req
	d.replan(d.planner(nil))
}

// repace follows a change of the pace. No verdict depends on that, so a plan that is there is kept.
func (d *planDialog) repace() { d.replan(d.planner(d.move())) }

// planner makes the plan for the request as it is now. Its first answer is kept, unless that is nil.
func (d *planDialog) planner(kept *app.Plan) planner {
	req, limit, keptWith := d.req, d.limit, d.allowed
	return func(ctx context.Context, allowed hazard.Set) (_ app.Change, err error) {
		plan := kept
		kept = nil // R and F use the same planner again, and want the queue read anew.
		if plan == nil || !slices.Equal(allowed, keptWith) {
			req.Allow = allowed
			if plan, err = d.makePlan(ctx, req, limit); err != nil {
				return nil, err
			}
		}
		plan = plan.WithPace(req.Pace)
		plan.Shown, err = plan.Command()
		return plan, err
	}
}

func (d *planDialog) makePlan(ctx context.Context, req app.Request, limit int) (plan *app.Plan, err error) {
	d.awaitPredecessors()
	if err := d.closePlan(); err != nil {
		return nil, err
	}
	req.Source, req.Transforms = d.subject.source, new(app.Meter)
	d.transforms.Store(req.Transforms)
	if d.subject.rule == nil {
		req.Select = d.subject.selection()
	} else {
		req.Select = *d.subject.rule
		req.Select.Limit = limit
	}
	d.last, err = d.subject.plan(ctx, req)
	return d.last, err
}

// copyCommand lets go first, since the command would find the messages held.
func (d *planDialog) copyCommand() {
	s, command := d.session, d.command()
	s.link.spawn(func() change {
		d.held.release("its command was copied")
		s.notices.keep("Copied: " + command)
		return func() { s.copy("command", command) }
	})
	if d.req.Action == app.Undo {
		s.close(d)
	}
}

func (d *planDialog) capped() bool { return d.held != nil && d.move() != nil && d.move().Capped }

// wholeQueue means that the run goes beyond what was read, so that the plan's counts are a sample.
func (d *planDialog) wholeQueue() bool { return d.req.Rotate || d.req.Shared }

// showRun leaves the dialog open beneath the run, since closing it would let go of what the plan holds.
func (d *planDialog) showRun(apply func(context.Context) (app.Outcome, error)) {
	d.session.push(&runScreen{action: d.req.Action, source: d.from(), plan: d, done: d.subject.done, start: apply})
}
