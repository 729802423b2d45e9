package estate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/replay"
)

// Previewer makes the plan for the part at an index. It may return an error along with a plan.
type Previewer func(ctx context.Context, runner *run.Runner, index int, own plan.Request) (*plan.Plan, error)

// Reading is the Previewer that reads the queue and lets go of it at once.
func Reading(ctx context.Context, runner *run.Runner, _ int, own plan.Request) (*plan.Plan, error) {
	p, look, err := runner.Preview(ctx, own)
	if err != nil {
		return nil, err
	}
	return p, look.Close()
}

// Plan works out what a request would do to each of its parts. Nothing stays held: a run takes the
// planned messages again, by their ids. A queue that cannot be planned is a gap in the plan.
func (e *Estate) Plan(ctx context.Context, request plan.Request, preview Previewer) (*plan.Plan, error) {
	here, err := e.identity(ctx, request)
	if err != nil {
		return nil, err
	}
	rooms := roomsOf(request)
	outcomes := make([]plan.Outcome, len(request.Parts))
	left := request.Select.Limit
	e.Each(ctx, request.Parts, left > 0, func(i int) {
		part, o := request.Parts[i], &outcomes[i]
		own, limited := request.For(part), request.Select.Limit > 0 && part.Request == nil
		if limited && left == 0 {
			return
		}
		if limited {
			own.Select.Limit = left
		}
		own.Rooms = rooms[destinationVhost(request, part.Vhost)]
		*o = e.planPart(part, func(runner *run.Runner) (*plan.Plan, error) { return preview(ctx, runner, i, own) })
		if limited && o.Plan != nil {
			left -= min(mostSelected(o.Plan), left)
		}
	})
	outcomes = slices.DeleteFunc(outcomes, func(o plan.Outcome) bool { return o.Plan == nil && o.Err == nil })
	if err := cmp.Or(ctx.Err(), commonFailure(outcomes)); err != nil {
		return nil, err
	}
	return plan.Combine(request, here, outcomes), nil
}

func (e *Estate) planPart(part plan.Part, preview func(*run.Runner) (*plan.Plan, error)) plan.Outcome {
	if part.Skipped {
		return plan.Outcome{Part: part, Err: problem.Refuse(errors.New(part.Unseen))}
	}
	runner, err := e.In(part.Vhost)
	if err != nil {
		return plan.Outcome{Part: part, Err: err}
	}
	p, err := preview(runner)
	return plan.Outcome{Part: part, Plan: p, Err: err}
}

// commonFailure returns the error that every queue has met alike. Such an error, as for a misspelt
// target, is the request's and no queue's.
func commonFailure(outcomes []plan.Outcome) error {
	for _, o := range outcomes {
		if o.Plan != nil || problem.Refused(o.Err) || problem.IsPartial(o.Err) {
			return nil
		}
	}
	if len(outcomes) == 0 {
		return nil
	}
	return outcomes[0].Err
}

// mostSelected is how many messages the run of a plan for one queue could select. Where the plan is
// only a sample, that is every message that it has not seen, too.
func mostSelected(p *plan.Plan) int {
	s := p.Summary()
	if !p.IsSample() {
		return s.Matched
	}
	return s.Matched + s.Total + s.Elsewhere - s.Scanned
}

// roomsOf makes one count of the targets' free room for each site that a request sends into.
func roomsOf(request plan.Request) map[string]*replay.Rooms {
	rooms := map[string]*replay.Rooms{}
	for _, part := range request.Parts {
		rooms[destinationVhost(request, part.Vhost)] = new(replay.Rooms)
	}
	return rooms
}

// destinationVhost names the vhost that a part sends into. With a target on another profile it is one for them all.
func destinationVhost(request plan.Request, vhost string) string {
	if request.Target.Profile != "" {
		return ""
	}
	return vhost
}
