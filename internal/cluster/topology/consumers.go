package topology

import (
	"context"
	"net/url"

	"github.com/acemq/acemq-tui/broker/management"
)

// Consumer is one of a queue's active consumers.
type Consumer struct {
	Tag string `json:"consumer_tag"`
	// Prefetch is the most messages that it can hold, or 0 if there is no such bound.
	Prefetch int `json:"prefetch_count"`
}

// Consumers lists those that the statistics know of. They lag by seconds, and leave out a consumer that has
// been cancelled and still holds messages.
func Consumers(ctx context.Context, c *management.Client, queue string) ([]Consumer, error) {
	var r struct {
		Consumers []Consumer `json:"consumer_details"`
	}
	err := c.Get(ctx, &r, url.Values{"columns": {"consumer_details"}}, "queues", c.Vhost(), queue)
	return r.Consumers, err
}
