package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// In a cluster, only a node that has a replica of a stream can serve it, over either protocol. This
// file finds such a node.

const (
	// An address that has led to one node sameNodeTries times is taken to lead to no other. One that
	// has shown itself to be a load balancer is given balancerTries.
	sameNodeTries = 4
	balancerTries = 24
)

// subscription is a connection that is subscribed to a stream. The caller releases it.
type subscription struct {
	*link
	// oldest is the lowest offset that retention has left.
	oldest int64
}

// subscribe tries the connection that served the stream before, and then looks for a replica.
func (c *Client) subscribe(ctx context.Context, stream string, start wire.Start) (subscription, error) {
	for conn := c.takeIdle(ctx, stream); conn != nil; conn = c.takeIdle(ctx, stream) {
		if s, err := c.subscribeOn(ctx, conn, stream, start); err == nil {
			return s, nil
		}
		conn.Close() // It may have died long ago, so only a new connection's failure counts.
	}
	search := replicaSearch{Client: c, stream: stream, start: start}
	return search.run(ctx)
}

func (c *Client) subscribeOn(ctx context.Context, conn *link, stream string, start wire.Start) (subscription, error) {
	oldest, err := conn.Oldest(ctx, stream)
	if err != nil {
		return subscription{}, err
	}
	if err := conn.Subscribe(ctx, stream, start); err != nil {
		return subscription{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servedBy[stream] = conn.address
	return subscription{conn, oldest}, nil
}

// replicaSearch is one search over the stream protocol.
type replicaSearch struct {
	*Client
	stream string
	start  wire.Start

	// met are the nodes that turned out to have no replica, and replicas those that they say have
	// one, by their advertised addresses.
	met, replicas []string
	// direct means that those addresses can be dialled from here. See wire.Conn.Direct.
	direct bool
}

func (s *replicaSearch) run(ctx context.Context) (subscription, error) {
	for try := 1; try <= s.tries(); try++ {
		conn, err := s.dialAny(ctx)
		if err != nil {
			return subscription{}, err
		}
		if found, err := s.ask(ctx, conn); !errors.Is(err, wire.NotAvailable) {
			return found, s.explain(ctx, s.stream, err)
		}
		if s.direct && !s.shareAnAddress() {
			break
		}
	}
	others := s.addresses()
	if s.direct {
		others = slices.Concat(s.replicas, others)
	}
	var failures []string
	for _, address := range others {
		conn, err := s.dial(ctx, address)
		if err == nil {
			var found subscription
			if found, err = s.ask(ctx, conn); !errors.Is(err, wire.NotAvailable) {
				return found, s.explain(ctx, s.stream, err)
			}
		}
		if port, ok := errors.AsType[*portError](err); ok {
			failures = append(failures, fmt.Sprintf("%s: %v", address, port.cause))
		}
	}
	if ctx.Err() != nil {
		return subscription{}, ctx.Err()
	}
	return subscription{}, &portError{s.entry(), s.failure(failures)}
}

func (s *replicaSearch) tries() int {
	if len(s.met) > 1 || s.shareAnAddress() {
		return balancerTries
	}
	return sameNodeTries
}

// shareAnAddress is true of nodes that all advertise their load balancer.
func (s *replicaSearch) shareAnAddress() bool {
	return slices.ContainsFunc(s.met, func(node string) bool { return slices.Contains(s.replicas, node) })
}

// ask subscribes on a new connection. A node that has no replica is asked which nodes have.
func (s *replicaSearch) ask(ctx context.Context, conn *link) (subscription, error) {
	found, err := s.subscribeOn(ctx, conn, s.stream, s.start)
	if err == nil {
		return found, nil
	}
	defer conn.Close()
	if errors.Is(err, wire.NotAvailable) && !slices.Contains(s.met, conn.Advertised()) {
		s.met = append(s.met, conn.Advertised())
		s.direct = s.direct || conn.Direct(ctx)
		if replicas, err := conn.Replicas(ctx, s.stream); err == nil && len(replicas) > 0 {
			s.replicas = replicas
		}
	}
	return subscription{}, err
}

var errNoReplica = errors.New("its node has no replica of the stream")

func (s *replicaSearch) failure(failures []string) error {
	replicas := strings.Join(s.replicas, ", ")
	switch {
	case len(s.replicas) == 0:
		return fmt.Errorf("%w, and no node that has one is running with its stream port open", errNoReplica)
	case !s.direct:
		return fmt.Errorf("%w. The nodes that have one call themselves %s, which is not dialled from behind a proxy or a port-forward", errNoReplica, replicas)
	case len(failures) == 0:
		return fmt.Errorf("%w, and the replicas at %s are not available", errNoReplica, replicas)
	}
	return fmt.Errorf("%w, and the nodes that have one cannot be reached: %s", errNoReplica, strings.Join(failures, "; "))
}

// onReplica opens a stream over AMQP 0-9-1, on whichever of the configured nodes will serve it.
func onReplica[T any](ctx context.Context, b basic, stream string, open func(*broker.Client) (T, error)) (T, error) {
	opened, err := open(b.amqp)
	if !broker.MayLackReplica(err) {
		return opened, err
	}
	queue, known := b.cfg.Cluster.Placement(ctx, stream).Get()
	if known && queue.Type != topology.Stream {
		return opened, b.notFound(stream)
	}
	for range sameNodeTries {
		for _, address := range b.cfg.Broker.Addresses {
			node := b.cfg.Broker
			node.Addresses = []string{address}
			if opened, err := open(broker.New(node)); !broker.MayLackReplica(err) && !errors.Is(err, broker.ErrLost) {
				return opened, err
			}
		}
	}
	if !known {
		refusal, _ := errors.AsType[*broker.Refusal](err)
		return opened, remedy.Errorf("%w, or none with a replica on a node that %s leads to; the broker says %q", b.notFound(stream), remedy.URL, refusal.Reason)
	}
	return opened, &noReplicaError{stream, queue.Members}
}

var errNodeDown = errors.New("its node is down or still starting")

// isOutOfReach reports whether err is about the nodes of one stream, while the broker itself answers.
func isOutOfReach(err error) bool {
	_, lacksReplica := errors.AsType[*noReplicaError](err)
	return lacksReplica || errors.Is(err, errNodeDown)
}

// noReplicaError means that a stream exists, but on no node that AMQP 0-9-1 leads to.
type noReplicaError struct {
	stream string
	// members are the names of the nodes that it is on.
	members []string
}

func (e *noReplicaError) Error() string { return e.Sentence().Text }

func (e *noReplicaError) Sentence() remedy.Sentence {
	return remedy.Say("stream %q has no running replica on a node that %s leads to. It is kept on %s: "+
		"connect to one of those, start it if it is down, or add a replica with rabbitmq-streams add_replica",
		e.stream, remedy.URL, strings.Join(e.members, ", "))
}

func (e *noReplicaError) Is(target error) bool { return target == broker.ErrLost }
