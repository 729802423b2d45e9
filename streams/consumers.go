package streams

import (
	"context"
	"fmt"
	"math"

	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// maxTrackingScan bounds the search for consumers' names in one stream. A segment has 500 MB by default.
const maxTrackingScan = 2 << 30

// storedIn returns each consumer's stored offset in one stream.
func (c *Client) storedIn(ctx context.Context, stream string) (_ map[string]int64, searched bool, _ error) {
	if listed, err := c.cfg.Cluster.StoredOffsets(ctx, stream); listed.IsKnown() {
		return listed.OrZero(), false, err
	}
	names, err := c.consumersIn(ctx, stream)
	if err != nil {
		return nil, true, fmt.Errorf("the management API does not list the stored offsets, and the stream could not be searched for them: %w", err)
	}
	offsets, err := c.query(ctx, stream, names)
	return offsets, true, err
}

// consumersIn finds the names under which offsets are stored in the stream itself. It reads ever wider
// windows from the end towards the start, until one has a snapshot.
func (c *Client) consumersIn(ctx context.Context, stream string) (map[string]bool, error) {
	conn, err := c.subscribe(ctx, stream, wire.LastChunk)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	last, err := conn.Newest(ctx, stream)
	if err != nil {
		return nil, c.explain(ctx, stream, err)
	}
	search := consumerSearch{names: map[string]bool{}}
	for width := int64(1024); last >= max(conn.oldest, 0) && !search.complete; width = min(2*width, math.MaxInt32) {
		window := Span{Stream: stream, First: max(conn.oldest, last-width), Last: last}
		if err := search.read(ctx, conn.Conn, window, c); err != nil {
			return nil, err
		}
		last = window.First - 1
	}
	return search.names, nil
}

type consumerSearch struct {
	names    map[string]bool
	complete bool
	bytes    int64
}

func (s *consumerSearch) read(ctx context.Context, conn *wire.Conn, window Span, c *Client) error {
	if err := conn.SubscribeToAll(ctx, window.Stream, wire.At(window.First)); err != nil {
		return c.explain(ctx, window.Stream, err)
	}
	for {
		chunk, ok, err := conn.Next(ctx, c.cfg.Broker.Timeout)
		if err != nil {
			return c.explain(ctx, window.Stream, err)
		}
		if !ok {
			return fmt.Errorf("stream %q gave nothing up to offset %d", window.Stream, window.Last)
		}
		for _, name := range chunk.Consumers() {
			s.names[name] = true
		}
		s.complete = s.complete || chunk.IsSnapshot()
		s.bytes += int64(chunk.Size())
		if chunk.Last() >= window.Last {
			return nil
		}
		if s.bytes > maxTrackingScan {
			return fmt.Errorf("the last %d GiB of stream %q have no list of its consumers", maxTrackingScan>>30, window.Stream)
		}
		if err := conn.Want(ctx, window.Last-chunk.Last(), chunk); err != nil {
			return c.explain(ctx, window.Stream, err)
		}
	}
}
