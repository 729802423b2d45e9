package views

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// history lists this user's runs.
type history struct {
	page
	listing job
	listed  bool
	runs    []journal.Summary
	table   ui.Table
}

func (*history) title() string { return "history" }

func (h *history) sync() {
	h.repeat(&h.listing, time.Second, func() change {
		h.app.SyncHistory(h.ctx)
		runs := h.app.History()
		return func() {
			current, _ := h.current()
			h.runs, h.listed = runs, true
			h.table.Resize(len(runs), 0)
			h.table.MoveTo(slices.IndexFunc(runs, func(s journal.Summary) bool { return s.Run == current.Run }))
		}
	})
}

func (h *history) current() (journal.Summary, bool) {
	if len(h.runs) == 0 {
		return journal.Summary{}, false
	}
	return h.runs[h.table.Cursor()], true
}

func (h *history) actions() []ui.Action {
	const none = "there is no run"
	run, ok := h.current()
	setOffsets := app.Action(run.Action) == plan.Offsets
	return append([]ui.Action{
		ui.Action{Keys: "enter", Hint: "receipt", Help: "Show the run's receipt", Run: func() { h.showReceipt(run.Run) }}.Unless(!ok, none),
		ui.Action{Keys: "u", Hint: "undo", Help: "Undo the discard, the park or the change of offsets", Run: func() {
			if setOffsets {
				h.undoOffsets(run.Run)
				return
			}
			h.undo(func(context.Context) (string, error) { return run.Run, nil })
		}}.Unless(!ok, none).Unless(!undoable(app.Action(run.Action), run.End.Discarded) && !setOffsets, notUndoable),
		ui.Action{Keys: "r", Hint: "resume", Help: "Resume the unfinished run", Run: func() { h.offerResume(run.Run, nil) }}.
			Unless(!ok, none).Unless(present.State(run) != "unfinished", "the run is "+present.State(run)),
		ui.Action{Keys: "A", Hint: "abandon", Help: "Close the unfinished run, and move nothing", Run: func() { h.offerToAbandon(run.Run) }}.
			Unless(!ok, none).Unless(present.State(run) != "unfinished", "the run is "+present.State(run)),
		h.backAction(h),
	}, h.table.Actions()...)
}

func (h *history) offerToAbandon(run string) {
	h.offer("Abandon", func(_ context.Context, allowed hazard.Set) (app.Change, error) {
		record, err := h.app.Record(run)
		return h.app.PlanAbandon(record, allowed), err
	}, h.listing.hurry)
}

func (h *history) undoOffsets(run string) {
	h.offer("Undo", func(ctx context.Context, allowed hazard.Set) (app.Change, error) {
		record, err := h.app.Record(run)
		if err != nil {
			return nil, err
		}
		return h.app.PlanOffsetsUndo(ctx, record, allowed)
	}, h.listing.hurry)
}

func (h *history) view(width, height int) []ui.Line {
	const detailHeight = 4
	inner := width - ui.Margin
	run, ok := h.current()
	if !h.listed {
		return single(width, height, "Runs", nil, ui.Centre(inner, height-2, ui.Busy("Reading the journals…")))
	} else if !ok {
		return single(width, height, "Runs", nil, ui.Centre(inner, height-2, ui.Plain.Text("Nothing has been run yet.")))
	}
	columns := []ui.Column{
		{Title: "RUN", Width: len(run.Run)}, {Title: "AGE", Width: 4, Right: true}, {Title: "ACTION", Width: 9}, {Title: "SOURCE", Width: 10, Grow: 2, Tail: true},
		{Title: "BY", Width: 8, Grow: 1}, {Title: "VHOST", Width: 8, Grow: 1, From: 120}, {Title: "MOVED", Width: 9, Right: true}, {Title: "STAYED", Width: 7, Right: true}, {Title: "STATE", Width: 11},
	}
	list := h.table.View(inner, height-3-detailHeight, true, columns, func(i int) []ui.Line {
		s := h.runs[i]
		state := ui.Dim.Text(present.State(s))
		switch begun, complete := undoneBy(h.runs[:i], s); {
		case complete:
			state = ui.Dim.Text("undone")
		case begun:
			state = ui.Warn.Text("part undone")
		case !s.End.Finished:
			state = ui.Warn.Text(present.State(s))
		}
		return []ui.Line{
			ui.Accent.Text(s.Run), ui.Dim.Text(age(s.Started)), ui.Plain.Text(s.Action), ui.Plain.Text(s.Source), ui.Plain.Text(s.Operator), ui.Plain.Text(s.Broker.Vhost),
			ui.Strong.Text(text.Number(s.End.Moved)), when(s.End.Stayed > 0, ui.Bad.Text(text.Number(s.End.Stayed))), state,
		}
	})
	f := form{width: inner}
	f.add("Started", ui.List(ui.Plain.Text(clock(run.Started)), ui.Plain.Text(run.Operator), ui.Plain.Text(run.Broker.Profile), ui.Plain.Text("vhost "+run.Broker.Vhost)))
	f.add("Note", ui.Plain.Text(run.Note))
	f.add("Stopped", ui.Bad.Text(h.wording(nil).Sentence(run.End.Why())))
	f.add("Command", ui.Plain.Text(run.Command))
	return ui.Frame(width,
		ui.Pane{Title: "Runs", Note: ui.Dim.Text(text.Count(len(h.runs), "run")), Body: list, Height: height - 3 - detailHeight, Focused: true},
		ui.Pane{Title: "Run " + run.Run, Body: f.lines, Height: detailHeight})
}

// undoneBy says how far the later runs have taken a run back.
func undoneBy(later []journal.Summary, run journal.Summary) (begun, complete bool) {
	putBack := 0
	for _, undo := range later {
		if undo.Undoes != run.Run {
			continue
		}
		if app.Action(run.Action) == plan.Offsets && undo.End.Finished && !undo.End.Abandoned {
			return true, true
		}
		putBack += undo.End.Moved
	}
	return putBack > 0, putBack > 0 && putBack >= cmp.Or(run.End.Discarded, run.End.Moved)
}

const notUndoable = "only a discard or a park can be undone"

// undoable takes the number of superseded messages that the run has discarded.
func undoable(action app.Action, discarded int) bool {
	return action == app.Discard || action == app.Park || discarded > 0
}

// undoAction undoes the newest discard or park from a queue, or from any if it is "".
func (p *page) undoAction(queue string) ui.Action {
	return ui.Action{Keys: "u", Help: "Undo the last discard or park", Run: func() {
		p.undo(func(ctx context.Context) (string, error) { return p.app.LastUndoable(ctx, queue) })
	}}
}

func (p *page) undo(find func(context.Context) (run string, err error)) {
	s := p.session
	p.spawn(func() change {
		run, err := find(p.ctx)
		var req app.Request
		if err == nil {
			req, err = p.app.Undo(p.ctx, run, nil)
		}
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return p.ifOnTop(func() {
			parked := s.readingInTheWayOf(req)
			s.preview(subject{
				what: "what run " + run + " took out", source: req.Source,
				selection: func() replay.Selection { return req.Select },
				plan: func(ctx context.Context, req app.Request) (*app.Plan, error) {
					parked.release("an undo needed them")
					return p.app.Plan(ctx, req)
				},
			}, req)
		})
	})
}

// offerResume asks before it goes on with a run. The new run's screen replaces earlier, unless that is nil.
// It accepts the given hazards, besides those that the run has accepted before.
func (p *page) offerResume(run string, earlier screen, allow ...hazard.Name) {
	s := p.session
	d := p.offer("Resume", func(ctx context.Context, allowed hazard.Set) (app.Change, error) {
		record, err := p.app.Unfinished(ctx, run)
		return p.app.PlanResume(record, app.Resumption{Allow: allowed, Observed: true}), err
	}, nil)
	d.allowed = d.allowed.With(allow...)
	d.start = func(apply func(context.Context) (app.Outcome, error)) {
		record := d.change.(*app.Resuming).Record
		held := s.readingInTheWayOf(record.Request)
		s.close(d)
		s.close(earlier)
		s.push(&runScreen{action: record.Action, source: record.Source, start: func(ctx context.Context) (app.Outcome, error) {
			held.release("a resumed run needed them; R shows what is left")
			return apply(ctx)
		}})
	}
}
