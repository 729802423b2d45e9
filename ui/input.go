package ui

import (
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
)

// Input is one line of typing, with the usual editing keys.
type Input struct {
	model textinput.Model
	// offered means that the value is a suggestion, which typing replaces.
	offered bool
}

// NewInput returns an input with a suggested value, which may be empty.
func NewInput(suggestion string) *Input {
	in := &Input{model: textinput.New()}
	in.model.Focus()
	in.Set(suggestion)
	in.offered = true
	return in
}

// Value is what has been typed.
func (in *Input) Value() string { return in.model.Value() }

// Set replaces the value, and puts the caret at its end.
func (in *Input) Set(value string) {
	in.model.SetValue(value)
	in.model.CursorEnd()
	in.offered = false
}

// Type takes a key.
func (in *Input) Type(key tea.KeyMsg) {
	if in.offered && key.Type == tea.KeyRunes {
		in.Set("")
	}
	in.offered = false
	in.model, _ = in.model.Update(key) // Its commands blink a cursor that is not drawn.
}

// View draws the part of the value around the caret.
func (in *Input) View(width int) Line {
	value := []rune(in.Value() + " ")
	at := in.model.Position()
	style := Strong
	if in.offered {
		style = selected
	}
	before := style.Text(string(value[:at]))
	line := Join(before, caret.Text(string(value[at])), style.Text(string(value[at+1:])))
	return line.from(max(before.Width()+3-width, 0)).clip(width)
}
