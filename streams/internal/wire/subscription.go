package wire

import (
	"context"
	"errors"
	"os"
	"time"
)

// The broker sends a chunk for each credit. These bound what is asked for ahead.
const (
	maxCredits     = 512
	maxCreditBytes = 8 << 20
	maxName        = 255
)

// Start is where a subscription begins.
type Start []byte

// The first and the last chunk that hold messages.
var (
	FirstChunk = Start{0, 1}
	LastChunk  = Start{0, 2}
)

// At begins with the chunk that holds an offset, or the nearest after it.
func At(offset int64) Start { return be.AppendUint64(Start{0, 4}, uint64(offset)) }

// Since begins with the first chunk written at or after t.
func Since(t time.Time) Start { return be.AppendUint64(Start{0, 5}, uint64(t.UnixMilli())) }

type subscription struct {
	id      uint8
	active  bool
	credits int
	arrived []Chunk
}

// deliver keeps a chunk, unless it is a straggler from an earlier subscription.
func (s *subscription) deliver(frame []byte) error {
	if !s.active || len(frame) == 0 || frame[0] != s.id {
		return nil
	}
	chunk, err := parseChunk(frame[1:])
	if err == nil {
		s.credits--
		s.arrived = append(s.arrived, chunk)
	}
	return err
}

// Oldest returns the lowest offset that retention has left, which need not be a message's, or -1
// if nothing was ever written. It also shows that the broker is alive.
func (c *Conn) Oldest(ctx context.Context, stream string) (int64, error) {
	return c.statistic(ctx, stream, "first_chunk_id")
}

// Newest returns the first offset of the last chunk, which need not hold messages, or -1.
func (c *Conn) Newest(ctx context.Context, stream string) (int64, error) {
	return c.statistic(ctx, stream, "committed_chunk_id")
}

func (c *Conn) statistic(ctx context.Context, stream, wanted string) (value int64, err error) {
	if len(stream) > maxName {
		return 0, NoSuchStream
	}
	err = c.guard(ctx, func() error {
		stats, err := c.call(keyStats, appendStrings(nil, stream))
		if err != nil {
			return err
		}
		f := fields{rest: stats}
		for n := f.uint32(); n > 0 && !f.short; n-- {
			name := f.text()
			value = int64(be.Uint64(f.take(8)))
			if name == wanted && !f.short {
				return nil
			}
		}
		return errMalformed
	})
	return value, err
}

// Subscribe replaces any subscription with one that has credit for a single chunk.
func (c *Conn) Subscribe(ctx context.Context, stream string, start Start) error {
	return c.subscribe(ctx, stream, start)
}

// ReaderProperty is on every subscription, so that none is taken for an application's consumer without a name.
const ReaderProperty = "acemq-tui"

// subscribe takes properties as names and values in turn.
func (c *Conn) subscribe(ctx context.Context, stream string, start Start, properties ...string) error {
	c.Unsubscribe()
	properties = append(properties, ReaderProperty, "reader")
	c.subscription = subscription{id: c.subscription.id + 1, active: true, credits: 1}
	return c.guard(ctx, func() error {
		request := append(appendStrings([]byte{c.subscription.id}, stream), start...)
		request = be.AppendUint32(be.AppendUint16(request, 1), uint32(len(properties)/2))
		_, err := c.call(keySubscribe, appendStrings(request, properties...))
		return err
	})
}

// Unsubscribe does not wait: the next call passes over whatever is still on its way.
func (c *Conn) Unsubscribe() {
	if c.subscription.active && !c.broken {
		c.broken = c.ask(keyUnsubscribe, []byte{c.subscription.id}) != nil
	}
	c.subscription.active, c.subscription.arrived = false, nil
}

// Next returns the next chunk. ok is false if none began to arrive within patience.
func (c *Conn) Next(ctx context.Context, patience time.Duration) (chunk Chunk, ok bool, err error) {
	s := &c.subscription
	err = c.guard(ctx, func() error {
		for len(s.arrived) == 0 {
			c.patience = patience
			_, err := c.in.Peek(1)
			c.patience = c.timeout
			if errors.Is(err, os.ErrDeadlineExceeded) {
				return nil
			} else if err != nil {
				return cut(err)
			}
			if _, _, err := c.receive(); err != nil {
				return err
			}
		}
		chunk, ok = s.arrived[0], true
		s.arrived[0], s.arrived = Chunk{}, s.arrived[1:]
		return nil
	})
	return chunk, ok, err
}

// Want asks for about so many more messages, in chunks of the size of the one just met. A page
// then costs little more than itself, and a scan keeps the link full.
func (c *Conn) Want(ctx context.Context, messages int64, like Chunk) error {
	s := &c.subscription
	window := int(min(messages/like.Count+1, maxCredits, int64(maxCreditBytes/(len(like.data)+1)+1)))
	ahead := s.credits + len(s.arrived)
	if ahead > window/2 {
		return nil
	}
	s.credits += window - ahead
	return c.guard(ctx, func() error { return c.send(keyCredit, be.AppendUint16([]byte{s.id}, uint16(window-ahead))) })
}
