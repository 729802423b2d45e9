package broker

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

// DeclareQueue creates a durable queue, unless the same one exists.
func (c *Client) DeclareQueue(ctx context.Context, name string, args message.Table) error {
	return c.change(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, toTable(args))
		return err
	})
}

// DeclareExchange creates a durable exchange, unless the same one exists.
func (c *Client) DeclareExchange(ctx context.Context, name, kind string) error {
	return c.change(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, kind, true, false, false, false, nil)
	})
}

// Bind binds a queue to an exchange.
func (c *Client) Bind(ctx context.Context, queue, exchange, key string) error {
	return c.change(ctx, func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) })
}

// DeleteQueue deletes a queue, if it exists, with all its messages.
func (c *Client) DeleteQueue(ctx context.Context, name string) error {
	return c.change(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

// DeleteExchange deletes an exchange, if it exists.
func (c *Client) DeleteExchange(ctx context.Context, name string) error {
	return c.change(ctx, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) })
}

func (c *Client) change(ctx context.Context, request func(*amqp.Channel) error) error {
	if c.cfg.ReadOnly {
		return ErrReadOnly
	}
	return c.ask(ctx, request)
}
