package views

import (
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/ui"
)

func TestOnlyAKeyThatStandsAloneIsConsent(t *testing.T) {
	start := time.Unix(1.7e9, 0)
	at := func(ms int) time.Time { return start.Add(time.Duration(ms) * time.Millisecond) }
	for _, c := range []struct {
		name string
		// The dialog was shown at 0, the last key came at keyAt, and y at answerAt.
		action          *ui.Action
		keyAt, answerAt int
		want            bool
	}{
		{"after a pause", &ui.Action{}, -50, 500, true},
		{"as the next letter", &ui.Action{}, -20, 300, false},
		{"before a slow plan could be seen", &ui.Action{}, -3000, 100, false},
		{"in slow typing", nil, 600, 1200, false},
		{"after a letter whose action was disabled", &ui.Action{Disabled: "no"}, 600, 1200, false},
		{"well after stray typing", nil, 600, 2000, true},
		{"as a repeat of a hasty y", &ui.Action{Disabled: tooHasty}, 2000, 2030, false},
		{"again after a hasty y", &ui.Action{Disabled: tooHasty}, 200, 700, true},
		{"just after scrolling", &ui.Action{Moves: true}, 900, 1000, true},
	} {
		var keys typing
		keys.note(tea.KeyMsg{Type: tea.KeyRunes}, c.action, at(c.keyAt))
		if got := keys.deliberate(start, at(c.answerAt)); got != c.want {
			t.Errorf("%s: deliberate is %t", c.name, got)
		}
	}
}
