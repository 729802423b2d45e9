package views

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/ui"
)

var roles = map[convention.Role]string{
	convention.Work: "work", convention.Retry: "retry", convention.DeadLetter: "DLQ", convention.Parking: "parked",
}

func (o *overview) view(width, height int) []ui.Line {
	reminder := o.unfinished.view(width)
	return append(reminder, o.queuesView(width, height-len(reminder))...)
}

func (o *overview) queuesView(width, height int) []ui.Line {
	const detailHeight = 2
	inner, listHeight := width-ui.Margin, height-3-detailHeight
	row, ok := o.current()
	if !ok {
		return single(width, height, "Queues", nil, o.nothing(inner, height-2))
	}
	trendWidth := min(max(inner/8-4, 5), 20)
	columns := []ui.Column{
		{Title: "QUEUE", Width: min(max(o.longest+4, 18), max(inner-50, 22), inner/2), Tail: true}, {Title: "ROLE", Width: 6}, {Title: "TYPE", Width: 7, From: 100},
		{Title: "DEPTH", Width: max(len(text.Number(o.deepest)), 5), Right: true}, {Title: "OLDEST", Width: 6, Right: true},
		{Title: "TREND", Width: trendWidth, From: 70}, {Title: "HELD", Width: 7, Right: true, From: 100},
		{Title: "CONS", Width: 4, Right: true}, {Title: "HAZARDS", Grow: 1, From: 70},
	}
	list := o.table.View(inner, listHeight, true, columns, func(i int) []ui.Line { return o.cells(o.rows[i], trendWidth) })
	return ui.Frame(width,
		ui.Pane{Title: "Queues", Note: o.note(), Body: list, Height: listHeight, Focused: true},
		ui.Pane{Title: row.Name, Body: row.details(o.oldest[row.Name]), Height: detailHeight})
}

func (o *overview) nothing(width, height int) []ui.Line {
	switch {
	case o.err != nil:
		return o.failure(width, height, "The queues could not be listed", o.err, "R tries again · P switches profile · o opens a queue by name")
	case o.surveyed.IsZero():
		return ui.Centre(width, height, ui.Busy("Listing the queues…"))
	case o.query != "":
		return ui.Centre(width, height, ui.Plain.Textf("No queue has %q in its name.", o.query), nil,
			ui.Dim.Text("Enter searches the messages of every dead-letter and parking queue."))
	}
	return ui.Centre(width, height, ui.Plain.Text("This vhost has no queues."), nil, ui.Dim.Text("V switches vhost · acemq-tui demo makes an incident to practise on"))
}

func (o *overview) note() ui.Line {
	if o.err != nil {
		return ui.Bad.Textf("✗ as of %s ago; retrying", age(o.surveyed))
	}
	failed, loops := 0, 0
	for i := range o.queues {
		if q := (queueRow{Entry: &o.queues[i]}); q.Role.HoldsFailures() {
			failed += q.Depth()
		}
		if o.queues[i].Loop > 0 {
			loops++
		}
	}
	return ui.List(when(len(o.marks) > 0, ui.Warn.Text(text.Number(len(o.marks))+" marked")), when(o.query != "", ui.Accent.Text("/"+o.query)), ui.Plain.Text(text.Count(len(o.queues), "queue")),
		when(failed > 0, ui.Bad.Text(text.Number(failed)+" failed")), when(loops > 0, ui.Bad.Text(text.Count(loops, "requeue loop"))),
		ui.Dim.Text("by "+orders[o.order].name))
}

func (o *overview) cells(r queueRow, trendWidth int) []ui.Line {
	name, count, hazard, role := ui.Plain, ui.Plain, ui.Dim, roles[r.Role]
	if r.branch == "" {
		name = ui.Strong
	}
	if r.Role.HoldsFailures() {
		count, hazard = ui.Bad, ui.Warn
	}
	if r.Loop > 0 {
		hazard = ui.Bad
	}
	if r.Depth() == 0 {
		count = ui.Dim
	}
	if r.Type == topology.Stream {
		role = "stream"
	}
	depth, consumers := count.Text(text.Number(r.Depth())), ui.Plain.Text(text.Number(r.Consumers))
	if !r.Counted { // The statistics are yet to come, and the row's details say so.
		depth, consumers = when(r.Depth() > 0, depth), nil
	}
	oldest := ui.Plain.Text(age(o.oldest[r.Name].At))
	if !o.oldest[r.Name].Seen.IsZero() {
		oldest = ui.Join(ui.Dim.Text("~"), oldest)
	}
	return []ui.Line{
		ui.Join(ui.Dim.Text(r.branch), name.Text(r.Name), when(o.marks[r.Name], ui.Warn.Text(" ●"))), ui.Dim.Text(role), ui.Dim.Text(r.Type), depth, oldest,
		trend(o.depths[r.Name], trendWidth), when(r.Unacked > 0, ui.Plain.Text(text.Number(r.Unacked))), consumers,
		hazard.Text(strings.Join(r.Hazards(), ", ")),
	}
}

// trend draws the depths seen since the UI started, between their lowest and their highest.
func trend(depths []int, width int) ui.Line {
	low, high := slices.Min(depths), slices.Max(depths)
	if low == high {
		return when(low > 0, ui.Dim.Text(strings.Repeat("▁", width-1)+"→"))
	}
	heights := make([]int, len(depths))
	for i, d := range depths {
		heights[i] = 1 + (d-low)*7/(high-low)
	}
	direction := ui.Dim.Text("→")
	if last := depths[len(depths)-1]; last > depths[0] {
		direction = ui.Warn.Text("↑")
	} else if last < depths[0] {
		direction = ui.Good.Text("↓")
	}
	return ui.Join(ui.Accent.Text(cause.Sparkline(heights, width-1)), direction)
}

func (r queueRow) details(oldest app.Oldest) []ui.Line {
	labelled := func(label string, names []string) ui.Line {
		return when(len(names) > 0, ui.Join(ui.Dim.Text(label), ui.Plain.Text(strings.Join(names, ", "))))
	}
	nowhere := r.DeadLetters && len(r.DeadLettersTo.Queues) == 0 && !r.DeadLettersTo.Unknown
	var since ui.Line
	switch {
	case !oldest.Seen.IsZero():
		since = ui.Plain.Textf("oldest as read %s ago", age(oldest.Seen))
	case !oldest.At.IsZero():
		since = ui.Plain.Text("oldest published " + clock(oldest.At))
	case !r.Counted:
		since = ui.Dim.Text("no statistics yet")
	case r.Role.HoldsFailures() && r.Depth() > 0:
		since = ui.Dim.Text("open it for its age")
	}
	second := ui.List(labelled("can drop or move messages by: ", r.Hazards()), since)
	if r.Loop > 0 {
		second = ui.Bad.Textf("! a consumer keeps returning messages, %s: c catches one", r.LoopRate())
	}
	return []ui.Line{
		ui.List(ui.Plain.Text(r.Type), labelled("fed by ", r.FedBy), labelled("dead-letters to ", r.DeadLettersTo.Queues),
			when(nowhere, ui.Warn.Text("! its dead letters reach no known queue")), when(r.Unacked > 0, ui.Plain.Text(text.Number(r.Unacked)+" held by clients"))),
		second,
	}
}
