package views

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/ui"
)

// notices are what the operator is told outside any screen. They may come from any goroutine.
type notices struct {
	mu    sync.Mutex
	log   []notice
	shown notice
	// Once session has ended there is no screen. kept and errs are then printed on the terminal.
	session context.Context
	kept    []string
	errs    []error
	// wording has advised commands name the broker in use.
	wording remedy.Wording
	// mask is applied before a notice is broken into lines, which could part a secret from its name.
	mask *mask.Mask
}

type notice struct {
	at    time.Time
	style ui.Style
	text  string
}

func (n notice) lines() []ui.Line {
	signs := map[ui.Style]string{ui.Good: "✓ ", ui.Warn: "! ", ui.Bad: "✗ "}
	return n.style.Lines(signs[n.style] + n.text)
}

// flash answers a key, and is not kept.
func (n *notices) flash(style ui.Style, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shown = notice{time.Now(), style, n.mask.Text(text)}
}

func (n *notices) add(style ui.Style, text string) {
	const logged = 200
	n.mu.Lock()
	defer n.mu.Unlock()
	text = n.mask.Text(text)
	// Each page of a stream brings the same warnings again.
	if style == ui.Warn && slices.ContainsFunc(n.log, func(old notice) bool { return old.text == text && time.Since(old.at) < time.Minute }) {
		return
	}
	n.shown = notice{time.Now(), style, text}
	n.log = append(n.log[max(len(n.log)-logged, 0):], n.shown)
	if n.session.Err() != nil && style == ui.Warn {
		n.kept = append(n.kept, text)
	}
}

func (n *notices) warn(text string) { n.add(ui.Warn, text) }

func (n *notices) advise(s remedy.Sentence) { n.warn(n.word(s)) }

// report tells of a failure, or else of a success.
func (n *notices) report(err error, success string) {
	n.fail(err)
	if err == nil {
		n.add(ui.Good, success)
	}
}

// fail tells of an error, unless it only says that a page has closed. On the way out it becomes the
// program's.
func (n *notices) fail(err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	said := n.word(present.Error(err))
	n.add(ui.Bad, said)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.session.Err() != nil {
		n.errs = append(n.errs, &present.WordedError{Err: err, Text: said})
	}
}

func (n *notices) word(s remedy.Sentence) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mask.Text(n.wording.Sentence(s))
}

// address is called before anything is done on a broker.
func (n *notices) address(a *app.App) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wording, n.mask = a.Wording(), a.Mask
}

// keep has a line printed when the UI ends, where it outlives the screen.
func (n *notices) keep(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kept = append(n.kept, n.mask.Text(text))
}

func (n *notices) dismiss() { n.flash(ui.Plain, "") }

func (n *notices) forTerminal() ([]string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	err := errors.Join(n.errs...)
	if err != nil {
		err = &present.WordedError{Err: err, Text: err.Error()}
	}
	return n.kept, err
}

// view is the newest notice. Good news fades; anything else waits for a key.
func (n *notices) view(width int) []ui.Line {
	const most = 3
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.shown.text == "" || n.shown.style == ui.Good && time.Since(n.shown.at) > 4*time.Second {
		return nil
	}
	rows := ui.Hang(ui.Plain.Text(" "), width-1, n.shown.lines()...)
	if len(rows) > most {
		rows = append(rows[:most-1], ui.Dim.Text(" … the ! key shows the rest"))
	}
	return rows
}

func (s *session) showNotices() {
	s.notices.mu.Lock()
	defer s.notices.mu.Unlock()
	var lines []ui.Line
	for _, n := range slices.Backward(s.notices.log) {
		lines = append(lines, ui.Hang(ui.Dim.Text(n.at.Format("15:04:05 ")), s.width-ui.Margin, n.lines()...)...)
	}
	if lines == nil {
		lines = ui.Dim.Lines("There has been nothing to report.")
	}
	s.read("notices", lines)
}
