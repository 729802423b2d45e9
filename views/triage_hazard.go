package views

import (
	"errors"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// A look that a guard refuses by a hazard's name has one key that accepts that hazard, for one queue or for
// many. What is accepted stands for this screen and for the runs that are planned from it.

// refusal returns the hazard over which the source was refused, or the first over which any of many queues
// was, and how many queues that stops. The name is empty if there is none.
func (t *triage) refusal() (name hazard.Name, queues int) {
	if refusal, ok := errors.AsType[*hazard.Refusal](t.err); ok {
		return refusal.Hazard, 1
	}
	for _, q := range t.covered {
		if name == "" {
			name = q.Refused
		}
		if name != "" && q.Refused == name {
			queues++
		}
	}
	return name, queues
}

// noteRefusal starts the time for which a refusal must have been on the screen.
func (t *triage) noteRefusal() {
	if name, _ := t.refusal(); name != "" && t.refusedAt.IsZero() {
		t.refusedAt = time.Now()
	}
}

func (t *triage) lookAnywayAction() ui.Action {
	name, _ := t.refusal()
	accept := ui.Action{Keys: "y", Hint: "look anyway", Help: "Accept the hazard that has kept a queue from being read (--allow)", Run: func() {
		t.allow = t.allow.With(name)
		t.takeAgain()
	}}
	if name == "" {
		accept.Hint = ""
		return accept.Unless(true, "no look has been refused")
	}
	return t.session.needsConsent(accept, t.refusedAt)
}

// refusedLook is the screen of one queue that a hazard keeps from being read.
func (t *triage) refusedLook(width, height int, refusal *hazard.Refusal) []ui.Line {
	heading, keys := "A look could change the order", "y looks anyway · R tries again · Esc goes back"
	if limitBehind(t.err) != "" {
		heading = "A look could drop messages"
	}
	if curableLimit(t.err) != "" {
		keys = "U lifts the delivery limit · " + keys
	}
	return t.failure(width, height, heading, remedy.Errorf("%s", refusal.Why), keys)
}

// refusedQueues says what y would accept for many queues. It is nil if none was refused.
func (t *triage) refusedQueues() ui.Line {
	name, queues := t.refusal()
	if name == "" {
		return nil
	}
	return ui.Warn.Textf("! %s refused, as %s: y looks anyway", text.Count(queues, "queue"), name.Risk())
}

// acceptedFor returns the hazards that the operator has accepted in order to look at a source.
func (s *session) acceptedFor(source app.Source) hazard.Set {
	t, ok := find[*triage](s)
	switch {
	case !ok || t.source.Name != source.Name || t.isMany() != (source.Many != nil):
		return nil
	case t.isMany():
		// In a set, that hazard also lets live work be moved, which the plan asks about by itself.
		return slices.DeleteFunc(slices.Clone(t.allow), func(name hazard.Name) bool { return name == hazard.LiveQueue })
	}
	return t.allow
}

func (t *triage) whyNotRead(q app.Covered) string {
	if q.Refused == "" {
		return t.wording(nil).Sentence(q.Error)
	}
	return t.wording(remedyKeys{remedy.Allow: "y"}).Sentence(q.Error)
}
