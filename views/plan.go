package views

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// planDialog shows what a request would do, and lets the operator change it before it runs.
type planDialog struct {
	page
	subject subject
	req     app.Request
	hold    *hold
	opened  time.Time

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

	pager ui.Pager
}

func (s *session) preview(sub subject, req app.Request) {
	req.Observed = true
	d := &planDialog{page: page{place: middle}, subject: sub, req: req, hold: s.holdOn(sub.source.Name), opened: time.Now()}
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
	if d.req.Action == app.Undo && time.Since(d.opened) > idleLimit {
		d.session.close(d) // Its plan holds the parking queue.
		return
	}
	if errors.Is(d.err, broker.ErrLost) && d.session.link.err == nil && time.Since(d.answered) > time.Second {
		d.revise(d.req)
	}
	if d.err != nil || d.command != "" {
		return
	}
	req, plan, revision := d.req, d.plan, d.revision
	d.repeat(&d.working, 0, func() change {
		var command string
		var err error
		if plan == nil {
			plan, err = d.makePlan(req)
		}
		if err == nil {
			command, err = withPace(plan, req.Pace).Command()
			req = plan.Request
		}
		challenge := d.app.Challenge(req)
		return func() {
			if revision == d.revision {
				d.plan, d.command, d.challenge, d.err = plan, command, challenge, err
				d.answered = time.Now()
			}
		}
	})
}

func (d *planDialog) makePlan(req app.Request) (plan *app.Plan, err error) {
	d.awaitPredecessors()
	if err := d.closePlan(); err != nil {
		return nil, err
	}
	req.Source, req.Select = d.subject.source, d.subject.selection()
	d.last, err = d.subject.plan(d.ctx, req)
	return d.last, err
}

// withPace returns a copy, since a worker may be reading the plan.
func withPace(plan *app.Plan, pace replay.Pace) *app.Plan {
	paced := *plan
	paced.Request.Pace = pace
	return &paced
}

// revise changes the request in a way that needs a new plan.
func (d *planDialog) revise(req app.Request) {
	d.req, d.plan, d.err, d.command, d.revision = req, nil, nil, "", d.revision+1
}

func (d *planDialog) toggle(flag *bool) func() {
	return func() {
		*flag = !*flag
		d.revise(d.req)
	}
}

func (d *planDialog) actions() []ui.Action {
	const notReplay, notReady = "this is not a replay", "the plan is not ready"
	req, pace := &d.req, &d.req.Pace
	replays, canEdit := req.Action == app.Replay, d.subject.load != nil && req.Edits.IsZero()
	editWith := func(keys, help string, part part) ui.Action {
		return ui.Action{Keys: keys, Help: help, Run: func() { d.edit(d.subject, part, *req, d.revise) }}.
			Unless(!replays, notReplay).Unless(!canEdit, "an editor takes one message with no field changes: use f")
	}
	return append([]ui.Action{
		ui.Action{Keys: "y", Hint: string(req.Action), Help: "Run the plan", Run: d.confirm}.
			Unless(d.app.Settings.ReadOnly, "this profile is read-only").Unless(d.plan == nil, notReady).
			Unless(d.plan != nil && d.plan.Moving == 0, "no message would move"),
		d.cancelAction("esc n", d),
		ui.Action{Keys: "c", Hint: "canary", Help: "Send a few first, and stop if they fail again", Run: func() {
			d.askPace("Canary", "How many go first. The run stops if any fails again or is not consumed. 0 for none.", "10", func(n float64) { pace.Canary = int(math.Ceil(n)) })
		}}.Unless(!replays, notReplay),
		{Keys: "r", Hint: "rate", Help: "Limit the rate", Run: func() { d.askPace("Rate", rateAdvice, "100", func(n float64) { pace.Rate = n }) }},
		ui.Action{Keys: "t", Hint: "target", Help: "Choose another target", Run: d.chooseTarget}.
			Unless(req.Action == app.Discard || req.Action == app.Undo, "this action has no target to choose"),
		ui.Action{Keys: "C", Hint: "copy command", Help: "Copy the command, and let go of the queue so that it can run", Run: d.copyCommand}.Unless(d.command == "", notReady),
		ui.Action{Keys: "f", Hint: "field", Help: "Set or remove a field, a header or a property", Run: func() { d.askField(d.subject, *req, d.revise) }}.
			Unless(!replays, notReplay).Unless(len(req.Patches) > 0, "it was changed in an editor: use e or E"),
		editWith("e", "Edit the body in $EDITOR", bodyPart{}),
		editWith("E", "Edit the headers and properties in $EDITOR", envelopePart{}),
		ui.Action{Keys: "w", Help: "Set how long a canary is watched", Run: func() {
			d.askPace("Canary wait", "Seconds for which the canary is watched. 0 for the default.", "30", func(n float64) { pace.CanaryWait = time.Duration(n * float64(time.Second)) })
		}}.Unless(pace.Canary == 0, "there is no canary"),
		ui.Action{Keys: "m", Help: "Pause while a target has too many messages ready", Run: func() {
			d.askPace("Target depth", "The run waits while a target has this many ready. 0 for no limit.", "1000", func(n float64) { pace.MaxTargetDepth = int(math.Ceil(n)) })
		}}.Unless(req.Action == app.Discard, "a discard has no target"),
		ui.Action{Keys: "K", Help: "Keep the death headers, or drop them", Run: d.toggle(&req.KeepDeaths)}.Unless(!replays, notReplay),
		{Keys: "F", Help: "Accept the hazards that a guard has named (--force), or not", Run: d.toggle(&req.Force)},
		{Keys: "R ctrl+r", Help: "Work the plan out again", Run: func() { d.revise(d.req) }},
	}, d.pager.Actions()...)
}

const rateAdvice = "Messages a second. 0 for no limit."

func (s *session) askNumber(heading, advice, suggestion string, set func(float64)) {
	s.prompt(heading, advice, suggestion, func(typed string) error {
		n, err := strconv.ParseFloat(typed, 64)
		if err != nil || !(n >= 0 && n <= 1e9) {
			return errors.New("write a number from 0 up, without separators, such as " + suggestion)
		}
		set(n)
		return nil
	})
}

// askPace changes what the plan does not depend on, so only the command is made again.
func (d *planDialog) askPace(heading, advice, suggestion string, set func(float64)) {
	d.session.askNumber(heading, advice, suggestion, func(n float64) {
		set(n)
		d.command, d.revision = "", d.revision+1
	})
}

func (d *planDialog) chooseTarget() {
	retarget := func(t replay.Target) error {
		req := d.req
		req.Target = t
		err := t.Validate()
		if err == nil {
			d.revise(req)
		}
		return err
	}
	profile := d.req.Target.Profile
	ask := func(help, advice string, target func(typed string) replay.Target) ui.Action {
		return ui.Action{Help: help + "…", Run: func() {
			d.session.prompt(help, advice, "", func(typed string) error { return retarget(target(typed)) })
		}}
	}
	queue := ask("A queue", "Its name. It must exist.", func(name string) replay.Target { return replay.Target{Queue: name, Profile: profile} })
	if d.req.Action != app.Replay {
		queue.Run()
		return
	}
	d.session.pick("Replay to", []ui.Action{
		{Help: "The queue where each message failed", Run: func() { _ = retarget(replay.Target{}) }},
		queue,
		ask("An exchange", "Its name, then a space and a routing key unless each message keeps its own.", func(typed string) replay.Target {
			exchange, key, keyed := strings.Cut(typed, " ")
			if !keyed {
				return replay.Target{Exchange: exchange, Profile: profile}
			}
			return replay.Target{Exchange: exchange, RoutingKey: &key, Profile: profile}
		}),
		{Help: "The original exchange, and so every queue bound to it", Run: func() { _ = retarget(replay.Target{ViaExchange: true, Profile: profile}) }},
		ask("Renamed origins", "OLD=NEW, with spaces between pairs.", func(pairs string) replay.Target {
			return replay.Target{Redirect: strings.Fields(pairs), Profile: profile}
		}),
		ask("A JMS destination", "queue://NAME or topic://NAME", func(uri string) replay.Target { return replay.Target{JMS: uri, Profile: profile} }),
		ask("The same target on another profile", "The profile's name.", func(name string) replay.Target {
			t := d.req.Target
			t.Profile = name
			return t
		}),
	})
}

// copyCommand lets go first, since the command would find the messages held.
func (d *planDialog) copyCommand() {
	s, command := d.session, d.command
	s.link.spawn(func() change {
		d.hold.release("its command was copied")
		s.notices.keep("Copied: " + command)
		return func() { s.copy("command", command) }
	})
	if d.req.Action == app.Undo {
		s.close(d)
	}
}

func (d *planDialog) confirm() {
	s, plan := d.session, withPace(d.plan, d.req.Pace)
	s.challenge(d.challenge, func(typed string) {
		plan.Request.Confirm = typed
		s.push(&runScreen{action: plan.Action, source: plan.Source, hold: d.hold, plan: d, done: d.subject.done, start: func(ctx context.Context) (*app.Run, error) {
			return plan.Start(ctx)
		}})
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
