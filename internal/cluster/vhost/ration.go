package vhost

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// limits is a row of the API's list for vhosts or for users. A negative value is no limit.
type limits struct {
	Vhost string
	Value map[string]int
}

func (l limits) ration() bool {
	return slices.ContainsFunc([]string{"max-connections", "max-channels"}, func(name string) bool {
		most, set := l.Value[name]
		return set && most >= 0
	})
}

// quotas are the limits of the login and of the vhosts, as far as the API has told them.
type quotas struct {
	ofVhosts, ofUser []limits
	complete         bool
}

func (c *Client) readQuotas(ctx context.Context) (q quotas) {
	var vhostErr, userErr error
	var requests sync.WaitGroup
	requests.Go(func() { vhostErr = c.management.Get(ctx, &q.ofVhosts, nil, "vhost-limits") })
	if c.Settings.User != "" {
		requests.Go(func() { userErr = c.management.Get(ctx, &q.ofUser, nil, "user-limits", c.Settings.User) })
	}
	requests.Wait()
	q.complete = vhostErr == nil && userErr == nil
	return q
}

func (q quotas) ration(vhosts []string) bool {
	return !q.complete || slices.ContainsFunc(q.ofUser, limits.ration) ||
		slices.ContainsFunc(q.ofVhosts, func(l limits) bool { return l.ration() && slices.Contains(vhosts, l.Vhost) })
}

// maxChannels is the quota of the login, or 0 if none is known.
func (q quotas) maxChannels() int {
	if len(q.ofUser) == 0 {
		return 0
	}
	return max(q.ofUser[0].Value["max-channels"], 0)
}

// IsRationed reports whether the login, or one of some vhosts, has a limit on connections or channels.
// Where the API does not tell, it may have. How much of a limit other clients use cannot be known, so its
// size does not matter.
func (c *Client) IsRationed(ctx context.Context, vhosts []string) bool {
	c.mu.Lock()
	api := c.api
	c.mu.Unlock()
	if time.Since(api.at) >= recheckAfter || !api.quotas.complete {
		api.quotas = c.readQuotas(ctx)
	}
	return api.quotas.ration(vhosts)
}

// CheckChannels returns an error if the login's quota is known to be too small to hold messages and, with
// sends set, to publish meanwhile. One channel too many would close the connection that holds them.
func (c *Client) CheckChannels(ctx context.Context, sends bool) error {
	const toHold, toSend = 3, 4
	quota := c.MaxChannels(ctx)
	if quota == 0 || quota >= toSend || quota >= toHold && !sends {
		return nil
	}
	return fmt.Errorf("user %q has a max-channels limit of %d, but a look needs %d and sending needs %d: raise that limit", c.Settings.User, quota, toHold, toSend)
}
