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
	// room is how many more messages it takes before it drops its oldest, if that is certain.
	room     int64
	dropping bool
	warnings []string
	// siblings are the queues into which its consumers' library would put failures itself.
	siblings []string
}

func (r *router) queue(ctx context.Context, name string) (*queue, error) {
	if q := r.known[name]; q != nil {
		return q, nil
	}
	q := &queue{Queue: topology.Queue{Name: name}}
	exists, depth, err := r.probe(ctx, name)
	if err != nil {
		return nil, err
	}
	q.exists, q.consumers = exists, depth.Consumers
	if q.exists && r.Topology != nil {
		if q.Queue, err = r.Topology.Queue(ctx, name); errors.Is(err, management.ErrNotFound) {
			q.exists = false
		} else if err != nil {
			return nil, err
		}
	}
	if q.exists = q.exists || name != "" && name == r.WillDeclare; !q.exists {
		q.didYouMean = r.Topology.DidYouMean(ctx, name)
	}
	q.siblings = []string{name + ".dlq", name + ".parked", name + "_error"}
	if name != r.Source {
		q.warnings = warnings(q.Queue)
		q.dropping, q.room = q.DropsHead() && q.MaxLength > 0 && q.consumers == 0, q.MaxLength-int64(depth.Ready)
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

// probe asks the broker itself, whose answer does not lag.
func (r *router) probe(ctx context.Context, name string) (exists bool, depth broker.Depth, err error) {
	depth, err = r.Broker.Depth(ctx, name)
	var refusal *broker.Refusal
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return false, depth, nil
	case errors.As(err, &refusal):
		return true, broker.Depth{Consumers: 1}, nil // It is another connection's, or not ours to ask about.
	}
	return true, depth, err
}

// isQueue asks about the first few names one by one. Beyond that one listing is cheaper.
func (r *router) isQueue(ctx context.Context, name string) (bool, error) {
	if r.names++; r.names > 32 && r.Topology != nil {
		return r.Topology.HasQueue(ctx, name)
	}
	exists, _, err := r.probe(ctx, name)
	return exists, err
}

// reserve takes a place for one message in each queue that would otherwise drop another for it. The
// broker confirms such a publish like any other.
func (rt *route) reserve() *Obstacle {
	for _, q := range rt.queues {
		if q.dropping && q.room <= 0 {
			return guard("queue %q has no consumer and would be full, at its drop-head limit of %d, so each would push another message out: drain it, or pass --force", q.Name, q.MaxLength)
		}
	}
	for _, q := range rt.queues {
		q.room--
	}
	return nil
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
