package replay

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// check returns the *Obstacle, if any, to sending a step's message by its route. Any other error is the broker's.
//
// This is where the hazards that can be seen beforehand keep a message back. One that the operator has
// allowed becomes a warning in the plan.
func (m *Mover) check(ctx context.Context, step *Step) error {
	rt := step.route
	if rt.problem != nil {
		return rt.problem
	}
	tight, err := broker.Check(step.out)
	if err != nil {
		return obstacle("the broker would refuse the message: %v", err)
	}
	if tight && m.Mode == Resend {
		step.risks(hazard.SecondFailure, "the headers nearly fill a frame, so after another failure no client could read the message: "+
			"remove the largest with %s", remedy.RemoveHeader)
	}
	if m.Mode == Resend && strings.HasPrefix(step.out.Properties.ReplyTo, "amq.rabbitmq.reply-to.") {
		step.warn("reply_to is a direct reply-to address: the client that asked has probably gone")
	}
	if err := m.checkQueues(step); err != nil {
		return err
	}
	m.checkReaders(ctx, step)
	expiry, err := m.checkExpiry(ctx, step)
	if err != nil {
		return err
	}
	if expiry != nil {
		step.hazards = append(step.hazards, expiry)
	}
	for _, r := range slices.Concat(rt.hazards, step.hazards) {
		if !m.Allowed.Has(r.Hazard) {
			return ObstacleOf(r)
		}
		step.warn("%s", r.Why)
	}
	if full := step.fullSpill(); full != nil {
		return full
	}
	if full := rt.reserve(step.out); full != nil {
		return full
	}
	if step.willBeDeadLettered() {
		for _, q := range rt.spills {
			q.room.take(step.out)
		}
	}
	return nil
}

func (s *Step) fullSpill() *Obstacle {
	for _, q := range s.route.spills {
		if !q.room.fits(s.out) {
			return fullSpill(q.Queue, "would be full")
		}
	}
	return nil
}

// checkQueues adds the hazards that lie in what kind of queue the message reaches.
func (m *Mover) checkQueues(step *Step) error {
	delayed, _ := step.delayed().Get()
	for _, q := range step.route.queues {
		switch {
		case q.Type == topology.Stream:
			if err := checkForStream(step, q); err != nil {
				return err
			}
		case delayed && losesWhenFull(q.Queue):
			step.risks(hazard.FullTarget, "they would reach queue %q only after their x-delay, when it may be at its limit of %s: "+
				"remove the header, or name the queue with %s", q.Name, limitsOf(q.Queue), remedy.ToQueue)
		case m.Parks && q.meter != nil && q.IsFamiliar() && (!q.Durable || q.AutoDelete || q.Exclusive):
			step.risks(hazard.Expiry, "queue %q is transient, auto-delete or exclusive, so it can go with its messages: park them in a durable queue", q.Name)
		}
	}
	return nil
}

func checkForStream(step *Step, q *queue) error {
	stream := q.Name
	var dropped []string
	for name, value := range step.out.Headers {
		switch value.(type) {
		case message.Decimal:
			return obstacle("a stream cannot store the decimal header %q: remove it with %s", name, remedy.RemoveHeader)
		case message.Table, message.Array:
			if !strings.HasPrefix(name, "x-") && name != message.HeaderBCC {
				dropped = append(dropped, name)
			}
		}
	}
	if len(dropped) > 0 {
		step.risks(hazard.WrongFormat, "stream %q would drop the header %q, as it keeps a table or an array only under a name that starts with x-: "+
			"choose a queue", stream, slices.Min(dropped))
	}
	checkForNode(step, q)
	return nil
}

// checkForNode takes any client of the stream protocol for Node's, since nothing tells which one has stored an offset.
func checkForNode(step *Step, q *queue) {
	// A recorded route reads the same without its empty half, such as the default exchange's name.
	maps.DeleteFunc(step.out.Headers, func(name string, value message.Value) bool {
		return value == message.String("") && strings.HasPrefix(name, "acemq-")
	})
	part := amqp10.CrashesNode(step.out)
	if part == "" || step.entry != nil && step.entry.Queue == q.Name && amqp10.CrashesNode(step.entry) == part {
		return // In the second case the stream has such an entry already.
	}
	const crash = "a consumer of stream %q that uses the Node client would crash at every start on %s, and an entry cannot be deleted"
	if !q.hasStreamClients {
		step.warn(crash+". No client of the stream protocol is known there", q.Name, part)
		return
	}
	step.risks(hazard.WrongFormat, crash+": choose a queue, or edit that out, as a replay does with %s", q.Name, part, remedy.RemoveHeader)
}
