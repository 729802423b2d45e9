package streams

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/remedy"
)

const (
	maxPrefetch = 1000
	// The broker ends a connection with this code at an entry that it cannot convert.
	internalError = 541
)

// basic reads over AMQP 0-9-1.
type basic struct{ *Client }

func (b basic) at(ctx context.Context, stream string, offset int64, prefetch int) (*broker.StreamCursor, error) {
	return onReplica(ctx, b, stream, func(node *broker.Client) (*broker.StreamCursor, error) {
		return node.StreamAt(ctx, stream, offset, prefetch)
	})
}

// head closes a new cursor and returns its first offset, or io.EOF.
func head(ctx context.Context, cursor *broker.StreamCursor, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	defer cursor.Close()
	m, err := cursor.Next(ctx)
	if err != nil {
		return 0, err
	}
	return m.Offset, nil
}

func (b basic) bounds(ctx context.Context, stream string) (Partition, error) {
	cursor, err := b.at(ctx, stream, 0, 1)
	first, err := head(ctx, cursor, err)
	if errors.Is(err, io.EOF) {
		return emptyPartition(stream, 0), nil
	} else if err != nil {
		return Partition{}, b.explainBasic(stream, 0, err)
	}
	last, err := onReplica(ctx, b, stream, func(node *broker.Client) (int64, error) { return node.StreamEnd(ctx, stream) })
	if errors.Is(err, io.EOF) { // The last chunk is a batch that the broker passed over.
		last, err = b.readToEnd(ctx, stream, first)
	}
	return Partition{Name: stream, First: first, Last: last, oldest: first}, b.explainBasic(stream, first, err)
}

func (b basic) readToEnd(ctx context.Context, stream string, last int64) (int64, error) {
	cursor, err := b.at(ctx, stream, last, maxPrefetch)
	if err != nil {
		return 0, err
	}
	defer cursor.Close()
	for {
		m, err := cursor.Next(ctx)
		if errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return 0, err
		}
		last = m.Offset
	}
}

func (b basic) partitions(ctx context.Context, name string) ([]string, error) {
	if !b.cfg.Cluster.HasAPI() {
		return nil, nil
	}
	supers, err := b.cfg.Cluster.SuperStreams(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w, and whether it is a super stream is not known: %w", b.notFound(name), err)
	}
	return supers[name], nil
}

func (b basic) seek(ctx context.Context, p Partition, t time.Time) (int64, error) {
	// This protocol has whole seconds. Rounding up keeps --to from cutting its own second short.
	second := time.Unix(max(t.Add(time.Second-time.Nanosecond).Unix(), 0), 0)
	cursor, err := onReplica(ctx, b, p.Name, func(node *broker.Client) (*broker.StreamCursor, error) {
		return node.StreamSince(ctx, p.Name, second)
	})
	offset, err := head(ctx, cursor, err)
	if errors.Is(err, io.EOF) {
		return p.Last + 1, nil
	}
	return offset, b.explainBasic(p.Name, p.First, err)
}

func (b basic) scan(ctx context.Context, span Span, emit func([]found) bool) error {
	cursor, err := b.at(ctx, span.Stream, span.First, int(min(span.Last-span.First, maxPrefetch))+1)
	if err != nil {
		return b.explainBasic(span.Stream, span.First, err)
	}
	defer cursor.Close()
	for heard, begun := time.Now(), false; span.First <= span.Last; {
		m, err := cursor.Next(ctx)
		switch {
		case errors.Is(err, io.EOF) && (span.Last == Endless || time.Since(heard) < b.cfg.Broker.Timeout):
			continue
		case errors.Is(err, io.EOF):
			return fmt.Errorf("stream %q gave nothing from offset %d on: retention may have removed it", span.Stream, span.First)
		case err != nil:
			return b.explainBasic(span.Stream, span.First, err)
		}
		gap, err := b.explainGap(ctx, span, m.Offset, begun)
		if err != nil || gap != nil && !emit(gap) {
			return err
		}
		if m.Offset >= span.First && m.Offset <= span.Last && !emit([]found{{message: m}}) {
			return nil
		}
		heard = time.Now()
		begun = true
		span.First = max(span.First, m.Offset+1)
	}
	return nil
}

// explainGap says what may be missing between the start of a span and the next offset that has come, or returns nil.
//
// Over this protocol the broker passes over a compressed batch without a word. Stored offsets leave gaps too, but
// small ones, so a wide gap is not taken to be empty.
func (b basic) explainGap(ctx context.Context, span Span, next int64, begun bool) ([]found, error) {
	if !begun && next > span.First {
		if removed, err := b.startsAt(ctx, span.Stream, next); err != nil {
			return nil, err
		} else if removed {
			return span.removedBefore(next), nil
		}
	}
	last := min(next-1, span.Last)
	if last-span.First < widestUsualGap {
		return nil, nil
	}
	return []found{{fault: &UnreadableError{Stream: span.Stream, Offset: span.First, Reason: remedy.Say(
		"the broker has passed over the offsets up to %d. They hold a compressed batch or consumers' stored offsets, and AMQP 0-9-1 cannot tell which: "+
			"give the stream port as %s", last, remedy.StreamAddress).Text}}}, nil
}

// startsAt tells a gap that retention made from one that stored offsets did.
func (b basic) startsAt(ctx context.Context, stream string, offset int64) (bool, error) {
	cursor, err := b.at(ctx, stream, 0, 1)
	first, err := head(ctx, cursor, err)
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return first >= offset, b.explainBasic(stream, 0, err)
}

func (b basic) explainBasic(stream string, offset int64, err error) error {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case !refused:
		return err
	case refusal.Code == internalError:
		return remedy.Errorf("stream %q has, at or after offset %d, an entry that the broker cannot send over AMQP 0-9-1 (%w): "+
			"make the stream port reachable, and give it as %s", stream, offset, err, remedy.StreamAddress)
	case broker.NodeIsDown(err):
		return fmt.Errorf("%w that keeps stream %q: %w", broker.ErrLost, stream, errNodeDown)
	case errors.Is(refusal, broker.ErrNotFound):
		return b.notFound(stream)
	}
	return err
}
