package vhost

import (
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
)

// DeniesDefaultExchange reports whether the broker has been seen to refuse this login's messages for the default exchange,
// by which a queue is addressed. Only an administrator can ask for a login's permissions, so it tries, with a message that
// reaches no queue. It is false if that cannot be tried, as on a read-only profile or under an alarm.
func (c *Client) DeniesDefaultExchange(ctx context.Context) bool {
	if c.writesByName.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	publisher, err := c.Broker.Publisher(ctx, "permission check")
	if err != nil {
		return false
	}
	defer publisher.Close()
	err = publisher.Probe(ctx)
	c.writesByName.Store(err == nil)
	return errors.Is(err, broker.ErrDenied)
}
