package tap

import (
	"context"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// gauge tells whether the tap's queue may have dropped copies, of which the broker gives no sign.
//
// The queue drops only when it is full, and all that it then has is still to be read. So it is enough to ask for
// its depth each time that a quarter of its room has been read: if it was ever full, one answer is above a half.
type gauge struct {
	mostMessages, mostBytes int64
	// messages and bytes have been read since the depth was last asked for.
	messages, bytes int64
	received        int
	mayHaveDropped  bool
}

func newGauge() gauge { return gauge{mostMessages: broker.TapMessages, mostBytes: broker.TapBytes} }

// narrowTo takes in the limits that policies have set. Under very low ones, the queue can fill and empty between two
// questions.
func (g *gauge) narrowTo(q topology.Queue, duration time.Duration) {
	g.mostMessages, g.mostBytes = q.MaxLength, q.MaxBytes
	g.mayHaveDropped = q.MaxLength < 8*broker.TapPrefetch || q.MaxBytes < broker.TapBytes || q.TTL > 0 && q.TTL < duration
}

// add counts a copy, and reports whether it is time to ask for the depth. With large copies, those on their way
// are much of the room, so the first is reason enough.
func (g *gauge) add(size int) (due bool) {
	g.received++
	g.messages++
	g.bytes += int64(size)
	ahead := int64(size) * broker.TapPrefetch
	return !g.mayHaveDropped && (g.messages >= g.mostMessages/4 || g.bytes+ahead >= g.mostBytes/4)
}

func (g *gauge) read(waiting int) {
	g.mayHaveDropped = int64(waiting) >= g.mostMessages/2 || int64(waiting)*(g.bytes/g.messages) >= g.mostBytes/2
	g.messages, g.bytes = 0, 0
}

// MayHaveDropped reports whether the tap has been so far behind the traffic that its queue may have dropped copies.
func (t *Tap) MayHaveDropped() bool { return t.gauge.mayHaveDropped }

// Dropped counts the copies that the queue has dropped, once Next has come to the end. Only the broker's statistics
// have that, so where there may be any it waits until those have caught up.
func (t *Tap) Dropped(ctx context.Context) topology.Fact[int] {
	if !t.gauge.mayHaveDropped {
		return topology.Known(0)
	}
	if !t.cluster.HasAPI() || wait.For(ctx, topology.ReportLag) != nil {
		return topology.Fact[int]{}
	}
	// The statistics are gathered in two steps, each of which can take an interval.
	for range wait.Poll(ctx, 250*time.Millisecond, topology.ReportLag) {
		if published, known := t.cluster.Published(ctx, t.queue.Queue).Get(); known && published >= t.gauge.received {
			return topology.Known(published - t.gauge.received)
		}
	}
	return topology.Fact[int]{}
}
