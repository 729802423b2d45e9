package views

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/ui"
)

// runScreen follows a run, steers it, and shows how it ended.
type runScreen struct {
	page
	action app.Action
	source string
	start  func(context.Context) (app.Outcome, error)
	// plan is the dialog beneath. It may be nil, as may done.
	plan *planDialog
	done func(app.Result)

	stop            context.CancelFunc
	run             *app.Run
	stopping, ended bool
	began           time.Time
	took            time.Duration
	result          app.Result
	err             error

	following, watching job
	progress            app.Progress
	around              app.Surroundings
	aftermath           aftermath
	// rates has the messages moved in each whole second so far, which add up to counted.
	rates   []int
	counted int
	pager   ui.Pager
}

func (r *runScreen) title() string { return string(r.action) }

func (r *runScreen) sync() {
	if r.stop == nil {
		r.launch()
	}
	run := r.run
	if run == nil {
		return
	}
	if !r.ended {
		r.repeat(&r.following, heartbeat/2, func() change {
			progress := run.Progress()
			return func() { r.advance(progress) }
		})
	}
	if r.ended && r.action == app.Replay && r.result.Moved > 0 {
		r.verify()
	}
	r.repeat(&r.watching, 500*time.Millisecond, func() change {
		around, err := run.Surroundings(r.ctx)
		return func() {
			if err == nil {
				r.around = around
			}
		}
	})
}

func (r *runScreen) launch() {
	ctx, stop := context.WithCancel(r.ctx)
	r.stop = stop
	notices := &r.session.notices
	r.spawn(func() change {
		r.awaitPredecessors()
		started, err := r.start(ctx)
		if err != nil {
			return func() { r.ended, r.err = true, err }
		}
		run := started.Going
		r.post(func() { r.run, r.began = run, time.Now() })
		result, err := run.Wait()
		notices.keep(fmt.Sprintf("%s: %s (run %s)", result.Source, outcome(result), result.Run))
		if r.ctx.Err() != nil {
			notices.fail(err) // The screen has gone, and with it the advice to resume.
		}
		progress := run.Progress()
		return func() { r.end(progress, result, err) }
	})
}

func (r *runScreen) advance(p app.Progress) {
	if r.ended {
		return
	}
	r.progress = p
	if time.Since(r.began) >= time.Duration(len(r.rates)+1)*time.Second {
		r.rates = append(r.rates, max(p.Moved-r.counted, 0))
		r.counted = p.Moved
	}
}

func (r *runScreen) end(progress app.Progress, result app.Result, err error) {
	r.progress = progress
	r.result = result
	r.err = err
	r.ended = true
	r.took = time.Since(r.began)
	r.watching.hurry()
	if r.plan != nil {
		r.session.close(r.plan)
	}
	if r.done != nil && result.Moved > 0 {
		r.done(result)
	}
}

func outcome(r app.Result) string { return text.Count(r.Moved, "message") + " " + r.Action.Past() }

func (r *runScreen) actions() []ui.Action {
	const over, going = "the run is not going", "the run is still going: s stops it"
	s, run, p := r.session, r.run, r.progress
	idle := run == nil || r.ended || r.stopping
	pause := ui.Action{Keys: "space p", Hint: "pause", Help: "Pause, or go on", Run: func() {
		r.progress.Paused = !p.Paused
		run.Pacer.SetPaused(!p.Paused)
	}}
	if p.Paused {
		pause.Hint = "go on"
	}
	rate := ui.Action{Keys: "r", Hint: "rate", Help: "Change the rate; after the end, resume an unfinished run", Run: func() {
		s.askNumber("Rate", rateAdvice, "100", run.Pacer.SetRate)
	}}.Unless(idle, over)
	if r.ended && run != nil && !r.result.Finished {
		rate.Hint = "resume"
		rate.Disabled = ""
		rate.Run = func() { r.offerResume(run.ID, r) }
	}
	scale := func(keys, hint, help string, factor float64) ui.Action {
		return ui.Action{Keys: keys, Hint: hint, Help: help, Run: func() { run.Pacer.SetRate(p.Rate * factor) }}.
			Unless(idle, over).Unless(p.Rate == 0, "there is no limit: r sets one")
	}
	return append([]ui.Action{
		ui.Action{Keys: "enter esc", Hint: "back", Help: "Go back", Run: func() { s.close(r) }}.Unless(!r.ended, going),
		pause.Unless(idle, over), rate, scale("+ =", "faster", "Double the rate", 2), scale("-", "slower", "Halve the rate", 0.5),
		ui.Action{Keys: "s", Hint: "stop", Help: "Stop, once what is in flight has settled", Run: func() {
			r.stopping = true
			r.stop()
		}}.Unless(r.ended || r.stopping, over),
		ui.Action{Keys: "u", Hint: "undo", Help: "Undo this discard or park", Run: func() {
			s.close(r)
			s.top().base().undo(func(context.Context) (string, error) { return run.ID, nil })
		}}.Unless(!r.ended, going).Unless(run == nil || !undoable(r.action, r.result.Discarded), notUndoable),
		r.comebackAction().Unless(!r.ended, going),
		r.acceptAction().Unless(!r.ended, going), r.protectAction(r.limitedQueue(), nil),
		ui.Action{Keys: "i", Hint: "receipt", Help: "Show the receipt", Run: func() { r.showReceipt(run.ID) }}.Unless(!r.ended, going).Unless(run == nil, over),
	}, r.pager.Actions()...)
}

// acceptAction goes on with a run that a guard has stopped.
func (r *runScreen) acceptAction() ui.Action {
	var name hazard.Name
	if r.err != nil {
		name = hazard.Named(present.Error(r.err))
	}
	return ui.Action{Keys: "F", Hint: "accept", Help: "Accept the hazard that has kept messages back (--allow), and resume", Run: func() {
		r.offerResume(r.run.ID, r, name)
	}}.Unless(name == "", "no guard has named a hazard").Unless(r.run == nil || r.result.Finished, "only a new plan can accept one")
}

// trouble is the error, with the way to accept a hazard from here.
func (r *runScreen) trouble() string {
	w := r.wording(acceptKey)
	switch {
	case r.acceptAction().Disabled == "":
	case r.plan == nil && r.run == nil:
		w.Own = nil // A resume that was refused has no plan to go back to.
	default:
		w.Own = func(way remedy.Remedy) string {
			if words := acceptKey.word(way); words != "" {
				return words + " in the next plan"
			}
			return ""
		}
	}
	return w.Sentence(present.Error(r.err))
}

// limitedQueue is the run's source, if that is known to have a delivery limit, and otherwise "".
func (r *runScreen) limitedQueue() string {
	if t, ok := find[*triage](r.session); ok && t.limitedQueue() == r.source {
		return r.source
	}
	return limitBehind(r.err)
}

func (r *runScreen) view(width, height int) []ui.Line {
	inner, title := width-ui.Margin, text.Capital(r.action)+" of "+r.source
	switch {
	case r.run == nil && r.err != nil:
		return single(width, height, title, nil, r.failure(inner, height-2, "The run did not start", errors.New(r.trouble()), "Nothing was changed · Esc goes back"))
	case r.run == nil:
		return single(width, height, title, nil, ui.Centre(inner, height-2, ui.Busy("Starting…")))
	}
	r.pager.SetLines(r.lines(inner))
	body, place := r.pager.View(inner, height-2)
	return single(width, height, title, ui.List(place, ui.Dim.Text("run "+r.run.ID)), body)
}

func (r *runScreen) lines(width int) []ui.Line {
	p, res := r.progress, r.result
	share := 0.0
	if p.Total > 0 {
		share = float64(p.Done) / float64(p.Total)
	}
	if res.Finished {
		share = 1
	}
	f := form{width: width, lines: []ui.Line{nil, r.state(), nil, ui.Join(ui.Bar(share, min(width, 100)-5), ui.Strong.Textf(" %3d%%", int(100*share))), nil}}
	f.add("Moved", ui.List(ui.Strong.Text(text.Number(p.Moved)), when(p.Stayed > 0, ui.Bad.Text(text.Number(p.Stayed)+" stayed")),
		when(p.InDoubt > 0, ui.Warn.Text(text.Number(p.InDoubt)+" in doubt")), when(!r.ended && p.Total > 0, ui.Plain.Text(text.Number(p.Total-p.Done)+" to go"))))
	if r.ended {
		f.add("Copies", ui.Plain.Text(present.Superseded(res)))
		f.add("Took", ui.Plain.Text(r.took.Round(10*time.Millisecond).String()))
	} else {
		f.add("Rate", r.speed())
	}
	if r.around.Target != "" {
		f.add("Target", ui.Plain.Textf("%s has %s ready", r.around.Target, text.Number(r.around.Depth)))
	}
	if n := r.around.FailedAgain; r.aftermath.Run != "" {
		r.addAftermath(&f)
	} else if r.action == app.Replay && n > 0 {
		f.add("Came back", ui.Bad.Textf("✗ %s failed again, or are new failures", text.Number(n)))
	} else if r.action == app.Replay {
		f.add("Came back", ui.Plain.Text("0 failed again so far"))
	}
	if res.Parts == nil {
		f.add("Sent to", counted(r.wording(nil), ui.Plain, "", width-labelWidth, res.Targets)...)
	} else if r.err == nil {
		f.add("Sent to", countedInRows(width-labelWidth, res.Targets)...)
	}
	f.add("Rotated", when(res.Rotated > 0, ui.Plain.Text(text.Count(res.Rotated, "other message")+" put back at the tail")))
	f.add("Gone", when(res.Gone > 0, ui.Warn.Textf("! %s had left the queue meanwhile", text.Count(res.Gone, "message"))))
	f.add("In doubt", when(len(res.InDoubt) > 0, ui.Warn.Textf("! %s may have arrived twice: i lists them", text.Count(len(res.InDoubt), "message"))))
	f.add("At risk", when(res.AtRisk > 0, ui.Warn.Textf("! up to %s may be gone from their target", text.Count(res.AtRisk, "message"))))
	f.add("Originals", when(res.OverCap, ui.Warn.Text("! "+present.Outgrown(res))))
	if r.err != nil {
		return append(append(f.lines, nil), ui.Plain.Lines(r.trouble())...)
	}
	return f.lines
}

func (r *runScreen) state() ui.Line {
	switch p := r.progress; {
	case r.ended && r.err == nil:
		return ui.Good.Text("✓ Done: " + outcome(r.result))
	case errors.Is(r.err, run.ErrStopped):
		return ui.Warn.Text("■ Stopped: " + outcome(r.result))
	case r.ended && r.result.Finished:
		return ui.Warn.Text("! Ended: " + outcome(r.result))
	case r.ended:
		return ui.Bad.Text("✗ Not finished: " + outcome(r.result))
	case r.stopping:
		return ui.Busy("Stopping: settling what is in flight")
	case p.Paused:
		return ui.Warn.Text("‖ Paused: Space goes on")
	case p.Waiting != "":
		return ui.Busy("Waiting: " + p.Waiting)
	}
	return ui.Busy("Running")
}

func (r *runScreen) speed() ui.Line {
	const shown = 20
	p := r.progress
	if len(r.rates) == 0 {
		return describeRate(p.Rate)
	}
	recent := r.rates[max(len(r.rates)-shown, 0):]
	now := recent[len(recent)-1]
	var left ui.Line
	if now > 0 && p.Total > p.Done && p.Waiting == "" && !p.Paused {
		left = ui.Plain.Text("about " + brief(time.Duration((p.Total-p.Done)/now+1)*time.Second) + " left")
	}
	return ui.List(ui.Join(ui.Strong.Text(text.Number(now)+"/s "), ui.Accent.Text(cause.Sparkline(recent, len(recent)))), describeRate(p.Rate), left)
}
