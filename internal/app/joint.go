package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Search opens many queues as one look, whose rows are the messages that match where, or all of them. Its
// Take lets go of each queue as soon as it has been read.
func (a *App) Search(ctx context.Context, s Source, where string, allow ...hazard.Name) (*Look, error) {
	if err := a.checkQuery(Query{Source: s, Select: replay.Selection{Where: where}}); err != nil {
		return nil, err
	}
	set, err := a.resolve(ctx, *s.Many)
	if err != nil {
		return nil, err
	}
	parts, total := a.estate.PartsWithMessages(ctx, set.Queues), 0
	for _, part := range parts {
		total += part.Depth
	}
	return a.looks.Join(s, total, where, func(ctx context.Context, joint *Look) error {
		for _, vhost := range set.Unlisted {
			joint.Cover(source.Covered{Place: vhost.Place, Error: vhost.Why})
		}
		a.estate.Each(ctx, parts, false, func(i int) {
			covered, err := a.readInto(ctx, joint, parts[i], allow)
			if err != nil {
				covered.Error = err.Error()
			}
			joint.Cover(covered)
		})
		return ctx.Err()
	}), ctx.Err()
}

var errListFull = errors.New("it was not read, as the list is at the hold cap: open fewer queues, or raise --max-held")

func (a *App) readInto(ctx context.Context, joint *Look, part plan.Part, allow hazard.Set) (source.Covered, error) {
	covered := source.Covered{Place: part.Place, Coverage: Coverage{Total: part.Depth}}
	if part.Skipped {
		return covered, errors.New(part.Unseen)
	}
	if joint.IsFull() {
		return covered, errListFull
	}
	there, err := a.In(part.Vhost)
	if err != nil {
		return covered, err
	}
	l, err := there.Open(ctx, part.Source(joint.Source), allow...)
	if err != nil {
		_, covered.Limited = errors.AsType[*hold.LimitError](err)
		if refusal, ok := errors.AsType[*hazard.Refusal](err); ok {
			covered.Refused = refusal.Hazard
		}
		return covered, err
	}
	there.notify(l.Warnings...)
	l.Lock()
	err = l.Gather(ctx, nil)
	l.Unlock()
	err = errors.Join(err, l.Release(hold.Done))
	status := l.Status()
	covered.Coverage = status.Coverage
	covered.Limited = status.Limit > 0
	covered.LooksLeft = status.LooksLeft
	var adoptErr error
	covered.Matched, adoptErr = joint.Adopt(ctx, &look.Member{Place: part.Place, Look: l})
	return covered, cmp.Or(err, adoptErr, covered.Gap())
}

// PlanAcross is PlanRows for a joint look. If the request lists its messages, they are the given rows.
// It takes nothing from the broker.
func (a *App) PlanAcross(ctx context.Context, joint *Look, rows []int, req Request) (_ *Plan, err error) {
	req = a.fix(req)
	if req.Select.Exact == nil {
		if rows, _, err = joint.Match(ctx, joint.RowsByQueue(), req.Select); err != nil {
			return nil, err
		}
	}
	members, selections := joint.Split(rows)
	req.Source, req.Parts = joint.Source, make([]plan.Part, len(members))
	for i, m := range members {
		own := req.For(plan.Part{Place: m.Place, LiveGuard: m.Source.LiveGuard})
		own.Select = selections[i]
		req.Parts[i] = plan.Part{Place: m.Place, Depth: m.Status().Total, Request: &own}
	}
	if joint.Where() != "" {
		req = narrowToSearch(req, joint.Where())
	}
	if err := a.Check(req); err != nil {
		return nil, err
	}
	p, err := a.estate.Plan(ctx, req, func(ctx context.Context, runner *run.Runner, i int, own Request) (*plan.Plan, error) {
		return runner.PreviewRows(ctx, members[i].Look, own)
	})
	if err != nil {
		return nil, err
	}
	forget := func(result Result) { joint.ForgetAcross(a.movedBy(result), rows) }
	return &Plan{Plan: p, Summary: p.Summary(), app: a, after: forget}, nil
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

// movedBy counts by id what a run has moved out of each queue.
func (a *App) movedBy(result Result) map[source.Place]map[message.ID]int {
	moved := map[source.Place]map[message.ID]int{}
	for _, part := range result.Parts {
		var state *journal.State
		if part.Moved > 0 {
			state, _ = a.journals.Load(part.Run) // Without it the rows stay listed, and a run finds them gone.
		}
		if state != nil && !state.Copies {
			moved[part.Place] = state.Done
		}
	}
	return moved
}
