package views

import (
	"cmp"
	"fmt"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

func (b *browser) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	switch {
	case b.info == nil && b.err != nil:
		return single(width, height, b.name, nil, failure(inner, height-2, "The stream could not be opened", b.err, "Esc goes back"))
	case b.info == nil:
		return single(width, height, b.name, nil, ui.Centre(inner, height-2, ui.Busy("Opening "+b.name+"…")))
	case b.info.Super:
		columns := []ui.Column{{Title: "PARTITION", Width: 10, Grow: 1}, {Title: "HOLDS", Width: 20, Grow: 2}}
		return single(width, height, "Super stream "+b.name, nil, b.table.View(inner, height-2, true, columns, func(i int) []ui.Line {
			return []ui.Line{ui.Plain.Text(b.info.Partitions[i].Name), extent(b.info.Partitions[i])}
		}))
	}
	status := ui.Hang(ui.Plain.Text(" "), width, b.statusLine())
	if height -= len(status); len(b.rows) > 0 {
		return append(status, withPreview(width, height, nil, b.messagesPane, b.current())...)
	}
	nothing := ui.Busy("Reading…")
	if b.bounds().Empty || b.started {
		nothing = ui.Plain.Text("The stream has no messages. New ones will appear here.")
	}
	return append(status, single(width, height, b.name, nil, ui.Centre(inner, height-2, nothing))...)
}

func extent(p streams.Partition) ui.Line {
	if p.Empty {
		return ui.Plain.Text("empty")
	}
	return ui.List(ui.Plain.Textf("offsets %d to %d", p.First, p.Last), when(!p.FirstAt.IsZero(), ui.Plain.Text("since "+clock(p.FirstAt))),
		when(p.MaxAge != "", ui.Plain.Text("kept for "+p.MaxAge)), when(p.MaxBytes > 0, ui.Plain.Text("kept up to "+size(int(p.MaxBytes)))))
}

func (b *browser) statusLine() ui.Line {
	bounds := b.bounds()
	switch {
	case b.err != nil:
		return ui.Bad.Text("✗ " + text.Cut(b.err.Error(), 120) + "; retrying")
	case b.task != nil && b.task.searches:
		share := float64(b.task.reached-bounds.First) / float64(max(bounds.Last-bounds.First, 1))
		return ui.List(ui.Join(ui.Busy("searching "), ui.Bar(share, 20)), ui.Plain.Textf("at %d of %d", b.task.reached, bounds.Last), ui.Dim.Text("Esc stops"))
	case b.task != nil && b.task.follows:
		return ui.List(ui.Busy("following"), extent(bounds))
	}
	return ui.List(extent(bounds), ui.Dim.Text("reading removes nothing"))
}

func (b *browser) messagesPane(width, height int) ui.Pane {
	first, last := b.marked()
	var marked ui.Line
	if len(b.marks) > 0 {
		marked = ui.Warn.Textf("%d to %d marked", first, last)
	}
	for _, m := range b.rows {
		b.widths.fit(m)
	}
	columns := []ui.Column{
		{Width: 1}, {Title: "OFFSET", Width: max(len(fmt.Sprint(b.last())), 6), Right: true}, {Title: "AGE", Width: 4, Right: true},
		nameColumn("MESSAGE", b.widths.label, width), nameColumn("KEY", b.widths.key, width), {Title: "BODY", Grow: 1},
	}
	body := b.table.View(width, height, true, columns, func(i int) []ui.Line {
		m := b.rows[i]
		return []ui.Line{
			when(len(b.marks) > 0 && first <= m.offset && m.offset <= last, ui.Warn.Text("●")), ui.Accent.Text(offset(m.offset)),
			ui.Dim.Text(cmp.Or(age(m.sentAt), age(m.failedAt))), ui.Strong.Text(m.label), ui.Dim.Text(m.key), ui.Plain.Text(m.snippet),
		}
	})
	note := ui.List(marked, when(b.query != "", ui.Accent.Text("/"+text.Cut(b.query, width/4))), ui.Dim.Text("at "+offset(b.current().offset)))
	return ui.Pane{Title: "Stream", Note: note, Body: body, Height: height, Focused: true}
}
