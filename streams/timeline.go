package streams

import (
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/timeline"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// Timeline is a range of a stream, cut into buckets by when the broker wrote the messages. It has
// no buckets if the range is empty.
type Timeline struct {
	timeline.Axis
	// Extent is the whole range.
	Extent Extent

	// first and last bound the times of the messages in the range.
	first, last time.Time
	// edges has, for each partition, the first offset of each bucket, and then one past the last.
	edges [][]int64
}

// Timeline cuts a range into at most so many buckets. It seeks to each bucket's edge and reads no
// more than a chunk there, so its cost does not grow with the stream. It needs the stream port, as
// AMQP 0-9-1 does not tell when a message was written. The range must have an end.
func (c *Client) Timeline(ctx context.Context, name string, r Range, most int) (t Timeline, err error) {
	via := native{c}
	info, err := locate(ctx, via, name)
	if err != nil {
		return t, err
	}
	if t.Extent, err = r.extent(ctx, via, info); err != nil || t.Extent.Size() == 0 {
		return t, err
	}
	spans := t.Extent.Spans
	periods := make([][]time.Time, len(spans))
	err = inParallel(ctx, len(spans), func(ctx context.Context, i int) (err error) {
		periods[i], err = via.period(ctx, info.Partitions[i], spans[i], r)
		return err
	})
	if err != nil {
		return Timeline{}, err
	}
	ends := slices.Concat(periods...)
	t.first, t.last = slices.MinFunc(ends, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
	t.Axis = timeline.Over(t.first, t.last, most)
	return t, t.seekEdges(ctx, via, info.Partitions)
}

// period returns the two times between which a span was written, or none if it is empty. A time that the range
// names is kept, so that a silence at either end shows.
func (n native) period(ctx context.Context, p Partition, span Span, r Range) ([]time.Time, error) {
	if span.Last < span.First {
		return nil, nil
	}
	ends := []time.Time{p.FirstAt, p.LastAt}
	for i, end := range []struct {
		inside, named bool
		offset        int64
		at            time.Time
	}{
		{span.First > p.First, r.from.kind == atTime, span.First, r.from.time},
		{span.Last < p.Last, r.to.kind == atTime, span.Last, r.to.until},
	} {
		if end.inside && end.named {
			ends[i] = end.at
		} else if end.inside {
			chunk, _, ok, err := n.chunkAt(ctx, p.Name, wire.At(end.offset))
			if err != nil {
				return nil, err
			} else if ok {
				ends[i] = chunk.WrittenAt
			}
		}
	}
	return ends, nil
}

// seekEdges shares each partition's edges among as many connections as are kept open.
func (t *Timeline) seekEdges(ctx context.Context, via native, partitions []Partition) error {
	t.edges = make([][]int64, len(partitions))
	for i, span := range t.Extent.Spans {
		t.edges[i] = slices.Repeat([]int64{max(span.First, span.Last+1)}, t.Buckets+1)
		t.edges[i][0] = span.First
	}
	err := inParallel(ctx, len(partitions)*maxIdle, func(ctx context.Context, job int) error {
		i, share := job/maxIdle, job%maxIdle
		p, span, inner := partitions[i], t.Extent.Spans[i], t.Buckets-1
		// The chunk that one seek finds also answers for every edge up to its own time, so a silence costs one seek.
		offset, writtenAt := p.First, p.FirstAt
		for edge := 1 + share*inner/maxIdle; edge <= (share+1)*inner/maxIdle && span.First <= span.Last; edge++ {
			at := t.Edge(edge)
			if at.After(p.LastAt) {
				break
			}
			if at.After(writtenAt) {
				chunk, _, ok, err := via.chunkAt(ctx, p.Name, wire.Since(at))
				if !ok {
					return err
				}
				offset, writtenAt = chunk.First, chunk.WrittenAt
			}
			t.edges[i][edge] = min(max(offset, span.First), span.Last+1)
		}
		return nil
	})
	for _, edges := range t.edges {
		slices.Sort(edges) // They are in order already, unless the broker's clock was set back.
	}
	return err
}

// Window is the buckets from first to last, both included. Its Size is the most messages that they can hold.
func (t Timeline) Window(first, last int) Extent {
	e := Extent{Marks: t.Extent.Marks}
	for i, span := range t.Extent.Spans {
		e.Spans = append(e.Spans, Span{Stream: span.Stream, First: t.edges[i][first], Last: t.edges[i][last+1] - 1})
	}
	return e
}

// Period is the first and last millisecond of those buckets, as far as they lie within the range.
func (t Timeline) Period(first, last int) (from, to time.Time) {
	from, to = t.Edge(first), t.Edge(last+1).Add(-time.Millisecond)
	if from.Before(t.first) {
		from = t.first
	}
	if to.After(t.last) {
		to = t.last
	}
	return from, to
}

// Counts has the most messages that each bucket can hold. They are differences of offsets, and stored offsets use some up.
func (t Timeline) Counts() []int {
	counts := make([]int, t.Buckets)
	for i := range counts {
		counts[i] = int(t.Window(i, i).Size())
	}
	return counts
}

// Sample is about n offsets of an extent that has an end, in a few runs that are spread evenly over it.
func (e Extent) Sample(n int64) Extent {
	const runs = 8
	size := e.Size()
	if size <= n {
		return e
	}
	spans := e.Spans
	e.Spans = nil
	for _, span := range spans {
		length := span.Last - span.First + 1
		if length <= 0 {
			continue
		}
		pieces := (length*runs + size - 1) / size
		each := max(length*n/size/pieces, 1)
		for i := range pieces {
			first := span.First + i*length/pieces + (length/pieces-each)/2
			e.Spans = append(e.Spans, Span{Stream: span.Stream, First: first, Last: first + each - 1})
		}
	}
	return e
}
