package broker

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	dialTimeout = 5 * time.Second
	// The broker waits 3 seconds before it refuses a password.
	loginTimeout = 10 * time.Second
	closeTimeout = 2 * time.Second
	// limitPatience is how long a connection waits for room under a limit, and limitPause how long between its tries.
	limitPatience, limitPause = 2 * time.Second, 100 * time.Millisecond
	// The broker sends something twice a heartbeat, so silence is three missed in a row.
	heartbeat = 10 * time.Second
	silence   = 3 * heartbeat / 2
)

// line is a socket that can be cut from outside, because a library's calls take no context and wait for ever,
// or leave the connection in doubt when theirs ends.
type line struct {
	socket   *socket
	timeout  time.Duration
	waits    *Waits
	timedOut atomic.Bool
}

// connection is an AMQP 0-9-1 connection.
type connection struct {
	*amqp.Connection
	line
	screen *screen
	// closeReason waits until the connection has ended, and is nil if it was closed on purpose.
	closeReason func() *amqp.Error

	// abandoned means that it was cut because a request's context had ended.
	abandoned atomic.Bool

	asking wait.Mutex
	mu     sync.Mutex
	// idle are channels that hold nothing and have no request under way.
	idle       []*amqp.Channel
	isStocking bool
}

// dial connects to the first node that answers. role ends the connection's name.
//
// A broker refuses a connection over a limit as it does one to a missing vhost. If this client has been
// let in before, it is the limit, and that may still be counting a connection that has just been closed.
func (c *Client) dial(ctx context.Context, role string) (*connection, error) {
	for late := range wait.Poll(ctx, limitPause, limitPatience) {
		conn, err := c.dialAny(ctx, role)
		refusal, _ := errors.AsType[*Refusal](err)
		switch {
		case err == nil:
			c.admitted.Store(true)
			return conn, nil
		case !isNotAllowed(err) || !c.admitted.Load() || c.isAuxiliary:
			return nil, err
		case late:
			return nil, fmt.Errorf("the broker allows %q no further connection to vhost %q. A look needs 2 connections and a change needs 3: "+
				"close other clients, or raise max-connections for the vhost or the user (%w)", c.cfg.User, c.cfg.Vhost, refusal)
		}
		c.makeRoom()
	}
	return nil, ctx.Err()
}

func isNotAllowed(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Code == amqp.NotAllowed
}

func (c *Client) makeRoom() {
	if auxiliary := c.auxiliary.Load(); auxiliary != nil {
		auxiliary.giveWay()
	}
}

func (c *Client) dialAny(ctx context.Context, role string) (*connection, error) {
	login, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	var failures []string
	first, count := int(c.node.Load()), len(c.cfg.Addresses)
	for i := range count {
		node := (first + i) % count
		conn, err := c.dialNode(ctx, c.cfg.Addresses[node], login, role)
		var refusal *Refusal
		switch {
		case err == nil:
			c.node.Store(int32(node))
			c.keepLoggedIn(conn, login)
			return conn, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.As(err, &refusal):
			return nil, blameExpiry(err, login)
		}
		failures = append(failures, fmt.Sprintf("%s: %v", c.cfg.Addresses[node], err))
	}
	return nil, fmt.Errorf("%w at %s", ErrLost, strings.Join(failures, "; "))
}

func (c *Client) login(ctx context.Context) (amqp.Authentication, error) {
	if c.cfg.External {
		return &amqp.ExternalAuth{}, nil
	}
	password, err := c.cfg.Password(ctx)
	return &amqp.PlainAuth{Username: c.cfg.User, Password: password}, err
}

// connect opens the socket to a node, and cuts it if ctx ends or the login takes too long, until done is called.
func (c *Client) connect(ctx context.Context, address string) (raw, stream net.Conn, done func(), err error) {
	if raw, err = c.cfg.Dial(ctx, "tcp", address); err != nil {
		var op *net.OpError
		if errors.As(err, &op) {
			err = op.Err
		}
		return nil, nil, nil, fmt.Errorf("%w (check the host and port)", err)
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	done = func() {
		stop()
		cancel()
	}
	if c.cfg.TLS == nil {
		return raw, raw, done, nil
	}
	if stream, err = secure(ctx, raw, address, c.cfg.TLS); err != nil {
		done()
		_ = raw.Close()
		return nil, nil, nil, fmt.Errorf("%w (check the TLS settings, and that this port speaks amqps)", err)
	}
	return raw, stream, done, nil
}

func (c *Client) dialNode(ctx context.Context, address string, login amqp.Authentication, role string) (*connection, error) {
	raw, stream, done, err := c.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	defer done()
	conn := &connection{screen: &screen{in: bufio.NewReaderSize(stream, socketBuffer)}}
	conn.line = line{socket: newSocket(raw, stream, conn.screen), timeout: c.cfg.Timeout, waits: c.cfg.Waits}
	conn.Connection, err = amqp.Open(conn.socket, amqp.Config{
		SASL:       []amqp.Authentication{login},
		Vhost:      c.cfg.Vhost,
		Heartbeat:  heartbeat,
		Locale:     "en_US",
		Properties: amqp.Table{"product": "acemq-tui", "connection_name": c.cfg.Name + ": " + role},
	})
	if err != nil {
		_ = raw.Close()
		return nil, c.loginFailure(address, err)
	}
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	conn.closeReason = sync.OnceValue(func() *amqp.Error { return <-closed })
	return conn, nil
}

func secure(ctx context.Context, raw net.Conn, address string, cfg *tls.Config) (net.Conn, error) {
	if cfg.ServerName == "" {
		cfg = cfg.Clone()
		cfg.ServerName, _, _ = net.SplitHostPort(address)
	}
	conn := tls.Client(raw, cfg)
	return conn, conn.HandshakeContext(ctx)
}

// loginRefusal has the reply code of a missing permission, but no permission would help.
type loginRefusal struct{ error }

func (r loginRefusal) Unwrap() error { return r.error }
func (loginRefusal) OfLogin() bool   { return true }

func (c *Client) loginFailure(address string, err error) error {
	denied := loginRefusal{&Refusal{Code: amqp.AccessRefused, Reason: "ACCESS_REFUSED"}}
	var reply *amqp.Error
	switch {
	case errors.As(err, &reply) && reply.Server && reply.Code == amqp.NotAllowed:
		return fmt.Errorf("%s has no vhost %q that %q may use now; check the URL's path, the user's permissions and any limit on connections (%w)",
			address, c.cfg.Vhost, c.cfg.User, translate(err))
	case errors.As(err, &reply) && reply.Server:
		return translate(err)
	case errors.Is(err, amqp.ErrCredentials) && c.cfg.External:
		return fmt.Errorf("%s refused the client certificate as a login; check that its name is a user (%w)", address, denied)
	case errors.Is(err, amqp.ErrCredentials):
		return fmt.Errorf("%s refused the login of %q; check the user name and password (%w)", address, c.cfg.User, denied)
	case errors.Is(err, amqp.ErrSASL):
		return fmt.Errorf("%s does not offer the login mechanism %s (%w)", address, c.mechanism(), denied)
	case c.cfg.TLS != nil:
		return fmt.Errorf("no AMQP answer: %w (check the port and the client certificate)", err)
	}
	return errors.New("no AMQP answer (check the port: AMQP is usually on 5672, and amqps:// on 5671)")
}

func (c *Client) mechanism() string {
	if c.cfg.External {
		return "EXTERNAL"
	}
	return "PLAIN"
}

// call runs library calls, and cuts the connection if they outlast the timeout.
func (c *line) call(calls func() error) error {
	defer c.waits.watch(c.timeout, c.giveUp)()
	return c.explain(calls())
}

func (c *line) giveUp() {
	c.timedOut.Store(true)
	c.abort()
}

func (c *line) explain(err error) error {
	if err != nil && c.timedOut.Load() {
		return fmt.Errorf("%w: it did not answer for %s", ErrLost, c.timeout)
	}
	return translate(err)
}

// errUnreadable is no lost connection: the next one would end at the same message.
var errUnreadable = remedy.Errorf("the queue has a message whose headers the AMQP client cannot read, as they are nested more than 32 deep, have an "+
	"array of more than 8,192 items or exceed a frame. It could not be renewed, so while the queue has a delivery limit every look stops there%s",
	remedy.Advise(`lift the limit with protect, or take the message out with the management UI's "Get messages" or a shovel`))

// lastingFailure says why the connection has ended, if that was not the network or a node that went
// down, so that connecting again would not help.
func (c *connection) lastingFailure() error {
	if !c.IsClosed() {
		return nil
	}
	switch reason := c.closeReason(); {
	case reason == nil:
	case reason.Server && reason.Code == amqp.NotAllowed:
		return translate(reason)
	case !reason.Server && !c.socket.failed.Load():
		// The socket was sound, so it was the library that gave up on what it had read.
		return fmt.Errorf("%w (%s)", errUnreadable, reason.Reason)
	}
	return nil
}

// wasExpelled reports whether the broker has closed this connection while it stays up itself.
func (c *connection) wasExpelled() bool {
	if !c.IsClosed() {
		return false
	}
	reason := c.closeReason()
	// A shutdown has the same reply code. Only advice depends on telling the two apart.
	return reason != nil && reason.Code == amqp.ConnectionForced && !strings.Contains(reason.Reason, "shutdown")
}

// ask is askAside for one request at a time, which so needs only one channel.
func (c *connection) ask(request func(*amqp.Channel) error) error {
	c.asking.Lock()
	defer c.asking.Unlock()
	return c.askAside(request)
}

// askAside runs a request on a channel that holds nothing, since a refusal closes the channel.
func (c *connection) askAside(request func(*amqp.Channel) error) error {
	return c.call(func() error {
		ch, err := c.idleChannel()
		if err != nil {
			return err
		}
		err = request(ch)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.idle = append(c.idle, ch)
		return err
	})
}

// stockUp opens a channel in the background if the next request is going to take the last idle one.
func (c *connection) stockUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle = slices.DeleteFunc(c.idle, (*amqp.Channel).IsClosed); len(c.idle) != 1 || c.isStocking {
		return
	}
	c.isStocking = true
	go func() {
		ch, err := c.Channel() // The requests' own timeouts end this wait too.
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.isStocking = false; err == nil {
			c.idle = append(c.idle, ch)
		}
	}()
}

func (c *connection) idleChannel() (*amqp.Channel, error) {
	c.mu.Lock()
	c.idle = slices.DeleteFunc(c.idle, (*amqp.Channel).IsClosed)
	if len(c.idle) == 0 {
		c.mu.Unlock()
		return c.Channel()
	}
	defer c.mu.Unlock()
	ch := c.idle[0]
	c.idle = c.idle[1:]
	return ch, nil
}

// abort cuts the socket, which ends every call in progress.
func (c *line) abort() {
	c.socket.noteFailure()
	_ = c.socket.Close()
}

// close says goodbye, but does not wait long for a broker that is blocked or gone.
func (c *connection) close() {
	defer time.AfterFunc(closeTimeout, c.abort).Stop()
	_ = c.Close()
	c.abort()
}
