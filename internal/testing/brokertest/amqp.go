package brokertest

import (
	"context"
	"fmt"
	"maps"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Connect opens a connection that the caller closes.
func (v *Vhost) Connect() *amqp.Connection {
	v.tb.Helper()
	config := amqp.Config{Locale: "en_US"}
	if v.Dial != nil {
		config.Dial = func(network, address string) (net.Conn, error) { return v.Dial(context.Background(), network, address) }
	}
	conn, err := amqp.DialConfig(v.URL(), config)
	v.must(err)
	return conn
}

// Channel opens a channel, and connects again if the broker was restarted. Call it from the
// test's own goroutine.
func (v *Vhost) Channel() *amqp.Channel {
	v.tb.Helper()
	if v.conn == nil || v.conn.IsClosed() {
		v.conn = v.Connect()
	}
	ch, err := v.conn.Channel()
	v.must(err)
	return ch
}

func (v *Vhost) with(do func(ch *amqp.Channel) error) {
	v.tb.Helper()
	ch := v.Channel()
	defer ch.Close()
	v.must(do(ch))
}

// Queue declares a durable queue of a type: "classic", "quorum" or "stream".
func (v *Vhost) Queue(name, queueType string, args amqp.Table) {
	v.tb.Helper()
	all := amqp.Table{"x-queue-type": queueType}
	maps.Copy(all, args)
	v.with(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, all)
		return err
	})
}

// Exchange declares a durable exchange.
func (v *Vhost) Exchange(name, kind string, args amqp.Table) {
	v.tb.Helper()
	v.with(func(ch *amqp.Channel) error { return ch.ExchangeDeclare(name, kind, true, false, false, false, args) })
}

// Bind binds a queue to an exchange.
func (v *Vhost) Bind(queue, exchange, key string) {
	v.tb.Helper()
	v.with(func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) })
}

// Publish publishes in order and waits for the confirms.
func (v *Vhost) Publish(exchange, key string, messages ...amqp.Publishing) {
	v.tb.Helper()
	v.with(func(ch *amqp.Channel) error {
		v.must(ch.Confirm(false))
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, m := range messages {
			var err error
			confirms[i], err = ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
			v.must(err)
		}
		for i, confirm := range confirms {
			if !confirm.Wait() {
				return fmt.Errorf("the broker refused message %d", i)
			}
		}
		return nil
	})
}

// Depth is the number of ready messages.
func (v *Vhost) Depth(queue string) (depth int) {
	v.tb.Helper()
	v.with(func(ch *amqp.Channel) error {
		q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		depth = q.Messages
		return err
	})
	return depth
}

// AwaitDepth waits until exactly depth messages are ready.
func (v *Vhost) AwaitDepth(queue string, depth int) {
	v.tb.Helper()
	last, reached := 0, false
	defer func() {
		if !reached {
			v.tb.Logf("%s has %d", queue, last)
		}
	}()
	Eventually(v.tb, fmt.Sprintf("%s has %d messages", queue, depth), func() bool {
		last = v.Depth(queue)
		return last == depth
	})
	reached = true
}

// Drain removes and returns every ready message, in order.
func (v *Vhost) Drain(queue string) []amqp.Delivery {
	v.tb.Helper()
	return v.Consume(queue, v.Depth(queue), func(d amqp.Delivery) error { return d.Ack(false) })
}

// Reject has the broker dead-letter the first n messages, in order.
func (v *Vhost) Reject(queue string, n int) {
	v.tb.Helper()
	v.Consume(queue, n, func(d amqp.Delivery) error { return d.Reject(false) })
}

// Consume takes exactly n messages and settles each with settle. It commits, because a quorum
// queue drops settlements that are followed at once by a close.
func (v *Vhost) Consume(queue string, n int, settle func(amqp.Delivery) error) []amqp.Delivery {
	v.tb.Helper()
	all := make([]amqp.Delivery, 0, n)
	for len(all) < n {
		v.with(func(ch *amqp.Channel) error {
			page := v.Hold(ch, queue, min(n-len(all), 1000))
			v.must(ch.Tx())
			for _, d := range page {
				v.must(settle(d))
			}
			all = append(all, page...)
			return ch.TxCommit()
		})
	}
	return all
}

// Hold takes n messages on ch and leaves them unacknowledged until ch is closed.
func (v *Vhost) Hold(ch *amqp.Channel, queue string, n int) []amqp.Delivery {
	v.tb.Helper()
	v.must(ch.Qos(n, 0, false))
	deliveries, err := ch.Consume(queue, "test", false, false, false, false, nil)
	v.must(err)
	held := make([]amqp.Delivery, 0, n)
	for timeout := time.After(time.Minute); len(held) < n; {
		select {
		case d, open := <-deliveries:
			if !open {
				v.tb.Fatalf("%s: the consumer ended after %d of %d messages", queue, len(held), n)
			}
			held = append(held, d)
		case <-timeout:
			v.tb.Fatalf("%s gave %d of %d messages", queue, len(held), n)
		}
	}
	v.must(ch.Cancel("test", false))
	return held
}
