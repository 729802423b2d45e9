package views

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/hold"
	"github.com/acemq/acemq-tui/internal/protect"
	"github.com/acemq/acemq-tui/internal/run"
	"github.com/acemq/acemq-tui/ui"
)

// protectAction lifts a queue's delivery limit. The queue is "" where the screen shows no limit.
// then, if not nil, follows a success.
func (p *page) protectAction(queue string, then func()) ui.Action {
	return ui.Action{Keys: "U", Hint: "protect", Help: "Protect the queue: lift its delivery limit", Run: func() { p.planProtection(queue, then) }}.
		Unless(queue == "", "there is no delivery limit here")
}

// limitBehind returns the queue whose delivery limit is behind an error, or "".
func limitBehind(err error) string {
	if refusal, ok := errors.AsType[*hold.LimitError](err); ok {
		return refusal.Queue
	}
	if ended, ok := errors.AsType[*run.Incomplete](err); ok && ended.Next == run.ProtectAndResume {
		return ended.Source
	}
	return ""
}

func (p *page) planProtection(queue string, then func()) {
	s := p.session
	p.spawn(func() change {
		plan, err := p.app.PlanProtection(p.ctx, queue)
		if err != nil || plan.Policy == nil {
			s.notices.report(err, queue+" has no delivery limit")
			return nil
		}
		challenge := p.app.Challenge(app.Protection(queue))
		set := ui.Action{Keys: "y", Hint: "protect", Help: "Set the policy", Run: func() {
			s.challenge(challenge, func(typed string) { p.protect(plan, typed, then) })
		}}.Unless(p.app.Settings.ReadOnly, "this profile is read-only")
		return p.ifOnTop(func() {
			s.propose(fmt.Sprintf("Lift the delivery limit of %d from %s?", *plan.Limit, queue), protectionLines(plan), set)
		})
	})
}

// protect works on the session's link, so that leaving the screen does not cut it short.
func (p *page) protect(plan protect.Plan, typed string, then func()) {
	link := p.session.link
	link.spawn(func() change {
		id, err := p.app.Protect(link.ctx, plan, typed)
		p.session.notices.report(err, fmt.Sprintf("%s has no delivery limit now (run %s)", plan.Queue, id))
		if err != nil || then == nil {
			return nil
		}
		return p.ifOnTop(then)
	})
}

func protectionLines(plan protect.Plan) []ui.Line {
	f := form{width: dialogWidth - ui.Margin}
	f.add("Policy", ui.List(ui.Strong.Text(plan.Policy.Name), ui.Plain.Textf("priority %d", plan.Policy.Priority)))
	f.add("Sets", ui.Accent.Text(plan.Policy.DefinitionText()))
	for _, note := range plan.Notes {
		f.add("Note", ui.Plain.Text(note))
	}
	return f.lines
}
