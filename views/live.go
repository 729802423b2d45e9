package views

import (
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/ui"
)

// tapFor is longer than a command's tap, since the operator is there to stop it.
const tapFor = 10 * time.Minute

const noQueue = "no queue is listed; o opens one by name"

func (o *overview) tapAction(row queueRow) ui.Action {
	return ui.Action{Keys: "t", Hint: "tap", Help: "Tap the queue: show a copy of what is routed to it from now on", Run: func() {
		o.session.open(app.Source{Tap: &app.Tap{Queue: row.Name, For: tapFor}})
	}}.Unless(row.Entry == nil, noQueue).Unless(row.Entry != nil && row.Type == topology.Stream, "a stream needs no tap: Enter opens it, and F follows it").
		Unless(o.app.Settings.ReadOnly, "a tap declares a queue, and this is read-only")
}

func (t *triage) factsOfTap() []ui.Line {
	switch s := t.status; {
	case t.taking:
		return []ui.Line{ui.Busy("tapping: " + s.Coverage.String()), ui.Dim.Text("L stops")}
	case s.Capped:
		return []ui.Line{ui.Warn.Textf("! stopped at the cap: %s", s.Coverage), ui.Dim.Text("R taps again")}
	case !s.Complete() && !t.stale:
		return []ui.Line{ui.Warn.Textf("! ended: %s", s.Coverage), ui.Dim.Text("R taps again")}
	default:
		return []ui.Line{ui.Plain.Textf("ended: %s", s.Coverage), ui.Dim.Text("R taps again")}
	}
}

func (t *triage) nothingTapped() []ui.Line {
	lines := []ui.Line{ui.Plain.Text("Nothing came."), nil}
	if t.taking {
		lines[0] = ui.Busy("Waiting for traffic…")
	}
	for _, note := range t.look.Warnings {
		lines = append(lines, ui.Dim.Text(note))
	}
	return lines
}
