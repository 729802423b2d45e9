package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// queue is what is known of a queue that messages may reach. Without the management API that is
// only its name, whether it exists, and its consumers.
type queue struct {
	topology.Queue
	exists bool
	// consumed means that a client was taking its messages when the run first asked.
	consumed  bool
	consumers int
	// plainReader is unknown until hasPlainReader has been asked.
	plainReader topology.Fact[bool]
	// hasStreamClients means that a client of the stream protocol reads it or has stored an offset there, or that the API fails to say.
	hasStreamClients bool
	// reached means that it has confirmed a message. Only the confirming stage uses it.
	reached bool
	// didYouMean follows the name of one that does not exist.
	didYouMean string
	room       room
	// meter is nil for a stream and for the source itself, which a run cannot overfill. tally is nil too
	// for a queue whose messages can leave it for an ordinary reason.
	meter    *meter
	tally    *tally
	warnings []remedy.Sentence
	// siblings are the queues into which its consumers' library would put failures itself.
	siblings []string
}

func (r *router) queue(ctx context.Context, name string) (*queue, error) {
	if q := r.known[name]; q != nil {
		return q, nil
	}
	q := &queue{Queue: topology.Queue{Name: name}, room: ample(), siblings: []string{name + ".dlq", name + ".parked", name + "_error"}}
	depth, err := r.describe(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case !q.exists:
		q.didYouMean = r.Topology.DidYouMean(ctx, name)
	case q.Type == topology.Stream:
		q.warnings = []remedy.Sentence{remedy.Say("%q is a stream: every reader sees the copies", name)}
		q.room = r.roomInStream(q.Queue)
		subscribers, _, subscribersErr := r.Topology.Subscribers(ctx, name)
		offsets, offsetsErr := r.Topology.StoredOffsets(ctx, name)
		q.hasStreamClients = len(subscribers)+len(offsets.OrZero()) > 0 || subscribersErr != nil || offsetsErr != nil
	case name != r.Source:
		r.watch(q, depth)
		if err := r.findRoom(ctx, q, depth); err != nil {
			return nil, err
		}
	}
	r.known[name] = q
	return q, nil
}

// describe fills in a queue's settings, and returns its depth. A queue that the run is going to declare gets
// the settings that the policies will give it.
func (r *router) describe(ctx context.Context, q *queue) (depth topology.Fact[broker.Depth], err error) {
	if q.Name != "" && q.Name == r.WillDeclare {
		q.exists, q.Type, q.Durable = true, r.declaredType, true
		if r.Topology != nil {
			q.Queue, err = r.Topology.UnderCurrentPolicies(ctx, q.Queue)
		}
		return topology.Known(broker.Depth{}), err
	}
	var settings topology.Queue
	var apiErr error
	var asking sync.WaitGroup
	if r.Topology != nil {
		asking.Go(func() { settings, apiErr = r.Topology.Queue(ctx, q.Name) })
	}
	depth, err = r.probe(ctx, q.Name)
	if asking.Wait(); err != nil {
		return depth, err
	}
	q.exists = !depth.IsAbsent()
	if q.exists && r.Topology != nil {
		if errors.Is(apiErr, management.ErrNotFound) {
			q.exists = false
			return depth, nil
		} else if apiErr != nil {
			return depth, apiErr
		}
		q.Queue = settings
		if depth.IsUnknown() && q.Counted {
			depth = topology.Known(broker.Depth{Ready: q.Ready, Consumers: q.Consumers})
		}
	}
	now, _ := depth.Get()
	q.consumers = now.Consumers
	q.consumed = now.Consumers > 0 || r.isWork && q.Polled
	return depth, nil
}

// watch gives a queue the means by which the run observes it.
func (r *router) watch(q *queue, depth topology.Fact[broker.Depth]) {
	blind := r.Topology == nil
	q.meter = &meter{
		gauge:  gauge{queue: q.Queue, blind: blind, allowed: r.allowed, isWork: r.isWork},
		broker: r.Broker, view: r.Topology, patience: r.Patience, withHeaders: !blind && r.Topology.CountsHeaders(q.Queue),
	}
	now, counted := depth.Get()
	if q.consumed || !counted || q.TTL > 0 {
		return
	}
	if !blind || !r.allowed.Has(hazard.UnknownTarget) {
		q.tally = &tally{broker: r.Broker, queue: q.Name, expected: now.Ready, binding: blind, settings: q.Queue}
		if !r.allowed.Has(hazard.FullTarget) {
			q.tally.view = r.Topology
		}
	}
}

// probe asks the broker itself, whose answer does not lag. The depth is absent if there is no such
// queue. It is unknown if the login may not ask, which says nothing of whether the queue exists.
func (r *router) probe(ctx context.Context, name string) (topology.Fact[broker.Depth], error) {
	depth, err := r.Broker.Depth(ctx, name)
	var refusal *broker.Refusal
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return topology.Absent[broker.Depth](), nil
	case errors.Is(err, broker.ErrDenied):
		return topology.Fact[broker.Depth]{}, nil
	case errors.As(err, &refusal):
		return topology.Known(broker.Depth{Consumers: 1}), nil // It is exclusive to another connection.
	}
	return topology.Known(depth), err
}

// isQueue reports whether a queue may bear this name. It asks about the first few names one by one,
// and beyond that one listing is cheaper.
func (r *router) isQueue(ctx context.Context, name string) (bool, error) {
	r.names++
	if r.names > 32 && r.Topology != nil {
		return r.Topology.HasQueue(ctx, name)
	}
	depth, err := r.probe(ctx, name)
	if err == nil && depth.IsUnknown() && r.Topology != nil {
		return r.Topology.HasQueue(ctx, name)
	}
	return !depth.IsAbsent(), err
}

// refusal explains a nack. It is certain only if the one queue on the route is known to refuse
// when full and to keep no copy; otherwise a copy may exist.
func (rt *route) refusal() (why string, certain bool) {
	for _, q := range rt.queues {
		if !q.Bounded || q.DropsHead() {
			continue
		}
		return fmt.Sprintf("queue %q refused them (it is full, at its limit of %s)", q.Name, limitsOf(q.Queue)), len(rt.queues) == 1 && q.Overflow == "reject-publish"
	}
	return fmt.Sprintf("the broker refused them with a nack for %s (it may be full, or have lost its leader)", rt.label), false
}
