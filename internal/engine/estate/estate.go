package estate

import (
	"context"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
)

// Estate reads, plans and runs over the queues of one broker. It is safe for concurrent use.
type Estate struct {
	// Home is the runner of the connection's own vhost, and In returns that of any vhost.
	Home *run.Runner
	In   func(vhost string) (*run.Runner, error)

	mu sync.Mutex
	// entered is the vhost that was last worked in alone.
	entered string
}

// PartsWithMessages returns a part for each queue that may have messages. The others are left untouched.
func (e *Estate) PartsWithMessages(ctx context.Context, queues []Queue) []plan.Part {
	parts := []plan.Part{}
	for _, q := range queues {
		e.enter(q.Vhost)
		if part, empty := e.measure(ctx, q); !empty {
			parts = append(parts, part)
		}
	}
	return parts
}

// measure takes a queue for empty only if the listing and the queue itself agree. Whatever goes wrong
// here, the look will meet too, and report.
func (e *Estate) measure(ctx context.Context, q Queue) (part plan.Part, empty bool) {
	part = plan.Part{Place: q.Place, Depth: q.Depth, Bytes: q.Bytes, LiveGuard: q.LiveGuard}
	if q.Down && q.Type == topology.Classic {
		// The broker would take a minute to say so. A quorum queue may have a new leader by its turn.
		part.Skipped, part.Unseen = true, "it is down, until its node is running again"
		return part, false
	}
	runner, err := e.In(q.Vhost)
	if err != nil || q.Down || q.Type == "" || q.Type == topology.Stream {
		return part, false
	}
	now, err := runner.Vhost.Depth(ctx, q.Queue)
	if err != nil {
		return part, false
	}
	part.Depth = now.Ready + min(q.Held, max(q.Depth-now.Ready, 0))
	if q.Depth > 0 {
		part.Bytes = q.Bytes * int64(part.Depth) / int64(q.Depth)
	}
	// A consumer may be a colleague's look, which holds all that the queue has.
	if q.Depth > 0 || now.Ready > 0 || now.Consumers > 0 {
		return part, false
	}
	if q.Type != topology.Quorum {
		return part, true
	}
	// It may be empty because it dropped what a killed look had saved.
	here, err := runner.Vhost.Identity(ctx)
	return part, err == nil && !hold.HasUnfinishedBusiness(runner.Journals, here, q.Queue)
}

// Unread returns a part that is skipped for each vhost that could not be listed.
func (s Set) Unread() (parts []plan.Part) {
	for _, vhost := range s.Unlisted {
		parts = append(parts, plan.Part{Place: vhost.Place, Skipped: true, Unseen: vhost.Why})
	}
	return parts
}

// anchor returns the runner of the vhost that a plan or a run is recorded under. It is the connection's
// own, unless the request names its vhosts: the login may then have no access to that one.
func (e *Estate) anchor(request plan.Request) (*run.Runner, error) {
	scope := request.Source.Many
	i := slices.IndexFunc(request.Parts, func(p plan.Part) bool { return p.Queue != "" })
	switch {
	case scope.NamesVhosts() && i >= 0:
		e.enter(request.Parts[i].Vhost)
		return e.In(request.Parts[i].Vhost)
	case len(scope.Vhosts) > 0:
		return e.In(scope.Vhosts[0])
	}
	return e.Home, nil
}

func (e *Estate) identity(ctx context.Context, request plan.Request) (journal.Broker, error) {
	runner, err := e.anchor(request)
	if err != nil {
		return journal.Broker{}, err
	}
	return runner.Vhost.Identity(ctx)
}

// CheckSame keeps a plan or a run off a broker that it was not made for, as vhost.Client's does.
func (e *Estate) CheckSame(ctx context.Context, request plan.Request, then journal.Broker, what string, allowed hazard.Set) error {
	runner, err := e.anchor(request)
	if err != nil {
		return err
	}
	return runner.Vhost.CheckSame(ctx, then, what, allowed)
}
