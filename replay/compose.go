package replay

import (
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

// Compose routes a new message to the Target and applies a replay's guards to it, but rewrites nothing.
// It returns the message as it is to be published, unless the step says why it must stay. A message
// that has a RoutingKey keeps it. The Target must name a queue, an exchange or a JMS destination.
func (m *Mover) Compose(ctx context.Context, draft *message.Message) (step Step, out *message.Message, err error) {
	if step, err = m.ComposeForPipeline(ctx, draft); err != nil || step.Stay != nil {
		return step, nil, err
	}
	if err = checkRoomNow(ctx, &step); errors.As(err, &step.Stay) {
		return step, nil, nil
	}
	return step, step.out, err
}

// ComposeForPipeline is Compose for one of many messages, whose Pipeline waits for room in the target.
func (m *Mover) ComposeForPipeline(ctx context.Context, draft *message.Message) (step Step, err error) {
	if t := m.router.target; t.Queue == "" && t.Exchange == "" {
		return step, errors.New("a new message has no origin to go to: name its target")
	}
	step.out = draft.Clone()
	m.adaptToJMS(&step)
	way := convention.Origin{RoutingKey: draft.RoutingKey, HasRoute: draft.RoutingKey != "" || m.router.target.Exchange != ""}
	if step.route, err = m.router.toTarget(ctx, nil, way, step.out.Headers); err != nil {
		return step, err
	}
	step.address()
	if err = m.check(ctx, &step); errors.As(err, &step.Stay) {
		return step, nil
	}
	return step, err
}

// checkRoomNow returns an *Obstacle if a target is full at this moment. One message is not worth waiting for.
func checkRoomNow(ctx context.Context, step *Step) error {
	for _, m := range step.route.meters {
		if !losesWhenFull(m.queue) || m.allowed.Has(hazard.FullTarget) {
			continue
		}
		r, err := m.read(ctx, true)
		if err != nil {
			return err
		}
		m.observe(r)
		m.count.used, m.size.used = int64(m.ready), min(m.size.used, m.activity.Bytes)
		if !m.count.admits(1, false) || !m.size.admits(sizeOf(step.out, m.withHeaders), false) {
			return fullTarget(m.queue, "is full")
		}
	}
	return nil
}

// address writes the route on the message.
func (s *Step) address() {
	s.out.Exchange, s.out.RoutingKey = s.route.exchange, s.route.key
	if s.route.cc != "" {
		s.out.Headers[message.HeaderCC] = message.Array{message.String(s.route.cc)}
	}
	if s.route.bcc != "" {
		s.out.Headers[message.HeaderBCC] = message.Array{message.String(s.route.bcc)}
	}
}
