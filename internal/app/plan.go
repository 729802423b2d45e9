package app

import (
	"context"
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/replay"
)

// Plan is the Change that moves messages: a plan together with the look in which it was made.
type Plan struct {
	*plan.Plan
	plan.Summary
	// Shown, if set, is the command that the operator was shown, which the history then has. Rows that were picked on a
	// screen have no flags of their own, so a command that is made of the request would lack the selection.
	Shown string

	app *App
	// look is nil for a plan that has read many queues, and holds none of them. browsed means that the look is the caller's.
	look    *Look
	browsed bool
}

// Check finds the mistakes in a request that need no broker.
func (a *App) Check(req Request) error { return a.runner.Check(req) }

// Plan reads a request's source and works out what would happen. A queue stays held, so that Apply
// acts on the very messages that were seen: Close the plan.
func (a *App) Plan(ctx context.Context, req Request) (*Plan, error) {
	req, err := a.expand(ctx, a.fix(req))
	if err != nil {
		return nil, err
	}
	p, look, err := a.runner.Preview(ctx, req)
	if err != nil {
		return nil, err
	}
	return &Plan{Plan: p, Summary: p.Summary(), app: a, look: look}, nil
}

// PlanRows works out what a request would do to the rows that a look has read, whether or not it still holds them.
// The request's Source is the look's. If it lists its messages by id, they are the given rows: in a look at many
// queues, an id alone does not say which queue is meant.
func (a *App) PlanRows(ctx context.Context, look *Look, rows []int, req Request) (_ *Plan, err error) {
	req.Source = look.Source
	req, members := a.fix(req), []*Look{look}
	if req.Source.Many != nil {
		if req, members, err = splitByQueue(ctx, look, rows, req); err != nil {
			return nil, err
		}
	}
	p, err := a.runner.PreviewRows(ctx, req, members...)
	if err != nil {
		return nil, err
	}
	return &Plan{Plan: p, Summary: p.Summary(), app: a, look: look, browsed: true}, nil
}

// LoadPlan returns the request of a saved plan, after checking that it was made for this broker.
func (a *App) LoadPlan(ctx context.Context, path string, allowed hazard.Set) (Request, error) {
	req, madeFor, err := plan.Load(path)
	if err != nil {
		return Request{}, err
	}
	allowed = a.Allowing(allowed)
	req.Allow, req.Again = req.Allow.With(allowed...), allowed.Has(hazard.Duplicate)
	return req, a.runner.CheckSame(ctx, req, madeFor, "the plan", allowed)
}

// WithPace returns the same plan at another pace.
func (p *Plan) WithPace(pace replay.Pace) *Plan {
	paced := *p
	paced.Plan = p.Plan.WithPace(pace)
	return &paced
}

// Gap is a *PartialError if the selection may lie among messages that the plan has not seen.
func (p *Plan) Gap() error {
	if gap := p.Unseen(); gap != nil {
		return problem.Partial(fmt.Errorf("%s: %w", p.Source, gap))
	}
	return nil
}

// Close releases what App.Plan took. A plan made from a look's rows leaves that as it is.
func (p *Plan) Close() error {
	if p.browsed || p.look == nil {
		return nil
	}
	return p.look.Close()
}
