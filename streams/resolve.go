package streams

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// Endless is the Last of a span that follows its stream.
const Endless = math.MaxInt64

// Span is the offsets from First to Last, both included, of one stream. It is empty if Last is
// below First.
type Span struct {
	Stream string `json:"stream"`
	First  int64  `json:"first"`
	Last   int64  `json:"last"`
}

// Extent is a Range fixed to offsets, so that reading it again meets the same messages. To resume,
// keep it and raise the First of its spans.
type Extent struct {
	// Spans has one span for each partition, in order.
	Spans []Span `json:"spans"`
	// Marks identify the streams that had messages.
	Marks []Mark `json:"marks,omitempty"`
	// OverAMQP is true if it was resolved over AMQP 0-9-1, and so is read that way. Otherwise it
	// never is, because that could miss messages with no notice given.
	OverAMQP bool `json:"over_amqp,omitempty"`
	// Notices are what the operator should be told before reading.
	Notices []remedy.Sentence `json:"notices,omitempty"`
}

// Size is the most messages that the extent can hold, as stored offsets use up offsets too. It is
// -1 if the extent has no end.
func (e Extent) Size() (n int64) {
	for _, span := range e.Spans {
		if span.Last == Endless {
			return -1
		}
		n += max(span.Last-span.First+1, 0)
	}
	return n
}

// Resolve fixes a range of a stream, or of each partition of a super stream.
func (c *Client) Resolve(ctx context.Context, name string, r Range) (Extent, error) {
	var e Extent
	notice, err := c.either(func(via protocol) error {
		info, err := locate(ctx, via, name)
		if err != nil {
			return err
		}
		e, err = r.extent(ctx, via, info)
		return err
	})
	if err != nil {
		return Extent{}, err
	}
	e.OverAMQP = notice != ""
	if e.OverAMQP {
		e.Notices = slices.Insert(e.Notices, 0, remedy.Plain(notice))
	}
	return e, nil
}

func (r Range) extent(ctx context.Context, via protocol, info Info) (e Extent, err error) {
	notices := make([][]remedy.Sentence, len(info.Partitions))
	marks := make([]*Mark, len(info.Partitions))
	e = Extent{Spans: make([]Span, len(info.Partitions))}
	err = inParallel(ctx, len(e.Spans), func(ctx context.Context, i int) (err error) {
		e.Spans[i], notices[i], err = r.resolve(ctx, via, info.Partitions[i])
		if err == nil {
			marks[i], err = markOf(ctx, via, info.Partitions[i])
		}
		return err
	})
	for _, mark := range marks {
		if mark != nil {
			e.Marks = append(e.Marks, *mark)
		}
	}
	e.Notices = append(r.notices(info), slices.Concat(notices...)...)
	return e, err
}

func (r Range) notices(info Info) (notices []remedy.Sentence) {
	if info.Super && (r.last > 0 || r.from.kind == atOffset || r.to.kind == atOffset) {
		notices = append(notices, remedy.Say("%q is a super stream: offsets and %s apply to each of its %d partitions", info.Name, remedy.Last, len(info.Partitions)))
	}
	const byWriting = "%s %s goes by when the broker wrote the messages, not by their own timestamps"
	if r.from.kind == atTime {
		notices = append(notices, remedy.Say(byWriting, remedy.From, r.from))
	}
	if r.to.kind == atTime {
		notices = append(notices, remedy.Say(byWriting, remedy.To, bound{kind: atTime, time: r.to.until}))
	}
	return notices
}

func (r Range) resolve(ctx context.Context, via protocol, p Partition) (span Span, notices []remedy.Sentence, err error) {
	span = Span{Stream: p.Name, First: p.First, Last: p.Last}
	if !p.Empty {
		if span, err = r.narrow(ctx, via, p); err != nil {
			return span, nil, err
		}
	}
	if r.reachesBefore(p) && span.First == p.First && (r.last == 0 || span.Last-span.First+1 < int64(r.last)) {
		notices = append(notices, remedy.Say("retention has removed everything before offset %d of %q", p.First, p.Name))
	}
	if r.from.kind == atOffset {
		span.First = max(span.First, r.from.offset)
		if !p.Empty && span.First > p.Last {
			notices = append(notices, remedy.Say("%q ends at offset %d, before %s %d", p.Name, p.Last, remedy.From, r.from.offset))
		}
	}
	if r.follow {
		span.Last = Endless
	}
	return span, notices, nil
}

// reachesBefore reports whether the range may ask for what retention has removed.
func (r Range) reachesBefore(p Partition) bool {
	switch r.from.kind {
	case atOffset:
		return r.from.offset < p.oldest
	case atTime:
		return p.oldest > 0 && (p.FirstAt.IsZero() || r.from.time.Before(p.FirstAt))
	}
	return p.oldest > 0 && r.from.kind == unbounded
}

func (r Range) narrow(ctx context.Context, via protocol, p Partition) (Span, error) {
	span := Span{Stream: p.Name, First: p.First, Last: p.Last}
	switch r.to.kind {
	case atOffset:
		span.Last = min(span.Last, r.to.offset)
	case atTime:
		after, err := via.seek(ctx, p, r.to.until.Truncate(time.Millisecond).Add(time.Millisecond))
		if err != nil {
			return span, err
		}
		span.Last = min(span.Last, after-1)
	}
	var err error
	switch {
	case r.last > 0:
		span.First, err = countBack(ctx, via, span, int64(r.last))
	case r.from.kind == atEnd:
		span.First = p.Last + 1
	case r.from.kind == atTime:
		span.First, err = via.seek(ctx, p, r.from.time)
	}
	return span, err
}

// countBack returns the offset from which the span holds its last n messages. A stream cannot be
// read backwards and has gaps, so it reads ever wider windows towards the start.
func countBack(ctx context.Context, via protocol, span Span, n int64) (int64, error) {
	for width := n; span.Last-span.First >= n; width *= 2 {
		window := Span{Stream: span.Stream, First: max(span.First, span.Last-width+1), Last: span.Last}
		var runs []Span
		err := via.scan(ctx, window, func(batch []found) bool {
			for _, f := range batch {
				runs = extend(runs, f)
			}
			return true
		})
		if err != nil {
			return 0, err
		}
		for _, run := range slices.Backward(runs) {
			n -= run.Last - run.First + 1
			if n <= 0 {
				return run.First - n, ctx.Err()
			}
		}
		span.Last = window.First - 1
	}
	return span.First, ctx.Err()
}

// extend adds a message's offset to runs of consecutive offsets.
func extend(runs []Span, f found) []Span {
	var offset int64
	switch {
	case f.message != nil:
		offset = f.message.Offset
	case f.fault.Removed > 0:
		return runs
	default:
		offset = f.fault.Offset
	}
	if n := len(runs); n > 0 && runs[n-1].Last == offset-1 {
		runs[n-1].Last = offset
		return runs
	}
	return append(runs, Span{First: offset, Last: offset})
}
