package views

import (
	"os"

	tea "github.com/charmbracelet/bubbletea"
)

// wheelAsArrows has the terminal send the mouse wheel as the arrow keys, which is xterm's alternate
// scroll mode. Asking for mouse events instead would take the terminal's own text selection away.
func wheelAsArrows() (restore func()) {
	const saveAndSet, restoreSaved = "\x1b[?1007s\x1b[?1007h", "\x1b[?1007r"
	_, _ = os.Stdout.WriteString(saveAndSet) // A terminal that cannot be written to ends the UI anyway.
	return func() { _, _ = os.Stdout.WriteString(restoreSaved) }
}

// scroll is for a terminal or a multiplexer that reports the wheel as such.
func (s *session) scroll(button tea.MouseButton) {
	switch button {
	case tea.MouseButtonWheelUp:
		s.press(tea.KeyMsg{Type: tea.KeyUp})
	case tea.MouseButtonWheelDown:
		s.press(tea.KeyMsg{Type: tea.KeyDown})
	}
}
