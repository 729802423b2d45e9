// Package ui is the toolkit that the screens are built from: styled lines, panes, a table, a pager,
// a text input and actions. It knows nothing of RabbitMQ.
//
// Text enters a Line only through a Style, which escapes it, and leaves only through a Theme. So
// nothing that is drawn can act on the terminal.
package ui

import (
	"os"
	"strings"

	"github.com/muesli/termenv"
)

// Style is what a piece of text means. The Theme decides how that looks.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Dim
	Strong
	Accent
	Good
	Warn
	Bad
	// Badge and Alarm are filled labels.
	Badge
	Alarm
	heading
	selected
	found
	caret
	fieldName
	quoted
	literal
	styleCount
)

const bold, faint, underline, reverse = "1", "2", "4", "7"

// looks has numbers of the 256-colour palette. Each is a mid-tone that reads on black and on
// white, so the terminal need not be asked for its background, which not every one answers.
var looks = [styleCount]struct{ colour, fill, attribute string }{
	Dim:       {colour: "244"},
	Strong:    {attribute: bold},
	Accent:    {colour: "32"},
	Good:      {colour: "29", attribute: bold},
	Warn:      {colour: "166"},
	Bad:       {colour: "197"},
	Badge:     {colour: "231", fill: "25", attribute: bold},
	Alarm:     {colour: "231", fill: "160", attribute: bold},
	heading:   {colour: "32", attribute: bold},
	selected:  {colour: "231", fill: "25"},
	found:     {colour: "16", fill: "220", attribute: underline},
	caret:     {attribute: reverse},
	fieldName: {colour: "32"},
	quoted:    {colour: "65"},
	literal:   {colour: "134"},
}

// Theme turns lines into what a terminal draws.
type Theme struct{ sequences [styleCount]string }

// NewTheme suits the terminal that the environment describes, and honours NO_COLOR.
func NewTheme() *Theme {
	profile := termenv.NewOutput(os.Stdout, termenv.WithTTY(true)).EnvColorProfile()
	t := new(Theme)
	for style, look := range looks {
		var codes []string
		if look.attribute != "" {
			codes = append(codes, look.attribute)
		}
		switch {
		case profile == termenv.Ascii && look.fill != "":
			codes = append(codes, reverse)
		case profile == termenv.Ascii && Style(style) == Dim:
			codes = append(codes, faint)
		case profile != termenv.Ascii && look.fill != "":
			codes = append(codes, profile.Color(look.colour).Sequence(false), profile.Color(look.fill).Sequence(true))
		case profile != termenv.Ascii && look.colour != "":
			codes = append(codes, profile.Color(look.colour).Sequence(false))
		}
		for _, code := range codes {
			t.sequences[style] += termenv.CSI + code + "m"
		}
	}
	return t
}

// Paint returns a screenful.
func (t *Theme) Paint(lines []Line) string {
	const reset = termenv.CSI + "0m"
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		active := ""
		for _, s := range line {
			if next := t.sequences[s.style]; next != active {
				if active != "" {
					b.WriteString(reset)
				}
				b.WriteString(next)
				active = next
			}
			b.WriteString(s.text)
		}
		if active != "" {
			b.WriteString(reset)
		}
	}
	return b.String()
}
