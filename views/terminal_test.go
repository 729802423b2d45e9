package views

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// terminal drives the real root model at 80x24, on a simulated broker, disk and clock. The test's goroutine is the UI's.
type terminal struct {
	t       *testing.T
	session *session
	inbox   chan tea.Msg
	// end quits, and waits until all is given back.
	end func()
}

// openUI shows the overview, or a queue if one is named.
func openUI(t *testing.T, m *sim.Machine, queue string) *terminal {
	t.Helper()
	life, end := context.WithCancel(context.Background())
	ui := &terminal{t: t, session: newSession(life), inbox: make(chan tea.Msg)}
	ui.session.send = func(msg tea.Msg) {
		select {
		case ui.inbox <- msg:
		case <-life.Done():
		}
	}
	ui.session.connect(m.App(app.Options{Notify: ui.session.notices.advise}))
	ui.end = sync.OnceFunc(func() {
		end()
		ui.session.disconnect()
		<-ui.session.closed
	})
	t.Cleanup(ui.end)
	if queue != "" {
		ui.session.open(app.Source{Name: queue})
	}
	ui.session.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return ui
}

func (ui *terminal) screen() string { return ansi.Strip(ui.session.View()) }

// shows finds a text even if it is wrapped within a frame.
func (ui *terminal) shows(text string) bool {
	return strings.Contains(strings.Join(strings.Fields(strings.ReplaceAll(ui.screen(), "│", "")), " "), text)
}

// step handles a worker's result, or lets a heartbeat pass.
func (ui *terminal) step() {
	select {
	case msg := <-ui.inbox:
		ui.session.Update(msg)
	case <-time.After(heartbeat):
		ui.session.Update(beat{})
	}
}

func (ui *terminal) sees(texts ...string) *terminal {
	ui.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, text := range texts {
		for !ui.shows(text) {
			if time.Now().After(deadline) {
				ui.t.Fatalf("waited in vain for %q:\n%s", text, ui.screen())
			}
			ui.step()
		}
	}
	return ui
}

func (ui *terminal) hides(text string) {
	ui.t.Helper()
	if ui.shows(text) {
		ui.t.Fatalf("the screen has %q:\n%s", text, ui.screen())
	}
}

// press types the keys at once. A line end is Enter.
func (ui *terminal) press(keys string) *terminal {
	named := map[rune]tea.KeyType{'\n': tea.KeyEnter, '\t': tea.KeyTab, '\x1b': tea.KeyEsc}
	for _, key := range keys {
		if name, isNamed := named[key]; isNamed {
			ui.session.Update(tea.KeyMsg{Type: name})
		} else {
			ui.session.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{key}})
		}
	}
	return ui
}

// agrees presses y once the dialog offers it for that verb.
func (ui *terminal) agrees(verb string) *terminal {
	ui.t.Helper()
	return ui.sees(" y " + verb + " ").press("y")
}
