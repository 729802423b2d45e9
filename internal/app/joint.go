package app

import (
	"context"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/replay"
)

// Search opens many queues as one look, whose rows are the messages that match where, or all of them. Its
// Take lets go of each queue as soon as it has been read.
func (a *App) Search(ctx context.Context, s Source, where string, allow ...hazard.Name) (*Look, error) {
	r, err := a.newReading(ctx, Query{Source: s, Select: replay.Selection{Where: where}, Allow: allow})
	if err != nil {
		return nil, err
	}
	return a.looks.Join(s, r.set.Depth(), where, func(ctx context.Context, joint *Look) error {
		return r.visitAll(ctx, visitor{into: joint})
	}), nil
}

// splitByQueue gives a request for rows of a joint look a part for each of their queues, and returns the look at each.
func splitByQueue(ctx context.Context, joint *Look, rows []int, req Request) (_ Request, looks []*Look, err error) {
	if req.Select.Exact == nil {
		if rows, _, err = joint.Match(ctx, joint.RowsByQueue(), req.Select); err != nil {
			return req, nil, err
		}
	}
	members, selections := joint.Split(rows)
	req.Parts = make([]plan.Part, len(members))
	for i, m := range members {
		own := req.For(plan.Part{Place: m.Place})
		own.Source, own.Select = m.Source, selections[i]
		req.Parts[i] = plan.Part{Place: m.Place, Depth: m.Status().Total, Request: &own}
		looks = append(looks, m.Look)
	}
	if joint.Where() != "" {
		req = narrowToSearch(req, joint.Where())
	}
	return req, looks, nil
}

// narrowToSearch makes the request say, for its command line, what the search had narrowed it to.
func narrowToSearch(req Request, where string) Request {
	scope := Scope{Vhosts: req.Source.Many.Vhosts, AllVhosts: req.Source.Many.AllVhosts}
	for _, part := range req.Parts {
		if !slices.Contains(scope.Names, part.Queue) {
			scope.Names = append(scope.Names, part.Queue)
		}
	}
	req.Source.Many = &scope
	switch s := &req.Select; {
	case s.Exact != nil, s.Where == where:
	case s.Where == "":
		s.Where, s.All = where, false
	default:
		s.Where = "(" + where + ") && (" + s.Where + ")"
	}
	return req
}
