package streams

import (
	"context"
	"maps"
	"slices"
	"time"
)

// searchEvery is how often a LagGauge reads a stream for its consumers' names, where the management API does not list them.
const searchEvery = 15 * time.Minute

// LagGauge is for reading the lag of consumers again and again, at less cost than Offsets. It is not safe for concurrent use.
type LagGauge struct {
	client *Client
	// searches has the last of each stream.
	searches map[string]search
}

type search struct {
	consumers map[string]bool
	at        time.Time
}

// NewLagGauge returns one that has read nothing yet.
func (c *Client) NewLagGauge() *LagGauge { return &LagGauge{client: c, searches: map[string]search{}} }

// Read lists the stored offsets of a stream, or of each partition of a super stream. It does not find out who is connected.
func (g *LagGauge) Read(ctx context.Context, name string) ([]StoredOffset, error) {
	info, notice, err := g.client.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	var list []StoredOffset
	for _, p := range info.Partitions {
		offsets, err := g.stored(ctx, p, notice == "")
		if err != nil {
			return nil, err
		}
		for _, consumer := range slices.Sorted(maps.Keys(offsets)) {
			list = append(list, StoredOffset{Stream: p.Name, Consumer: consumer, Offset: offsets[consumer], Lag: p.lagOf(offsets[consumer])})
		}
	}
	return list, nil
}

func (g *LagGauge) stored(ctx context.Context, p Partition, hasStreamPort bool) (map[string]int64, error) {
	c := g.client
	if last := g.searches[p.Name]; time.Since(last.at) < searchEvery {
		return c.query(ctx, p.Name, last.consumers)
	}
	offsets, searched, err := c.storedIn(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	consumers, isBehind := map[string]bool{}, false
	for consumer, offset := range offsets {
		consumers[consumer], isBehind = true, isBehind || p.lagOf(offset) > 0
	}
	switch {
	case searched:
		g.searches[p.Name] = search{consumers, time.Now()}
	case isBehind && hasStreamPort:
		// The API's offsets may be seconds old, which in a fast stream would pass for a lag.
		return c.query(ctx, p.Name, consumers)
	}
	return offsets, nil
}

func (p Partition) lagOf(offset int64) int64 {
	if p.Empty {
		return 0
	}
	return max(p.Last-offset, 0)
}
