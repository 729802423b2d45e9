package integration

import (
	"testing"
	"time"
)

// types presses one key after another, as fast as a person types a word.
func (t *terminal) types(word string) {
	t.tb.Helper()
	for _, letter := range word {
		t.press(string(letter))
		time.Sleep(90 * time.Millisecond)
	}
}

// agrees presses y once the dialog offers it.
func (t *terminal) agrees() *terminal {
	t.tb.Helper()
	return t.sees("│  y ").press("y")
}

func TestUITakesNoStrayTypingForConsent(t *testing.T) {
	const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	for name, stray := range map[string]func(*terminal){
		"today":    func(ui *terminal) { ui.types("today") },
		"payments": func(ui *terminal) { ui.types("payments") },
		"dy":       func(ui *terminal) { ui.types("dy") },
		"held key": func(ui *terminal) { ui.types("dyyyyyyyyyyyyyyyyyyyy") },
		"paste":    func(ui *terminal) { ui.press("d").sees("│  y ").press(pasteStart, "y", pasteEnd, "y") },
		"unmarked paste": func(ui *terminal) {
			ui.press("d").sees("│  y ").press("a day")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onOneNode(t, nil)
			s.twoCauses()
			ui := s.triage()
			stray(ui)
			ui.press(ctrlC).exits(0)
			s.run(0, "history").Says("no runs yet")
			s.holds(dlq, ids(300))
		})
	}
}
