package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// ErrOtherStream means that a stream has been deleted and declared again, so that its offsets mean other messages.
var ErrOtherStream = errors.New("has been deleted and declared again")

// Mark tells a stream from a later one of the same name. The broker gives a stream no id, so the mark is its last
// message at some moment. The same stream has that very message at that offset, and before it nothing that was
// written later.
type Mark struct {
	Stream    string    `json:"stream"`
	Offset    int64     `json:"offset"`
	WrittenAt time.Time `json:"written_at,omitzero"`
	// ID stands in for the time over AMQP 0-9-1, which does not tell it.
	ID message.ID `json:"id,omitzero"`
}

// Mark is that of the partition as it is. An empty one has none.
func (p Partition) Mark() *Mark {
	if p.Empty {
		return nil
	}
	return &Mark{Stream: p.Name, Offset: p.Last, WrittenAt: p.LastAt}
}

func markOf(ctx context.Context, via protocol, p Partition) (*Mark, error) {
	m := p.Mark()
	if m == nil || !m.WrittenAt.IsZero() {
		return m, nil
	}
	last, err := messageAt(ctx, via, p.Name, p.Last)
	if last != nil {
		m.ID = last.ID()
	}
	return m, err
}

// messageAt returns nil for a message that is gone or cannot be read.
func messageAt(ctx context.Context, via protocol, stream string, offset int64) (m *message.Message, _ error) {
	err := via.scan(ctx, Span{Stream: stream, First: offset, Last: offset}, func(batch []found) bool {
		m = batch[0].message
		return false
	})
	if _, unreadable := errors.AsType[*UnreadableError](err); unreadable {
		return nil, nil
	}
	return m, err
}

// check returns ErrOtherStream if the partition's bounds show that it is not the one that was marked.
func (m Mark) check(p Partition) error {
	isShorter := p.Last < m.Offset && p.oldest <= m.Offset
	if isShorter || !p.Empty && m.rulesOut(p.First, p.FirstAt) {
		return m.mismatch()
	}
	return nil
}

// differsFrom reports whether the message at the mark's offset is another than the marked one. The time of writing is
// stored with a message, so it is compared exactly, whichever node is read and however soon the stream was replaced.
func (m Mark) differsFrom(there *message.Message) bool {
	if m.WrittenAt.IsZero() || there.WrittenAt.IsZero() {
		return m.ID != (message.ID{}) && m.ID != there.ID()
	}
	return !m.WrittenAt.Equal(there.WrittenAt)
}

// rulesOut reports whether the marked stream cannot have had a message with this offset and time.
func (m Mark) rulesOut(offset int64, writtenAt time.Time) bool {
	return offset <= m.Offset && !m.WrittenAt.IsZero() && writtenAt.After(m.WrittenAt.Add(clockSlack))
}

// clockSlack is how far apart the clocks of two nodes that have led a stream in turn are taken to be.
const clockSlack = 100 * time.Millisecond

func (m Mark) mismatch() error {
	return fmt.Errorf("stream %q %w since its offsets were noted, and they now mean other messages", m.Stream, ErrOtherStream)
}

// Verify returns ErrOtherStream if an extent that was resolved earlier no longer means the same messages.
func (c *Client) Verify(ctx context.Context, e Extent) error {
	via := c.protocolOf(e)
	return inParallel(ctx, len(e.Marks), func(ctx context.Context, i int) error {
		m := e.Marks[i]
		p, err := via.bounds(ctx, m.Stream)
		if err == nil {
			err = m.check(p)
		}
		if err != nil || p.Empty || p.First > m.Offset {
			return err
		}
		there, err := messageAt(ctx, via, m.Stream, m.Offset)
		if there != nil && m.differsFrom(there) {
			return m.mismatch()
		}
		return err
	})
}
