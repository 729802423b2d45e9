package views

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/ui"
)

// Single letters are commands here, so a word typed in the wrong place is a series of them: "today"
// opens the plan for a discard with its d, and would run it with its y. Consent is therefore a key
// that stands alone, on a dialog that has been on the screen for a moment.
const (
	// timeToSee is how long a dialog must have shown what it asks about.
	timeToSee = 250 * time.Millisecond
	// pauseAfterKey is longer than the gap between the letters of a word, or the repeats of a held key.
	pauseAfterKey = 350 * time.Millisecond
	// pauseAfterStray follows a letter or a paste that did nothing, which shows that the operator
	// believes that they are writing text. It outlasts two letters of the slowest typing.
	pauseAfterStray = 1250 * time.Millisecond
)

// typing remembers the keys that came before the present one.
type typing struct {
	lastKey, lastStray time.Time
}

// note records a key once it has been handled. action is nil if the key was bound to none.
func (t *typing) note(key tea.KeyMsg, action *ui.Action, now time.Time) {
	if action != nil && action.Moves {
		return // Scrolling through a plan is reading it.
	}
	t.lastKey = now
	didNothing := action == nil || action.Disabled != "" && action.Disabled != tooHasty
	if didNothing && key.Type == tea.KeyRunes {
		t.lastStray = now
	}
}

// deliberate reports whether a key pressed now would be an answer to a dialog shown since then.
func (t *typing) deliberate(shown, now time.Time) bool {
	return now.Sub(shown) >= timeToSee && now.Sub(t.lastKey) >= pauseAfterKey && now.Sub(t.lastStray) >= pauseAfterStray
}

const tooHasty = "that key came too fast to be an answer: read this, then press it again"

// needsConsent disables an action that changes the broker until it could only be pressed on purpose.
func (s *session) needsConsent(a ui.Action, shown time.Time) ui.Action {
	return a.Unless(!s.typing.deliberate(shown, time.Now()), tooHasty)
}
