package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// planner works a change out, with the hazards that the operator has accepted. It runs in a worker.
type planner func(context.Context, hazard.Set) (app.Change, error)

// changeDialog is the flow of every change: it has the change worked out, shows its proposal, takes consent, and applies it.
// A dialog with more keys or more to show embeds it.
type changeDialog struct {
	page
	// heading stands until the proposal has an aim.
	heading string
	// keys are those that the dialog has for remedies.
	keys remedyKeys
	// own are the actions behind those keys, if the dialog is not embedded.
	own []ui.Action
	// plan is nil while the operator has yet to say something that it needs. replan sets it.
	plan    planner
	allowed hazard.Set
	// note is the operator's reason, for the receipt.
	note string
	// start, if set, takes over once there is consent. It is for a change that begins a run, and so needs a screen.
	start func(apply func(context.Context) (app.Outcome, error))
	// then, if set, follows on the screen beneath once something has been done.
	then func()

	// change is nil until the planner has answered, and proposal is the change's.
	change   app.Change
	proposal app.Proposal
	err      error
	// revision tells the answer to the present request from that to an earlier one.
	revision int
	answered time.Time
	working  job
	pager    ui.Pager
}

// offer opens the dialog of a change that needs no more than a yes.
func (p *page) offer(heading string, plan planner, then func()) *changeDialog {
	d := &changeDialog{page: page{place: middle}, heading: heading, keys: acceptKey, plan: plan}
	if then != nil {
		d.then = p.ifOnTop(then)
	}
	p.session.push(d)
	return d
}

// replan forgets the proposal, so that no key can agree to it, and has sync make another.
func (d *changeDialog) replan(plan planner) {
	d.plan, d.change, d.proposal, d.err = plan, nil, app.Proposal{}, nil
	d.revision++
}

func (d *changeDialog) retry() { d.replan(d.plan) }

func (d *changeDialog) sync() {
	if d.plan == nil || d.change != nil || d.err != nil {
		return
	}
	plan, allowed, revision := d.plan, d.allowed, d.revision
	d.repeat(&d.working, 0, func() change {
		planned, err := plan(d.ctx, allowed)
		var proposal app.Proposal
		if err == nil {
			proposal = planned.Proposal()
		} else {
			planned = nil
		}
		return func() {
			if revision == d.revision {
				d.change, d.proposal, d.err, d.answered = planned, proposal, err, time.Now()
			}
		}
	})
}

func (d *changeDialog) title() string {
	if d.proposal.Aim == "" {
		return d.heading
	}
	return text.Capital(d.proposal.Aim) + "?"
}

func (d *changeDialog) actions() []ui.Action { return d.actionsOf(d, d.agreeAction(d), d.own...) }

// actionsOf adds the keys that every change has to those of sc, which is d or embeds it.
func (d *changeDialog) actionsOf(sc screen, agree ui.Action, own ...ui.Action) []ui.Action {
	return slices.Concat([]ui.Action{d.session.needsConsent(agree, d.answered), d.cancelAction("esc n", sc)}, own, []ui.Action{
		d.session.acceptAction(&d.allowed, d.namedHazard(), d.retry),
		{Keys: "N", Hint: "note", Help: "Say why, in a note that the receipt keeps", Run: d.askForNote},
		{Keys: "R ctrl+r", Help: "Work the plan out again", Run: d.retry},
	}, d.pager.Actions())
}

func (d *changeDialog) askForNote() {
	d.session.prompt("Note", "Why, for whoever reads the receipt", d.note, func(typed string) (err error) {
		if err = plan.CheckNote(typed); err == nil {
			d.note = strings.TrimSpace(typed)
		}
		return err
	})
}

const notReady = "the plan is not ready"

func (d *changeDialog) agreeAction(sc screen) ui.Action {
	p, planned, note := d.proposal, d.change, d.note
	agree := func(typed string) {
		apply := func(ctx context.Context) (app.Outcome, error) {
			return planned.Apply(ctx, app.Consent{Confirm: typed, Note: note})
		}
		if d.start != nil {
			d.start(apply)
			return
		}
		d.session.close(sc)
		d.finishOnLink(apply)
	}
	return ui.Action{Keys: "y", Hint: p.Verb, Help: "Run the plan", Run: func() { d.session.challenge(p.Challenge, agree) }}.
		Unless(p.ReadOnly != nil, "this profile is read-only").Unless(planned == nil, notReady).
		Unless(p.Obstacle != nil, "the plan is refused").Unless(p.Idle != "", p.Idle)
}

// finishOnLink applies a change on the session's link, which outlives every screen, so that leaving one does not cut it short.
func (d *changeDialog) finishOnLink(apply func(context.Context) (app.Outcome, error)) {
	link, notices, then := d.session.link, &d.session.notices, d.then
	link.spawn(func() change {
		outcome, err := apply(link.ctx)
		if outcome.Done == nil {
			notices.fail(err)
			return nil
		}
		done := cmp.Or(outcome.Summary, fmt.Sprintf("%s (run %s)", outcome.Done[0].What, outcome.Done[0].Run))
		if err != nil {
			err = fmt.Errorf("%s, but: %w", done, err)
		}
		notices.report(err, done)
		return then
	})
}

// challenge goes on once the operator has typed what a production profile wants, if it wants anything.
func (s *session) challenge(want string, then func(typed string)) {
	if want == "" {
		then("")
		return
	}
	s.prompt("This is a production profile", "To go on, type: "+want, "", func(typed string) error {
		if typed != want {
			return fmt.Errorf("that is not %q", want)
		}
		then(typed)
		return nil
	})
}

// namedHazard is the hazard that F would accept. It may be empty.
func (d *changeDialog) namedHazard() hazard.Name {
	if refusal, ok := errors.AsType[*hazard.Refusal](d.err); ok {
		return refusal.Hazard
	}
	return cmp.Or(hazard.Named(remedy.Of(d.err)), d.proposal.Hazard)
}

func (d *changeDialog) view(width, height int) []ui.Line {
	f := form{width: width - ui.Margin}
	d.addState(&f)
	d.addProposal(&f)
	return d.frame(d, width, height, f.lines)
}

func (d *changeDialog) frame(sc screen, width, height int, lines []ui.Line) []ui.Line {
	d.pager.SetLines(lines)
	body, place := d.pager.View(width-ui.Margin, height-4)
	return dialog(sc, width, height, place, body)
}

// ownWording writes remedies as the dialog's keys. A hazard that has been accepted needs only the yes.
func (d *changeDialog) ownWording() remedy.Wording {
	return d.app.Wording().With(func(r remedy.Remedy) string {
		if r.Option == remedy.Allow && d.allowed.Has(hazard.Name(r.Value)) {
			return remedyKeys{remedy.Allow: "y"}.word(r)
		}
		return d.keys.word(r)
	})
}

// addState says why there is no proposal, or why it cannot be agreed to.
func (d *changeDialog) addState(f *form) {
	failure := func(label string, err error) {
		if err != nil {
			f.add(label, ui.Bad.Lines("✗ "+d.ownWording().Error(err))...)
		}
	}
	readOnly := d.proposal.ReadOnly != nil || d.change == nil && d.app.Settings.ReadOnly
	f.add("Read-only", when(readOnly, ui.Warn.Text("! this profile is read-only: the plan can be seen and copied, not run")))
	switch {
	case problem.Refused(d.err):
		failure("Refused", d.err)
	case d.err != nil:
		failure("Failed", d.err)
		f.add("", ui.Dim.Text("R tries again"))
	case d.change == nil && d.plan != nil:
		f.add("", ui.Busy("Working out what would happen…"))
	}
	failure("Refused", d.proposal.Obstacle)
}

func (d *changeDialog) addProposal(f *form) {
	p, w := d.proposal, d.ownWording()
	f.add("Effect", ui.Strong.Text(p.Effect))
	if p.Gap != nil {
		f.add("Left out", ui.Bad.Lines("✗ "+w.Error(p.Gap))...)
	}
	f.add("Why", ui.Plain.Text(d.note))
	f.add("Accepted", acceptedHazards(d.allowed)...)
	for _, section := range p.Sections {
		style, sign := ui.Plain, ""
		switch section.Tone {
		case app.Caution:
			style, sign = ui.Warn, "! "
		case app.Danger:
			style, sign = ui.Bad, "✗ "
		}
		f.add(section.Label, counted(w, style, sign, f.width-labelWidth, section.Counted)...)
		for _, said := range section.Said {
			f.add(section.Label, style.Text(sign+w.Sentence(said)))
		}
		f.add(section.Label, aligned(section.Table)...)
	}
}

func aligned(table [][]string) []ui.Line {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range table {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Line(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder does not fail.
	return ui.Plain.Lines(strings.TrimSuffix(b.String(), "\n"))
}
