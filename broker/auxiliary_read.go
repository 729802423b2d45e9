package broker

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

const (
	// readAhead bounds what the broker sends ahead, in messages that may have a megabyte each.
	readAhead = 200
	// replicaTries is how often each address is asked for a node with a replica, since it may be a load balancer's.
	replicaTries = 4
)

// StreamRead is a reading of a stream, up to the message that is its last when the reading begins.
type StreamRead struct {
	Stream string
	// It starts at Offset or, if set, at the chunk that was written at Since.
	Offset int64
	Since  time.Time
	// Visit sees the messages in order. An error ends the reading, and is returned.
	Visit func(*message.Message) error
	// Unreadable hears of an entry that cannot be delivered over AMQP 0-9-1. The reading goes on behind it.
	Unreadable func(offset int64)
}

// Read carries out a reading.
func (a *Auxiliary) Read(ctx context.Context, r StreamRead) (err error) {
	a.reading.Lock()
	defer a.reading.Unlock()
	reused := a.reader.Load() != nil
	addresses := int32(len(a.client.cfg.Addresses))
	for range replicaTries * addresses {
		switch err = a.read(ctx, &r); {
		case MayLackReplica(err):
			a.client.node.Store((a.client.node.Load() + 1) % addresses)
		case !reused || !errors.Is(err, ErrLost):
			return err
		}
		reused = false
		a.disconnect()
	}
	return err
}

// read moves the reading's start along, so that it can be made again from where it has failed.
func (a *Auxiliary) read(ctx context.Context, r *StreamRead) error {
	var last []*message.Message
	err := a.withCursor(ctx, r.Stream, amqp.Table{message.HeaderStreamOffset: "last"}, math.MaxUint16, func(s *StreamCursor) (err error) {
		last, err = s.lastChunk(ctx)
		return err
	})
	end := int64(math.MaxInt64)
	switch {
	case err == nil:
		end = last[0].Offset
	case !errors.Is(err, io.EOF) && !errors.Is(err, errUndeliverable):
		return err
	}
	if err := a.readBefore(ctx, r, end); err != nil {
		return err
	}
	for _, m := range last {
		if err := r.visit(m); err != nil {
			return err
		}
	}
	return nil
}

func (r *StreamRead) visit(m *message.Message) error {
	if m.Offset < r.Offset {
		return nil
	}
	r.Offset, r.Since = m.Offset+1, time.Time{}
	return r.Visit(m)
}

// readBefore reads up to an offset or, if that is unknown, until the broker has no more to send.
//
// An entry that cannot be delivered ends the connection, and takes those before it along. So the reading then goes on
// one message at a time, and the offset at which that fails too is the one to pass over.
func (a *Auxiliary) readBefore(ctx context.Context, r *StreamRead, end int64) error {
	for prefetch := readAhead; r.Offset < end; {
		from := amqp.Table{message.HeaderStreamOffset: r.Offset}
		if !r.Since.IsZero() {
			from[message.HeaderStreamOffset] = r.Since
		}
		err := a.withCursor(ctx, r.Stream, from, prefetch, func(s *StreamCursor) error {
			for r.Offset < end {
				m, err := s.Next(ctx)
				switch {
				case errors.Is(err, io.EOF) && end < math.MaxInt64:
					continue
				case errors.Is(err, io.EOF), err == nil && m.Offset >= end:
					return nil
				case err == nil:
					err = r.visit(m)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		switch {
		case !errors.Is(err, errUndeliverable):
			return err
		case prefetch > 1:
			prefetch = 1
		case !r.Since.IsZero():
			r.Since, prefetch = time.Time{}, readAhead // Its offset is unknown.
		default:
			r.Unreadable(r.Offset)
			r.Offset++
			prefetch = readAhead
		}
	}
	return nil
}

var errUndeliverable = errors.New("an entry cannot be delivered over AMQP 0-9-1")

func (a *Auxiliary) withCursor(ctx context.Context, stream string, from amqp.Table, prefetch int, use func(*StreamCursor) error) error {
	conn, err := a.connect(ctx)
	if err != nil {
		return err
	}
	s, err := conn.openStream(ctx, stream, from, prefetch)
	if err == nil {
		err = use(s)
		go func() { _ = conn.call(s.channel.Close) }() // Nothing waits for it.
	}
	refusal, refused := errors.AsType[*Refusal](err)
	if refused && refusal.Code == amqp.InternalError || errors.Is(err, ErrLost) && errors.Is(conn.lastingFailure(), errUnreadable) {
		a.disconnect()
		return errUndeliverable
	}
	return err
}
