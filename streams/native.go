package streams

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

const (
	// grace is how long a chunk may trail the answer to a request that was sent after subscribing.
	grace = 500 * time.Millisecond
	// A wait for a chunk checks on the broker and on retention this often.
	probeInterval = 2 * time.Second
	// Stored offsets leave small gaps between messages. A wider one may be retention's work.
	widestUsualGap = 16
	batchSize      = 256
)

// native reads over the stream protocol.
type native struct{ *Client }

// chunkAt returns the chunk that a subscription begins with. ok is false if there is none, as in a
// stream that holds only stored offsets.
func (n native) chunkAt(ctx context.Context, stream string, start wire.Start) (chunk wire.Chunk, oldest int64, ok bool, err error) {
	conn, err := n.subscribe(ctx, stream, start)
	if err != nil {
		return chunk, 0, false, err
	}
	defer n.release(conn.link)
	oldest = conn.oldest
	for tries := 0; oldest >= 0 && tries < 3 && !ok && err == nil; tries++ {
		if tries > 0 {
			_, err = conn.Oldest(ctx, stream)
		}
		if err == nil {
			chunk, ok, err = conn.Next(ctx, grace)
		}
	}
	return chunk, oldest, ok, n.explain(ctx, stream, err)
}

func (n native) bounds(ctx context.Context, stream string) (Partition, error) {
	first, oldest, ok, err := n.chunkAt(ctx, stream, wire.FirstChunk)
	p := emptyPartition(stream, max(oldest, 0))
	if err != nil || !ok {
		return p, err
	}
	last, _, ok, err := n.chunkAt(ctx, stream, wire.LastChunk)
	if err == nil && ok {
		p.Empty = false
		p.First = first.First
		p.Last = last.Last()
		p.FirstAt = first.WrittenAt
		p.LastAt = last.WrittenAt
	}
	return p, err
}

func (n native) seek(ctx context.Context, p Partition, t time.Time) (int64, error) {
	if !t.After(p.FirstAt) {
		return p.First, nil
	}
	if t.After(p.LastAt) {
		return p.Last + 1, nil
	}
	chunk, _, ok, err := n.chunkAt(ctx, p.Name, wire.Since(t))
	if !ok {
		return p.Last + 1, err
	}
	return chunk.First, nil
}

// scan connects again for as long as each connection gets further than the one before, since a
// load balancer may cut one that a paused replay leaves idle.
func (n native) scan(ctx context.Context, span Span, emit func([]found) bool) error {
	for cut := error(nil); ; {
		began, at := span.First, time.Now()
		err := n.scanOnce(ctx, &span, emit)
		waited := span.Last == Endless && time.Since(at) > n.cfg.Broker.Timeout+2*probeInterval
		if errors.Is(err, errNewToken) {
			continue
		}
		if !errors.Is(err, broker.ErrLost) {
			return err
		}
		if span.First == began && !waited {
			return cmp.Or(cut, err) // What broke the read says more than the failure to connect again.
		}
		cut = err
	}
}

// errNewToken ends a connection's part of a scan, so that the next logs in with the new token.
var errNewToken = errors.New("there is a new token")

// scanOnce moves span.First past everything that it emits.
func (n native) scanOnce(ctx context.Context, span *Span, emit func([]found) bool) error {
	conn, err := n.subscribe(ctx, span.Stream, wire.At(span.First))
	if err != nil {
		return err
	}
	defer n.release(conn.link)
	for oldest := conn.oldest; span.First <= span.Last; {
		if n.outdated(ctx, conn.link) {
			return errNewToken
		}
		chunk, ok, err := conn.Next(ctx, probeInterval)
		if err == nil && (!ok || chunk.First > span.First+widestUsualGap) {
			oldest, err = conn.Oldest(ctx, span.Stream)
		}
		if err == nil && ok && chunk.Last() < span.Last {
			err = conn.Want(ctx, span.Last-chunk.Last()-1, chunk)
		}
		if err != nil {
			return n.explain(ctx, span.Stream, err)
		}
		resume := oldest
		if ok {
			resume = min(oldest, chunk.First)
		}
		if resume > span.First && (ok || resume > span.Last) {
			if !emit(span.removedBefore(resume)) {
				return nil
			}
			span.First = resume
		}
		if ok {
			if !emitChunk(chunk, *span, emit) {
				return nil
			}
			span.First = max(span.First, chunk.Last()+1)
		}
	}
	return nil
}

func emitChunk(chunk wire.Chunk, span Span, emit func([]found) bool) bool {
	var batch []found
	for entry := range chunk.Entries(span.First) {
		if entry.Offset > span.Last {
			break
		}
		if batch == nil {
			batch = make([]found, 0, min(batchSize, chunk.Last()-entry.Offset+1))
		}
		batch = append(batch, decode(entry, span.Stream, chunk.WrittenAt))
		if len(batch) == batchSize {
			if !emit(batch) {
				return false
			}
			batch = nil
		}
	}
	return batch == nil || emit(batch)
}

func decode(entry wire.Entry, stream string, writtenAt time.Time) (f found) {
	err := entry.Err
	if err == nil {
		f.message, err = amqp10.DecodeEntry(entry.Data, stream)
	}
	if err != nil {
		return found{fault: &UnreadableError{Stream: stream, Offset: entry.Offset, Reason: err.Error()}}
	}
	f.message.Offset, f.message.InStream, f.message.WrittenAt = entry.Offset, true, writtenAt
	f.message.Unstow()
	return f
}
