package replay

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
)

// check returns the *Obstacle, if any, to sending a step's message by its route.
func (m *Mover) check(step *Step) error {
	rt := step.route
	switch {
	case rt.problem != nil:
		return rt.problem
	case rt.hazard != "" && !m.Force:
		return guard("%s: pass --force to accept that", rt.hazard)
	case rt.hazard != "":
		step.warn(rt.hazard)
	}
	tight, err := broker.Check(step.out)
	if err != nil {
		return obstacle("the broker would refuse the message: %v", err)
	}
	if tight {
		step.warn("the headers nearly fill a frame: after another failure no client could read the message")
	}
	if m.Mode == Resend && strings.HasPrefix(step.out.Properties.ReplyTo, "amq.rabbitmq.reply-to.") {
		step.warn("reply_to is a direct reply-to address: the client that asked has probably gone, and the reply will be dropped")
	}
	for _, q := range rt.queues {
		if q.Type != topology.Stream {
			continue
		}
		for name, v := range step.out.Headers {
			if _, decimal := v.(message.Decimal); decimal {
				return obstacle("a stream cannot store the decimal header %q: remove it with --remove-header", name)
			}
		}
	}
	if l := step.out; m.Mode == Resend && l.InStream && l.Properties.Expiration != "" {
		step.warn("an expiration is still set, so the copy can expire again; clear it with --set-property expiration=")
	}
	if m.Force {
		return nil
	}
	if full := rt.reserve(step.out); full != nil {
		return full
	}
	step.gauged = slices.ContainsFunc(rt.queues, func(q *queue) bool { return q.gauge != nil })
	if len(rt.queues) == 1 {
		step.tally = rt.queues[0].tally
	}
	return nil
}
