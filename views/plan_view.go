package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

func (d *planDialog) title() string {
	what := "messages"
	if d.move() != nil {
		what = text.Count(d.move().Moving, "message")
	}
	switch {
	case d.move() == nil:
	case d.req.Shared:
		what = "this host's share"
	case d.req.Rotate && d.limit > 0:
		what = "up to " + text.Count(d.limit, "message")
	case d.req.Rotate:
		what = text.Number(d.move().Moving) + " or more messages"
	}
	if d.req.Action == app.Undo {
		return "Undo: put " + what + " back"
	}
	return fmt.Sprintf("%s %s from %s", text.Capital(d.req.Action), what, d.from())
}

// from names the source. Of many queues, only those count that have something selected.
func (d *planDialog) from() string {
	if d.move() == nil || d.subject.source.Many == nil {
		return d.subject.source.String()
	}
	sources := d.move().Sources()
	if len(sources) == 1 {
		return sources[0].Text
	}
	return text.Count(len(sources), "queue")
}

func (d *planDialog) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	command := ui.Wrap(inner, ui.Accent.Text(d.command()))
	if most := max(height/5, 1); len(command) > most {
		command = append(command[:most-1], ui.Dim.Text("… C copies all of it"))
	}
	d.pager.SetLines(d.lines(inner))
	body, place := d.pager.View(inner, height-len(command)-5)
	if calm := ui.Dim.Text("nothing has changed yet"); place == nil && len(d.title())+calm.Width()+ui.Margin < inner {
		place = calm
	}
	panes := []ui.Pane{{Title: d.title(), Note: place, Body: body, Height: len(body), Focused: true}}
	if d.err == nil {
		panes = append(panes, ui.Pane{Title: "The same from a shell", Body: command, Height: len(command), Focused: true})
	}
	return ui.Frame(width, append(panes, keysPane(d, width))...)
}

// lines put what could make the operator say no before what is routine.
func (d *planDialog) lines(width int) []ui.Line {
	f, p, w := form{width: width}, d.move(), d.ownWording()
	f.add("Selected", ui.List(ui.Plain.Text(d.subject.what), when(d.limit > 0, ui.Strong.Text("the first "+text.Number(d.limit)))))
	f.add("", when(d.subject.narrowedBy != "", ui.Warn.Text("! "+onlyRecalled+d.subject.narrowedBy)))
	d.addState(&f)
	f.add("", when(problem.Refused(d.err), ui.Dim.Text(d.wayOut())))
	if p == nil {
		f.add("", when(d.err == nil && d.req.Edits.Transform != "", ui.Dim.Text(present.Transforming(d.transforms.Load()))))
		return f.lines
	}
	values := width - labelWidth
	f.add("Filter", when(p.Lacking > 0 && p.Lacking >= p.Scanned, ui.Bad.Text("✗ "+present.Unanswered(p.Lacking, p.Scanned, p.FilterHint))))
	f.add("Reach", d.reach())
	var duplicates []ui.Line
	for _, said := range p.Duplicates() {
		duplicates = append(duplicates, ui.Warn.Text(w.Sentence(said)))
	}
	f.add("Copies", duplicates...)
	f.add("Order", ui.Strong.Text(d.req.Ordering.String()))
	many := d.subject.source.Many != nil
	if !many {
		f.add("To", counted(w, ui.Plain, "", values, p.Targets)...)
	}
	if d.subject.unread != nil && d.subject.unread() > 0 {
		f.add("Not read", ui.Warn.Textf("! %s could not be read in full, and may have more such messages", text.Count(d.subject.unread(), "queue")))
	}
	f.add("Skipped", counted(w, ui.Warn, "! ", values, present.AdviseOnce(p.Gaps()))...)
	f.add("Staying", counted(w, ui.Bad, "✗ ", values, p.Obstacles)...)
	f.add("", when(slices.ContainsFunc(p.Obstacles, func(l replay.Line) bool { return l.Guard }), ui.Dim.Text(d.wayOut())))
	f.add("Gone", when(p.Gone > 0, ui.Warn.Textf("! %s no longer there", text.Count(p.Gone, "message"))))
	f.add("Warnings", counted(w, ui.Warn, "! ", values, present.Warnings(p.Warnings))...)
	f.add("Why", ui.Plain.Text(d.note))
	f.add("Accepted", acceptedHazards(d.allowed)...)
	if many {
		// There may be a screenful of these, and they must not push a warning out of view.
		f.add("To", countedInRows(values, p.Targets)...)
	}
	for _, note := range p.Notes {
		f.add("Note", ui.Plain.Text(w.Sentence(note)))
	}
	f.add("Pace", describePace(d.req.Pace, d.req.Action, d.req.Source.Many != nil && len(p.Targets) > 1))
	if d.req.Schema != nil {
		f.add("Schema", ui.Plain.Text(d.req.Schema.Path))
	}
	f.add("Edits", edits(p)...)
	f.add("From", countedInRows(values, p.Sources())...)
	f.add("Rewrites", d.rewrites(values)...)
	f.add("Covered", ui.List(ui.Plain.Text(fmt.Sprint(p.Coverage)), when(p.Lacking > 0, ui.Plain.Text(text.Number(p.Lacking)+" lack a field of the filter"))))
	return f.lines
}

// rewrites are routine, and take one line until they are asked for.
func (d *planDialog) rewrites(width int) []ui.Line {
	if all := d.move().Rewrites; len(all) > 1 && !d.listsRewrites {
		return ui.Dim.Lines(text.Count(len(all), "routine change") + " to the headers and properties; x lists them")
	}
	return counted(d.ownWording(), ui.Dim, "", width, d.move().Rewrites)
}

func (d *planDialog) wayOut() string {
	way := "t chooses a target"
	switch {
	case curableLimit(d.err) != "":
		way = "U lifts the delivery limit"
	case d.req.Rotate:
		way = "o turns rotating off"
	case d.req.Ordering.Option() != "":
		way = "O changes how messages are compared"
	}
	if name := d.namedHazard(); name != "" {
		way += " · F accepts the hazard " + string(name)
	}
	return way
}

// reach says how far the run goes, where that is not simply all that is in the queue.
func (d *planDialog) reach() ui.Line {
	switch p := d.move(); {
	case d.req.Shared:
		return ui.Warn.Text("! the whole queue, and not only what was read and is counted here. Run the command below on the other hosts")
	case d.req.Rotate:
		return ui.Warn.Textf("! all %s: each one that is not selected is published again, to the tail", text.Number(p.Total))
	case d.capped() && d.subject.rule != nil:
		return ui.Warn.Text("! only what was read; o reaches the rest")
	}
	return nil
}

// edits shows a sample of each shape.
func edits(p *app.Plan) (lines []ui.Line) {
	heading, diffs := present.Edits(p.Summary)
	if p.Edited > 0 && p.Moving > 1 {
		lines = ui.Plain.Lines(heading)
	}
	for _, diff := range diffs {
		name := diff.MessageID
		if p.Moving > 1 {
			name = text.Number(diff.Count) + " like " + cmp.Or(name, diff.ID.String())
		}
		lines = slices.Concat(lines, ui.Dim.Lines(name), ui.Diff(diff.Text))
	}
	return lines
}

func describePace(p replay.Pace, action app.Action, perTarget bool) ui.Line {
	canary := when(action == app.Replay, ui.Plain.Text("no canary"))
	if p.Canary > 0 {
		canary = ui.Join(ui.Strong.Text("a canary of "+text.Number(p.Canary)), when(perTarget, ui.Plain.Text(" for each target")))
	}
	return ui.List(describeRate(p.Rate), canary, when(p.CanaryWait > 0, ui.Strong.Text("watched for "+p.CanaryWait.String())),
		when(p.MaxTargetDepth > 0, ui.Strong.Text("target depth up to "+text.Number(p.MaxTargetDepth))))
}

func describeRate(rate float64) ui.Line {
	if rate == 0 {
		return ui.Plain.Text("no rate limit")
	}
	return ui.Strong.Text("at most " + strconv.FormatFloat(rate, 'f', -1, 64) + " a second")
}
