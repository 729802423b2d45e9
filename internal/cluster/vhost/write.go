package vhost

import (
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/problem"
)

// This file finds out whether the broker takes this login's messages for the default exchange, by which a queue is
// addressed. Only an administrator can ask for a login's permissions, so it tries, with a message that reaches no queue.

// probeLife is how long a successful probe stands for further ones. It also says that there is no alarm, which can come at any time.
const probeLife = 500 * time.Millisecond

// ProbedPublisher returns a publisher that has shown that the broker takes its messages. A blocked
// broker would hold up a release, and deliver the copies long after it.
func (c *Client) ProbedPublisher(ctx context.Context, role string) (*broker.Publisher, error) {
	if c.Settings.ReadOnly {
		return nil, broker.ErrReadOnly
	}
	if err := c.CheckChannels(ctx, true); err != nil {
		return nil, err
	}
	publisher, err := c.Broker.Publisher(ctx, role)
	if err != nil {
		return nil, err
	}
	if err := publisher.Probe(ctx); err != nil {
		publisher.Close()
		return nil, problem.Needing(`write permission on "amq.default"`, err)
	}
	c.probed.Store(new(time.Now()))
	return publisher, nil
}

// CheckWrite says why ProbedPublisher would fail now. Callers that come together share a success. After a failure each
// tries for itself, so that one lost connection or cancelled context does not refuse them all.
func (c *Client) CheckWrite(ctx context.Context) error {
	if c.probing.TryAcquire(1) {
		defer c.probing.Release(1)
	} else if err := c.probing.Acquire(ctx, 1); err != nil {
		return err
	} else {
		c.probing.Release(1)
	}
	if at := c.probed.Load(); at != nil && time.Since(*at) < probeLife {
		return nil
	}
	publisher, err := c.ProbedPublisher(ctx, "checking write access")
	if err == nil {
		publisher.Close()
	}
	return err
}

// DeniesDefaultExchange reports whether the login has been seen to lack the permission. It is false if that cannot be
// tried, as on a read-only profile or under an alarm.
func (c *Client) DeniesDefaultExchange(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return c.probed.Load() == nil && errors.Is(c.CheckWrite(ctx), broker.ErrDenied)
}
