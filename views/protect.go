package views

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// protectAction lifts a queue's delivery limit. The queue is "" where the screen shows no limit.
// then, if not nil, follows a success.
func (p *page) protectAction(queue string, then func()) ui.Action {
	if queue == "" {
		return p.protectAllAction(nil, then)
	}
	return p.protectAllAction([]app.Place{{Vhost: p.app.Settings.Vhost, Queue: queue}}, then)
}

// protectAllAction asks once for all the queues. then follows if any of them was protected.
func (p *page) protectAllAction(queues []app.Place, then func()) ui.Action {
	action := ui.Action{Keys: "U", Hint: "protect", Help: "Protect the queue: lift its delivery limit", Run: func() { p.planProtection(queues, then) }}
	if !p.mayProtect() {
		action.Hint = "" // The key still works, and says what it takes.
	}
	return action.Unless(len(queues) == 0, "this screen shows no delivery limit")
}

// mayProtect reports whether U is worth offering.
func (p *page) mayProtect() bool { return p.session.link != nil && !p.session.link.cannotProtect }

// protectHint follows the number of looks that are left.
func (p *page) protectHint() string {
	if !p.mayProtect() {
		return ""
	}
	return ": U protects"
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

// curableLimit is limitBehind, but "" if this login is known to be unable to lift the limit.
func curableLimit(err error) string {
	if refusal, ok := errors.AsType[*hold.LimitError](err); ok && refusal.Cure.IsZero() {
		return ""
	}
	return limitBehind(err)
}

// protection is the plan for one queue, with the App of its vhost.
type protection struct {
	protect.Plan
	app   *app.App
	label string
}

func (p *page) planProtection(queues []app.Place, then func()) {
	s := p.session
	p.spawn(func() change {
		due, refusals := p.planEach(queues)
		if len(due) == 0 {
			done := queues[0].Queue + " has no delivery limit"
			if len(queues) > 1 {
				done = "None of these queues has a delivery limit"
			}
			s.notices.report(errors.Join(refusals...), done)
			return nil
		}
		heading := text.Capital(due[0].Aim(due[0].label)) + "?"
		request := app.Protection(due[0].Queue)
		if len(due) > 1 {
			heading = "Lift the delivery limits of " + text.Count(len(due), "queue") + "?"
			request.Source = app.Source{Many: new(app.Scope)}
			for _, q := range due {
				request.Source.Many.Names = append(request.Source.Many.Names, q.Queue)
			}
		}
		challenge := p.app.Challenge(request)
		set := ui.Action{Keys: "y", Hint: "protect", Help: "Set the policy", Run: func() {
			s.challenge(challenge, func(string) { p.protect(due, then) })
		}}.Unless(p.app.Settings.ReadOnly, "this profile is read-only")
		return p.ifOnTop(func() { s.propose(heading, protectionLines(due, refusals), set) })
	})
}

// planEach returns the plans of the queues that need a policy, and why there is none for others that do.
func (p *page) planEach(queues []app.Place) (due []protection, refusals []error) {
	withVhost := slices.ContainsFunc(queues, func(q app.Place) bool { return q.Vhost != p.app.Settings.Vhost })
	for _, place := range slices.SortedFunc(slices.Values(queues), app.Place.Compare) {
		q := protection{label: place.Label(withVhost)}
		var err error
		if q.app, err = p.app.In(place.Vhost); err == nil {
			q.Plan, err = q.app.PlanProtection(p.ctx, place.Queue)
		}
		if err != nil {
			refusals = append(refusals, err)
		} else if q.Policy != nil {
			due = append(due, q)
		}
	}
	return due, refusals
}

// protect works on the session's link, so that leaving the screen does not cut it short. The operator has
// met any challenge, which stands for each of the queues.
func (p *page) protect(due []protection, then func()) {
	link := p.session.link
	link.spawn(func() change {
		ids, failures := make([]string, len(due)), make([]error, len(due))
		var setting errgroup.Group
		setting.SetLimit(app.ProtectedAtOnce)
		for i, q := range due {
			setting.Go(func() error {
				ids[i], failures[i] = q.app.Protect(link.ctx, q.Plan, q.Queue)
				return nil
			})
		}
		_ = setting.Wait() // Each queue has its own error.
		var runs []string
		for i, id := range ids {
			if failures[i] == nil {
				runs = append(runs, id)
			}
		}
		done := fmt.Sprintf("%s has no delivery limit now (run %s)", due[0].label, strings.Join(runs, ""))
		if len(due) > 1 {
			done = text.Count(len(runs), "queue") + " have no delivery limit now"
		}
		err := errors.Join(failures...)
		if err != nil && len(runs) > 0 {
			err = fmt.Errorf("only %d of %d queues were protected: %w", len(runs), len(due), err)
		}
		p.session.notices.report(err, done)
		if len(runs) == 0 || then == nil {
			return nil
		}
		return p.ifOnTop(then)
	})
}

// protectionLines say once what holds for several of the queues.
func protectionLines(due []protection, refusals []error) []ui.Line {
	f := form{width: dialogWidth - ui.Margin}
	for _, err := range refusals {
		f.add("Refused", ui.Bad.Lines("✗ "+err.Error())...)
	}
	var definitions, notes []string
	sharing := map[string][]string{}
	for _, q := range due {
		definition := q.Policy.DefinitionText()
		if sharing[definition] == nil {
			definitions = append(definitions, definition)
		}
		sharing[definition] = append(sharing[definition], q.label)
		for _, note := range q.Notes {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	for _, definition := range definitions {
		if len(due) == 1 {
			f.add("Policy", ui.List(ui.Strong.Text(due[0].Policy.Name), ui.Plain.Textf("priority %d", due[0].Policy.Priority)))
		} else {
			f.add("Policies", ui.Join(ui.Plain.Text("one each for "), ui.Strong.Text(strings.Join(sharing[definition], ", "))))
		}
		f.add("Sets", ui.Accent.Text(definition))
	}
	for _, note := range notes {
		f.add("Note", ui.Plain.Text(note))
	}
	return f.lines
}
