package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// findStream sets Stream if the target is a stream or a super stream, and returns the target to check:
// for a super stream, its partition. The stream port is left alone unless the target may be one, since
// many brokers do not have it open.
func (p *Sending) findStream(ctx context.Context, known *topology.Map) (replay.Target, error) {
	r, t := p.Request, p.Request.Target
	var mayBeSuper bool
	var err error
	switch {
	case t.Queue != "":
		mayBeSuper, err = p.examineQueue(ctx, known)
	case t.Exchange != "" && known != nil:
		mayBeSuper = p.to.Cluster.IsSuperStream(ctx, t.Exchange).OrZero()
	}
	if err == nil && mayBeSuper {
		err = p.findPartition(ctx)
	}
	switch {
	case err != nil:
		return t, err
	case p.Stream != "":
		return replay.Target{Queue: p.Stream}, nil
	case r.ToStream:
		return t, remedy.Errorf("%w: vhost %q has no stream or super stream %q; %s shows them", broker.ErrNotFound, p.to.Settings.Vhost, t.Queue, remedy.Command("stream", "list"))
	case t.Queue != "" && t.RoutingKey != nil:
		return t, problem.Usagef("%s goes with %s, a stream or a super stream, and %q is not known to be one", remedy.RoutingKey, remedy.ToExchange, t.Queue)
	}
	return t, nil
}

// examineQueue sets Stream if the target's Queue is a plain stream.
func (p *Sending) examineQueue(ctx context.Context, known *topology.Map) (mayBeSuper bool, _ error) {
	name := p.Request.Target.Queue
	if known != nil {
		q, err := known.Queue(ctx, name)
		if errors.Is(err, management.ErrNotFound) {
			return p.to.Cluster.IsSuperStream(ctx, name).OrZero(), nil
		}
		if q.Type == topology.Stream {
			p.Stream = name
		}
		return false, err
	}
	if !p.Request.ToStream {
		return false, nil
	}
	info, err := p.to.Streams.Info(ctx, name)
	if err == nil && !info.Super {
		p.Stream = name
	}
	return info.Super, err
}

func (p *Sending) findPartition(ctx context.Context) error {
	name, key := p.Request.TargetName(), p.Request.key()
	if key == "" {
		return problem.Usagef("%q is a super stream, in which a key chooses the partition: give one with %s", name, remedy.RoutingKey)
	}
	routing, err := p.to.Streams.Route(ctx, name, key, p.Request.Client)
	if err != nil {
		return remedy.Errorf("find the partition of %q: %w. A partition that is named with %s needs no stream port", name, err, remedy.ToQueue)
	}
	partition, how, err := choose(routing, p.Request.Target.Exchange != "")
	if err != nil {
		return fmt.Errorf("super stream %q and key %q: %w", name, key, err)
	}
	p.Stream = partition
	if count := len(routing.Partitions); partition == routing.Hashed && p.Request.Client == "" && routing.Partitions[streams.Python.Partition(key, count)] != partition {
		p.Notes = append(p.Notes, remedy.Say("Python's stream client chooses another partition for this key. If its publishers use that, %s", remedy.Pass(remedy.Client).Of("python")))
	}
	p.Notes = append(p.Notes, remedy.Say("in super stream %q, key %q leads to %s %s", name, key, partition, how))
	return nil
}

// choose picks a partition as an application would. Numbered partitions are bound with the keys 0, 1
// and so on, so a customer's id of 1 is ambiguous: a stream client hashes it, and an exchange does not.
func choose(r streams.Routing, asExchange bool) (partition, how string, _ error) {
	switch {
	case r.Hashed != "" && (len(r.Bound) == 0 || !asExchange):
		return r.Hashed, "by its hash", nil
	case len(r.Bound) == 1:
		return r.Bound[0], "by its binding", nil
	case len(r.Bound) > 1:
		return "", "", remedy.Errorf("it is bound to each of %s: name one with %s", strings.Join(r.Bound, ", "), remedy.ToStream)
	}
	return "", "", fmt.Errorf("no partition is bound with it, so the message would be unroutable; the partitions are %s", strings.Join(r.Partitions, ", "))
}
