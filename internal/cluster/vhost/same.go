package vhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// ErrOtherBroker means that the management API does not belong to the broker that AMQP leads to, as
// when one of two port-forwards was left on another cluster. Nothing that it says can be used.
var ErrOtherBroker = errors.New("the management API belongs to another broker")

// connection is one that the API's broker tracks.
type connection struct{ Name, Vhost, Node string }

// loginsConnections lists this login's connections to the vhost. It asks by user, because that list
// is current, where the list of all connections comes from the statistics and lags by seconds.
func (c *Client) loginsConnections(ctx context.Context) topology.Fact[[]connection] {
	var all []connection
	query := url.Values{"columns": {"name,vhost,node"}}
	if c.Settings.User == "" || c.management.Get(ctx, &all, query, "connections", "username", c.Settings.User) != nil {
		return topology.Fact[[]connection]{}
	}
	return topology.Known(slices.DeleteFunc(all, func(listed connection) bool { return listed.Vhost != c.Settings.Vhost }))
}

// proves reports whether the API has a connection from the very address and port that this client's
// has. A proxy or a port-forward in between takes that proof away.
func proves(listed topology.Fact[[]connection], server broker.Server) bool {
	connections, _ := listed.Get()
	return slices.ContainsFunc(connections, func(c connection) bool { return strings.HasPrefix(c.Name, server.Local+" ") })
}

// evidence is what an API that cannot be proved to be this broker's says of itself.
type evidence struct {
	cluster string
	// connections are this login's to the vhost. They are unknown if the API would not show this client's.
	connections topology.Fact[[]connection]
}

// fits reports whether the API may be that of a broker with this cluster name. Unless a cluster has
// been given a name, each node calls it after itself, so the API's own node may have another.
func (e evidence) fits(cluster string) bool {
	connections, listed := e.connections.Get()
	if listed && len(connections) == 0 {
		return false
	}
	return e.cluster == cluster || slices.ContainsFunc(connections, func(c connection) bool { return shortName(c.Node) == shortName(cluster) })
}

// shortName is a node's name without its host's domain.
func shortName(node string) string {
	name, host, _ := strings.Cut(node, "@")
	host, _, _ = strings.Cut(host, ".")
	return name + "@" + host
}

// weighEvidence gives a busy broker a moment to list a connection that has only just been made.
// sameUser means that the API knows the AMQP login by the name that it was given. A token or a
// certificate can log in under another, and an empty list for this one then says nothing.
func (c *Client) weighEvidence(ctx context.Context, server broker.Server, e evidence, sameUser bool) error {
	isFirst := true
	for range wait.Poll(ctx, 50*time.Millisecond, 2*time.Second) {
		if !isFirst {
			e.connections = c.loginsConnections(ctx)
		}
		isFirst = false
		if connections, _ := e.connections.Get(); len(connections) == 0 && !sameUser {
			e.connections = topology.Fact[[]connection]{}
		}
		if e.fits(server.Cluster) || proves(e.connections, server) {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %s calls itself %q, and does not show this connection to %q", ErrOtherBroker, c.management.URL(), e.cluster, server.Cluster))
}

func (c *Client) clusterName(ctx context.Context) (string, error) {
	var cluster struct{ Name string }
	err := c.management.Get(ctx, &cluster, nil, "cluster-name")
	return cluster.Name, err
}
