package broker

import (
	"context"
	"errors"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

// alarmCheck is how long a batch may take to send before the broker is asked whether it has an alarm.
const alarmCheck = time.Second

// nativePublisher is a Publisher's connection over AMQP 1.0. It has a link for each address, all in
// one session, which keeps their messages in order.
type nativePublisher struct {
	*nativeConnection
	senders map[string]*native.Sender
	// last is the outcome of the latest message that was sent.
	last    *outcome
	failure error
}

// outcome is what the broker has made of a message. The rest is set once done is closed.
type outcome struct {
	receipt native.SendReceipt
	done    chan struct{}
	fate    Fate
	err     error
}

func (o *outcome) Done() <-chan struct{} { return o.done }

func settledAs(fate Fate, err error) *outcome {
	o := &outcome{done: make(chan struct{}), fate: fate, err: err}
	close(o.done)
	return o
}

// nativeSide connects when the first message needs it.
func (p *Publisher) nativeSide() (*nativePublisher, error) {
	p.dialing.Lock()
	defer p.dialing.Unlock()
	if n := p.native.Load(); n != nil {
		return n, nil
	}
	conn, err := p.dialNative()
	if err != nil {
		return nil, err
	}
	n := &nativePublisher{nativeConnection: conn, senders: map[string]*native.Sender{}, last: settledAs(Confirmed, nil)}
	p.native.Store(n)
	p.client.publishing.Store(conn)
	if p.conn.socket.closed.Load() {
		n.abort() // Abort has come meanwhile.
	}
	return n, nil
}

// ConnectAhead makes the connection over AMQP 1.0 before a message needs it. Any goroutine may call it.
func (p *Publisher) ConnectAhead() error {
	_, err := p.nativeSide()
	return err
}

// publishNative is Publish for messages that have a native form.
func (p *Publisher) publishNative(batch []*message.Message) (sent int, err error) {
	n, err := p.nativeSide()
	if err != nil {
		return 0, err
	}
	defer time.AfterFunc(alarmCheck, p.askAboutAlarm).Stop()
	for _, m := range batch {
		o, err := n.send(m)
		if err != nil {
			return sent, p.explainNative(err)
		}
		p.mu.Lock()
		p.pending = append(p.pending, &pending{Message: m, confirm: o})
		p.mu.Unlock()
		sent++
	}
	return sent, nil
}

// send fails only for a message that has certainly not been sent.
func (n *nativePublisher) send(m *message.Message) (*outcome, error) {
	if n.failure != nil {
		return nil, n.failure
	}
	payload, err := amqp10.Encode(m)
	if err != nil {
		return nil, &Refusal{Code: amqp.PreconditionFailed, Reason: err.Error()}
	}
	sender, err := n.senderTo(amqp10.Address(m.Exchange, m.RoutingKey))
	if errors.Is(err, ErrNotFound) && m.Exchange == "" {
		return settledAs(Returned, nil), nil
	} else if err != nil {
		return nil, err
	}
	if most := sender.MaxMessageSize(); most > 0 && uint64(len(payload)) > most {
		return nil, &Refusal{Code: amqp.PreconditionFailed, Reason: "the message is larger than its max_message_size"}
	}
	o := &outcome{done: make(chan struct{})}
	if o.receipt, err = sender.SendWithReceipt(context.Background(), sendable((*native.Message).Marshal, payload), nil); err != nil {
		n.failure = translate(err) // Nothing may follow a message that is in doubt.
		return settledAs(Unknown, err), nil
	}
	go o.await(n.last)
	n.last = o
	return o, nil
}

func (n *nativePublisher) senderTo(address string) (sender *native.Sender, err error) {
	if sender = n.senders[address]; sender != nil {
		return sender, nil
	}
	if len(n.senders) == linksPerSession {
		<-n.last.done
		for _, sender := range n.senders {
			_ = sender.Close(context.Background()) // A failure shows in what follows.
		}
		clear(n.senders)
	}
	options := &native.SenderOptions{SettlementMode: native.SenderSettleModeUnsettled.Ptr()}
	if sender, err = n.sessions[0].NewSender(context.Background(), address, options); err != nil {
		return nil, translate(err)
	}
	n.senders[address] = sender
	return sender, nil
}

// await ends no sooner than it does for the message before, so that the latest outcome stands for all.
func (o *outcome) await(before *outcome) {
	defer close(o.done)
	var state native.DeliveryState
	state, o.err = o.receipt.Wait(context.Background())
	switch state.(type) {
	case *native.StateAccepted:
		o.fate = Confirmed
	case *native.StateReleased:
		o.fate = Returned
	case *native.StateRejected:
		o.fate = Nacked
	default:
		o.fate = Unknown
	}
	<-before.done
}

// askAboutAlarm has the broker say whether it has an alarm. Over AMQP 1.0 it only stops taking messages, and over
// AMQP 0-9-1 it tells a connection that publishes.
func (p *Publisher) askAboutAlarm() {
	_ = p.conn.ask(func(ch *amqp.Channel) error { // Without an answer, a stall is only reported as one.
		return ch.Publish("", probeKey(), false, false, amqp.Publishing{})
	})
}

func (p *Publisher) explainNative(err error) error {
	if blocked := p.blockedTooLong(); blocked != nil {
		return blocked
	}
	return p.conn.explain(err)
}

// CheckNative reports why the broker would refuse this login a message for an exchange over AMQP 1.0. It sends none.
func (c *Client) CheckNative(ctx context.Context, exchange, key string) error {
	// A limit may have no room for one more connection. A refusal ends only the session, so a publisher's will do.
	conn := c.publishing.Load()
	if conn == nil || conn.socket.closed.Load() || c.IsUnrationed() {
		var err error
		if conn, err = c.dialNative(ctx, "checking write access"); err != nil {
			return err
		}
		defer conn.close()
	}
	return conn.call(func() error {
		session, err := conn.conn.NewSession(context.Background(), nil)
		if err != nil {
			return err
		}
		_, err = session.NewSender(context.Background(), amqp10.Address(exchange, key), nil)
		_ = session.Close(context.Background()) // A refusal may have ended it.
		return err
	})
}
