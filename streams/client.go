// Package streams reads RabbitMQ streams and super streams by offset or by time, lists and sets
// their consumers' stored offsets, and publishes single messages. Reading removes nothing and stores no offset.
//
// It reads over the stream protocol. Where that port cannot be reached it reads over AMQP 0-9-1,
// and says in a notice what that can miss.
package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

const (
	// portMemory is how long a stream port that failed is left alone.
	portMemory = 30 * time.Second
	maxIdle    = 4
)

// Config says where the broker is.
type Config struct {
	// Broker has the login, the vhost, TLS and read-only mode, for both protocols.
	Broker broker.Config
	// Address is the stream port's host:port, and Spares are those of a cluster's other nodes. An
	// address that the broker advertises is dialled only to reach a stream's replica, and only if no
	// proxy or port-forward is in between.
	Address string
	Spares  []string
	// Patience is how long a read that follows a stream waits for a broker that has gone.
	Patience time.Duration
	// Lists, retention and telling which consumers are connected need the Cluster to have an API.
	Cluster topology.Cluster
}

// Client connects on first use, and is safe for concurrent use. Its errors match
// broker.ErrNotFound, ErrDenied, ErrLost and ErrReadOnly.
type Client struct {
	cfg  Config
	amqp *broker.Client

	mu   sync.Mutex
	idle []*link
	// answered is the configured address that answered last, and servedBy the one that last served each stream.
	answered    string
	servedBy    map[string]string
	closed      bool
	portFailure error
	portFailed  time.Time
}

// New returns a client without connecting.
func New(cfg Config) *Client {
	return &Client{amqp: broker.New(cfg.Broker), cfg: cfg, answered: cfg.Address, servedBy: map[string]string{}}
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
	conn, err := c.dialAny(ctx)
	if err == nil {
		c.release(conn)
	}
	return err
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
	return fmt.Errorf("%w at %s for stream %q: %w", broker.ErrLost, c.entry(), stream, err)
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
	err = do(basic{c})
	if _, lacksReplica := errors.AsType[*noReplicaError](err); lacksReplica {
		return "", fmt.Errorf("%w. Likewise %w", err, failure)
	}
	if err != nil {
		return "", err
	}
	// Only now is it known that the port is at fault, and not the whole broker. A port that lacks one
	// stream may still serve the others.
	if port, _ := errors.AsType[*portError](failure); fresh && !errors.Is(port.cause, errNoReplica) {
		c.mu.Lock()
		c.portFailure, c.portFailed = failure, time.Now()
		c.mu.Unlock()
	}
	return "reading over AMQP 0-9-1, which is slower and cannot read compressed batches: " + failure.Error(), nil
}
