package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// Info describes a stream, or a super stream.
type Info struct {
	Name  string
	Super bool
	// Partitions are in order. A plain stream is its own only partition.
	Partitions []Partition
	Notices    []string
}

// Partition is one stream.
type Partition struct {
	Name string
	// First and Last are messages' offsets; not every offset between them is. If Empty, Last is
	// below First.
	First, Last int64
	Empty       bool
	// FirstAt and LastAt are when the broker wrote those two. They are zero over AMQP 0-9-1.
	FirstAt, LastAt time.Time
	// MaxAge, such as "7D", and MaxBytes are the retention. Each is zero if there is no such limit.
	MaxAge   string
	MaxBytes int64

	// oldest is the lowest offset that retention has left.
	oldest int64
}

func emptyPartition(name string, oldest int64) Partition {
	return Partition{Name: name, Empty: true, First: oldest, Last: oldest - 1, oldest: oldest}
}

// Info finds the first and last message of each partition, and its retention. Any name but a
// stream's or a super stream's is broker.ErrNotFound.
func (c *Client) Info(ctx context.Context, name string) (Info, error) {
	info, notice, err := c.locate(ctx, name)
	if err != nil {
		return Info{}, err
	}
	if notice != "" {
		info.Notices = append(info.Notices, notice)
	}
	if err := c.addRetention(ctx, info.Partitions); err != nil {
		info.Notices = append(info.Notices, "the retention is not known: "+err.Error())
	}
	return info, ctx.Err()
}

// locate finds a stream over either protocol.
func (c *Client) locate(ctx context.Context, name string) (info Info, notice string, err error) {
	notice, err = c.either(func(via protocol) (err error) {
		info, err = locate(ctx, via, name)
		return err
	})
	return info, notice, err
}

func locate(ctx context.Context, via protocol, name string) (Info, error) {
	p, missing := via.bounds(ctx, name)
	if !errors.Is(missing, broker.ErrNotFound) {
		return Info{Name: name, Partitions: []Partition{p}}, missing
	}
	names, err := via.partitions(ctx, name)
	if err != nil || len(names) == 0 {
		return Info{}, cmp.Or(err, missing)
	}
	info := Info{Name: name, Super: true, Partitions: make([]Partition, len(names))}
	return info, inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		info.Partitions[i], err = via.bounds(ctx, names[i])
		return err
	})
}

func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxIdle)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (c *Client) addRetention(ctx context.Context, partitions []Partition) error {
	vhost := c.cfg.Cluster.Map("")
	return inParallel(ctx, len(partitions), func(ctx context.Context, i int) error {
		q, err := vhost.Queue(ctx, partitions[i].Name)
		partitions[i].MaxAge, partitions[i].MaxBytes = q.MaxAge, q.MaxBytes
		return err
	})
}

// List describes every stream and super stream of the vhost, in order of name. A super stream's
// partitions appear only within it. One that may not be read has a notice and no partitions.
//
// A partition whose nodes are out of reach is left out. The list then comes with an error that names
// each such partition. With any other error the list is nil.
func (c *Client) List(ctx context.Context) ([]Info, error) {
	types, err := c.cfg.Cluster.QueueTypes(ctx)
	if err != nil {
		return nil, err
	}
	supers, err := c.cfg.Cluster.SuperStreams(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(supers))
	partitions := slices.Concat(slices.Collect(maps.Values(supers))...)
	for name, queueType := range types {
		if queueType == topology.Stream && !slices.Contains(partitions, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	list := make([]Info, len(names))
	outOfReach := make([]error, len(names))
	err = inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		info, err := c.Info(ctx, names[i])
		list[i] = Info{Name: names[i], Super: supers[names[i]] != nil}
		switch {
		case err == nil:
			list[i] = info
		case isOutOfReach(err) && list[i].Super:
			outOfReach[i] = c.addPartitionsInReach(ctx, &list[i], supers[names[i]])
		case isOutOfReach(err):
			outOfReach[i] = err
		case errors.Is(err, broker.ErrLost):
			return err
		default:
			list[i].Notices = []string{err.Error()}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return list, errors.Join(outOfReach...)
}

// addPartitionsInReach describes a super stream's partitions one by one. Its error names those that it leaves out.
func (c *Client) addPartitionsInReach(ctx context.Context, super *Info, partitions []string) error {
	failures := make([]error, len(partitions))
	for i, name := range partitions {
		var info Info
		info, failures[i] = c.Info(ctx, name)
		super.Partitions = append(super.Partitions, info.Partitions...)
		super.Notices = append(super.Notices, info.Notices...)
	}
	return errors.Join(failures...)
}
