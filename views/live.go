package views

import (
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/ui"
)

// tapFor is longer than a command's tap, since the operator is there to stop it.
const tapFor = 10 * time.Minute

const catchFor = 10 * time.Second

const noQueue = "no queue is listed; o opens one by name"

func (o *overview) tapAction(row queueRow) ui.Action {
	return ui.Action{Keys: "t", Hint: "tap", Help: "Tap the queue: show a copy of what is routed to it from now on", Run: func() {
		o.session.open(app.Source{Tap: &app.Tap{Queue: row.Name, For: tapFor}})
	}}.Unless(row.Entry == nil, noQueue).Unless(row.Entry != nil && row.Type == topology.Stream, "a stream needs no tap: Enter opens it, and F follows it").
		Unless(o.app.Settings.ReadOnly, "a tap declares a queue, and this is read-only")
}

func (o *overview) catchAction(row queueRow) ui.Action {
	const advice = "Words or an expression that the message matches.\nLeave it empty for the first that a consumer returns."
	catch := ui.Action{Keys: "c", Help: "Catch a message that the queue's consumer keeps returning", Run: func() {
		o.session.prompt("Catch in "+row.Name, advice, "", func(sought string) error {
			if _, err := filter.Compile(filter.Search(sought)); err != nil {
				return err
			}
			o.session.push(&triage{source: app.Source{Name: row.Name, Catch: catchFor}, sought: strings.TrimSpace(sought)})
			return nil
		})
	}}
	if row.Entry != nil && row.Loop > 0 {
		catch.Hint = "catch"
	}
	return catch.Unless(row.Entry == nil, noQueue).Unless(row.Entry != nil && row.Type == topology.Stream, "no message is returned to a stream")
}

func (t *triage) factsOfCatch() []ui.Line {
	s := t.status
	if t.taking {
		return []ui.Line{ui.Busy("catching: " + text.Number(s.Held) + " held from the consumers"), ui.Dim.Text("Esc gives them back")}
	}
	return []ui.Line{ui.Plain.Text(s.String()), when(s.Rows > s.Removed, ui.Dim.Text("all went back: p or d catches it again, and takes it out"))}
}

func (t *triage) nothingCaught() []ui.Line {
	again := ui.Dim.Text("R tries again · Esc goes back")
	switch s := t.status; {
	case t.taking || t.stale:
		return []ui.Line{ui.Busy("Waiting for the message…")}
	case s.Capped:
		return []ui.Line{ui.Warn.Text("! Nothing was caught before the hold was at its cap."), ui.Plain.Text("Stop the consumers, and open the queue."), nil, again}
	case s.Ended:
		return []ui.Line{ui.Plain.Textf("Nothing was caught: no such message came within %s.", s.Catch), when(s.Hint != "", ui.Warn.Text("! "+s.Hint)), nil, again}
	}
	return []ui.Line{ui.Bad.Text("✗ The catch was cut short."), nil, again}
}

func (t *triage) factsOfTap() []ui.Line {
	switch s := t.status; {
	case t.taking:
		return []ui.Line{ui.Busy("tapping: " + s.String()), ui.Dim.Text("L stops")}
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
