package ui

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/x/ansi"
)

// Action is something that a key does. The one record drives the key, the footer, the help, the
// palette and the manual.
type Action struct {
	// Keys are as bubbletea names them, with spaces between, and "space" for that key.
	Keys string
	// Hint is a word or two for the footer. Without one the action is only in the help.
	Hint string
	Help string
	Run  func()
	// Disabled says why the action cannot run now, if so.
	Disabled string
	// Moves marks an action that only moves a cursor.
	Moves bool
}

// Unless disables the action if blocked. The first reason given is the one shown.
func (a Action) Unless(blocked bool, why string) Action {
	if blocked {
		a.Disabled = cmp.Or(a.Disabled, why)
	}
	return a
}

// binding is always enabled, since the key of an action that cannot run now must still say why.
func (a Action) binding() key.Binding { return key.NewBinding(key.WithKeys(strings.Fields(a.Keys)...)) }

// keyName is a key as Keys names it.
type keyName string

func (k keyName) String() string { return strings.ReplaceAll(string(k), " ", "space") }

// Bound reports whether a key runs the action.
func (a Action) Bound(name string) bool { return key.Matches(keyName(name), a.binding()) }

var keyCaps = map[string]string{
	"up": "↑", "down": "↓", "left": "←", "right": "→", "pgup": "PgUp", "pgdown": "PgDn", "shift+tab": "Shift-Tab",
}

// Caps names the action's keys as a keyboard does.
func (a Action) Caps() []string {
	caps := strings.Fields(a.Keys)
	for i, name := range caps {
		if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
			caps[i] = "Ctrl-" + strings.ToUpper(letter)
		} else if len(name) > 1 {
			caps[i] = cmp.Or(keyCaps[name], strings.ToUpper(name[:1])+name[1:])
		}
	}
	return caps
}

// Hints lists the actions that can run now, in order, as far as they fit.
func Hints(actions []Action, width int) (line Line) {
	// help lays the keys out, and the theme colours them. So each key only gets a mark of no width.
	const mark = "\x1b[m"
	layout := help.Model{Width: width - 1, ShortSeparator: "  ", Ellipsis: "…"}
	var bindings []key.Binding
	for _, a := range actions {
		if a.Hint != "" && a.Disabled == "" {
			b := a.binding()
			b.SetHelp(mark+a.Caps()[0]+mark, a.Hint)
			bindings = append(bindings, b)
		}
	}
	laidOut := layout.ShortHelpView(bindings)
	if ansi.StringWidth(laidOut) > layout.Width {
		// Where its ellipsis has no room, help goes on past the width.
		layout.Width -= 3
		laidOut = layout.ShortHelpView(bindings)
	}
	for i, piece := range strings.Split(" "+laidOut+" ", mark) {
		line = append(line, []Style{Plain, heading}[i%2].Text(piece)...)
	}
	return line.head(width)
}

func movement(move func(rows int), page, all int) []Action {
	by := func(keys, help string, rows int) Action {
		return Action{Keys: keys, Help: help, Moves: true, Run: func() { move(rows) }}
	}
	return []Action{
		by("down j", "Move down", 1), by("up k", "Move up", -1),
		by("pgdown ctrl+f", "Move a page down", page), by("pgup ctrl+b", "Move a page up", -page),
		by("g home", "Go to the start", -all), by("G end", "Go to the end", all),
	}
}
