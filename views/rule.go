package views

import (
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/ui"
)

// ruleAction shows the rule with which a watcher would handle the chosen cause from now on.
func (t *triage) ruleAction() ui.Action {
	row, chosen := t.ruleCause()
	show := func() {
		rule := rules.Draft(t.ruleQueues(row.Group), row.Group, row.clue.Where)
		const advice = "\nAdd it to a rules file, which begins with: version = 1\nThen try it with: acemq-tui watch rules.toml --dry-run"
		t.session.read("rule", append(ui.Plain.Lines(rule), ui.Dim.Lines(advice)...),
			ui.Action{Keys: "C", Hint: "copy", Help: "Copy the rule", Run: func() { t.session.copy("rule", rule) }})
	}
	return ui.Action{Keys: "W", Hint: "rule", Help: "Show the rule with which watch would handle the cause from now on", Run: show}.
		Unless(t.by != "", "a rule is for a cause: group by cause again").
		Unless(!chosen, "choose a cause first, with Tab").
		Unless(row.ID == cause.OtherID, "this row stands for many small causes")
}

// ruleCause is the cause that the list is narrowed to, or the only one that there is.
func (t *triage) ruleCause() (causeRow, bool) {
	if i := t.causeIndex(t.scope()); i >= 0 {
		return t.causes[i], true
	}
	if n := len(t.causes); n > 0 && t.causes[0].ID == t.causes[n-1].ID {
		return t.causes[0], true
	}
	return causeRow{}, false
}
