package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// Window is the most messages that a Publisher may have unconfirmed.
const Window = 1000

// batchPatience is how long the first confirm of a batch waits for the last.
const batchPatience = 50 * time.Millisecond

// Fate is what became of a published message.
type Fate uint8

const (
	// Confirmed: a queue has taken responsibility for it.
	Confirmed Fate = iota
	// Returned: it reached no queue.
	Returned
	// Nacked: a queue refused it or failed. Other queues on its route may have it.
	Nacked
	// Unknown: it may or may not have arrived.
	Unknown
)

// Publisher publishes mandatory and with confirms, on a connection of its own, so that a broker
// that blocks publishers cannot also block the release of held messages.
//
// One goroutine may Publish while another Confirms.
type Publisher struct {
	client  *Client
	conn    *connection
	ch      *amqp.Channel
	returns chan amqp.Return
	reason  func() error
	blocked atomic.Pointer[string]
	// native is nil until a message needs AMQP 1.0.
	native     atomic.Pointer[nativePublisher]
	dialNative func() (*nativeConnection, error)
	dialing    wait.Mutex

	mu       sync.Mutex
	pending  []*pending
	returned []*returned
}

type pending struct {
	*message.Message
	// confirm is the library's DeferredConfirmation, or an outcome.
	confirm interface{ Done() <-chan struct{} }
	// confusable means that a return was seen that could be this message's or another's.
	confusable bool
	// endsBatch means that it was the last of one Publish.
	endsBatch bool
}

// Publisher connects. role says in the connection's name what it is for.
func (c *Client) Publisher(ctx context.Context, role string) (*Publisher, error) {
	if c.cfg.ReadOnly {
		return nil, ErrReadOnly
	}
	conn, err := c.dial(ctx, role)
	if err != nil {
		return nil, err
	}
	p := &Publisher{client: c, conn: conn}
	p.dialNative = func() (*nativeConnection, error) { return c.dialNative(context.WithoutCancel(ctx), role) }
	err = conn.call(func() (err error) {
		if p.ch, err = conn.Channel(); err != nil {
			return err
		}
		return p.ch.Confirm(false)
	})
	if err != nil {
		conn.close()
		return nil, err
	}
	// With less room than the window the library would drop a return, and the message look delivered.
	p.returns = p.ch.NotifyReturn(make(chan amqp.Return, Window))
	closed := p.ch.NotifyClose(make(chan *amqp.Error, 1))
	p.reason = sync.OnceValue(func() error { return p.awaitClose(closed) })
	blocks := conn.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for b := range blocks {
			if b.Active {
				p.blocked.Store(&b.Reason)
			} else {
				p.blocked.Store(nil)
			}
		}
	}()
	return p, nil
}

// Blocked gives the broker's reason while it has stopped reading from publishers, else "".
func (p *Publisher) Blocked() string {
	if reason := p.blocked.Load(); reason != nil {
		return *reason
	}
	return ""
}

// Publish sends each message to its Exchange and RoutingKey without waiting for confirms, and
// returns how many of them Confirm will report on. The rest were not sent.
func (p *Publisher) Publish(batch []*message.Message) (sent int, err error) {
	p.mu.Lock()
	room := Window - len(p.pending)
	p.mu.Unlock()
	if len(batch) > room {
		return 0, fmt.Errorf("%d messages do not fit into the publisher's window", len(batch))
	}
	watchdog := time.AfterFunc(p.conn.timeout, p.giveUp)
	defer watchdog.Stop()
	for len(batch) > sent && err == nil {
		rest := batch[sent:]
		isNative, publish := rest[0].Native != nil, p.publishPlain
		if end := slices.IndexFunc(rest, func(m *message.Message) bool { return (m.Native != nil) != isNative }); end >= 0 {
			rest = rest[:end]
		}
		if isNative {
			publish = p.publishNative
		}
		// Two connections keep no order between them.
		if last := p.lastPending(); last != nil && (last.Native != nil) != isNative {
			<-last.confirm.Done()
			watchdog.Reset(p.conn.timeout)
		}
		var n int
		n, err = publish(rest)
		sent += n
	}
	p.endBatch()
	return sent, err
}

func (p *Publisher) endBatch() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.pending) - 1; last >= 0 {
		p.pending[last].endsBatch = true
	}
}

func (p *Publisher) lastPending() *pending {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.pending) == 0 {
		return nil
	}
	return p.pending[len(p.pending)-1]
}

func (p *Publisher) giveUp() {
	p.conn.giveUp()
	p.Abort()
}

func (p *Publisher) publishPlain(batch []*message.Message) (sent int, err error) {
	err = p.conn.socket.cork(func() error {
		for _, m := range batch {
			confirm, err := p.ch.PublishWithDeferredConfirm(m.Exchange, m.RoutingKey, true, false, toPublishing(m))
			if err != nil {
				return err
			}
			p.mu.Lock()
			p.pending = append(p.pending, &pending{Message: m, confirm: confirm})
			p.mu.Unlock()
			sent++
		}
		return nil
	})
	if err != nil {
		if !p.ch.IsClosed() {
			p.conn.abort() // Half a message may be on the wire.
		}
		return sent, p.reason()
	}
	return sent, nil
}

// Confirm waits for the fate of the oldest message not yet reported, and returns it with that of
// each following one that is already known. Once the channel has failed it also returns the reason.
// It gives the rest of that message's batch a moment, since each part of a batch would cost the caller a round trip.
//
// It reads each message's own confirmation. The library's ordered feed turns a nack that came
// early into an ack when a multiple ack passes over it.
func (p *Publisher) Confirm() ([]Fate, error) {
	p.mu.Lock()
	if len(p.pending) == 0 {
		p.mu.Unlock()
		return nil, nil
	}
	oldest := p.pending[0].confirm
	lastOfBatch := p.pending[max(slices.IndexFunc(p.pending, func(m *pending) bool { return m.endsBatch }), 0)].confirm
	p.mu.Unlock()
	watchdog := time.AfterFunc(p.conn.timeout, p.giveUp)
	<-oldest.Done()
	watchdog.Stop()
	select {
	case <-lastOfBatch.Done():
	case <-time.After(batchPatience):
	}

	var fates []Fate
	var nativeErr error
	broken := false
	p.mu.Lock()
	for len(p.pending) > 0 && isDone(p.pending[0].confirm.Done()) {
		head := p.pending[0]
		p.pending[0], p.pending = nil, p.pending[1:]
		switch o, isNative := head.confirm.(*outcome); {
		case isNative:
			fates, nativeErr = append(fates, o.fate), cmp.Or(nativeErr, o.err)
		case head.confirm.(*amqp.DeferredConfirmation).Acked():
			fates = append(fates, p.fateOfAcked(head))
		case p.ch.IsClosed(): // The library reports a closed channel as a nack.
			fates = append(fates, Unknown)
			broken = true
		default:
			fates = append(fates, Nacked)
		}
	}
	p.mu.Unlock()
	if broken {
		return fates, p.reason()
	}
	if nativeErr != nil {
		return fates, p.explainNative(nativeErr)
	}
	return fates, nil
}

func isDone(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// awaitClose waits for the channel to close, and says why it did.
func (p *Publisher) awaitClose(closed <-chan *amqp.Error) error {
	var cause error = amqp.ErrClosed
	if reply := <-closed; reply != nil {
		cause = reply
	}
	return cmp.Or(p.blockedTooLong(), p.conn.explain(cause))
}

func (p *Publisher) blockedTooLong() error {
	if blocked := p.Blocked(); blocked != "" && p.conn.timedOut.Load() {
		return fmt.Errorf("%w for %s (%s); clear its alarm first", ErrBlocked, p.conn.timeout, blocked)
	}
	return nil
}

// probeKey is one that no queue has.
func probeKey() string { return "acemq-tui.probe." + rand.Text() }

// Probe checks that the broker takes messages for the default exchange from this login, with one
// that reaches no queue. Nothing may be pending. After an error the Publisher is of no more use.
func (p *Publisher) Probe(ctx context.Context) error {
	if err := p.probe(ctx); err != nil {
		return err
	}
	return p.probe(ctx) // An alarm lets a connection's first message through.
}

func (p *Publisher) probe(ctx context.Context) error {
	_, err := p.send(ctx, []*message.Message{{RoutingKey: probeKey()}})
	return err
}

// send publishes a batch and returns the worst of its fates. It does not wait out an alarm. Nothing may be pending,
// and after an error something may be.
func (p *Publisher) send(ctx context.Context, batch []*message.Message) (Fate, error) {
	worst, answer := Confirmed, make(chan error, 1)
	go func() {
		pending, err := p.Publish(batch)
		for pending > 0 && err == nil {
			var fates []Fate
			fates, err = p.Confirm()
			pending -= len(fates)
			worst = max(worst, slices.Max(fates))
		}
		answer <- err
	}()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case err := <-answer:
			return worst, err
		case <-ctx.Done():
			return Unknown, ctx.Err()
		case <-tick.C:
			if blocked := p.Blocked(); blocked != "" {
				return Unknown, fmt.Errorf("%w: %s", ErrBlocked, blocked)
			}
		}
	}
}

// Abort cuts the connection. Whatever is unconfirmed becomes Unknown.
func (p *Publisher) Abort() {
	p.conn.abort()
	if n := p.native.Load(); n != nil {
		n.abort()
	}
}

// Close disconnects.
func (p *Publisher) Close() {
	if p.Blocked() != "" {
		p.Abort()
	}
	if p.lastPending() != nil {
		p.disconnect() // No copy may arrive after the caller has gone on.
		return
	}
	p.client.hangUp(p.disconnect)
}

func (p *Publisher) disconnect() {
	if n := p.native.Load(); n != nil {
		n.close()
	}
	p.conn.close()
}
