package ui

import (
	"cmp"
	"slices"
	"strings"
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

// Bound reports whether a key runs the action.
func (a Action) Bound(key string) bool {
	return slices.Contains(strings.Fields(a.Keys), strings.ReplaceAll(key, " ", "space"))
}

var keyCaps = map[string]string{
	"up": "↑", "down": "↓", "left": "←", "right": "→", "pgup": "PgUp", "pgdown": "PgDn", "shift+tab": "Shift-Tab",
}

// Caps names the action's keys as a keyboard does.
func (a Action) Caps() []string {
	caps := strings.Fields(a.Keys)
	for i, key := range caps {
		if letter, ok := strings.CutPrefix(key, "ctrl+"); ok {
			caps[i] = "Ctrl-" + strings.ToUpper(letter)
		} else if len(key) > 1 {
			caps[i] = cmp.Or(keyCaps[key], strings.ToUpper(key[:1])+key[1:])
		}
	}
	return caps
}

// Hints lists the actions that can run now, in order, as far as they fit.
func Hints(actions []Action, width int) (line Line) {
	for _, a := range actions {
		if a.Hint == "" || a.Disabled != "" {
			continue
		}
		hint := Join(Plain.Text(" "), heading.Text(a.Caps()[0]), Plain.Text(" "+a.Hint+" "))
		if line.Width()+hint.Width() <= width {
			line = append(line, hint...)
		}
	}
	return line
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
