package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/replay"
)

// Proposal is the plan's summary.
func (p *Plan) Proposal() Proposal {
	moving := text.Count(p.Moving, "message")
	question := text.Capital(p.Action) + " " + moving
	if p.Discards() {
		question += ", and discard " + text.Number(p.Superseded) + " superseded"
	}
	if p.IsSample() && p.Capped {
		question += ", and all that match beyond the hold cap"
	}
	unanswered := present.Unanswered(p.Lacking, p.Scanned, p.FilterHint)
	var sections []Section
	remarks, gap := p.NotesAndGap()
	unseen := Section{Label: "Not covered", Tone: Caution, Said: gap, Counted: present.AdviseOnce(p.Gaps()), IsGap: true}
	if p.Lacking > 0 && p.Lacking >= p.Scanned {
		sections = append(sections, saying("WARNING", unanswered))
	} else if p.Lacking > 0 {
		remarks = append(remarks, remedy.Plain(unanswered))
	}
	if p.Gone > 0 {
		remarks = append(remarks, remedy.Plain(present.Gone(p.Gone)))
	}
	req := p.Request()
	sections = append(sections, Section{Label: "Duplicates", Said: p.Duplicates()}, saying("Order", req.Ordering.String()))
	if pace := req.Pace.String(); pace != "" {
		remarks = append(remarks, remedy.Plain(pace))
	}
	if req.Source.Many != nil && req.Pace.Canary > 0 && len(p.Targets) > 1 {
		remarks = append(remarks, remedy.Plain("each target gets a canary of its own"))
	}
	idle := ""
	if p.Moving == 0 && !p.IsSample() && !p.Discards() {
		idle = "no message would move" // Its run still gives the reasons, and the exit code.
	}
	var denied error
	if !p.Denied.IsZero() {
		denied = problem.Refusef("%s", p.Denied)
	}
	return Proposal{
		Verb: string(p.Action), Question: question + "?",
		Aim: fmt.Sprintf("%s %s from %s (read %s)", p.Action, moving, p.Source, p.Coverage),
		Sections: append(sections,
			Section{Label: "From", Counted: p.Sources()},
			Section{Label: "To", Counted: p.Targets},
			unseen,
			Section{Label: "Staying", Tone: Danger, Counted: p.Obstacles},
			Section{Label: "Rewrites", Counted: p.Rewrites},
			warnings(present.Warnings(p.Warnings)), p.edits(), notes(remarks)),
		Obstacle: denied, Hazard: firstHazard(p.Obstacles), Gap: p.Gap(), Idle: idle, Guards: p.app.guards(req),
	}
}

// Discards reports whether a replay would discard superseded messages.
func (p *Plan) Discards() bool { return p.Superseded > 0 && p.Request().Ordering.DiscardSuperseded }

// Duplicates tells of the copies among a replay's messages, and of what becomes of them.
func (p *Plan) Duplicates() (said []remedy.Sentence) {
	req, counts := p.Request(), present.Distinct(p.Matched, p.Distinct)
	switch {
	case p.Distinct == p.Matched:
	case p.Action == Replay && !req.Ordering.Supersedes() && !req.Rotate && !req.Shared:
		said = append(said, remedy.Say("%s; to send each once, %s", counts, remedy.Add(remedy.UniqueBy).Of(filter.Identity)))
	default:
		said = remedy.Plains(counts)
	}
	switch superseded := text.Number(p.Superseded); {
	case p.Discards():
		said = append(said, remedy.Say("%s superseded, and discarded once their siblings are confirmed; undo puts them back", superseded))
	case p.Superseded > 0 && req.Source.IsCopied():
		said = append(said, remedy.Say("%s superseded, and not sent", superseded))
	case p.Superseded > 0:
		said = append(said, remedy.Say("%s superseded, and left where they are; to discard them, %s", superseded, remedy.Add(remedy.DiscardSuperseded)))
	}
	return said
}

func (p *Plan) edits() Section {
	if p.Edited == 0 {
		return Section{}
	}
	heading, diffs := present.Edits(p.Summary)
	lines := []string{"Edits: " + heading}
	for _, diff := range diffs {
		lines = append(lines, fmt.Sprintf("  %7s  like %s %s", text.Number(diff.Count), diff.ID, diff.MessageID))
		for line := range strings.Lines(diff.Text) {
			lines = append(lines, "           "+strings.TrimSuffix(line, "\n"))
		}
	}
	return saying("", lines...)
}

func firstHazard(obstacles []replay.Line) hazard.Name {
	if i := slices.IndexFunc(obstacles, func(l replay.Line) bool { return l.Hazard != "" }); i >= 0 {
		return obstacles[i].Hazard
	}
	return ""
}

// Apply starts the plan's run.
func (p *Plan) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	req := consent.to(p.Request())
	req.Command = p.Shown
	return going(p.app.start(ctx, run.Order{Request: req, Plan: p.Plan, Look: p.look, Browsed: p.browsed}))
}

// Unplanned is a move that nobody wants to see first. Its source is read only once, and each message is decided as it is met.
func (a *App) Unplanned(req Request) Change { return unplanned{a, req} }

type unplanned struct {
	app *App
	req Request
}

func (u unplanned) Proposal() Proposal { return Proposal{Guards: u.app.guards(u.req)} }

func (u unplanned) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	return going(u.app.Start(ctx, consent.to(u.req)))
}

// PlanResume is the change that goes on with the run of a record that Unfinished has returned.
func (a *App) PlanResume(record *Record, how Resumption) *Resuming { return &Resuming{record, a, how} }

// Resuming is the Change that goes on with a run.
type Resuming struct {
	Record *Record
	app    *App
	how    Resumption
}

// Proposal says how far the run has come.
func (r *Resuming) Proposal() Proposal {
	p := aboutRun("resume", r.Record)
	p.Question = fmt.Sprintf("Go on with this %s of %s?", r.Record.Action, r.Record.Source)
	if why := r.Record.Error; !why.IsZero() {
		p.Sections = append(p.Sections, Section{Label: "Stopped", Said: why.Lines()})
	}
	p.Sections = append(p.Sections, Section{Label: "Stayed", Tone: Danger, Counted: r.Record.Reasons})
	p.Guards = r.app.guards(r.Record.Request)
	p.Hazard = hazard.Named(r.Record.Error)
	for _, reason := range r.Record.Reasons {
		p.Hazard = cmp.Or(p.Hazard, hazard.Named(reason.Sentence()))
	}
	p.Obstacle = r.Record.Admit(r.app.Allowing(r.how.Allow))
	p.Hazard = cmp.Or(hazard.Named(remedy.Of(p.Obstacle)), p.Hazard)
	return p
}

// Apply sets the run going again.
func (r *Resuming) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	how := r.how
	how.Run, how.Confirm, how.Note = r.Record.Run, consent.Confirm, consent.Note
	return going(r.app.Resume(ctx, how))
}

func aboutRun(verb string, r *Record) Proposal {
	soFar := fmt.Sprintf("run %s, started %s, has moved %s", r.Run, r.Started.Local().Format(time.DateTime), text.Count(r.Moved, "message"))
	by := ""
	if r.FromRecord {
		by = r.Operator + ", as the team's record has it"
	}
	return Proposal{
		Verb: verb, Aim: fmt.Sprintf("%s the %s of %s", verb, r.Action, r.Source), Agreed: true,
		Sections: []Section{saying("So far", soFar), saying("By", by), saying("Why", r.Note), saying("Command", r.Command)},
	}
}

// Abandonment closes an unfinished run and moves nothing. It needs no broker, so no profile has a say.
type Abandonment struct {
	// Result is the run's, once this has been applied.
	Result  Result
	app     *App
	record  *Record
	allowed hazard.Set
}

// PlanAbandon is the change that closes a run.
func (a *App) PlanAbandon(record *Record, allowed hazard.Set) *Abandonment {
	return &Abandonment{app: a, record: record, allowed: a.Allowing(allowed)}
}

// Proposal says how far the run has come.
func (c *Abandonment) Proposal() Proposal {
	p := aboutRun("abandon", c.record)
	p.Question = "Abandon it?"
	p.Sections = append(p.Sections, saying("Note", "nothing more is moved, and the run can then not be resumed. Its receipt stays"))
	return p
}

// Apply closes the run.
func (c *Abandonment) Apply(ctx context.Context, consent Consent) (_ Outcome, err error) {
	if c.Result, err = c.app.runner.Abandon(ctx, c.record.Run, c.allowed, consent.Note); err != nil {
		return Outcome{}, err
	}
	return Outcome{Done: []Step{{What: "Abandoned the run, and moved nothing more", Run: c.Result.Run}}}, nil
}
