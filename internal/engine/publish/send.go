package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

// Send publishes the message once, and waits for the confirm. After an error that is not ErrInDoubt it
// has reached no queue. notify hears if the stream port could not be used.
func (p *Sending) Send(ctx context.Context, notify func(texts ...string)) error {
	if p.Obstacle != nil {
		return p.Obstacle
	}
	if p.Stream == "" {
		return p.sendOverAMQP(ctx)
	}
	m := p.Request.Message.Clone()
	m.Exchange, m.RoutingKey = p.Request.Target.Exchange, p.Request.key()
	if m.RoutingKey == "" {
		m.RoutingKey = p.Stream
	}
	switch err := p.to.Streams.Publish(ctx, p.Stream, m); {
	case errors.Is(err, streams.ErrUnconfirmed):
		return inDoubt(err)
	case errors.Is(err, broker.ErrDenied):
		return fmt.Errorf("%w: user %q needs write permission on stream %q", broker.ErrDenied, p.to.Settings.User, p.Stream)
	case errors.Is(err, broker.ErrLost):
		// It is certain that nothing was sent, so the other protocol makes no duplicate.
		notify(fmt.Sprintf("publishing over AMQP 0-9-1, as the stream client could not: %v", err))
		return p.sendOverAMQP(ctx)
	default:
		return err
	}
}

func (p *Sending) sendOverAMQP(ctx context.Context) error {
	publisher, err := p.to.Broker.Publisher(ctx, "publish")
	if err != nil {
		return err
	}
	defer publisher.Close()
	defer context.AfterFunc(ctx, publisher.Abort)()
	// A message that is cut short on the wire is never routed.
	if _, err := publisher.Publish([]*message.Message{p.out}); err != nil {
		return err
	}
	fates, err := publisher.Confirm()
	if _, refused := errors.AsType[*broker.Refusal](err); refused {
		return problem.Needing("write permission on the exchange, which for a queue is amq.default", err)
	}
	switch p.step.Fate(fates[0]) {
	case broker.Confirmed:
		return nil
	case broker.Returned:
		return errors.New("the broker returned the message as unroutable: no queue is bound for it")
	case broker.Nacked:
		refused := errors.New("the broker refused the message with a nack: a queue may be full, or have lost its leader")
		if p.out.Exchange == "" || len(p.Targets[0].Queues) == 1 {
			return refused
		}
		return inDoubt(refused) // The other queues behind the exchange may have it.
	}
	return inDoubt(err)
}

func inDoubt(cause error) error { return problem.Partial(errors.Join(cause, ErrInDoubt)) }
