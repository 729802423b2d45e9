package streams

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"

	entries "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/message"
)

// ErrUnconfirmed means that a message was sent, and that the stream may or may not have it.
var ErrUnconfirmed = errors.New("the broker did not confirm the message")

// filterHeader is where an AMQP 0-9-1 publisher puts the value that a stream's consumers filter by.
const filterHeader = "x-stream-filter-value"

// Routing says where a super stream puts the messages that have one routing key.
type Routing struct {
	// Partitions are all of them, in order. They are empty if the name is not a super stream's.
	Partitions []string
	// Bound are the partitions that are bound with that very key.
	Bound []string
	// Hashed is the partition that the client chooses by the key's hash. It is empty if
	// the partitions have names, such as regions, and not numbers, since a hash would ignore those.
	Hashed string
}

// Route asks the stream port how a super stream routes a key. It publishes nothing.
func (c *Client) Route(ctx context.Context, super, key string, client Language) (Routing, error) {
	if err := c.Ping(ctx); err != nil {
		return Routing{}, err
	}
	return withLibrary(ctx, c, super, func(_ context.Context, env *library.Environment) (r Routing, err error) {
		r.Partitions, err = env.QueryPartitions(super)
		if errors.Is(err, library.StreamDoesNotExist) || err == nil && len(r.Partitions) == 0 {
			return Routing{}, nil
		} else if err != nil {
			return Routing{}, err
		}
		if r.Bound, err = env.QueryRoute(super, key); err != nil {
			return Routing{}, err
		}
		numbered, err := env.QueryRoute(super, "0")
		if err != nil || len(numbered) == 0 {
			return r, err
		}
		r.Hashed = r.Partitions[client.Partition(key, len(r.Partitions))]
		return r, nil
	})
}

// Publish appends one message to a stream or a partition over the stream protocol, and waits for the
// confirm. After any error but ErrUnconfirmed the message was not sent, and none is sent later.
func (c *Client) Publish(ctx context.Context, stream string, m *message.Message) error {
	if c.cfg.Broker.ReadOnly {
		return broker.ErrReadOnly
	}
	conn, err := c.dialAny(ctx)
	if err != nil {
		return err
	}
	p := &publication{stream: stream, message: m, node: conn.Advertised()}
	if !conn.Direct(ctx) {
		p.proxy = conn.address
	}
	conn.Close()
	_, err = withLibraryVia(ctx, c, stream, p.proxy, p.send)
	if sent := p.end(); sent && err != nil {
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	return err
}

// publication is one message on its way through the library, whose goroutine can outlive Publish.
type publication struct {
	stream  string
	message *message.Message
	// node is the advertised address of the node that answers. proxy is how it was reached, if not by that.
	node, proxy string

	mu          sync.Mutex
	sent, ended bool
}

// end reports whether the message has been sent, and keeps it from being sent afterwards.
func (p *publication) end() (sent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	return p.sent
}

// setSent reports false if Publish has already returned.
func (p *publication) setSent(sent bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent = sent
	return !p.ended
}

func (p *publication) send(ctx context.Context, env *library.Environment) (done struct{}, _ error) {
	producer, err := p.connect(env)
	if err != nil {
		return done, err
	}
	confirms := producer.NotifyPublishConfirmation()
	if !p.setSent(true) {
		return done, context.Canceled
	}
	if err := producer.BatchSend([]entries.StreamMessage{newEntry(p.message)}); err != nil {
		p.setSent(!errors.Is(err, library.FrameTooLarge))
		return done, err
	}
	select {
	case statuses := <-confirms:
		if len(statuses) == 0 {
			return done, errors.New("the connection was cut")
		}
		if !statuses[0].IsConfirmed() {
			return done, fmt.Errorf("it answered with code %d", statuses[0].GetErrorCode())
		}
		return done, nil
	case <-ctx.Done():
		return done, errors.New("it did not answer")
	}
}

// connect asks for the leader first. The library publishes only there, and through a proxy that leads
// to another node it would dial for ever.
func (p *publication) connect(env *library.Environment) (*library.Producer, error) {
	metadata, err := env.StreamMetaData(p.stream)
	if err != nil {
		return nil, err
	}
	if leader := metadata.Leader; p.proxy != "" && leader != nil && net.JoinHostPort(leader.Host, leader.Port) != p.node {
		return nil, errors.New("the stream's leader is on another node, which is not dialled from behind a proxy or a port-forward")
	}
	options := library.NewProducerOptions().SetClientProvidedName("acemq-tui: publish")
	if value := p.message.Headers.Text(filterHeader); value != "" {
		options.SetFilter(library.NewProducerFilter(func(entries.StreamMessage) string { return value }))
	}
	return env.NewProducer(p.stream, options)
}

// resolverFor makes the library dial one address, whatever the nodes advertise.
func resolverFor(address string) library.AddressResolver {
	host, port, _ := net.SplitHostPort(address) // It has been dialled.
	number, _ := strconv.Atoi(port)
	return library.AddressResolver{Host: host, Port: number}
}
