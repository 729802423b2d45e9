package vhost

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// recheckAfter is how long a check of the API stands. Within it, one command does not wait twice for
// a dead address.
const recheckAfter = 15 * time.Second

// apiCheck is what was last found out about the management API.
type apiCheck struct {
	at  time.Time
	err error
	// version is the broker's, as it says over AMQP.
	version string
	// tags are those of the API's user.
	tags   topology.Tags
	quotas quotas
}

// MaxChannels returns how many channels the login may have open, over all its connections. It is 0
// if there is no quota, or if the API does not tell.
func (c *Client) MaxChannels(ctx context.Context) int {
	api, _ := c.checkAPI(ctx)
	return api.quotas.maxChannels()
}

// MaySetPolicies reports whether the API's user has a tag that allows it.
func (c *Client) MaySetPolicies(ctx context.Context) (bool, error) {
	api, err := c.checkAPI(ctx)
	return api.tags.Has("policymaker", "administrator"), err
}

func (c *Client) checkAPI(ctx context.Context) (apiCheck, error) {
	if !c.Cluster.HasAPI() {
		return apiCheck{}, management.ErrOff
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.api.at) < recheckAfter {
		return c.api, c.api.err
	}
	server, err := c.Broker.Ping(ctx)
	if err != nil {
		return apiCheck{}, err
	}
	check := c.examineAPI(ctx, server)
	if ctx.Err() != nil {
		return apiCheck{}, ctx.Err()
	}
	check.at = time.Now()
	c.api = check
	c.Broker.SetUnrationed(check.err == nil && !check.quotas.ration([]string{c.Settings.Vhost}))
	return check, check.err
}

func (c *Client) examineAPI(ctx context.Context, server broker.Server) apiCheck {
	check := apiCheck{version: server.Version}
	var user struct {
		Name string
		Tags topology.Tags
	}
	var seen evidence
	var slashErr, nameErr error
	var requests sync.WaitGroup
	requests.Go(func() { check.err = c.management.Get(ctx, &user, nil, "whoami") })
	requests.Go(func() { seen.connections = c.loginsConnections(ctx) })
	requests.Go(func() { seen.cluster, nameErr = c.clusterName(ctx) })
	requests.Go(func() { check.quotas = c.readQuotas(ctx) })
	requests.Go(func() { c.Broker.Prepare(ctx) })
	if strings.Contains(c.Settings.Vhost, "/") {
		requests.Go(func() { slashErr = c.management.CheckSlashes(ctx) }) // Every later request needs it, and here it costs no time.
	}
	requests.Wait()
	check.tags, check.err = user.Tags, cmp.Or(check.err, slashErr)
	switch {
	case check.err != nil, proves(seen.connections, server):
	case nameErr != nil:
		check.err = fmt.Errorf("whether the management API belongs to this broker cannot be told: %w", nameErr)
	default:
		check.err = c.weighEvidence(ctx, server, seen, user.Name == c.Settings.User && !c.Settings.External)
	}
	return check
}
