// Package streams reads RabbitMQ streams and super streams by offset or by time, and lists and
// sets their consumers' stored offsets. Reading removes nothing and stores no offset.
//
// It reads over the stream protocol. Where that port cannot be reached it reads over AMQP 0-9-1,
// and says in a notice what that can miss.
package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

const (
	defaultTimeout = 15 * time.Second
	// portMemory is how long a stream port that failed is left alone.
	portMemory = 30 * time.Second
	maxIdle    = 4
	// A load balancer may offer a node that has no copy of the stream, so a few are tried.
	nodeTries = 4
)

// Config says where the broker is.
type Config struct {
	// Broker has the login, the vhost, TLS and read-only mode, for both protocols. Its Timeout is
	// 15 seconds if zero.
	Broker broker.Config
	// Address is the stream port's host:port. The addresses that a broker advertises are never dialled.
	Address string
	// Management may be nil. Lists, stored offsets and retention need it.
	Management *management.Client
}

// Client connects on first use, and is safe for concurrent use. Its errors match
// broker.ErrNotFound, ErrDenied, ErrLost and ErrReadOnly.
type Client struct {
	cfg  Config
	amqp *broker.Client

	mu          sync.Mutex
	idle        []*wire.Conn
	closed      bool
	portFailure error
	portFailed  time.Time
}

// New returns a client without connecting.
func New(cfg Config) *Client {
	cfg.Broker.Timeout = cmp.Or(cfg.Broker.Timeout, defaultTimeout)
	c := &Client{amqp: broker.New(cfg.Broker), cfg: cfg}
	if tls := cfg.Broker.TLS; tls != nil && tls.ServerName == "" {
		c.cfg.Broker.TLS = tls.Clone()
		c.cfg.Broker.TLS.ServerName, _, _ = net.SplitHostPort(cfg.Address)
	}
	return c
}

// Close ends the idle connections. Each Reader has its own, which its Close ends.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle, c.closed = nil, true
	c.amqp.Close()
}

// Ping logs in on the stream port.
func (c *Client) Ping(ctx context.Context) error {
	conn, err := c.dial(ctx)
	if err == nil {
		c.release(conn)
	}
	return err
}

// portError means that the stream port is of no use, though AMQP 0-9-1 may be.
type portError struct {
	address string
	cause   error
}

func (e *portError) Error() string {
	return fmt.Sprintf("the stream port %s cannot be used (%v); check --stream-address", e.address, e.cause)
}

func (e *portError) Is(target error) bool { return target == broker.ErrLost }

func (c *Client) password(ctx context.Context) (string, error) {
	if c.cfg.Broker.External {
		return "", nil
	}
	return c.cfg.Broker.Password(ctx)
}

func (c *Client) dial(ctx context.Context) (*wire.Conn, error) {
	password, err := c.password(ctx)
	if err != nil {
		return nil, err
	}
	b := c.cfg.Broker
	conn, err := wire.Dial(ctx, wire.Login{
		Address: c.cfg.Address, Vhost: b.Vhost, User: b.User, Password: password, Name: b.Name + ": read streams",
		TLS: b.TLS, External: b.External, Timeout: b.Timeout,
	})
	switch op, isNet := errors.AsType[*net.OpError](err); {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case isNet:
		err = op.Err
	}
	return nil, &portError{c.cfg.Address, err}
}

// subscribe returns a connection that is subscribed to the stream, and the lowest offset that
// retention has left. The caller releases the connection.
func (c *Client) subscribe(ctx context.Context, stream string, start wire.Start) (conn *wire.Conn, oldest int64, err error) {
	for tries := 0; tries < nodeTries; {
		conn = c.takeIdle()
		reused := conn != nil
		if !reused {
			tries++
			if conn, err = c.dial(ctx); err != nil {
				return nil, 0, err
			}
		}
		if oldest, err = conn.Oldest(ctx, stream); err == nil {
			err = conn.Subscribe(ctx, stream, start)
		}
		if err == nil {
			return conn, oldest, nil
		}
		conn.Close()
		code, refused := errors.AsType[wire.Code](err)
		if stale := reused && !refused && ctx.Err() == nil; !stale && code != wire.NotAvailable {
			return nil, 0, c.explain(ctx, stream, err)
		}
	}
	return nil, 0, &portError{c.cfg.Address, err}
}

func (c *Client) takeIdle() (conn *wire.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.idle); n > 0 {
		conn, c.idle = c.idle[n-1], c.idle[:n-1]
	}
	return conn
}

func (c *Client) release(conn *wire.Conn) {
	conn.Unsubscribe()
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.Broken() || c.closed || len(c.idle) == maxIdle {
		conn.Close()
		return
	}
	c.idle = append(c.idle, conn)
}

// explain words a failure on the stream port.
func (c *Client) explain(ctx context.Context, stream string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, wire.NoSuchStream):
		return c.notFound(stream)
	case errors.Is(err, wire.Refused):
		return fmt.Errorf("%w: user %q needs read permission on stream %q", broker.ErrDenied, c.cfg.Broker.User, stream)
	}
	return fmt.Errorf("%w at %s for stream %q: %w", broker.ErrLost, c.cfg.Address, stream, err)
}

func (c *Client) notFound(stream string) error {
	return fmt.Errorf("%w: vhost %q has no stream %q", broker.ErrNotFound, c.cfg.Broker.Vhost, stream)
}

// either runs do over the stream protocol or, if that port is of no use, over AMQP 0-9-1. It
// returns the notice that goes with the latter.
func (c *Client) either(do func(protocol) error) (notice string, err error) {
	c.mu.Lock()
	failure := c.portFailure
	if time.Since(c.portFailed) > portMemory {
		failure = nil
	}
	c.mu.Unlock()
	fresh := failure == nil
	if fresh {
		failure = do(native{c})
		if _, unusable := errors.AsType[*portError](failure); !unusable {
			return "", failure
		}
	}
	if err := do(basic{c}); err != nil {
		return "", err
	}
	if fresh { // Only now is it known that the port is at fault, and not the whole broker.
		c.mu.Lock()
		c.portFailure, c.portFailed = failure, time.Now()
		c.mu.Unlock()
	}
	return "reading over AMQP 0-9-1, which is slower and can miss compressed batches without a sign: " + failure.Error(), nil
}
