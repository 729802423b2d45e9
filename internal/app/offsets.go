package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Rewind is the Change that sets a stream consumer's stored offsets.
type Rewind struct {
	*rewind.Rewinding
	app *App
}

// PlanRewind works out the offsets that make a consumer go on from another place.
func (a *App) PlanRewind(ctx context.Context, stream, consumer string, to rewind.When, allowed hazard.Set) (*Rewind, error) {
	p, err := rewind.Prepare(ctx, a.Streams, stream, consumer, to, a.Allowing(allowed))
	return &Rewind{p, a}, err
}

// PlanOffsetsUndo plans to put back the offsets that a run replaced. The error is a *run.UndoneError
// if that has been done.
func (a *App) PlanOffsetsUndo(ctx context.Context, record *Record, allowed hazard.Set) (*Rewind, error) {
	undos, err := a.journals.Runs(journal.UndosOf(record.Run))
	if err != nil {
		return nil, err
	}
	for _, later := range undos {
		if later.End.Finished && !later.End.Abandoned {
			return nil, &run.UndoneError{Run: record.Run, By: later}
		}
	}
	allowed = a.Allowing(allowed)
	if err := a.vhost.CheckSame(ctx, record.Broker, "run "+record.Run, allowed); err != nil {
		return nil, err
	}
	p, err := rewind.PrepareUndo(ctx, a.Streams, record.Run, record.Source, record.Request.Offsets, allowed)
	return &Rewind{p, a}, err
}

func (c *Rewind) request() Request {
	return Request{Action: plan.Offsets, Source: Source{Name: c.Stream, Stream: true}, Allow: c.Allowed, Undoes: c.Undoes}
}

// Proposal has a row for each partition.
func (c *Rewind) Proposal() Proposal {
	table := [][]string{{"STREAM", "OLD OFFSET", "NEW OFFSET", "READ AGAIN", "SKIPPED"}}
	for _, move := range c.Moves {
		table = append(table, []string{move.Stream, move.From(), fmt.Sprint(move.Offset), text.Number(move.ReadAgain), text.Number(move.Skipped)})
	}
	p := Proposal{
		Verb: "store", Aim: fmt.Sprintf("move %s in %s", c.Consumer, c.Stream), Effect: c.Outcome(),
		Question: "Store " + text.Count(len(c.Moves), "offset") + "?",
		Sections: []Section{{Table: table}, saying("Note", c.Notes...)}, Guards: c.app.guards(c.request()),
	}
	if !c.Obstacle.IsZero() {
		p.Obstacle, p.Hazard = problem.Refusef("%s", c.Obstacle), hazard.Named(c.Obstacle)
	}
	return p
}

// Apply stores the offsets. The old ones are in the journal before any is replaced, so an undo works whatever happens next.
func (c *Rewind) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	a, req := c.app, consent.to(c.request())
	if err := a.permit(req); err != nil {
		return Outcome{}, err
	}
	if err := c.Check(ctx, a.Streams); err != nil {
		return Outcome{}, err
	}
	req.Offsets = c.Changes()
	id, err := a.record(ctx, req, offsetsCommand(c.Rewinding), func(*journal.Writer, *journal.End) error { return c.Store(ctx, a.Streams) })
	undo := remedy.Command("undo", id).In(a.NamedVhost())
	if problem.IsPartial(err) {
		err = remedy.Errorf("%w. To put the old offsets back, run: %s", err, undo)
	}
	if err != nil {
		return Outcome{}, err
	}
	step := Step{What: c.Done() + ", and read it back", Run: id}
	if c.Undoable() {
		step.Undo = undo
	}
	return Outcome{Done: []Step{step}}, nil
}

// offsetsCommand is the command line that does what the plan does, or as near as there is one.
func offsetsCommand(p *rewind.Rewinding) string {
	if p.Undoes != "" {
		return remedy.Command("undo", p.Undoes).String()
	}
	set := func(stream, when string) string {
		command := remedy.Command("stream", "offsets", stream).With(remedy.Set, p.Consumer+"="+when)
		if p.When.Client != "" {
			command = command.With(remedy.Client, string(p.When.Client))
		}
		return command.String()
	}
	if p.When.Typed != "" {
		return set(p.Stream, p.When.Typed)
	}
	var commands []string
	for _, move := range p.Moves {
		commands = append(commands, set(move.Stream, fmt.Sprint(move.Offset)))
	}
	return strings.Join(commands, " && ")
}
