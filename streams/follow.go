package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

const reconnectPause = 500 * time.Millisecond

// follow scans a span that has no end. It waits out a broker that restarts, for up to
// Config.Patience each time, and goes on from the next offset.
func (c *Client) follow(ctx context.Context, via protocol, span Span, emit func([]found) bool, notify func(string)) error {
	advance := func(batch []found) bool {
		span.First = batch[len(batch)-1].next()
		return emit(batch)
	}
	for {
		lost := via.scan(ctx, span, advance)
		if !errors.Is(lost, broker.ErrLost) || c.cfg.Patience == 0 {
			return lost
		}
		notify(fmt.Sprintf("%v; waiting up to %s for it to come back", lost, c.cfg.Patience))
		_ = wait.For(ctx, reconnectPause) // A stream that answers and still cannot be read must not make this spin.
		if err := c.awaitStream(ctx, via, span.Stream, lost); err != nil {
			return err
		}
		notify(fmt.Sprintf("stream %q is back; going on from offset %d", span.Stream, span.First))
	}
}

// awaitStream returns lost if the stream cannot be read again in time.
func (c *Client) awaitStream(ctx context.Context, via protocol, stream string, lost error) error {
	for range wait.Poll(ctx, reconnectPause, c.cfg.Patience) {
		// A broker that is starting refuses in several ways.
		if _, err := via.bounds(ctx, stream); err == nil || errors.Is(err, broker.ErrNotFound) {
			return err
		}
	}
	return cmp.Or(ctx.Err(), lost)
}
