package views

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/ui"
)

// wide is the width from which a preview stands beside its list.
const wide = 130

func (t *triage) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	if t.held == nil {
		return single(width, height, t.title(), nil, t.beforeTaking(inner, height-2))
	}
	status := ui.Hang(ui.Plain.Text(" "), width, flow(width-1, t.facts())...)
	status = append(status, t.list.reminder(width)...)
	height -= len(status)
	if len(t.list.all) == 0 {
		return append(status, single(width, height, t.title(), nil, ui.Centre(inner, height-2, t.nothing()...))...)
	}
	causes := t.causesPane(inner, height)
	return append(status, withPreview(width, height, &causes, t.messagesPane, t.list.summary())...)
}

// withPreview lays out a list and the preview of its current message, under a pane if there is one.
func withPreview(width, height int, above *ui.Pane, list func(width, height int) ui.Pane, current *summary) []ui.Line {
	var panes []ui.Pane
	if above != nil {
		panes, height = []ui.Pane{*above}, height-above.Height-1
	}
	if width < wide {
		preview := max((height-3)/3, 1)
		return ui.Frame(width, append(panes, list(width-ui.Margin, height-3-preview), current.pane(width-ui.Margin, preview))...)
	}
	var top []ui.Line
	if above != nil {
		top, height = ui.Frame(width, panes...), height-1
	}
	left := width * 3 / 5
	return append(top, ui.Beside(ui.Frame(left, list(left-ui.Margin, height-2)), ui.Frame(width-left, current.pane(width-left-ui.Margin, height-2)))...)
}

func (t *triage) beforeTaking(width, height int) []ui.Line {
	refusal, refused := errors.AsType[*hazard.Refusal](t.err)
	switch {
	case errors.Is(t.err, broker.ErrLost):
		return t.failure(width, height, "The broker cannot be reached", t.err, "Trying again every second · Esc goes back")
	case refused:
		return t.refusedLook(width, height, refusal)
	case t.err != nil:
		return t.failure(width, height, "It could not be opened", t.err, "Nothing was taken · R tries again · Esc goes back")
	case t.look == nil:
		return ui.Centre(width, height, ui.Busy("Opening "+t.title()+"…"))
	}
	lines := []ui.Line{ui.Strong.Text("To look at messages is to hold them. Nothing is taken yet."), nil}
	for _, warning := range t.look.Warnings {
		lines = append(lines, ui.Warn.Text("! "+warning))
	}
	return ui.Centre(width, height, append(lines, nil, ui.Plain.Text("y looks anyway · Esc goes back"))...)
}

func (t *triage) nothing() []ui.Line {
	s := t.status
	again := ui.Dim.Text("R takes it again · u undoes a discard or a park · Esc goes back")
	switch {
	case t.isTap() && s.Rows == 0:
		return t.nothingTapped()
	case t.isCatch() && s.Rows == 0:
		return t.nothingCaught()
	case t.taking || t.stale || s.Rows > s.Removed:
		return []ui.Line{ui.Busy("Reading…")}
	case t.gaps() > 0:
		return []ui.Line{ui.Warn.Textf("! Nothing is listed, but %s could not be read in full: c says why.", text.Count(t.gaps(), "queue")), nil, again}
	case t.sought != "" && s.Ended && s.Rows == 0:
		return []ui.Line{ui.Plain.Textf("None of the %s in the dead-letter and parking queues matches.", text.Count(s.Scanned, "message")), nil, again}
	case t.ready > 0 && !t.isCatch():
		return []ui.Line{ui.Warn.Textf("! None of what was read is left, but the queue has %s more.", text.Number(t.ready)), nil, again}
	case s.Delayed > 0:
		return []ui.Line{ui.Warn.Textf("! The queue is not empty: %s.", s.OutOfReach()), nil, again}
	case s.Elsewhere > 0:
		return []ui.Line{ui.Warn.Textf("! The queue is not empty: another client holds %s.", text.Count(s.Elsewhere, "message")), nil, again}
	case s.Removed > 0:
		return []ui.Line{ui.Good.Textf("✓ All %s are dealt with.", text.Number(s.Removed)), nil, again}
	case !s.Ended:
		return []ui.Line{ui.Bad.Text("✗ Reading stopped before the first message."), nil, again}
	}
	return []ui.Line{ui.Plain.Text("There are no messages here."), nil, again}
}

// facts say what was covered, what is held, and what that costs.
func (t *triage) facts() []ui.Line {
	if t.isMany() {
		return t.factsOfMany()
	}
	if t.isTap() {
		return t.factsOfTap()
	}
	if t.isCatch() {
		return t.factsOfCatch()
	}
	s := t.status
	covered := ui.Plain.Textf("%s read", s.Coverage)
	switch {
	case t.taking:
		covered = ui.Busy(fmt.Sprintf("reading %s of %s", text.Number(s.Scanned), text.Number(s.Total)))
	case s.Capped:
		covered = ui.Warn.Textf("! covers %s, the cap", s.Coverage)
	case !s.Complete() && !t.stale:
		covered = ui.Warn.Textf("! covers %s", s.Coverage)
	}
	if !t.isQueue() {
		return []ui.Line{covered, ui.Dim.Text("a " + t.look.Type + ": a replay copies, and removes nothing")}
	}
	held, arrived := ui.Plain.Text(text.Number(s.Held)+" held"), t.ready
	if s.State.Ended() {
		held, arrived = ui.Warn.Textf("released (%s): a run retakes them", s.Reason), 0
	}
	looks := ui.Plain
	if s.LooksLeft <= s.Limit/4 {
		looks = ui.Warn
	}
	return []ui.Line{
		covered, when(!t.taking, held), when(s.Removed > 0 && arrived == 0, ui.Plain.Text(text.Number(s.Removed)+" moved out")),
		when(s.Limit > 0, looks.Textf("%d of %d looks left%s", s.LooksLeft, s.Limit, t.protectHint())),
		when(arrived > 0 && s.Ended, ui.Warn.Textf("%s new: R takes them", text.Number(arrived))),
	}
}

func (t *triage) causesPane(width, height int) ui.Pane {
	rows := min(len(t.causes), max(height/4, 2))
	timeline, origin := min(max(width/7, 10), 32), 0
	for _, g := range t.causes[:min(len(t.causes), 50)] {
		origin = max(origin, len(t.whereabouts(g.Group)))
	}
	title := "Causes"
	heading := "CAUSE"
	originColumn := nameColumn("ORIGIN", origin, width)
	if t.isMany() {
		originColumn = nameColumn("LIES IN", origin, width)
	}
	if by := t.list.by; by != "" {
		title, heading, originColumn = "Groups", by, ui.Column{}
	}
	columns := []ui.Column{
		{Title: "COUNT", Width: max(len(text.Number(t.status.Rows)), 5), Right: true}, {Width: 4, Right: true, From: 100},
		{Title: heading, Grow: 1}, originColumn, {Title: "TIMELINE", Width: timeline, From: 60},
		{Title: "FIRST", Width: 5, Right: true, From: 100}, {Title: "LAST", Width: 4, Right: true, From: 100},
	}
	// While every cause is new, the word would only take the room of its text.
	hasHistory := slices.ContainsFunc(t.causes, func(r causeRow) bool { return r.Latest != "" })
	body := t.causeTable.View(width, rows+1, t.inCauses, columns, func(i int) []ui.Line {
		g := t.causes[i]
		name := ui.Plain.Text(t.rowName(g))
		if g.scope() == t.chosen {
			name = ui.Accent.Text("▸ " + t.rowName(g))
		}
		if !g.isClue() && g.State != "" && hasHistory {
			name = ui.Join(stateStyle(g.State).Text(string(g.State)+" "), name)
		}
		if g.isClue() {
			share := g.Share * float64(g.clue.Count) / float64(g.Count)
			return []ui.Line{ui.Plain.Text(text.Number(g.clue.Count)), ui.Dim.Textf("%.0f%%", 100*share), ui.Join(ui.Dim.Text("└ "), name), nil, nil, nil, nil}
		}
		return []ui.Line{
			ui.Strong.Text(text.Number(g.Count)), ui.Dim.Textf("%.0f%%", 100*g.Share), name, ui.Plain.Text(t.whereabouts(g.Group)),
			ui.Accent.Text(cause.Sparkline(g.Timeline, timeline)), ui.Dim.Text(age(g.First)), ui.Dim.Text(age(g.Last)),
		}
	})
	var note ui.Line
	if top, _ := t.causeTable.Window(); rows < len(t.causes) {
		note = ui.Dim.Textf("↕ %d-%d of %s", top+1, top+rows, text.Number(len(t.causes)))
	}
	if note == nil && !hasHistory && len(t.causes) > 0 && t.causes[0].State == cause.New {
		note = ui.Dim.Text("all new")
	}
	if t.by != t.list.by {
		note = ui.Busy("grouping…")
	}
	return ui.Pane{Title: title, Note: note, Body: append(body, t.distinction()), Height: rows + 2, Focused: t.inCauses}
}

func (t *triage) rowName(r causeRow) string {
	switch {
	case r.isClue():
		return r.clue.Text
	case t.list.by != "":
		return r.Cause
	}
	return cause.Brief(r.Title())
}

// distinction says what sets the current cause apart. For a clue it has the room that the row lacks.
func (t *triage) distinction() ui.Line {
	g, _ := t.cause()
	if g.isClue() {
		return ui.Join(these(g.clue.Count), ui.Accent.Text(g.clue.Text))
	}
	parts := []ui.Line{
		when(g.Latest != "", ui.Strong.Text(g.Latest)),
		when(g.Distinct < g.Count, ui.Warn.Text(text.Number(g.Distinct)+" distinct")),
		when(g.Replayed > 0, ui.Warn.Text(text.Number(g.Replayed)+" replayed before")),
	}
	span := when(!g.First.IsZero(), ui.Dim.Text(period(g.First, g.Last)))
	if g.QueueCount() > 1 {
		// How far it spread and when says more of an outage than any field.
		parts = append(parts, ui.Strong.Text("in "+t.spread(g.Group)), span)
		span = nil
	}
	for _, trait := range g.Traits {
		parts = append(parts, ui.Join(ui.Accent.Text(trait.Path+" = "+trait.Value), ui.Dim.Textf(" in %.0f%%, elsewhere %.0f%%", 100*trait.Share, 100*trait.Elsewhere)))
	}
	parts = append(parts, span,
		when(g.Estimated > 0, ui.Dim.Textf("%s dated before they failed", text.Number(g.Estimated))),
		when(len(g.Traits) == 0 && g.Share < 1 && g.Count > 1, ui.Dim.Text("no field sets them apart")),
		when(g.First.IsZero() && (g.Share == 1 || g.Count == 1), ui.Dim.Text("no time of failure is recorded")))
	return ui.Join(these(g.Count), ui.List(parts...))
}

func (t *triage) noMatch() []ui.Line {
	switch {
	case t.list.problem != nil:
		return ui.Dim.Lines("The filter is not complete.")
	case t.list.searching():
		return []ui.Line{ui.Busy("Filtering…")}
	case t.list.search != nil && t.list.search.hint != "":
		return append(ui.Plain.Lines("No message matches the filter."), ui.Warn.Text("! "+t.list.search.hint))
	case t.onlyUnread():
		return append(ui.Plain.Lines("No message that was read matches the filter."), ui.Dim.Text("Past the cap some may: r, p or d, and then o, reaches them."))
	}
	return ui.Plain.Lines("No message matches the filter.")
}

func (t *triage) messagesPane(width, height int) ui.Pane {
	l := &t.list
	pane := ui.Pane{Title: "Messages", Height: height, Focused: !t.inCauses}
	if i := t.causeIndex(l.group); i >= 0 && t.causes[i].isClue() {
		pane.Title = "Messages where " + t.rowName(t.causes[i])
	} else if i >= 0 {
		pane.Title = "Messages of " + t.rowName(t.causes[i])
	}
	count := ui.Dim.Textf("%s of %s", text.Number(min(l.table.Cursor()+1, len(l.visible))), text.Number(len(l.visible)))
	pane.Note = ui.List(when(len(l.marks) > 0, ui.Warn.Text(text.Number(len(l.marks))+" marked")),
		when(l.query != "", ui.Accent.Text("/"+text.Cut(l.query, width/4))), l.sortNote(), count)
	if len(l.visible) == 0 {
		pane.Body = ui.Centre(width, height, t.noMatch()...)
		return pane
	}
	// Within one cause the errors are alike, and the bodies tell the messages apart.
	var vhost, queue, origin ui.Column
	last, ofAllCauses := ui.Column{Title: "BODY", Grow: 1}, l.group == scope{}
	if ofAllCauses {
		last.Title = "ERROR, BODY"
	}
	if ofAllCauses && (t.list.by != "" || slices.ContainsFunc(t.causes, func(r causeRow) bool { return r.Origin != t.causes[0].Origin })) {
		origin = nameColumn("ORIGIN", l.widths.origin, width)
	}
	if t.isMany() {
		queue, origin.From = nameColumn("QUEUE", l.widths.queue, width), wide
	}
	if t.isMany() && t.source.Many.SpansVhosts() {
		vhost = nameColumn("VHOST", l.widths.vhost, width/2)
	}
	names, nameCells := l.nameColumns(width)
	columns := slices.Concat([]ui.Column{{Width: 1}, {Title: "AGE", Width: 4, Right: true}}, names, []ui.Column{vhost, queue, origin, last})
	above := ""
	pane.Body = l.table.View(width, height, !t.inCauses, columns, func(i int) []ui.Line {
		row := l.visible[i]
		m := cmp.Or(l.summaries[row], &summary{label: "…"})
		cells := slices.Concat([]ui.Line{when(l.marks[row], ui.Warn.Text("●")), ui.Dim.Text(age(m.failedAt))}, nameCells(m),
			[]ui.Line{ui.Plain.Text(m.place.Vhost), ui.Plain.Text(m.place.Queue), ui.Plain.Text(m.origin)})
		headline, _, _ := strings.Cut(cause.Brief(m.problem), "\n")
		repeats := m.cause == above
		above = m.cause
		switch {
		case !ofAllCauses || headline == "":
			return append(cells, ui.Plain.Text(m.snippet))
		case repeats: // An error is written once for the rows that share its cause, which leaves room for their bodies.
			return append(cells, ui.Join(ui.Dim.Text("└ "), ui.Plain.Text(m.snippet)))
		}
		return append(cells, ui.Join(ui.Bad.Text(headline), ui.Plain.Text(" "+m.snippet)))
	})
	return pane
}

// period says when some messages failed.
func period(first, last time.Time) string {
	if clock(first) == clock(last) {
		return "failed at " + clock(first)
	}
	return "failed from " + clock(first) + " to " + clock(last)
}

func these(count int) ui.Line {
	if count == 1 {
		return ui.Dim.Text(" This one: ")
	}
	return ui.Dim.Textf(" These %s: ", text.Number(count))
}
