package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/topology"
)

// queue is what is known of a queue that messages may reach. Without the management API that is
// only its name, whether it exists, and its consumers.
type queue struct {
	topology.Queue
	exists    bool
	consumers int
	// didYouMean follows the name of one that does not exist.
	didYouMean string
	room       room
	// gauge is set if the queue drops its head when full, and has no consumer.
	gauge *gauge
	// tally is set if the queue's limits are unknown, so that its room can only be counted afterwards.
	tally    *tally
	warnings []string
	// siblings are the queues into which its consumers' library would put failures itself.
	siblings []string
}

func (r *router) queue(ctx context.Context, name string) (*queue, error) {
	if q := r.known[name]; q != nil {
		return q, nil
	}
	q := &queue{Queue: topology.Queue{Name: name}}
	depth, err := r.probe(ctx, name)
	if err != nil {
		return nil, err
	}
	q.exists = !depth.IsAbsent()
	if q.exists && r.Topology != nil {
		if q.Queue, err = r.Topology.Queue(ctx, name); errors.Is(err, management.ErrNotFound) {
			q.exists, q.Name = false, name
		} else if err != nil {
			return nil, err
		}
		if depth.IsUnknown() && q.Counted {
			depth = topology.Known(broker.Depth{Ready: q.Ready, Consumers: q.Consumers})
		}
	}
	now, _ := depth.Get()
	q.consumers = now.Consumers
	if name != "" && name == r.WillDeclare {
		q.exists = true
	}
	if !q.exists {
		q.didYouMean = r.Topology.DidYouMean(ctx, name)
	}
	if err := r.measure(ctx, q, depth); err != nil {
		return nil, err
	}
	q.siblings = []string{name + ".dlq", name + ".parked", name + "_error"}
	if name != r.Source {
		q.warnings = warnings(q.Queue)
	}
	r.known[name] = q
	return q, nil
}

func warnings(q topology.Queue) (all []string) {
	warn := func(applies bool, text string) {
		if applies {
			all = append(all, fmt.Sprintf("%q %s", q.Name, text))
		}
	}
	warn(q.DropsHead(), "has a drop-head length limit: when full it drops its oldest messages; pace with --max-target-depth")
	warn(q.Overflow == "reject-publish-dlx" && !q.DropsHead(), "dead-letters what it refuses when full, so a refused message is then there twice")
	warn(q.TTL > 0, fmt.Sprintf("expires messages after %s", q.TTL))
	warn(q.Type == topology.Stream, "is a stream: every reader sees the copies, and it drops table and array headers whose names lack x-")
	return all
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
		limit := fmt.Sprint(q.MaxLength)
		if q.MaxLength == 0 && q.MaxBytes > 0 {
			limit = fmt.Sprintf("%d bytes", q.MaxBytes)
		}
		return fmt.Sprintf("queue %q refused them (it is full, at its limit of %s)", q.Name, limit), len(rt.queues) == 1 && q.Overflow == "reject-publish"
	}
	return fmt.Sprintf("the broker refused them with a nack for %s (it may be full, or have lost its leader)", rt.label), false
}
