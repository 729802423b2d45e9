package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// noOrigin explains why a message that names no origin stays. Where the vhost's bindings point to one
// queue it offers that queue, but does not take it: they are today's, and the failure was earlier.
func (r *router) noOrigin(ctx context.Context, l *letter.Letter) (*Obstacle, error) {
	origin := l.Failure().Origin
	queue, evidence, err := r.likelyOrigin(ctx, l)
	switch {
	case err != nil:
		return nil, err
	case queue != "":
		return obstacle("no origin is recorded, but %s: send them there with %s", evidence, remedy.ToQueue.Of(queue)), nil
	case origin.HasRoute:
		return obstacle("no origin is known (%s): name a target with %s, or take their first route again with %s", origin.Evidence, remedy.ToQueue, remedy.ViaExchange), nil
	}
	return obstacle("no origin is known (%s): name a target with %s", origin.Evidence, remedy.ToQueue), nil
}

// likelyOrigin returns the one queue that the message can have come from, or "" if there is not just one.
func (r *router) likelyOrigin(ctx context.Context, l *letter.Letter) (queue, evidence string, _ error) {
	if r.Topology == nil {
		return "", "", nil
	}
	if origin := l.Failure().Origin; origin.HasRoute {
		reach, err := r.Topology.Route(ctx, origin.Exchange, []string{origin.RoutingKey}, l.Content().Headers)
		if err != nil {
			return "", "", err
		}
		if all := reach.Candidates(); len(all) == 1 && !reach.Unknown && all[0] != l.Queue {
			return all[0], fmt.Sprintf("their first route, by exchange %q, reaches only queue %q", origin.Exchange, all[0]), nil
		}
	}
	if feeders := r.Topology.Feeders(ctx, l.Queue); len(feeders) == 1 {
		return feeders[0], fmt.Sprintf("only queue %q dead-letters into %q", feeders[0], l.Queue), nil
	}
	return "", "", nil
}

// doubtName holds back a message whose first route does not lead to the queue that its failure queue
// is named after. Several services can share orders.dlq while one of them has the queue orders.
func (r *router) doubtName(ctx context.Context, origin convention.Origin) (*Obstacle, error) {
	if r.Topology == nil || !origin.HasRoute || origin.Exchange == "" {
		return nil, nil
	}
	reach, err := r.Topology.Route(ctx, origin.Exchange, []string{origin.RoutingKey}, nil)
	all := reach.Candidates()
	if err != nil || reach.Unknown || reach.ByHeaders || len(all) == 0 || slices.Contains(all, origin.Queue) {
		return nil, err
	}
	why := fmt.Sprintf("%s suggests that they failed in %q, but their first route, by exchange %q,", origin.Evidence, origin.Queue, origin.Exchange)
	if len(all) == 1 {
		return obstacle("%s reaches only queue %q: send them there with %s", why, all[0], remedy.ToQueue.Of(all[0])), nil
	}
	return obstacle("%s reaches %s: name a target with %s, or go that way with %s", why, list(all), remedy.ToQueue, remedy.ViaExchange), nil
}

// isElsewhere reports whether the origin is a queue of another vhost than the one that is sent into.
func (r *router) isElsewhere(origin convention.Origin) bool {
	there := origin.Elsewhere
	switch {
	case there == convention.Place{}:
		return false
	case r.target.Profile != "":
		return false // The operator has said where the origins are.
	}
	return there.Host != "" || r.Topology == nil || r.Topology.Vhost() != there.Vhost
}

func originElsewhere(origin convention.Origin) *Obstacle {
	return guard("they failed in queue %q of %s and were shovelled or federated here, where a queue of that name is another queue: "+
		"send them back with %s, or name the target with %s", origin.Queue, origin.Elsewhere, remedy.ToProfile, remedy.Either(remedy.ToQueue, remedy.Redirect))
}

func (r *router) originGone(ctx context.Context, origin convention.Origin) (*Obstacle, error) {
	why := fmt.Sprintf("their origin, queue %q, no longer exists", origin.Queue)
	if convention.Ephemeral(origin.Queue) {
		why += " (it belonged to one consumer)"
	}
	if !origin.HasRoute || origin.Exchange == "" {
		return obstacle("%s: declare it, or name another with %s", why, remedy.Either(remedy.Redirect, remedy.ToQueue)), nil
	}
	bound := ""
	if r.Topology != nil {
		reach, err := r.Topology.Route(ctx, origin.Exchange, []string{origin.RoutingKey}, nil)
		if err != nil {
			return nil, err
		}
		bound = ", which now reaches " + list(reach.Candidates())
	}
	return obstacle("%s. They came by exchange %q with key %q%s: go that way with %s, or name a queue with %s",
		why, origin.Exchange, origin.RoutingKey, bound, remedy.ViaExchange, remedy.Either(remedy.Redirect, remedy.ToQueue)), nil
}
