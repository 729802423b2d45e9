package views

import (
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/ui"
)

// aftermath is what a run's screen has learnt of a replay's messages since the last was sent.
type aftermath struct {
	app.Verification
	err       error
	verifying job
	// pause grows while nothing changes, since a verification may have to look at a queue.
	pause time.Duration
}

// verify goes on counting for as long as the screen is open.
func (r *runScreen) verify() {
	const shortest, longest = time.Second, 30 * time.Second
	after, order := &r.aftermath, verify.Order{}
	t, isTriaged := find[*triage](r.session)
	if isTriaged && t.isQueue() {
		order.Held = t.look
	}
	r.repeat(&after.verifying, after.pause, func() change {
		now, err := r.app.Verify(r.ctx, r.run.ID, order)
		return func() {
			if after.err = err; now.Run == "" {
				after.pause = longest
				return
			}
			after.pause = min(max(2*after.pause, shortest), longest)
			if now.Waiting != after.Waiting || now.CameBack != after.CameBack {
				after.pause = shortest
			}
			after.Verification, after.err = now, nil
		}
	})
}

func (r *runScreen) addAftermath(f *form) {
	const shown = 3
	v := r.aftermath
	style, mark := ui.Good, "✓ "
	switch {
	case v.CameBack > 0:
		style, mark = ui.Bad, "✗ "
	case !v.IsClear():
		style, mark = ui.Warn, "! "
	}
	lines := []ui.Line{style.Text(mark + present.Fates(v.Verification))}
	for _, c := range v.Causes[:min(len(v.Causes), shown)] {
		lines = append(lines, ui.Plain.Textf("%s failed again, %s", text.Number(c.Count), text.Line(present.Comeback(c))))
	}
	for _, note := range v.Notes {
		lines = append(lines, ui.Dim.Text(text.Line(r.wording(nil).Sentence(note))))
	}
	if v.err != nil {
		lines = append(lines, ui.Warn.Text("! no longer counted: "+text.Line(v.err.Error())))
	}
	f.add("Outcome", lines...)
}

// comebackAction lists the messages that have come back. A queue that the triage beneath holds has them among its rows.
func (r *runScreen) comebackAction() ui.Action {
	s, v := r.session, r.aftermath
	return ui.Action{Keys: "b", Hint: "came back", Help: "Open the messages that came back", Run: func() {
		where := convention.ReplayedByFilter(v.Run)
		t, isTriaged := find[*triage](s)
		s.close(r)
		if isTriaged && t.isQueue() && t.look.Holds() && slices.Contains(v.Queues, t.look.Place()) {
			t.chosen, t.inCauses = scope{}, false
			t.list.filter(where)
			t.refresh()
			return
		}
		var among app.Scope
		for _, q := range v.Queues {
			among.Names = append(among.Names, q.Queue)
			if q.Vhost != r.app.Settings.Vhost || among.Vhosts != nil {
				among.Vhosts = append(among.Vhosts, r.app.Settings.Vhost, q.Vhost)
			}
		}
		s.push(&triage{source: app.Source{Many: &among}, sought: where})
	}}.Unless(len(v.Queues) == 0, "no queue has any with the run's id")
}
