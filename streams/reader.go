package streams

import (
	"cmp"
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/message"
)

// Reader hands out the messages of an extent. It is for one goroutine.
type Reader struct {
	batches chan []found
	batch   []found
	stop    context.CancelFunc
	marks   map[string]Mark
	// err is set before batches is closed.
	err error
}

// Read starts to read an extent, a little ahead of Next and in constant memory. Partitions come
// one after another or, if the extent follows them, as their messages arrive. Close the reader.
func (c *Client) Read(e Extent) *Reader { return c.ReadAndNotify(e, func(string) {}) }

// ReadAndNotify is Read with a function that hears, from any goroutine, when a followed stream is
// lost and when it is back.
func (c *Client) ReadAndNotify(e Extent, notify func(text string)) *Reader {
	via := c.protocolOf(e)
	ctx, stop := context.WithCancel(context.Background())
	r := &Reader{batches: make(chan []found, 2), stop: stop, marks: map[string]Mark{}}
	for _, mark := range e.Marks {
		r.marks[mark.Stream] = mark
	}
	group, ctx := errgroup.WithContext(ctx)
	if e.Size() >= 0 {
		group.SetLimit(1)
	}
	emit := func(batch []found) bool {
		select {
		case r.batches <- batch:
			return true
		case <-ctx.Done():
			return false
		}
	}
	spans := slices.Clone(e.Spans)
	go func() {
		defer close(r.batches)
		for _, span := range spans {
			group.Go(func() error {
				if span.Last < span.First || ctx.Err() != nil {
					return ctx.Err()
				}
				if span.Last == Endless {
					return cmp.Or(c.follow(ctx, via, span, emit, notify), ctx.Err())
				}
				return cmp.Or(via.scan(ctx, span, emit), ctx.Err())
			})
		}
		r.err = cmp.Or(group.Wait(), io.EOF)
	}()
	return r
}

func (c *Client) protocolOf(e Extent) protocol {
	if e.OverAMQP {
		return basic{c}
	}
	return native{c}
}

// Next returns the next message, and io.EOF at the end. It can be called again after an
// *UnreadableError, or after ctx has ended. Any other error is final, and comes only after every
// message that was read before it.
func (r *Reader) Next(ctx context.Context) (*message.Message, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(r.batch) == 0 {
		select {
		case r.batch = <-r.batches:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if len(r.batch) == 0 {
		return nil, r.err
	}
	f := r.batch[0]
	// A reading connects again by itself, and may then find another stream under the name.
	if m := f.message; m != nil && r.marks[m.Queue].rulesOut(m.Offset, m.WrittenAt) {
		return nil, r.marks[m.Queue].mismatch()
	}
	r.batch[0], r.batch = found{}, r.batch[1:]
	if f.fault != nil {
		return nil, f.fault
	}
	return f.message, nil
}

// Close stops the reading and waits until it has stopped.
func (r *Reader) Close() {
	r.stop()
	r.batch = nil
	for range r.batches {
	}
}
