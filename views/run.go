// Package views is the terminal UI: a root model, a stack of pages, and one file for each screen.
//
// A screen's fields belong to the UI's goroutine. Whatever does I/O runs in a worker, which hands
// back a function that applies its result: see page.spawn.
package views

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
)

// spareThreads let a key be read, handled and drawn while a scan and the collector keep every core
// busy. The kernel runs a thread that wakes at once; Go would make each step wait out a 10 ms slice.
const spareThreads = 4

// Run shows the UI until the operator quits or ctx ends: at the overview, or in source if that is
// not nil. When it returns, the terminal is restored and nothing is held.
func Run(ctx context.Context, a *app.App, source *app.Source) error {
	life, end := context.WithCancel(ctx)
	defer end()
	s := newSession(life)
	a, err := a.WithNotify(s.notices.advise)
	if err != nil {
		return err
	}
	if source == nil || source.Name != "" || source.Many != nil {
		// A password command may have to ask on the terminal, which is about to be ours.
		if _, err := a.Settings.Password(ctx); err != nil {
			return err
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads))
	program := tea.NewProgram(s, tea.WithAltScreen(), tea.WithoutSignalHandler(), tea.WithFPS(120))
	s.send = program.Send
	context.AfterFunc(life, program.Quit)
	s.connect(a)
	if source != nil {
		s.open(*source)
	}
	restoreWheel := wheelAsArrows()
	_, err = program.Run()
	restoreWheel()
	end()
	defer a.Broker.Waits().Hurry()()
	return cmp.Or(s.shutDown(), ctx.Err(), err)
}

// shutDown waits until every run has settled and every hold is released, and leaves what was done on the terminal.
func (s *session) shutDown() error {
	s.disconnect()
	select {
	case <-s.closed:
	case <-time.After(500 * time.Millisecond):
		fmt.Fprintln(os.Stderr, "Settling what is in flight, and giving the held messages back…")
		<-s.closed
	}
	lines, err := s.notices.forTerminal()
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, text.Block(line))
	}
	return err
}
