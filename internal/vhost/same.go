package vhost

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/internal/wait"
)

// ErrOtherBroker means that the management API does not belong to the broker that AMQP leads to, as
// when one of two port-forwards was left on another cluster. Nothing that it says can be used.
var ErrOtherBroker = errors.New("the management API belongs to another broker")

// connection is one that the API's broker tracks. Unlike the statistics, that list does not lag.
type connection struct{ Name, Vhost, Node string }

func trackedConnections() url.Values {
	return url.Values{"disable_stats": {"true"}, "columns": {"name,vhost,node"}}
}

// listsOwnConnection is the proof that the API is this broker's: it has a connection from the very
// address and port that this client's has. A proxy or a port-forward in between takes that proof away.
func (c *Client) listsOwnConnection(ctx context.Context, server broker.Server) bool {
	query := trackedConnections()
	query.Set("page", "1")
	query.Set("name", server.Local+" ->")
	var page struct{ Items []connection }
	if c.Management.Get(ctx, &page, query, "connections") != nil {
		return false
	}
	return slices.ContainsFunc(page.Items, func(listed connection) bool {
		return strings.HasPrefix(listed.Name, server.Local+" ") && listed.Vhost == c.Settings.Vhost
	})
}

// evidence is what an API that cannot be proved to be this broker's says of itself.
type evidence struct {
	cluster string
	// nodes are those with a connection to this vhost. They are unknown if the API would not show
	// this client's connection.
	nodes topology.Fact[[]string]
}

// fits reports whether the API may be that of a broker with this cluster name. Unless a cluster has
// been given a name, each node calls it after itself, so the API's own node may have another.
func (e evidence) fits(cluster string) bool {
	nodes, listed := e.nodes.Get()
	if listed && len(nodes) == 0 {
		return false
	}
	return e.cluster == cluster || slices.ContainsFunc(nodes, func(node string) bool { return shortName(node) == shortName(cluster) })
}

// shortName is a node's name without its host's domain.
func shortName(node string) string {
	name, host, _ := strings.Cut(node, "@")
	host, _, _ = strings.Cut(host, ".")
	return name + "@" + host
}

// weighEvidence gives a busy broker a moment to list a connection that has only just been made.
func (c *Client) weighEvidence(ctx context.Context, server broker.Server, seesOwnLogin bool) error {
	var cluster struct{ Name string }
	if err := c.Management.Get(ctx, &cluster, nil, "cluster-name"); err != nil {
		return fmt.Errorf("whether the management API belongs to this broker cannot be told: %w", err)
	}
	deadline := time.Now().Add(2 * time.Second)
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		e := evidence{cluster: cluster.Name}
		if seesOwnLogin {
			e.nodes = c.connectedNodes(ctx)
		}
		if e.fits(server.Cluster) || c.listsOwnConnection(ctx, server) {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: %s calls itself %q, and does not show this connection to %q", ErrOtherBroker, c.Settings.ManagementURL, cluster.Name, server.Cluster)
		}
		if err := wait.For(ctx, min(pause, 300*time.Millisecond)); err != nil {
			return err
		}
	}
}

func (c *Client) connectedNodes(ctx context.Context) topology.Fact[[]string] {
	var all []connection
	if c.Management.Get(ctx, &all, trackedConnections(), "connections") != nil {
		return topology.Fact[[]string]{}
	}
	var nodes []string
	for _, listed := range all {
		if listed.Vhost == c.Settings.Vhost && !slices.Contains(nodes, listed.Node) {
			nodes = append(nodes, listed.Node)
		}
	}
	return topology.Known(nodes)
}
