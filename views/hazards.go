package views

import (
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/ui"
)

// acceptAction is the key that lifts a guard. It accepts the first hazard that the plan names, and no other.
// Where the plan names none, it lists them all: to withdraw one, or to accept one that shows only during a run.
func (s *session) acceptAction(allowed *hazard.Set, named hazard.Name, revise func()) ui.Action {
	toggle := func(name hazard.Name) {
		*allowed = allowed.Toggled(name)
		revise()
	}
	return ui.Action{Keys: "F", Help: "Accept the hazard that a guard has named (--allow), or choose among them all", Run: func() {
		if named != "" && !allowed.Has(named) {
			toggle(named)
			return
		}
		var accepted, others []ui.Action
		for _, h := range hazard.All {
			if allowed.Has(h.Name) {
				accepted = append(accepted, ui.Action{Help: "Withdraw " + string(h.Name), Run: func() { toggle(h.Name) }})
			} else {
				others = append(others, ui.Action{Help: string(h.Name) + ": " + h.Risk, Run: func() { toggle(h.Name) }})
			}
		}
		s.pick("Accept a hazard", append(accepted, others...))
	}}
}

// acceptedHazards says what the operator has agreed to, a line for each.
func acceptedHazards(allowed hazard.Set) (lines []ui.Line) {
	for _, name := range allowed {
		lines = append(lines, ui.Warn.Textf("! %s: %s", name, name.Risk()))
	}
	return lines
}
