package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

const (
	// TapPrefix starts the names of every tap's queues and exchanges.
	TapPrefix = "acemq-tui.tap."
	// TapMessages and TapBytes bound the copies that wait in a tap's queue. TapPrefetch more can be on their way.
	TapMessages = 10_000
	TapBytes    = 32 << 20
	TapPrefetch = 50
	// tapExpiry is how long a tap's queue outlasts its connection.
	tapExpiry = 2 * time.Second
)

// Tap is a queue of this process's own, which gets a copy of whatever it is bound for. The broker
// deletes all of it however the process ends.
//
// A plain exclusive queue would not do. When RabbitMQ 4.2 deletes a queue by itself, it ends the queue's process
// first and removes its bindings some milliseconds later, and nacks whatever it routes there in between. So the
// copies come through a gate, which goes before the queue does:
//
//	real exchange → gate ⇢ outlet → queue
//	                  └→ sentinel
//
// The sentinel is an exclusive queue that no message matches, so its end can nack nobody. Its binding is the only one
// from the gate, an auto-delete exchange, which therefore goes with it and takes the real exchange's binding along. The
// way on to the outlet must not hold the gate up, so it is no binding: the outlet is the gate's alternate exchange. The
// queue expires a moment later, when nothing leads to it any more, and takes the outlet with it.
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
	closing   atomic.Bool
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

func (t *Tap) gate() string     { return t.Queue + ".gate" }
func (t *Tap) sentinel() string { return t.Queue + ".sentinel" }

// subscribe states each setting by which a policy could make the queue affect others, since a classic queue
// prefers its own arguments. Under reject-publish a full tap would have publishers nacked, and under a policy's
// dead-letter exchange it would send its copies to a real dead-letter queue. No exchange has the queue's name,
// so what it dead-letters is dropped.
func (t *Tap) subscribe() (err error) {
	arguments := amqp.Table{
		"x-queue-type": "classic", "x-overflow": "drop-head", "x-dead-letter-exchange": t.Queue,
		"x-max-length": TapMessages, "x-max-length-bytes": TapBytes, "x-expires": tapExpiry.Milliseconds(),
	}
	if t.channel, err = t.conn.Channel(); err != nil {
		return err
	}
	if err := t.channel.Qos(TapPrefetch, 0, false); err != nil {
		return err
	}
	// A broker can forbid queues that are neither durable nor exclusive.
	const durable, autoDelete, exclusive = true, false, false
	if _, err := t.channel.QueueDeclare(t.Queue, durable, autoDelete, exclusive, false, arguments); err != nil {
		return err
	}
	if t.deliveries, err = t.channel.Consume(t.Queue, ConsumerTag, false, false, false, false, nil); err != nil {
		return err
	}
	go t.abortAt(t.channel.NotifyCancel(make(chan string, 3))) // There is room for each consumer of the channel.
	return t.declareGate()
}

// abortAt shuts the gate if the queue goes first, as with another node of a cluster.
func (t *Tap) abortAt(cancelled <-chan string) {
	if _, open := <-cancelled; open && !t.closing.Load() {
		t.conn.abort()
	}
}

// declareGate has the sentinel consumed on the queue's channel, so that the gate also goes if the broker closes
// only that, as it does at its consumer timeout.
func (t *Tap) declareGate() error {
	const durable, autoDelete, exclusive, internal = false, true, true, true
	ch, outlet := t.channel, t.Queue+".outlet"
	if _, err := ch.QueueDeclare(t.sentinel(), durable, autoDelete, exclusive, false, amqp.Table{"x-queue-type": "classic"}); err != nil {
		return err
	}
	if _, err := ch.Consume(t.sentinel(), ConsumerTag+".sentinel", true, false, false, false, nil); err != nil {
		return err
	}
	if err := ch.ExchangeDeclare(outlet, "fanout", durable, autoDelete, internal, false, nil); err != nil {
		return err
	}
	if err := ch.QueueBind(t.Queue, "", outlet, false, nil); err != nil {
		return err
	}
	if err := ch.ExchangeDeclare(t.gate(), "direct", durable, autoDelete, internal, false, amqp.Table{"alternate-exchange": outlet}); err != nil {
		return err
	}
	return ch.QueueBind(t.sentinel(), t.sentinel(), t.gate(), false, nil)
}

// Bind has the tap get what an exchange routes by a key and, at a headers exchange, by arguments.
func (t *Tap) Bind(exchange, key string, arguments message.Table) error {
	return t.conn.ask(func(ch *amqp.Channel) error {
		return ch.ExchangeBind(t.gate(), key, exchange, false, toTable(arguments))
	})
}

// Unbind reverses Bind.
func (t *Tap) Unbind(exchange, key string, arguments message.Table) error {
	return t.conn.ask(func(ch *amqp.Channel) error {
		return ch.ExchangeUnbind(t.gate(), key, exchange, false, toTable(arguments))
	})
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
		return nil, fmt.Errorf("%w: it has closed the tap, as it does when its queue is deleted, a process stands still "+
			"for half a minute, or a message of AMQP 1.0 has a UUID property", ErrLost)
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
	return t.conn.call(func() error {
		// Without a consumer the queue would expire, and with it the statistics that count what it has dropped.
		if _, err := t.channel.Consume(t.Queue, ConsumerTag+".idle", true, false, false, false, amqp.Table{"x-priority": -1}); err != nil {
			return err
		}
		return t.channel.Cancel(ConsumerTag, false)
	})
}

// Close deletes the gate and then the queue, and disconnects. It may be called again.
func (t *Tap) Close() {
	defer time.AfterFunc(closeTimeout, t.conn.abort).Stop()
	t.closing.Store(true)
	_ = t.conn.ask(func(ch *amqp.Channel) error { // If it fails, the disconnection deletes them.
		for _, queue := range []string{t.sentinel(), t.Queue} {
			if _, err := ch.QueueDelete(queue, false, false, false); err != nil {
				return err
			}
		}
		return nil
	})
	t.conn.close()
}
