package vhost

import (
	"context"
	"fmt"
	"slices"
	"sync"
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

func (c *Client) userLimits(ctx context.Context) (rows []limits, err error) {
	if c.Settings.User != "" {
		err = c.management.Get(ctx, &rows, nil, "user-limits", c.Settings.User)
	}
	return rows, err
}

// IsRationed reports whether the login, or one of some vhosts, has a limit on connections or channels.
// Where the API does not tell, it may have. How much of a limit other clients use cannot be known, so its
// size does not matter.
func (c *Client) IsRationed(ctx context.Context, vhosts []string) bool {
	var ofVhosts, ofUser []limits
	var vhostErr, userErr error
	var requests sync.WaitGroup
	requests.Go(func() { vhostErr = c.management.Get(ctx, &ofVhosts, nil, "vhost-limits") })
	requests.Go(func() { ofUser, userErr = c.userLimits(ctx) })
	requests.Wait()
	return vhostErr != nil || userErr != nil || slices.ContainsFunc(ofUser, limits.ration) ||
		slices.ContainsFunc(ofVhosts, func(l limits) bool { return l.ration() && slices.Contains(vhosts, l.Vhost) })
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
