package topology

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// Subscriber is a consumer that is connected to a stream over the stream protocol, and so can store an offset.
type Subscriber struct {
	Stream, Host string
	Properties   Settings
}

// Name is empty for the Node and Python clients, which tell it to the broker only as a single active consumer.
func (s Subscriber) Name() string { return s.Properties.Text("name") }

// Subscribers returns those of some streams. lags means that one which has connected within ReportLag may be missing.
func (c Cluster) Subscribers(ctx context.Context, streams ...string) (all []Subscriber, lags bool, err error) {
	var user struct{ Tags Tags }
	if c.api.Get(ctx, &user, nil, "whoami") == nil && user.Tags.Has("monitoring", "administrator") {
		if all, err := c.listedSubscribers(ctx); err == nil {
			return slices.DeleteFunc(all, func(s Subscriber) bool { return !slices.Contains(streams, s.Stream) }), false, nil
		}
	}
	for _, stream := range streams {
		reported, err := c.reportedSubscribers(ctx, stream)
		if err != nil {
			return nil, true, err
		}
		all = append(all, reported...)
	}
	return all, true, nil
}

// hostOf reads a connection's details, which are empty until the broker has reported on it.
func hostOf(details Settings) string { return cmp.Or(details.Text("peer_host"), "an unknown host") }

// listedSubscribers asks the stream plugin's own list, which is exact. But it shows a login without the monitoring
// tag only its own.
func (c Cluster) listedSubscribers(ctx context.Context) (all []Subscriber, _ error) {
	var consumers []struct {
		Queue      struct{ Name string }
		Properties Settings
		Connection Settings `json:"connection_details"`
	}
	err := c.api.Get(ctx, &consumers, nil, "stream", "consumers", c.Vhost())
	for _, consumer := range consumers {
		all = append(all, Subscriber{consumer.Queue.Name, hostOf(consumer.Connection), consumer.Properties})
	}
	return all, err
}

// reportedSubscribers asks the stream's statistics, which show everybody's.
func (c Cluster) reportedSubscribers(ctx context.Context, stream string) (all []Subscriber, _ error) {
	var queue struct {
		Consumers []struct {
			Tag       string `json:"consumer_tag"`
			Arguments Settings
			Channel   Settings `json:"channel_details"`
		} `json:"consumer_details"`
	}
	if err := c.get(ctx, &queue, columns("consumer_details"), "queues", stream); err != nil {
		return nil, err
	}
	if queue.Consumers == nil {
		return nil, errors.New("the management API has its statistics switched off")
	}
	for _, consumer := range queue.Consumers {
		if strings.HasPrefix(consumer.Tag, "stream.subid-") {
			all = append(all, Subscriber{stream, hostOf(consumer.Channel), consumer.Arguments})
		}
	}
	return all, nil
}
