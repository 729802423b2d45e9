package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

func (b *browser) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	switch {
	case b.info == nil && b.err != nil:
		return single(width, height, b.name, nil, b.failure(inner, height-2, "The stream could not be opened", b.err, "Esc goes back"))
	case b.info == nil:
		return single(width, height, b.name, nil, ui.Centre(inner, height-2, ui.Busy("Opening "+b.name+"…")))
	}
	status := ui.Hang(ui.Plain.Text(" "), width, b.statusLine())
	height -= len(status)
	// A low terminal has room for the timeline or for the messages.
	const roomForBoth = 17
	var above *ui.Pane
	if b.chart.ready() && (b.inChart || height >= roomForBoth) {
		pane := b.chart.pane(inner, min(max(height/8, 3), 6), 2, b.inChart)
		if above = &pane; b.inChart && (height < roomForBoth || len(b.rows) == 0) {
			pane.Height = height - 2
			return append(status, ui.Frame(width, pane)...)
		}
	}
	if len(b.rows) > 0 {
		return append(status, withPreview(width, height, above, b.messagesPane, b.current())...)
	}
	nothing := ui.Busy("Reading…")
	if b.isEmpty() || b.started {
		nothing = ui.Plain.Text("The stream has no messages. New ones will appear here.")
	}
	return append(status, single(width, height, b.name, nil, ui.Centre(inner, height-2, nothing))...)
}

func offsetsOf(p streams.Partition) string {
	if p.Empty {
		return "empty"
	}
	return fmt.Sprintf("offsets %d to %d", p.First, p.Last)
}

// holdings says what the stream has. The partitions of a super stream share their retention as a rule.
func (b *browser) holdings() ui.Line {
	p := b.info.Partitions[0]
	what, since := offsetsOf(p), p.FirstAt
	if b.info.Super {
		first, end := b.bounds()
		what = fmt.Sprintf("%s, %s", text.Count(len(first), "partition"), text.Count(int(end.sum()-first.sum()), "offset"))
		for _, other := range b.info.Partitions {
			if since.IsZero() || !other.Empty && other.FirstAt.Before(since) {
				since = other.FirstAt
			}
		}
	}
	return ui.List(ui.Plain.Text(what), when(!since.IsZero(), ui.Plain.Text("since "+clock(since))),
		when(p.MaxAge != "", ui.Plain.Text("kept for "+p.MaxAge)), when(p.MaxBytes > 0, ui.Plain.Text("kept up to "+text.Bytes(int(p.MaxBytes)))))
}

// lag names the consumer that is furthest behind.
func (b *browser) lag() ui.Line {
	all := consumersOf(b.stored)
	if len(all) == 0 {
		return ui.Dim.Text("reading removes nothing")
	}
	last := slices.MaxFunc(all, func(x, y consumer) int { return cmp.Compare(x.lag, y.lag) })
	return ui.Join(ui.Accent.Textf("%s %s behind", text.Cut(last.name, 24), text.Number(last.lag)), when(len(all) > 1, ui.Dim.Textf(" (O lists %d)", len(all))))
}

func (b *browser) statusLine() ui.Line {
	switch {
	case b.err != nil:
		return ui.Bad.Text("✗ " + text.Cut(b.err.Error(), 120) + "; retrying")
	case b.task != nil && b.task.searches:
		first, end := b.bounds()
		done, all := b.task.reached.sum()-first.sum(), end.sum()-first.sum()
		return ui.List(ui.Join(ui.Busy("searching "), ui.Bar(float64(done)/float64(max(all, 1)), 20)),
			ui.Plain.Textf("%s of %s", text.Number(done), text.Number(all)), ui.Dim.Text("Esc stops"))
	case b.task != nil && b.task.follows:
		return ui.List(ui.Busy("following"), b.holdings())
	}
	return ui.List(b.holdings(), b.lag())
}

// written is when the broker wrote the message or, marked with ~, when it says that it was sent or failed.
func (m *summary) written() string {
	at, sign := m.writtenAt, ""
	if at.IsZero() {
		at, sign = cmp.Or(m.sentAt, m.failedAt), "~"
	}
	switch full := clock(at); len(full) {
	case 0:
		return ""
	case len(time.TimeOnly):
		return sign + full
	}
	return sign + at.Local().Format("01-02 15:04:05")
}

func (b *browser) messagesPane(width, height int) ui.Pane {
	first, last := b.marked()
	from, to := first.before, last.after()
	var marked ui.Line
	switch {
	case len(b.marks) == 0:
	case b.info.Super:
		marked = ui.Warn.Textf("%s to %s marked", first.written(), last.written())
	default:
		marked = ui.Warn.Textf("%d to %d marked", first.offset, last.offset)
	}
	partitionWidth := len("PART")
	partitions := make([]string, len(b.info.Partitions))
	for i, p := range b.info.Partitions {
		partitions[i] = strings.TrimPrefix(p.Name, b.name+"-")
		partitionWidth = max(partitionWidth, len(partitions[i]))
	}
	offsetWidth := max(len("OFFSET"), len(offset(slices.Max(b.end()))))
	timeWidth := max(len("WRITTEN"), len(b.rows[0].written()))
	summaries := make([]*summary, len(b.rows))
	for i, m := range b.rows {
		b.widths.fit(m.summary)
		b.fields.add(m.summary)
		summaries[i] = m.summary
	}
	top, _ := b.table.Window()
	names, name := b.fields.column(summaries[min(top, len(summaries)):min(top+height, len(summaries))], width)
	columns := []ui.Column{
		{Width: 1}, {Title: "PART", Width: min(partitionWidth, width/8), Tail: true}, {Title: "OFFSET", Width: offsetWidth, Right: true},
		{Title: "WRITTEN", Width: timeWidth}, names, nameColumn("KEY", b.widths.key, width), {Title: "BODY", Grow: 1},
	}
	if !b.info.Super {
		columns = slices.Delete(columns, 1, 2)
	}
	body := b.table.View(width, height, !b.inChart, columns, func(i int) []ui.Line {
		m := b.rows[i]
		cells := []ui.Line{
			when(len(b.marks) > 0 && from[m.partition] <= m.offset && m.offset < to[m.partition], ui.Warn.Text("●")), ui.Dim.Text(partitions[m.partition]),
			ui.Accent.Text(offset(m.offset)), ui.Dim.Text(m.written()), name(m.summary), ui.Dim.Text(m.key), ui.Plain.Text(m.snippet),
		}
		if !b.info.Super {
			return slices.Delete(cells, 1, 2)
		}
		return cells
	})
	title, at := "Stream", "at "+offset(b.current().offset)
	if b.info.Super {
		title = "Super stream"
	}
	note := ui.List(marked, when(b.query != "", ui.Accent.Text("/"+text.Cut(b.query, width/4))), ui.Dim.Text(at))
	return ui.Pane{Title: title, Note: note, Body: body, Height: height, Focused: !b.inChart}
}
