package replay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// This file has what differs for a message that travels over AMQP 1.0. That protocol has no BCC, and
// can address the default exchange only by a queue's name.

// chooseProtocol has a message go over AMQP 0-9-1 if the broker has no other, and says what its protocol is going to change.
func (m *Mover) chooseProtocol(ctx context.Context, l *letter.Letter, step *Step) error {
	if step.out.Native == nil {
		if step.out.Properties.NativeProperties == (message.NativeProperties{}) {
			return nil
		}
		step.out.Native = amqp10.Blank() // An edit has given it a subject or the like.
	}
	if m.router.version == "" {
		server, err := m.Site.Broker.Ping(ctx)
		if err != nil {
			return err
		}
		m.router.version = server.Version
	}
	step.rewrites, step.warnings = slices.Clip(step.rewrites), slices.Clip(step.warnings)
	if !topology.MayHave(m.router.version, topology.NativeMessages) {
		step.out.Native, step.out.Properties.NativeProperties = nil, message.NativeProperties{}
		const drops = "they have what only AMQP 1.0 carries, such as a subject, and a broker before RabbitMQ 4.0 gets them without that"
		if l.InStream {
			step.warn(drops)
		} else {
			step.risks(hazard.Converted, drops)
		}
		return nil
	}
	step.rewrites = append(step.rewrites, "publish over AMQP 1.0")
	if step.out.Headers.Has(message.HeaderDeath) {
		step.rewrites = append(step.rewrites, "x-opt-deaths moves into "+message.HeaderKept+", since only the broker may write it")
	}
	if at, err := time.Parse(time.RFC3339, step.out.Properties.AbsoluteExpiryTime); err == nil && m.Mode == Resend && at.Before(time.Now()) {
		step.warnings = append(step.warnings, pastExpiry)
	}
	return nil
}

// mqttQueue starts the name of the queue that the broker keeps for an MQTT client's subscriptions.
const mqttQueue = "mqtt-subscription-"

// checkReaders adds the hazards that lie in which protocol a target's consumers speak.
func (m *Mover) checkReaders(ctx context.Context, step *Step) {
	p := &step.out.Properties
	// MQTT has none of these, and nothing else tells its messages from others.
	mayBeMQTT := p.MessageID == "" && p.Timestamp.IsZero() && p.Type == "" && p.AppID == "" && p.Subject == ""
	for _, q := range step.route.queues {
		switch {
		case step.requeued:
		case strings.HasPrefix(q.Name, mqttQueue) && mayBeMQTT:
			step.risks(hazard.Converted, "the consumer of %q speaks MQTT, and a copy of an MQTT 5 message lacks its repeated user properties, "+
				"its payload format and its expiry. One of MQTT 3 loses nothing", q.Name)
		case step.out.Native != nil && m.router.hasPlainReader(ctx, q) && amqp10.BreaksReaders(step.out):
			step.risks(hazard.WrongFormat, "queue %q has a consumer over AMQP 0-9-1, which the broker would disconnect at their header that is a UUID: "+
				"remove that with %s", q.Name, remedy.RemoveHeader)
		}
	}
}

// hasPlainReader reports whether a queue is known to have a consumer over AMQP 0-9-1. Only such a one has a channel.
func (r *router) hasPlainReader(ctx context.Context, q *queue) bool {
	if q.plainReader.IsUnknown() {
		var consumers topology.Consumers
		if q.consumers > 0 && r.Topology != nil {
			consumers = r.Topology.Consumers(ctx, q.Name).OrZero()
		}
		q.plainReader = topology.Known(slices.ContainsFunc(consumers, func(c topology.Consumer) bool { return len(c.Channel) > 0 && c.Tag != broker.ConsumerTag }))
	}
	return q.plainReader.OrZero()
}

// checkConverted keeps a message as it is if this copy of it may not be whole.
func (m *Mover) checkConverted(l *letter.Letter, step *Step) error {
	if !l.Converted {
		return nil
	}
	refusal := hazard.Refuse(hazard.Converted, "they seem to have been published over AMQP 1.0, but were read over AMQP 0-9-1, which leaves out "+
		"a subject and more: run this again, and it reads them over AMQP 1.0 if their queue allows that")
	switch {
	case m.Caught:
		refusal = hazard.Refuse(hazard.Converted, "they may have been published over AMQP 1.0, and a catch reads over AMQP 0-9-1, which leaves out "+
			"a subject and more: to move them whole, stop the queue's consumers and %s", remedy.LeaveOut(remedy.Catch))
	case l.Native != nil:
		refusal = hazard.Refuse(hazard.Converted, "they were read over AMQP 1.0, which leaves out the nested headers of a message that "+
			"was published over AMQP 0-9-1: lift the queue's delivery limit with protect, if it has one, and run this again")
	}
	if !m.Allowed.Has(hazard.Converted) {
		return ObstacleOf(refusal)
	}
	step.warn("%s", refusal.Why)
	return nil
}

// nativeRoute adapts the route to a queue. The message goes the way that it first came if that reaches no other
// queue, so that its consumer sees the same exchange and key. Otherwise it goes by the queue's name.
func (r *router) nativeRoute(ctx context.Context, direct *route, first firstFailure, headers message.Table) (*route, error) {
	id := nativeKey{direct, first.origin.Queue, first.death.Reason}
	if rt := r.native[id]; rt != nil {
		return rt, nil
	}
	origin, name := first.origin, direct.queues[0].Name
	rt := direct.copy()
	rt.key, rt.bcc = name, ""
	isOwnWay, err := r.reachesOnly(ctx, origin, name, headers)
	if err != nil {
		return nil, err
	}
	if isOwnWay {
		rt.exchange, rt.key = origin.Exchange, origin.RoutingKey
	} else if direct.bcc != "" {
		rt.warn("over AMQP 1.0 they can reach only %q by its name, so the routing key becomes that name", name)
		// A dead-letter exchange that routes by the original key finds it among the CC keys.
		judged, err := r.withSecondFailure(ctx, rt, first, headers)
		if err != nil {
			return nil, err
		}
		if len(judged.hazards) > len(rt.hazards) || r.Topology == nil {
			rt = rt.copy()
			rt.cc = direct.key
			rt.warn("the original key goes into the annotation x-cc, so that another failure finds its dead-letter queue")
		}
	}
	if len(r.native) == cacheSize {
		clear(r.native)
	}
	r.native[id] = rt
	return rt, nil
}

type nativeKey struct {
	direct         *route
	origin, reason string
}

// reachesOnly reports whether this login can publish by a message's original route, and would reach that queue alone.
func (r *router) reachesOnly(ctx context.Context, origin convention.Origin, queue string, headers message.Table) (bool, error) {
	if r.Topology == nil || !origin.HasRoute || origin.Exchange == "" {
		return false, nil
	}
	reach, err := r.Topology.Route(ctx, origin.Exchange, []string{origin.RoutingKey}, headers)
	if err != nil || reach.Unknown || reach.ByHeaders || reach.Delays || len(reach.OneOf) > 0 || !slices.Equal(reach.Candidates(), []string{queue}) {
		return false, err
	}
	writable, asked := r.writable[origin.Exchange]
	if !asked {
		err := r.Broker.CheckNative(ctx, origin.Exchange, origin.RoutingKey)
		if _, refused := errors.AsType[*broker.Refusal](err); err != nil && !refused {
			return false, err
		}
		writable = err == nil
		r.writable[origin.Exchange] = writable
	}
	return writable, nil
}
