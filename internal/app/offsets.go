package app

import (
	"cmp"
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
)

// Rewinding is the request to set offsets in a stream, for the profile's guards.
func Rewinding(stream string) Request {
	return Request{Action: plan.Offsets, Source: Source{Name: stream, Stream: true}}
}

// PlanOffsetsUndo plans to put back the offsets that a run replaced. The error is a *run.UndoneError
// if that has been done.
func (a *App) PlanOffsetsUndo(ctx context.Context, record *Record, allowed hazard.Set) (*rewind.Plan, error) {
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
	return rewind.PrepareUndo(ctx, a.Streams, record.Run, record.Source, record.Request.Offsets, allowed)
}

// SetOffsets carries out a plan, and returns the id of its line in the history. confirm is as in Request.
func (a *App) SetOffsets(ctx context.Context, p *rewind.Plan, confirm string) (id string, err error) {
	req := Rewinding(p.Stream)
	req.Confirm, req.Allow, req.Undoes = confirm, p.Allowed, p.Undoes
	if err := a.permit(req); err != nil {
		return "", err
	}
	if err := p.Check(ctx, a.Streams); err != nil {
		return "", err
	}
	// The old offsets are on disk before any is replaced, so an undo works whatever happens next.
	req.Offsets = p.Changes()
	record, err := a.beginRecord(ctx, req, offsetsCommand(p))
	if err != nil {
		return "", fmt.Errorf("no offset was changed, because %w", err)
	}
	id = runID(record)
	err = p.Apply(ctx, a.Streams)
	end := endOf(err)
	if problem.IsPartial(err) {
		err = remedy.Errorf("%w. To put those back, run: %s", err, remedy.Command("undo", id).In(a.NamedVhost()))
	}
	return id, cmp.Or(err, record.Close(end))
}

// offsetsCommand is the command line that does what the plan does, or as near as there is one.
func offsetsCommand(p *rewind.Plan) string {
	if p.Undoes != "" {
		return remedy.Command("undo", p.Undoes).String()
	}
	if p.When.Typed != "" {
		return remedy.Command("stream", "offsets", p.Stream).With(remedy.Set, p.Consumer+"="+p.When.Typed).String()
	}
	var commands []string
	for _, move := range p.Moves {
		commands = append(commands, remedy.Command("stream", "offsets", move.Stream).With(remedy.Set, fmt.Sprintf("%s=%d", p.Consumer, move.Offset)).String())
	}
	return strings.Join(commands, " && ")
}
