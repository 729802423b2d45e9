package views

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/ui"
)

// planDialog shows what a request would do, and lets the operator change it before it runs.
type planDialog struct {
	page
	subject subject
	req     app.Request
	held    *reading
	// limit is how many of the subject are meant, or 0 for all.
	limit int

	// plan and command are for req as it is: a change clears them, and sync makes them again.
	plan    *app.Plan
	err     error
	command string
	// challenge is what a protected profile asks to have typed.
	challenge string
	revision  int
	answered  time.Time
	working   job
	// last is the newest plan made. Only the worker uses it.
	last *app.Plan

	pager         ui.Pager
	listsRewrites bool
}

func (s *session) preview(sub subject, req app.Request) {
	req.Observed = true
	req.Allow = req.Allow.With(s.acceptedFor(sub.source)...)
	d := &planDialog{page: page{place: middle}, subject: sub, req: req, held: s.readingOf(sub.source.Name)}
	d.onClose(d.closePlan)
	s.push(d)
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
		d.revise(d.req)
	}
	if d.err != nil || d.command != "" {
		return
	}
	req, plan, limit, revision := d.req, d.plan, d.limit, d.revision
	d.repeat(&d.working, 0, func() change {
		var command string
		var err error
		if plan == nil {
			plan, err = d.makePlan(req, limit)
		}
		if err == nil {
			plan = plan.WithPace(req.Pace)
			req = plan.Request()
			command, err = plan.Command()
		}
		challenge := d.app.Challenge(req)
		return func() {
			if revision == d.revision {
				d.plan = plan
				d.command = command
				d.challenge = challenge
				d.err = err
				d.answered = time.Now()
			}
		}
	})
}

func (d *planDialog) makePlan(req app.Request, limit int) (plan *app.Plan, err error) {
	d.awaitPredecessors()
	if err := d.closePlan(); err != nil {
		return nil, err
	}
	req.Source = d.subject.source
	if d.subject.rule == nil {
		req.Select = d.subject.selection()
	} else {
		req.Select = *d.subject.rule
		req.Select.Limit = limit
	}
	d.last, err = d.subject.plan(d.ctx, req)
	return d.last, err
}

// revise changes the request in a way that needs a new plan.
func (d *planDialog) revise(req app.Request) {
	d.req = req
	d.plan = nil
	d.err = nil
	d.command = ""
	d.revision++
}

// copyCommand lets go first, since the command would find the messages held.
func (d *planDialog) copyCommand() {
	s, command := d.session, d.command
	s.link.spawn(func() change {
		d.held.release("its command was copied")
		s.notices.keep("Copied: " + command)
		return func() { s.copy("command", command) }
	})
	if d.req.Action == app.Undo {
		s.close(d)
	}
}

func (d *planDialog) capped() bool { return d.held != nil && d.plan != nil && d.plan.Capped }

// wholeQueue means that the run goes beyond what was read, so that the plan's counts are a sample.
func (d *planDialog) wholeQueue() bool { return d.req.Rotate || d.req.Shared }

func (d *planDialog) confirm() {
	s, plan := d.session, d.plan.WithPace(d.req.Pace).ShownAs(d.command)
	s.challenge(d.challenge, func(typed string) {
		start := func(ctx context.Context) (*app.Run, error) { return plan.Start(ctx, typed) }
		s.push(&runScreen{action: plan.Action, source: d.from(), plan: d, done: d.subject.done, start: start})
	})
}

// challenge goes on once the operator has typed what a protected profile wants, if it wants anything.
func (s *session) challenge(want string, then func(typed string)) {
	if want == "" {
		then("")
		return
	}
	s.prompt("This profile is protected", "To go on, type: "+want, "", func(typed string) error {
		if typed != want {
			return fmt.Errorf("that is not %q", want)
		}
		then(typed)
		return nil
	})
}
