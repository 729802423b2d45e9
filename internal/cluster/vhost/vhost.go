// Package vhost is one vhost of one broker, reached over AMQP, the management API and the stream
// protocol. It makes sure that the API describes the broker that AMQP leads to.
package vhost

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/streams"
)

// Client connects only when it has to, and is safe for concurrent use.
type Client struct {
	Settings *config.Settings
	// AMQP is what Broker was made from.
	AMQP    broker.Config
	Broker  *broker.Client
	Streams *streams.Client
	// Cluster is the management API's word, unchecked. Topology first makes sure that the API is this broker's.
	Cluster topology.Cluster
	// Team is the vhost's record, which it may not have. The client's maker sets it.
	Team *team.Record

	management *management.Client
	mu         wait.Mutex
	api        apiCheck
	// probed is when the default exchange last took a probe, or nil. probing is held by the CheckWrite that others wait for.
	probed  atomic.Pointer[time.Time]
	probing *semaphore.Weighted
}

// New returns a client without connecting. An administrator sees its connections under the
// operator's name. timeout bounds each wait for a broker that is blocked or silent.
func New(s *config.Settings, dial broker.Dial, operator string, timeout time.Duration, waits *broker.Waits) *Client {
	c := &Client{Settings: s, probing: semaphore.NewWeighted(1), AMQP: broker.Config{
		Dial: dial, Addresses: s.Addresses, Vhost: s.Vhost, User: s.User, Password: s.Password, External: s.External,
		ReadOnly: s.ReadOnly, Timeout: timeout, Waits: waits, Name: "acemq-tui " + operator,
	}}
	if s.Secure {
		c.AMQP.TLS = s.TLS
	}
	c.Broker = broker.New(c.AMQP)
	if s.ManagementURL != "" {
		c.management = management.New(management.Config{
			Dial: dial, URL: s.ManagementURL, Spares: spareAPIs(s), Guess: s.ManagementGuess, ReadOnly: s.ReadOnly,
			User: s.ManagementUser, Vhost: s.Vhost, Password: s.ManagementPassword, TLS: s.TLS,
		})
	}
	c.Cluster = topology.Of(c.management)
	forStreams := c.AMQP
	forStreams.Timeout = min(timeout, 15*time.Second)
	c.Streams = streams.New(streams.Config{Broker: forStreams, Address: s.StreamAddress, Spares: spareStreamPorts(s), Cluster: c.Cluster, Patience: timeout})
	return c
}

// spareAPIs gives the other nodes' management APIs, if the settings have the first node's usual one.
func spareAPIs(s *config.Settings) []string {
	for _, usual := range [][2]string{{"http://", "15672"}, {"https://", "15671"}} {
		var urls []string
		for _, address := range s.Addresses {
			host, _, _ := net.SplitHostPort(address)
			urls = append(urls, usual[0]+net.JoinHostPort(host, usual[1]))
		}
		if urls[0] == strings.TrimSuffix(s.ManagementURL, "/") {
			return slices.Compact(urls)[1:]
		}
	}
	return nil
}

// spareStreamPorts gives the same port on the other nodes, if the stream address is on the first.
func spareStreamPorts(s *config.Settings) []string {
	_, port, _ := net.SplitHostPort(s.StreamAddress)
	var addresses []string
	for _, address := range s.Addresses {
		host, _, _ := net.SplitHostPort(address)
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	if addresses[0] != s.StreamAddress {
		return nil
	}
	return slices.Compact(addresses)[1:]
}

// Close disconnects. Holds and publishers must have ended.
func (c *Client) Close() {
	c.Broker.Close()
	c.Streams.Close()
}

// Identity names the broker for journals, plans and locks.
func (c *Client) Identity(ctx context.Context) (journal.Broker, error) {
	server, err := c.Broker.Ping(ctx)
	s := c.Settings
	return journal.Broker{URLs: s.URLs(), Cluster: server.Cluster, Vhost: s.Vhost, Profile: s.Profile}, err
}

// Topology returns a fresh view of the vhost, or the reason why the management API gives none
// that can be believed.
func (c *Client) Topology(ctx context.Context) (*topology.Map, error) {
	api, err := c.checkAPI(ctx)
	if err != nil {
		return nil, err
	}
	return c.Cluster.Map(api.version), nil
}

// SetPolicy creates or replaces one of the vhost's policies. policy is the API's JSON form of it.
func (c *Client) SetPolicy(ctx context.Context, name string, policy json.RawMessage) error {
	return c.management.SetPolicy(ctx, name, policy)
}

// Depth asks the queue itself. From 4.2.6 that needs a permission on the queue, and for a login
// without one the management API answers, a few seconds late.
func (c *Client) Depth(ctx context.Context, queue string) (broker.Depth, error) {
	depth, err := c.Broker.Depth(ctx, queue)
	if !errors.Is(err, broker.ErrDenied) {
		return depth, err
	}
	view, apiErr := c.Topology(ctx)
	if apiErr != nil {
		return depth, err
	}
	q, apiErr := view.Queue(ctx, queue)
	if errors.Is(apiErr, management.ErrNotFound) {
		return depth, broker.ErrNotFound
	}
	return broker.Depth{Ready: q.Ready, Consumers: q.Consumers}, apiErr
}

// CheckSame keeps what was made for one broker off another, such as one behind the same
// port-forward, unless that is allowed. what names it in the refusal.
func (c *Client) CheckSame(ctx context.Context, then journal.Broker, what string, allowed hazard.Set) error {
	now, err := c.Identity(ctx)
	if err != nil || allowed.Has(hazard.OtherBroker) || then.Is(now) {
		return err
	}
	var urls []remedy.Sentence
	for _, url := range then.URLs {
		urls = append(urls, remedy.Say("%s", remedy.URL.Of(url)))
	}
	hint := remedy.Join(urls, " ")
	if then.Profile != "" {
		hint = remedy.Say("%s", remedy.Profile.Of(then.Profile))
	}
	if then.Cluster == now.Cluster {
		hint = remedy.Say("%s", remedy.Vhost.Of(then.Vhost)) // Forcing it would act on this vhost's queue of the same name.
	} else {
		hint = remedy.Say("%s, or %s if it is the same broker", hint, hazard.OtherBroker.Accept())
	}
	return problem.Refusef("%s is for vhost %q of %s, and this is vhost %q of %s: connect with %s", what, then.Vhost, then.Cluster, now.Vhost, now.Cluster, hint)
}
