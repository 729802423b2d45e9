package streams

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// link is a connection to a stream port, with the address and the password that it was made with.
type link struct {
	*wire.Conn
	address, password string
}

// portError means that the stream port is of no use, though AMQP 0-9-1 may be.
type portError struct {
	address string
	cause   error
}

func (e *portError) Error() string { return e.Sentence().Text }

func (e *portError) Sentence() remedy.Sentence {
	return remedy.Say("the stream port %s cannot be used (%v)%s", e.address, e.cause, remedy.Advise("check %s", remedy.StreamAddress))
}

func (e *portError) Is(target error) bool { return target == broker.ErrLost }

func (c *Client) password(ctx context.Context) (string, error) {
	if c.cfg.Broker.External {
		return "", nil
	}
	return c.cfg.Broker.Password(ctx)
}

// outdated reports whether a new token has replaced the one that the connection logged in with. The
// broker closes the connection when that one expires, and a reader loses nothing by moving first.
func (c *Client) outdated(ctx context.Context, conn *link) bool {
	newest, err := c.password(ctx)
	return err == nil && newest != conn.password
}

// entry is the configured address that answered last.
func (c *Client) entry() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answered
}

// addresses are the configured ones, less the entry.
func (c *Client) addresses() []string {
	entry := c.entry()
	all := slices.Concat([]string{c.cfg.Address}, c.cfg.Spares)
	return slices.DeleteFunc(all, func(address string) bool { return address == entry })
}

// dialAny connects to the first configured address that answers. If none does, the error is the entry's.
func (c *Client) dialAny(ctx context.Context) (*link, error) {
	conn, failure := c.dial(ctx, c.entry())
	if _, down := errors.AsType[*portError](failure); !down {
		return conn, failure
	}
	for _, address := range c.addresses() {
		if conn, err := c.dial(ctx, address); err == nil {
			c.mu.Lock()
			c.answered = address
			c.mu.Unlock()
			return conn, nil
		}
	}
	return nil, failure
}

func (c *Client) dial(ctx context.Context, address string) (*link, error) {
	password, err := c.password(ctx)
	if err != nil {
		return nil, err
	}
	b := c.cfg.Broker
	conn, err := wire.Dial(ctx, wire.Login{
		Dial: b.Dial, Address: address, Vhost: b.Vhost, User: b.User, Password: password, Name: b.Name + ": read streams",
		TLS: c.tlsFor(address), External: b.External, Timeout: b.Timeout,
	})
	switch op, isNet := errors.AsType[*net.OpError](err); {
	case err == nil:
		return &link{conn, address, password}, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case isNet:
		err = op.Err
	}
	return nil, &portError{address, err}
}

// tlsFor names the server to verify. It is nil without TLS.
func (c *Client) tlsFor(address string) *tls.Config {
	config := c.cfg.Broker.TLS
	if config != nil && config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	return config
}

// takeIdle returns an idle connection that is likely to serve the stream, or nil.
func (c *Client) takeIdle(ctx context.Context, stream string) *link {
	c.mu.Lock()
	address, served := c.servedBy[stream]
	i := slices.IndexFunc(c.idle, func(conn *link) bool { return !served || conn.address == address })
	if i < 0 {
		c.mu.Unlock()
		return nil
	}
	conn := c.idle[i]
	c.idle = slices.Delete(c.idle, i, i+1)
	c.mu.Unlock()
	if c.outdated(ctx, conn) {
		conn.Close()
		return c.takeIdle(ctx, stream)
	}
	return conn
}

func (c *Client) release(conn *link) {
	conn.Unsubscribe()
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.Broken() || c.closed {
		conn.Close()
		return
	}
	c.idle = append(c.idle, conn)
	if len(c.idle) > maxIdle {
		c.idle[0].Close()
		c.idle = slices.Delete(c.idle, 0, 1)
	}
}
