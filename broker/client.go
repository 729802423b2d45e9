// Package broker speaks AMQP 0-9-1 to RabbitMQ in the few ways that cannot lose a message: it holds
// messages unacknowledged, publishes with confirms, and acknowledges only when told to.
//
// Nothing here reconnects. Delivery tags die with their channel, so after ErrLost the caller starts
// again from what it has recorded.
package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/semaphore"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// Dial opens a connection to a host:port. It is all that the program needs of a network, so a test
// can put a broker in memory behind it.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// DialTCP is the Dial of the real network.
var DialTCP Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext

// Config says where the broker is and what may be done to it.
type Config struct {
	Dial Dial
	// Addresses are the host:port of each node, tried in turn.
	Addresses []string
	Vhost     string
	User      string
	// Password is called for each connection. If it gives an OAuth 2 token, it is called again every
	// second, and a new token replaces the old one on the open connections.
	Password func(context.Context) (string, error)
	// TLS is nil for a plain connection. External logs in by its client certificate.
	TLS      *tls.Config
	External bool
	// ReadOnly makes every publish, acknowledgement and declaration fail with ErrReadOnly.
	ReadOnly bool
	// Name starts the name under which an administrator sees each connection.
	Name string
	// Timeout bounds each wait for a broker that is connected but blocked or silent. Zero is a minute.
	Timeout time.Duration
	// Waits may be nil, or be shared with other clients.
	Waits *Waits
}

// Client is one vhost of one broker. It connects on first use, and is safe for concurrent use.
type Client struct {
	cfg Config
	// node is the address that answered last, and is tried first.
	node atomic.Int32
	// admitted means that the broker has accepted a connection to the vhost.
	admitted atomic.Bool
	// auxiliary has the connections that give way to this client's. isAuxiliary marks the client that makes them.
	auxiliary   atomic.Pointer[Auxiliary]
	isAuxiliary bool
	// foundNoRoom means that the last try at a connection over AMQP 1.0 has ended in ErrNoRoomForNative.
	foundNoRoom atomic.Bool
	// publishing is the latest connection that a Publisher has made over AMQP 1.0.
	publishing atomic.Pointer[nativeConnection]

	// unrationed is as in SetUnrationed, and goodbyes counts the connections that are closing by themselves.
	unrationed atomic.Bool
	goodbyes   *semaphore.Weighted

	mu      wait.Mutex
	control *control
}

// New returns a client without connecting.
func New(cfg Config) *Client {
	if cfg.Timeout == 0 {
		cfg.Timeout = time.Minute
	}
	cfg.Waits = cmp.Or(cfg.Waits, new(Waits))
	return &Client{cfg: cfg, goodbyes: semaphore.NewWeighted(allGoodbyes)}
}

// Waits oversees the client's requests.
func (c *Client) Waits() *Waits { return c.cfg.Waits }

// Close ends the client's own connection. Each Hold and Publisher has one that its owner closes.
func (c *Client) Close() {
	defer c.awaitGoodbyes()
	if auxiliary := c.auxiliary.Load(); auxiliary != nil {
		auxiliary.close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.control != nil {
		c.control.closeWhenIdle()
		c.control = nil
	}
}

// Server is what a node says of itself.
type Server struct {
	Version string
	Cluster string
	// Local is this end of the connection, as host:port. The broker names a connection after it.
	Local string
}

// Ping connects, if the client is not connected.
func (c *Client) Ping(ctx context.Context) (s Server, err error) {
	conn, _, err := c.connectControl(ctx)
	if err != nil {
		return s, err
	}
	s.Version, _ = conn.Properties["version"].(string)
	s.Cluster, _ = conn.Properties["cluster_name"].(string)
	s.Local = conn.socket.raw.LocalAddr().String()
	return s, nil
}

// Prepare opens the channel that the next question would have to wait for. That question meets any failure too.
func (c *Client) Prepare(ctx context.Context) {
	_ = c.ask(ctx, func(*amqp.Channel) error { return nil })
}

// Depth is a queue's state at one moment. Unlike the management API's figures it does not lag, and
// it leaves out messages that some client holds.
type Depth struct {
	Ready     int
	Consumers int
}

// MayBeMadeUp reports whether this may be the broker's own answer, and not the queue's. For a quorum queue it gives
// no messages, no consumers and no error while the queue has no leader or is being deleted, and in a cluster of mixed
// versions for as long as its leader has the newer one. An empty queue that nobody uses looks just the same.
func (d Depth) MayBeMadeUp(mayBeQuorum bool) bool { return mayBeQuorum && d == Depth{} }

// Depth asks the queue itself. A missing queue is ErrNotFound.
func (c *Client) Depth(ctx context.Context, queue string) (d Depth, err error) {
	err = c.ask(ctx, func(ch *amqp.Channel) (err error) {
		d, err = depth(ch, queue)
		return err
	})
	return d, err
}

func depth(ch *amqp.Channel, queue string) (Depth, error) {
	if queue == "" || len(queue) > maxShortString {
		// The broker reads an empty name as "the last queue", and the library cuts a long one short.
		return Depth{}, &Refusal{Code: amqp.NotFound, Reason: "a queue's name has 1 to 255 bytes"}
	}
	q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
	return Depth{Ready: q.Messages, Consumers: q.Consumers}, missing(queue, err)
}

// missing sees through 3.13's answer about a missing name outside ASCII: it fails to word its 404,
// and sends 541.
func missing(name string, err error) error {
	var reply *amqp.Error
	if errors.As(err, &reply) && reply.Code == amqp.InternalError && strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return &Refusal{Code: amqp.NotFound, Reason: "NOT_FOUND"}
	}
	return err
}

// CheckExchange returns ErrNotFound if there is no such exchange.
func (c *Client) CheckExchange(ctx context.Context, exchange string) error {
	if exchange == "" {
		return nil
	}
	return c.ask(ctx, func(ch *amqp.Channel) error {
		return missing(exchange, ch.ExchangeDeclarePassive(exchange, amqp.ExchangeDirect, false, false, false, false, nil))
	})
}
