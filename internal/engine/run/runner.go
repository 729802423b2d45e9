// Package run previews a change to messages, and carries it out across lost connections and across processes.
//
// A plan and a run are always over a set of sources, and one queue, stream or file is a set of one. Each source is a
// part, which has a journal and, when its turn comes, a transfer. The rules about messages are all in the transfer,
// so they are the same for a queue whether it is alone or one of 600. The Run decides only when each part has its turn.
package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Runner previews, starts and resumes the runs of a connection to one vhost. It is safe for concurrent use.
type Runner struct {
	Vhost *vhost.Client
	// In returns the runner of any vhost of the same broker, and Destination the vhost that a target is in.
	In          func(vhost string) (*Runner, error)
	Destination func(replay.Target) (*vhost.Client, error)
	Looks       *look.Opener
	Journals    *journal.Store
	Reader      *letter.Reader
	// Operator and Describe say in the history who made a run, and by what command.
	Operator string
	Describe func(plan.Request) string
	// Timeout is how long an absent broker is waited for.
	Timeout time.Duration
	// Events hears what happens in each run. It may be called from any goroutine.
	Events func(Event)

	mu sync.Mutex
	// entered is the vhost that was last worked in alone.
	entered string
}

// partsOf returns the sources of a request. A request over many must have been given its parts.
func (rn *Runner) partsOf(request plan.Request) []plan.Part {
	if request.Source.Many != nil {
		return request.Parts
	}
	return []plan.Part{{Place: source.Place{Vhost: rn.Vhost.Settings.Vhost, Queue: request.Source.Name}, Request: &request}}
}

// home returns the vhost that a plan or a run is recorded under. That is the connection's own, with two exceptions. A
// file has no broker, so its run belongs to the one that it sends to. And where a request names its vhosts, the login
// may have no access to the connection's.
func (rn *Runner) home(request plan.Request) (*vhost.Client, error) {
	scope := request.Source.Many
	first := slices.IndexFunc(request.Parts, func(p plan.Part) bool { return p.Queue != "" })
	name := rn.Vhost.Settings.Vhost
	switch {
	case scope == nil && request.Source.Name == "":
		return rn.Destination(request.Target)
	case scope == nil:
	case scope.NamesVhosts() && first >= 0:
		name = request.Parts[first].Vhost
		rn.enter(name)
	case len(scope.Vhosts) > 0:
		name = scope.Vhosts[0]
	}
	there, err := rn.In(name)
	if err != nil {
		return nil, err
	}
	return there.Vhost, nil
}

// identifyHome returns a request's home, and which broker that is.
func (rn *Runner) identifyHome(ctx context.Context, request plan.Request) (*vhost.Client, journal.Broker, error) {
	home, err := rn.home(request)
	if err != nil {
		return nil, journal.Broker{}, err
	}
	here, err := home.Identity(ctx)
	return home, here, err
}

// CheckSame keeps a plan or a run off a broker that it was not made for, as vhost.Client's does.
func (rn *Runner) CheckSame(ctx context.Context, request plan.Request, then journal.Broker, what string, allowed hazard.Set) error {
	home, err := rn.home(request)
	if err != nil {
		return err
	}
	return home.CheckSame(ctx, then, what, allowed)
}
