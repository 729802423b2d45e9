package views

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// label is the name by which an operator knows a message.
func label(l *letter.Letter) string {
	return cmp.Or(l.ShownID(), l.ID().String())
}

// summary is as much of a message as a list and a preview show. It keeps none of the message alive.
type summary struct {
	label, origin, key, problem string
	place                       app.Place
	// start is the first of the body, and snippet less of it on one line.
	start, snippet, format string
	// cause is the same for messages whose errors differ only in their data.
	cause string
	// fields are masked, and copy is the same for the copies of one message.
	fields []filter.Field
	copy   filter.Digest
	// chosen has the values of the chosen columns.
	chosen []string
	// flaw is why the body could not be decoded, if so.
	flaw                        string
	json                        bool
	size, replays               int
	offset                      int64
	failedAt, sentAt, writtenAt time.Time
}

func summarise(l *letter.Letter) *summary {
	const previewed, listed = 3000, 240
	same, why := filter.Copy(l), cause.Of(l.Shown())
	l = l.Whole()
	body, failure := l.Decoded().Readable(), l.Failure()
	short := func(s string, n int) string { return strings.Clone(text.Cut(s, n)) }
	start := short(string(body.Text[:min(len(body.Text), 4*previewed+1)]), previewed)
	key := l.RoutingKey
	if failure.Origin.HasRoute { // A dead letter's own key says only how it was dead-lettered.
		key = short(failure.Origin.RoutingKey, listed)
	}
	return &summary{
		label: label(l), origin: short(failure.Origin.Queue, listed), key: key, problem: short(l.RootError(), listed*2),
		start: start, snippet: strings.Join(strings.Fields(text.Cut(start, listed)), " "), format: body.Format, json: body.IsJSON(), flaw: short(body.Problem, listed),
		size: len(l.Body), replays: failure.Replays, offset: l.Offset, failedAt: failure.At, sentAt: l.Properties.Timestamp, writtenAt: l.WrittenAt,
		place: app.Place{Vhost: l.Vhost(), Queue: strings.Clone(l.Queue)}, fields: filter.Fields(l), copy: same, cause: why,
	}
}

// widths are the longest names met so far. They only grow, so that columns stand still.
type widths struct{ origin, key, queue, vhost int }

func (w *widths) fit(m *summary) {
	w.origin = max(w.origin, len(m.origin))
	w.key = max(w.key, len(m.key))
	w.queue, w.vhost = max(w.queue, len(m.place.Queue)), max(w.vhost, len(m.place.Vhost))
}

// nameColumn is as wide as its longest name, up to about a fifth of the table.
func nameColumn(title string, longest, tableWidth int) ui.Column {
	return ui.Column{Title: title, Width: max(min(longest, tableWidth/5+1), len(title)), Tail: true}
}

// pane is the preview. The summary may be nil.
func (m *summary) pane(width, height int) ui.Pane {
	const roomy = 10
	pane := ui.Pane{Title: "Preview", Height: height}
	if m == nil {
		return pane
	}
	pane.Title = m.label
	pane.Note = ui.List(when(m.replays > 0, ui.Warn.Text("replayed "+text.Count(m.replays, "time"))), ui.Dim.Text(m.format), ui.Dim.Text(text.Bytes(m.size)))
	problem := ui.Wrap(width, ui.Bad.Lines(m.problem)...)
	if most := max(height/5, 1); len(problem) > most {
		problem = append(problem[:most-1], ui.Join(problem[most-1], ui.Dim.Text("…")).Fit(width))
	}
	pane.Body = problem
	if height >= roomy {
		f := form{width: width, lines: pane.Body}
		f.add("Failed", ui.List(ui.Plain.Text(clock(m.failedAt)), ui.Plain.Text(m.origin)))
		f.add("Key", ui.Plain.Text(m.key))
		pane.Body = ui.Fill(f.lines, len(f.lines)+1)
	}
	body := ui.Plain.Lines(m.start)
	switch {
	case m.start == "":
		body = ui.Dim.Lines("The body is empty.")
	case m.json && height >= roomy:
		indented, _ := payload.Indent([]byte(m.start), jsonWidth) // A start this short is within any budget.
		body = ui.JSON(string(indented))
	case m.json:
		body = ui.JSON(string(pretty.Ugly([]byte(m.start))))
	}
	if m.flaw != "" {
		body = append(ui.Warn.Lines("! "+m.flaw), body...)
	}
	pane.Body = append(pane.Body, ui.Wrap(width, body[:min(len(body), height)]...)...)
	return pane
}

// jsonWidth is the width up to which an array or an object stays on one line.
const jsonWidth = 60
