package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// StoredOffset is the place that a named consumer has stored in a stream.
type StoredOffset struct {
	Stream, Consumer string
	Offset           int64
	// Lag is the last message's offset less Offset. It can overcount, as storing uses up offsets too.
	Lag int64
	// Live is whether a consumer of this name is connected. LiveUnknown means that the broker would
	// not say, as it does not with its statistics switched off.
	Live, LiveUnknown bool
}

// The errors of CheckOffset and CheckStopped.
var (
	ErrOutOfRange = errors.New("the offset is out of range")
	ErrInUse      = errors.New("a running consumer would overwrite the offset")
)

// Offsets lists the stored offsets of a stream, or of each partition of a super stream.
func (c *Client) Offsets(ctx context.Context, name string) ([]StoredOffset, error) {
	var info Info
	_, err := c.either(func(via protocol) (err error) {
		info, err = locate(ctx, via, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	live, liveErr := c.cfg.Cluster.Subscribers(ctx)
	var list []StoredOffset
	for _, p := range info.Partitions {
		offsets, err := c.storedIn(ctx, p.Name)
		if err != nil {
			return nil, err
		}
		for _, consumer := range slices.Sorted(maps.Keys(offsets)) {
			offset := offsets[consumer]
			stored := StoredOffset{Stream: p.Name, Consumer: consumer, Offset: offset, Live: live[topology.Subscriber{Stream: p.Name, Name: consumer}], LiveUnknown: liveErr != nil}
			if !p.Empty {
				stored.Lag = max(p.Last-offset, 0)
			}
			list = append(list, stored)
		}
	}
	return list, nil
}

// CheckOffset refuses an offset that the stream does not have. Consumers usually resume at the offset after the
// stored one, so it may be one below the first message's.
func (p Partition) CheckOffset(offset int64) error {
	switch {
	case p.Empty:
		return fmt.Errorf("%w: stream %q has no messages", ErrOutOfRange, p.Name)
	case offset < max(p.First-1, 0) || offset > p.Last:
		return fmt.Errorf("%w: stream %q has offsets %d to %d, and not %d", ErrOutOfRange, p.Name, p.First, p.Last, offset)
	}
	return nil
}

// CheckStopped refuses a consumer that is connected to any of the streams, or of which that cannot be checked.
func (c *Client) CheckStopped(ctx context.Context, consumer string, streams ...string) error {
	live, err := c.cfg.Cluster.Subscribers(ctx)
	if err != nil {
		return remedy.Errorf("%w, and whether one is running cannot be checked (%w): make sure of it, then %s", ErrInUse, err, hazard.RunningConsumer.Accept())
	}
	for _, stream := range streams {
		if live[topology.Subscriber{Stream: stream, Name: consumer}] {
			return remedy.Errorf("%w: %q is reading stream %q; stop it first, or %s", ErrInUse, consumer, stream, hazard.RunningConsumer.Accept())
		}
	}
	return nil
}

// StoreOffset stores an offset for a consumer and reads it back. Ask CheckOffset and CheckStopped first.
func (c *Client) StoreOffset(ctx context.Context, stream, consumer string, offset int64) error {
	if c.cfg.Broker.ReadOnly {
		return broker.ErrReadOnly
	}
	if consumer == "" || len(consumer) > math.MaxUint8 {
		return errors.New("a consumer's name has 1 to 255 bytes")
	}
	return c.store(ctx, stream, consumer, offset)
}
