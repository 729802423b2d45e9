package views

import (
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// unfinished is the overview's reminder of runs that were cut short, as by a lost SSH connection.
type unfinished struct {
	listing job
	// runs are newest first.
	runs []journal.Summary
}

func (u *unfinished) sync(p *page) {
	p.repeat(&u.listing, surveyPause, func() change {
		start := time.Now()
		runs, _ := p.app.Resumable(p.ctx) // The overview tells of a broker that is away.
		cost := time.Since(start)
		return func() {
			// The journal of a run that was killed is read whole, and can be long.
			u.runs, u.listing.due = runs, u.listing.due.Add(20*cost)
		}
	})
}

func (u *unfinished) action(p *page) ui.Action {
	return ui.Action{Keys: "r", Help: "Resume the newest unfinished run", Run: func() { p.offerResume(u.runs[0].Run, nil) }}.
		Unless(len(u.runs) == 0, "no run is unfinished here")
}

func (u *unfinished) view(width int) []ui.Line {
	if len(u.runs) == 0 {
		return nil
	}
	s := u.runs[0]
	what := ui.Warn.Textf("! The %s of %s is unfinished, with %s moved", s.Action, s.Source, text.Number(s.End.Moved))
	others := when(len(u.runs) > 1, ui.Plain.Textf("H lists %d", len(u.runs)))
	return ui.Hang(ui.Plain.Text(" "), width, flow(width-1, []ui.Line{what, ui.Strong.Text("r resumes it"), others})...)
}
