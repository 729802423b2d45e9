package views

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/ui"
)

// storyAction tells the story of one message.
func (p *page) storyAction(current func() subject) ui.Action {
	return ui.Action{Keys: "s", Hint: "story", Help: "Tell its story: its failures, and what runs have done with it", Run: func() {
		sub, s := current(), p.session
		if sub.load == nil {
			return
		}
		s.notices.flash(ui.Dim, "Searching the history…")
		p.spawn(func() change {
			l, err := sub.load(p.ctx)
			if err != nil {
				s.notices.fail(err)
				return nil
			}
			m, gaps, err := p.app.StoryOf(p.ctx, l)
			if err != nil {
				return nil // The page has closed.
			}
			if m.Queues[0] == "" || sub.source.File != "" {
				m.Queues = []string{sub.source.String()}
			}
			return p.ifOnTop(func() {
				s.notices.dismiss()
				lines := []ui.Line{ui.Strong.Text(label(l.Whole())), ui.Plain.Text(text.Capital(present.Fate(m)) + "."), nil}
				lines = append(lines, timelineLines(present.MessageTimeline(m), s.width-ui.Margin)...)
				for _, gap := range gaps {
					lines = append(lines, nil, ui.Warn.Text("! "+gap.Text))
				}
				s.read("story", lines)
			})
		})
	}}
}

func timelineLines(timeline []present.Happening, width int) (lines []ui.Line) {
	for _, h := range timeline {
		at := ""
		if !h.At.IsZero() {
			at = h.At.Local().Format("Jan 02 15:04:05")
		}
		what := []ui.Line{ui.Join(when(h.By != "", ui.Accent.Text(h.By+" ")), ui.Plain.Text(h.What))}
		if h.Why != "" {
			what = append(what, ui.Strong.Text("“"+h.Why+"”"))
		}
		lines = append(lines, ui.Hang(ui.Dim.Textf("%-17s", at), width, what...)...)
	}
	return lines
}

// storyActions are about the cause under the cursor or, among the messages, the story of one and the mark of its cause.
func (t *triage) storyActions() []ui.Action {
	row, onRow := t.list.current()
	g, hasCause := t.causeAtHand()
	noCause := "go to a cause with Tab first"
	if t.list.by != "" {
		noCause = "these are no causes: b groups by cause again"
	}
	mark := ui.Action{Keys: "m", Help: "Note the cause, mute it, or mark it as fixed", Run: func() { t.askMarking(g) }}.
		Unless(!hasCause, noCause).Unless(t.taking, incomplete)
	if !t.inCauses {
		return []ui.Action{t.storyAction(func() subject { return t.rowSubject(row) }).Unless(!onRow, noMessage), mark}
	}
	mark.Hint = "state"
	tell := ui.Action{Keys: "s", Hint: "story", Help: "Tell its story: its failures, and what runs have done with it", Run: func() { t.tellCause(g) }}
	return []ui.Action{tell.Unless(!hasCause, noCause).Unless(t.taking, incomplete), mark}
}

// causeAtHand is the one under the cursor, or that the list is narrowed to, or the only one.
func (t *triage) causeAtHand() (cause.Group, bool) {
	i := t.causeIndex(scope{id: t.scope().id})
	if i < 0 && len(t.causes) > 0 && t.causes[0].ID == t.causes[len(t.causes)-1].ID {
		i = 0
	}
	if i < 0 || t.list.by != "" || t.causes[i].ID == cause.OtherID {
		return cause.Group{}, false
	}
	return t.causes[i].Group, true
}

func (t *triage) tellCause(g cause.Group) {
	s := t.session
	t.spawn(func() change {
		found, err := t.app.CauseIn(t.ctx, t.look, g)
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return t.ifOnTop(func() {
			lines := []ui.Line{ui.Strong.Text(g.Title())}
			for _, c := range found.Stories {
				lines = append(lines, nil, ui.List(ui.Dim.Text(c.ID), when(len(found.Stories) > 1, ui.Plain.Text("vhost "+c.Vhost)),
					stateStyle(c.State).Text(present.Standing(c, time.Local))))
				if !c.First.IsZero() {
					lines = append(lines, ui.Plain.Textf("First seen %s, last seen %s", clock(c.First), clock(c.Last)))
				}
				timeline := timelineLines(present.CauseTimeline(c, time.Local), s.width-ui.Margin)
				if timeline == nil {
					timeline = ui.Dim.Lines("It has no note, and no run has dealt with it.")
				}
				lines = append(append(lines, nil), timeline...)
			}
			s.read("story", lines)
		})
	})
}

func (t *triage) askMarking(g cause.Group) {
	s := t.session
	offer := func(how app.Marking, note string) {
		t.offer("Mark the cause", func(ctx context.Context, _ hazard.Set) (app.Change, error) {
			found, err := t.app.CauseIn(ctx, t.look, g)
			if err != nil {
				return nil, err
			}
			return t.app.PlanMark(found, how), nil
		}, t.remember).note = note
	}
	askNote := func() {
		s.prompt("Note", "For whoever meets this cause next.", "", func(typed string) error {
			if typed == "" {
				return errors.New("type the note, or Esc to cancel")
			}
			err := plan.CheckNote(typed)
			if err == nil {
				offer(app.Marking{}, typed)
			}
			return err
		})
	}
	askMute := func() {
		s.prompt("Mute", "For how long? Such as 90m, 4h or 7d. Empty is 24h.", "", func(typed string) error {
			d, err := app.ParseMute(cmp.Or(typed, "24h"))
			if err == nil {
				offer(app.Marking{Mute: d}, "")
			}
			return err
		})
	}
	s.ask("Mark the cause", []ui.Line{ui.Strong.Text(text.Cut(g.Title(), 200)), nil, ui.List(stateStyle(g.State).Text(string(g.State)), when(g.Latest != "", ui.Plain.Text(g.Latest)))},
		ui.Action{Keys: "N", Hint: "note", Help: "Add a note", Run: askNote},
		ui.Action{Keys: "m", Hint: "mute", Help: "Mute it for a while", Run: askMute},
		ui.Action{Keys: "f", Hint: "fixed", Help: "Mark it as fixed", Run: func() { offer(app.Marking{Fixed: true}, "") }},
		ui.Action{Keys: "o", Hint: "reopen", Help: "Take back a mute or a fix", Run: func() { offer(app.Marking{Reopen: true}, "") }})
}

// remember has the states of the causes read again.
func (t *triage) remember() {
	t.remembering.hurry()
	t.refresh()
}

// readMemory reads the history beside the messages, so that a slow record holds up no list. It does so again now and then,
// for a colleague's marks and for a mute that runs out.
func (t *triage) readMemory() {
	t.repeat(&t.remembering, time.Minute, func() change {
		memory := t.app.CauseMemory(t.source)
		memory.In(t.ctx, t.app.Settings.Vhost)
		return func() {
			t.memory = memory
			t.refresh()
		}
	})
}

func stateStyle(state cause.State) ui.Style {
	switch state {
	case cause.Regressed:
		return ui.Bad
	case cause.New:
		return ui.Warn
	case cause.Fixed:
		return ui.Good
	}
	return ui.Dim
}
