package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

const (
	streamConsumer = "acemq-tui"
	// A cursor asks whether the stream has more after streamPause without a delivery, and believes
	// that it has none after streamGrace more.
	streamPause = 100 * time.Millisecond
	streamGrace = time.Second
)

// StreamCursor reads a stream over AMQP 0-9-1, on a connection of its own: the broker ends the
// connection at a message that it cannot convert, and may pass over compressed batches in silence.
// It removes nothing and stores no offset. It is for one goroutine; package streams builds on it.
type StreamCursor struct {
	name       string
	conn       *connection
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	closed     chan *amqp.Error
	prefetch   int
	unacked    int
}

// StreamAt opens a cursor at an offset, or at the first message if the stream no longer has it.
// The broker sends up to prefetch messages ahead. A queue that is not a stream is ErrNotFound.
func (c *Client) StreamAt(ctx context.Context, name string, offset int64, prefetch int) (*StreamCursor, error) {
	return c.openStream(ctx, name, amqp.Table{message.HeaderStreamOffset: max(offset, 0)}, prefetch)
}

// StreamSince opens a cursor at the first chunk written in or after the second of t.
func (c *Client) StreamSince(ctx context.Context, name string, t time.Time) (*StreamCursor, error) {
	return c.openStream(ctx, name, amqp.Table{message.HeaderStreamOffset: t}, 1)
}

// StreamEnd returns the offset of a stream's last message, or io.EOF if its last chunk gave none.
func (c *Client) StreamEnd(ctx context.Context, name string) (int64, error) {
	s, err := c.openStream(ctx, name, amqp.Table{message.HeaderStreamOffset: "last"}, math.MaxUint16)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	chunk, err := s.lastChunk(ctx)
	if err != nil {
		return 0, err
	}
	return chunk[len(chunk)-1].Offset, nil
}

// lastChunk reads all that a cursor at "last" has to give, and leaves it cancelled.
func (s *StreamCursor) lastChunk(ctx context.Context) ([]*message.Message, error) {
	first, err := s.Next(ctx)
	if err != nil {
		return nil, err
	}
	// The broker sends a chunk all at once, so the rest of it comes before the answer to a cancel.
	if err := s.call(ctx, func() error { return s.channel.Cancel(streamConsumer, false) }); err != nil {
		return nil, err
	}
	chunk := []*message.Message{first}
	for d := range s.deliveries {
		chunk = append(chunk, s.entryOf(&d))
	}
	if s.channel.IsClosed() {
		return nil, s.ended()
	}
	return chunk, nil
}

func (c *Client) openStream(ctx context.Context, name string, from amqp.Table, prefetch int) (*StreamCursor, error) {
	conn, err := c.dial(ctx, "read stream "+name)
	if err != nil {
		return nil, err
	}
	s, err := conn.openStream(ctx, name, from, prefetch)
	if err != nil {
		conn.close()
	}
	return s, err
}

func (c *connection) openStream(ctx context.Context, name string, from amqp.Table, prefetch int) (*StreamCursor, error) {
	s := &StreamCursor{name: name, conn: c, prefetch: min(max(prefetch, 1), math.MaxUint16)}
	err := s.call(ctx, func() (err error) {
		if s.channel, err = c.Channel(); err != nil {
			return err
		}
		s.closed = s.channel.NotifyClose(make(chan *amqp.Error, 1))
		if _, err := depth(s.channel, name); err != nil {
			return err
		}
		if err := s.channel.Qos(s.prefetch, 0, false); err != nil {
			return err
		}
		s.deliveries, err = s.channel.Consume(name, streamConsumer, false, false, false, false, from)
		return err
	})
	if err == nil {
		return s, nil
	}
	// Any other type of queue refuses the offset, and so gives up no message.
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == amqp.PreconditionFailed {
		return nil, fmt.Errorf("%w: %q is not a stream (%w)", ErrNotFound, name, err)
	}
	return nil, err
}

func (s *StreamCursor) call(ctx context.Context, calls func() error) error {
	stop := context.AfterFunc(ctx, s.conn.abort)
	err := s.conn.call(calls)
	if !stop() {
		return ctx.Err()
	}
	return err
}

// Next returns the next message, or io.EOF if a live broker has had none to send for a second.
// After io.EOF it can be called again.
func (s *StreamCursor) Next(ctx context.Context) (*message.Message, error) {
	m, err := s.await(ctx, streamPause)
	for errors.Is(err, io.EOF) {
		askDepth := func() error {
			_, err := depth(s.channel, s.name)
			return err
		}
		if err := s.call(ctx, askDepth); err != nil {
			return nil, err
		}
		before := s.conn.socket.received.Load()
		m, err = s.await(ctx, streamGrace)
		if s.conn.socket.received.Load() == before {
			break
		}
	}
	return m, err
}

func (s *StreamCursor) await(ctx context.Context, patience time.Duration) (*message.Message, error) {
	select {
	case d, open := <-s.deliveries:
		if !open {
			return nil, s.ended()
		}
		return s.accept(ctx, &d)
	case <-time.After(patience):
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *StreamCursor) entryOf(d *amqp.Delivery) *message.Message {
	m := fromDelivery(d, s.name)
	m.Offset, m.InStream = m.Headers.Int(message.HeaderStreamOffset)
	delete(m.Headers, message.HeaderStreamOffset)
	return m
}

func (s *StreamCursor) accept(ctx context.Context, d *amqp.Delivery) (*message.Message, error) {
	m := s.entryOf(d)
	if !m.InStream {
		return nil, fmt.Errorf("%w: %q is not a stream", ErrNotFound, s.name)
	}
	// To a stream an acknowledgement only means "send more", so read-only mode allows it.
	s.unacked++
	if s.unacked > s.prefetch/2 {
		s.unacked = 0
		_ = s.call(ctx, func() error { return s.channel.Ack(d.DeliveryTag, true) }) // The next wait reports a lost connection.
	}
	return m, nil
}

// ended says why the deliveries stopped.
func (s *StreamCursor) ended() error {
	if !s.channel.IsClosed() {
		return fmt.Errorf("%w: stream %q was deleted or became unavailable", ErrNotFound, s.name)
	}
	if reason := <-s.closed; reason != nil {
		return s.conn.explain(reason)
	}
	return ErrLost
}

// Close ends the cursor's connection.
func (s *StreamCursor) Close() { s.conn.close() }
