package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

const (
	// TapPrefix starts the name of every tap's queue.
	TapPrefix = "acemq-tui.tap."
	// TapMessages and TapBytes bound the copies that wait in a tap's queue. TapPrefetch more can be on their way.
	TapMessages = 10_000
	TapBytes    = 32 << 20
	TapPrefetch = 50
)

// Tap is a queue of this process's own, which gets a copy of whatever it is bound for. The queue is
// exclusive, so the broker deletes it with its bindings however the process ends.
//
// Next is for one goroutine. Any may call the rest.
type Tap struct {
	// Queue is the name of the tap's queue.
	Queue string

	conn       *connection
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	// finishing is closed by Finish.
	finishing chan struct{}
	cancelled bool
	unacked   int
}

// Tap declares the queue and subscribes to it. Nothing arrives until it is bound. Close the tap.
func (c *Client) Tap(ctx context.Context) (*Tap, error) {
	if c.cfg.ReadOnly {
		return nil, ErrReadOnly
	}
	conn, err := c.dial(ctx, "tap")
	if err != nil {
		return nil, err
	}
	t := &Tap{Queue: TapPrefix + rand.Text()[:12], conn: conn, finishing: make(chan struct{})}
	conn.screen.mostFrame.Store(int64(conn.Config.FrameSize)) // A message that cannot be read gets a stand-in.
	defer context.AfterFunc(ctx, conn.abort)()
	if err := conn.call(t.subscribe); err != nil {
		conn.close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return t, nil
}

// subscribe states each setting by which a policy could make the queue affect others, since a classic queue
// prefers its own arguments. Under reject-publish a full tap would have publishers nacked, and under a policy's
// dead-letter exchange it would send its copies to a real dead-letter queue. No exchange has the queue's name,
// so what it dead-letters is dropped.
func (t *Tap) subscribe() (err error) {
	arguments := amqp.Table{
		"x-queue-type": "classic", "x-overflow": "drop-head", "x-dead-letter-exchange": t.Queue,
		"x-max-length": TapMessages, "x-max-length-bytes": TapBytes,
	}
	if t.channel, err = t.conn.Channel(); err != nil {
		return err
	}
	const durable, autoDelete, exclusive = false, false, true
	if _, err := t.channel.QueueDeclare(t.Queue, durable, autoDelete, exclusive, false, arguments); err != nil {
		return err
	}
	if err := t.channel.Qos(TapPrefetch, 0, false); err != nil {
		return err
	}
	t.deliveries, err = t.channel.Consume(t.Queue, ConsumerTag, false, false, false, false, nil)
	return err
}

// Bind has the tap get what an exchange routes by a key and, at a headers exchange, by arguments.
func (t *Tap) Bind(exchange, key string, arguments message.Table) error {
	return t.conn.ask(func(ch *amqp.Channel) error { return ch.QueueBind(t.Queue, key, exchange, false, toTable(arguments)) })
}

// Unbind reverses Bind.
func (t *Tap) Unbind(exchange, key string, arguments message.Table) error {
	return t.conn.ask(func(ch *amqp.Channel) error { return ch.QueueUnbind(t.Queue, key, exchange, toTable(arguments)) })
}

// Waiting is the number of copies that the broker has yet to send.
func (t *Tap) Waiting() (ready int, err error) {
	err = t.conn.ask(func(ch *amqp.Channel) error {
		now, err := depth(ch, t.Queue)
		ready = now.Ready
		return err
	})
	return ready, err
}

// Finish has Next return io.EOF once the queue is empty. Call it once, when nothing is bound any more.
func (t *Tap) Finish() { close(t.finishing) }

// Next waits for the next copy. It may be a stand-in.
func (t *Tap) Next(ctx context.Context) (*message.Message, error) {
	finishing := t.finishing
	var pause <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case d, open := <-t.deliveries:
			return t.accept(&d, open)
		case <-finishing:
			finishing, pause = nil, time.After(10*time.Millisecond)
		case <-pause:
			if err := t.cancelIfEmpty(); err != nil {
				return nil, err
			}
			finishing = t.finishing
		}
	}
}

func (t *Tap) accept(d *amqp.Delivery, open bool) (*message.Message, error) {
	switch {
	case !open && t.cancelled:
		return nil, io.EOF
	case !open:
		return nil, fmt.Errorf("%w: it has closed the tap, as it does when a process stands still for half a minute", ErrLost)
	}
	if t.unacked++; t.unacked >= TapPrefetch/2 {
		t.unacked = 0
		_ = t.channel.Ack(d.DeliveryTag, true) // A failure ends the deliveries.
	}
	return fromDelivery(d, ""), nil
}

// cancelIfEmpty ends the deliveries, behind those that are still on their way.
func (t *Tap) cancelIfEmpty() error {
	ready, err := t.Waiting()
	if err != nil || ready > 0 || t.cancelled {
		return err
	}
	t.cancelled = true
	return t.conn.call(func() error { return t.channel.Cancel(ConsumerTag, false) })
}

// Close deletes the queue and disconnects. It may be called again.
//
// Disconnecting alone would delete the queue too, but in the wrong order. RabbitMQ 4.2 then ends the queue's process
// first and removes its bindings some milliseconds later, and nacks whatever it routes there in between. When it is
// asked to delete a queue, it removes the bindings first.
func (t *Tap) Close() {
	defer time.AfterFunc(closeTimeout, t.conn.abort).Stop()
	_ = t.conn.ask(func(ch *amqp.Channel) error { // If it fails, the disconnection deletes the queue.
		_, err := ch.QueueDelete(t.Queue, false, false, false)
		return err
	})
	t.conn.close()
}
