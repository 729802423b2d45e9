package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// ErrLocked means that another connection has a lock.
var ErrLocked = errors.New("another client has the lock")

// OwnPrefix starts the name of all that the tool declares for itself, and LockPrefix that of a lock's queue.
const (
	OwnPrefix  = "acemq-tui."
	LockPrefix = OwnPrefix + "lock."
)

// relockInterval is how soon a lock is taken again after its connection has been lost.
const relockInterval = 2 * time.Second

// Auxiliary has two connections that a command can do without. One publishes. The other reads streams and has the locks,
// since a broker with an alarm would not notice the end of a connection that has published. Both give way if the client
// needs a connection that a limit does not allow. It is safe for concurrent use.
type Auxiliary struct {
	client *Client

	reading wait.Mutex
	reader  atomic.Pointer[connection]
	// locks has the names that have been locked, and the connection that has each.
	locks  map[string]*connection
	keeper *time.Timer

	sending wait.Mutex
	sender  atomic.Pointer[Publisher]
	// isSpent means that the sender has failed, and is only kept to hear of the end of an alarm.
	isSpent bool
}

// Auxiliary returns the client's, without connecting. Close ends them too.
func (c *Client) Auxiliary() *Auxiliary {
	c.auxiliary.CompareAndSwap(nil, &Auxiliary{client: &Client{cfg: c.cfg, isAuxiliary: true}, locks: map[string]*connection{}})
	return c.auxiliary.Load()
}

// connect returns the reading connection. The caller has a.reading.
func (a *Auxiliary) connect(ctx context.Context) (*connection, error) {
	if conn := a.reader.Load(); conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	conn, err := a.client.dial(ctx, "read the team's record")
	if err != nil {
		return nil, err
	}
	a.reader.Store(conn)
	return conn, nil
}

// disconnect cuts the reading connection, and has the next one made at once.
func (a *Auxiliary) disconnect() {
	if conn := a.reader.Swap(nil); conn != nil {
		conn.abort()
	}
}

// ask makes a request that is safe to repeat. The caller has a.reading.
func (a *Auxiliary) ask(ctx context.Context, request func(*amqp.Channel) error) (conn *connection, err error) {
	for range 2 { // The connection may have died long ago.
		if conn, err = a.connect(ctx); err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, conn.abort)
		err = conn.ask(request)
		stop()
		if !errors.Is(err, ErrLost) {
			break
		}
		a.disconnect()
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == amqp.ResourceLocked {
		return nil, ErrLocked
	}
	return conn, err
}

// Lock declares an exclusive queue, which no other connection can while this one lives. It is declared again after a
// reconnection, unless another client has come first, so it is only advisory.
func (a *Auxiliary) Lock(ctx context.Context, name string) error {
	if a.client.cfg.ReadOnly {
		return ErrReadOnly
	}
	a.reading.Lock()
	defer a.reading.Unlock()
	err := a.lock(ctx, name)
	if err == nil && a.keeper == nil {
		a.keeper = time.AfterFunc(relockInterval, a.keepLocks)
	}
	return err
}

func (a *Auxiliary) lock(ctx context.Context, name string) error {
	conn, err := a.ask(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, false, false, true, false, amqp.Table{"x-queue-type": "classic"})
		return err
	})
	if err == nil {
		a.locks[name] = conn
	}
	return err
}

func (a *Auxiliary) keepLocks() {
	a.reading.Lock()
	defer a.reading.Unlock()
	if len(a.locks) == 0 {
		a.keeper = nil
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), relockInterval)
	defer cancel()
	for name, conn := range a.locks {
		if conn.IsClosed() {
			_ = a.lock(ctx, name) // The broker may be away, or may not have given up the old connection yet.
		}
	}
	a.keeper.Reset(relockInterval)
}

// Tenure identifies one unbroken holding of a lock. The zero Tenure is none.
type Tenure struct{ conn *connection }

// Tenure returns the present one of a lock. It first takes the lock again, if that has been lost and is free.
func (a *Auxiliary) Tenure(ctx context.Context, name string) Tenure {
	a.reading.Lock()
	defer a.reading.Unlock()
	if conn := a.locks[name]; conn == nil || conn.IsClosed() && a.lock(ctx, name) != nil {
		return Tenure{}
	}
	return Tenure{a.locks[name]}
}

// Lasts reports whether the lock has been held ever since, as far as this end of its connection knows.
func (t Tenure) Lasts() bool { return t.conn != nil && !t.conn.IsClosed() }

// Unlock gives up a lock.
func (a *Auxiliary) Unlock(ctx context.Context, name string) {
	a.reading.Lock()
	defer a.reading.Unlock()
	conn := a.locks[name]
	delete(a.locks, name)
	if conn == nil || conn.IsClosed() {
		return
	}
	defer context.AfterFunc(ctx, conn.abort)()
	err := conn.ask(func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
	if err != nil {
		a.disconnect() // That ends the lock too.
	}
}

// IsLocked reports whether another connection is known to have a lock.
func (a *Auxiliary) IsLocked(ctx context.Context, name string) bool {
	a.reading.Lock()
	defer a.reading.Unlock()
	_, err := a.ask(ctx, func(ch *amqp.Channel) error {
		_, err := depth(ch, name)
		return err
	})
	return errors.Is(err, ErrLocked)
}

// Send publishes messages, and returns nil once a queue has confirmed each. It may send some twice, and does not wait out an alarm.
func (a *Auxiliary) Send(ctx context.Context, messages []*message.Message) error {
	a.sending.Lock()
	defer a.sending.Unlock()
	err := a.send(ctx, messages)
	if errors.Is(err, ErrLost) && a.sender.Load() != nil {
		err = a.send(ctx, messages) // The connection may have died long ago.
	}
	return err
}

func (a *Auxiliary) send(ctx context.Context, messages []*message.Message) (err error) {
	p := a.sender.Load()
	if p != nil && a.isSpent {
		// The broker would keep each further connection until the alarm is over.
		if blocked := p.Blocked(); blocked != "" && !p.conn.IsClosed() {
			return fmt.Errorf("%w: %s", ErrBlocked, blocked)
		}
		p.Abort()
		p = nil
	}
	if p == nil {
		p, err = a.client.Publisher(ctx, "write the team's record")
		if a.sender.Store(p); err != nil {
			return err
		}
	}
	a.isSpent = true
	for batch := range slices.Chunk(messages, Window) {
		switch fate, err := p.send(ctx, batch); {
		case err != nil:
			return err
		case fate == Returned:
			return fmt.Errorf("%w: no queue is bound to exchange %q", ErrNotFound, batch[0].Exchange)
		case fate != Confirmed:
			return fmt.Errorf("a queue behind exchange %q has refused a message", batch[0].Exchange)
		}
	}
	a.isSpent = false
	return nil
}

// giveWay cuts both connections, whatever they are doing.
func (a *Auxiliary) giveWay() {
	a.disconnect()
	if p := a.sender.Load(); p != nil {
		p.Abort()
	}
}

func (a *Auxiliary) close() {
	a.reading.Lock()
	defer a.reading.Unlock()
	clear(a.locks)
	if a.keeper != nil && a.keeper.Stop() {
		a.keeper = nil
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		if p := a.sender.Swap(nil); p != nil {
			p.Close()
		}
	}()
	if conn := a.reader.Swap(nil); conn != nil {
		conn.close()
	}
	<-closed
}
