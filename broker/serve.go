package broker

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

// Serve consumes a queue as an application would, until ctx ends: it acknowledges what accept
// returns true for, and rejects the rest. Use it only on a queue whose messages are yours to lose.
func (c *Client) Serve(ctx context.Context, queue string, accept func(*message.Message) bool) error {
	if c.cfg.ReadOnly {
		return ErrReadOnly
	}
	conn, err := c.dial(ctx, "consuming "+queue)
	if err != nil {
		return err
	}
	defer conn.close()
	var deliveries <-chan amqp.Delivery
	err = conn.ask(func(ch *amqp.Channel) (err error) {
		if err = ch.Qos(20, 0, false); err == nil {
			deliveries, err = ch.Consume(queue, "", false, false, false, false, nil)
		}
		return err
	})
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-deliveries:
			switch {
			case !open:
				err = amqp.ErrClosed
			case accept(fromDelivery(&d, queue)):
				err = d.Ack(false)
			default:
				err = d.Reject(false)
			}
		}
	}
	return translate(err)
}
