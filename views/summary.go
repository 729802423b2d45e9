package views

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/ui"
)

// masked is what may be shown of a message. Screens take nothing else from one but its properties.
type masked struct {
	headers message.Table
	body    payload.Body
	failure convention.Failure
}

func mask(a *app.App, l *letter.Letter) masked {
	m := masked{a.Mask.Headers(l.Content().Headers), a.Mask.Body(*l.Decoded()), *l.Failure()}
	if a.Mask != nil {
		// The error may come from a masked header.
		hidden := l.Clone()
		hidden.Headers = a.Mask.Headers(l.Headers)
		f := a.Reader.Conventions.Explain(hidden)
		m.failure.Error, m.failure.ErrorType, m.failure.Stack = f.Error, f.ErrorType, f.Stack
	}
	return m
}

func (m masked) isJSON() bool {
	return len(m.body.JSON) > 0 && string(m.body.JSON) == string(m.body.Text)
}

// label is the name by which an operator knows a message.
func label(l *letter.Letter) string {
	return cmp.Or(l.Content().Properties.MessageID, l.ID().String())
}

// summary is as much of a message as a list and a preview show. It keeps none of the message alive.
type summary struct {
	label, origin, key, problem string
	// start is the first of the body, and snippet less of it on one line.
	start, snippet, format string
	json                   bool
	size, replays          int
	offset                 int64
	failedAt, sentAt       time.Time
}

func summarise(a *app.App, l *letter.Letter) *summary {
	const previewed, listed = 3000, 240
	m := mask(a, l)
	short := func(s string, n int) string { return strings.Clone(text.Cut(s, n)) }
	start := short(string(m.body.Text[:min(len(m.body.Text), 4*previewed+1)]), previewed)
	return &summary{
		label: label(l), origin: short(m.failure.Origin.Queue, listed), key: l.RoutingKey, problem: short(strings.TrimSpace(m.failure.Error), listed*2),
		start: start, snippet: strings.Join(strings.Fields(text.Cut(start, listed)), " "), format: m.body.Format, json: m.isJSON(),
		size: len(l.Body), replays: m.failure.Replays, offset: l.Offset, failedAt: m.failure.At, sentAt: l.Properties.Timestamp,
	}
}

// pane is the preview. The summary may be nil.
func (m *summary) pane(width, height int) ui.Pane {
	const roomy = 10
	pane := ui.Pane{Title: "Preview", Height: height}
	if m == nil {
		return pane
	}
	pane.Title = m.label
	pane.Note = ui.List(when(m.replays > 0, ui.Warn.Text("replayed "+text.Count(m.replays, "time"))), ui.Dim.Text(m.format), ui.Dim.Text(size(m.size)))
	problem := ui.Wrap(width, ui.Bad.Lines(m.problem)...)
	pane.Body = problem[:min(len(problem), max(height/5, 1))]
	if height >= roomy {
		f := form{width: width, lines: pane.Body}
		f.add("Failed", ui.List(ui.Plain.Text(clock(m.failedAt)), ui.Plain.Text(m.origin)))
		f.add("Key", ui.Plain.Text(m.key))
		pane.Body = append(f.lines, nil)
	}
	body := ui.Plain.Lines(m.start)
	switch {
	case m.start == "":
		body = ui.Dim.Lines("The body is empty.")
	case m.json && height >= roomy:
		body = ui.JSON(indent([]byte(m.start)))
	case m.json:
		body = ui.JSON(string(pretty.Ugly([]byte(m.start))))
	}
	pane.Body = append(pane.Body, ui.Wrap(width, body[:min(len(body), height)]...)...)
	return pane
}

// indent lays JSON out and leaves its numbers, strings and order as they are.
func indent(json []byte) string {
	return string(pretty.PrettyOptions(json, &pretty.Options{Indent: "  ", Width: 60}))
}
