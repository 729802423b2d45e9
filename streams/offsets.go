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
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// StoredOffset is the place that a named consumer has stored in a stream.
type StoredOffset struct {
	Stream, Consumer string
	Offset           int64
	// Lag is the last message's offset less Offset. It can overcount, as storing uses up offsets too.
	Lag int64
	// Live is whether the consumer is connected.
	Live topology.Fact[bool]
	// Searched means that the API does not list it, so that the stream itself had to be read.
	Searched bool
}

// The errors of CheckOffset and CheckStopped.
var (
	ErrOutOfRange = errors.New("the offset is out of range")
	ErrInUse      = errors.New("a running consumer would overwrite the offset")
)

// Offsets lists the stored offsets of a stream, or of each partition of a super stream.
func (c *Client) Offsets(ctx context.Context, name string) ([]StoredOffset, error) {
	info, _, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range info.Partitions {
		names = append(names, p.Name)
	}
	subscribers, _, subscribersErr := c.cfg.Cluster.Subscribers(ctx, names...)
	var list []StoredOffset
	for _, p := range info.Partitions {
		offsets, searched, err := c.storedIn(ctx, p.Name)
		if err != nil {
			return nil, err
		}
		for _, consumer := range slices.Sorted(maps.Keys(offsets)) {
			offset := offsets[consumer]
			stored := StoredOffset{Stream: p.Name, Consumer: consumer, Offset: offset, Lag: p.lagOf(offset), Searched: searched}
			if s := likeliest(subscribers, consumer, p.Name); subscribersErr == nil && (s == nil || s.Name() != "") {
				stored.Live = topology.Known(s != nil)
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
	case offset < p.First-1 || offset > p.Last:
		return fmt.Errorf("%w: stream %q has offsets %d to %d, and not %d", ErrOutOfRange, p.Name, p.First, p.Last, offset)
	}
	return nil
}

// likeliest returns the subscriber that is the consumer or, failing that, one without a name, which may be. It is nil
// if there is neither.
func likeliest(all []topology.Subscriber, consumer string, streams ...string) *topology.Subscriber {
	for _, name := range []string{consumer, ""} {
		for _, s := range all {
			if s.Name() == name && slices.Contains(streams, s.Stream) && s.Properties[wire.ReaderProperty] == nil {
				return &s
			}
		}
	}
	return nil
}

// CheckStopped refuses a consumer that is connected to any of the streams, or may be. lags means that it would not yet
// have seen one that has connected within topology.ReportLag.
func (c *Client) CheckStopped(ctx context.Context, consumer string, streams ...string) (lags bool, _ error) {
	accept := hazard.RunningConsumer.Accept()
	subscribers, lags, err := c.cfg.Cluster.Subscribers(ctx, streams...)
	switch s := likeliest(subscribers, consumer, streams...); {
	case err != nil:
		err = remedy.Errorf("%w, and whether one is running cannot be checked (%w): make sure of it, then %s", ErrInUse, err, accept)
	case s == nil:
	case s.Name() == "":
		err = remedy.Errorf("%w: a consumer at %s is reading stream %q and gives no name, as is usual for Node and Python. If that is %q, stop it first; otherwise %s",
			ErrInUse, s.Host, s.Stream, consumer, accept)
	default:
		err = remedy.Errorf("%w: %q is reading stream %q; stop it first, or %s", ErrInUse, consumer, s.Stream, accept)
	}
	return lags, err
}

// QueryOffset returns the offset of a consumer that has stored one.
func (c *Client) QueryOffset(ctx context.Context, stream, consumer string) (int64, error) {
	offsets, err := c.query(ctx, stream, map[string]bool{consumer: true})
	offset, isStored := offsets[consumer]
	if err == nil && !isStored {
		err = fmt.Errorf("%w: %q has no offset in stream %q", broker.ErrNotFound, consumer, stream)
	}
	return offset, err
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
