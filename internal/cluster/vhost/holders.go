package vhost

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// holding stands before the queue's name in the name of a look's connection.
const holding = ": holding "

// Holders names the other clients that may be holding a queue's messages, or is empty if the management
// API does not tell. The API lists a queue's consumers. A look of this tool's may have none, and is
// known by its connection's name, so ask before this client holds the queue itself. Without the
// monitoring tag a login sees only its own connections.
func (c *Client) Holders(ctx context.Context, queue string) string {
	const shown = 3
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var consumed struct {
		Consumers []struct {
			Channel peer `json:"channel_details"`
		} `json:"consumer_details"`
	}
	var connections []peer
	// Whatever is not learnt is left out.
	_ = c.management.Get(ctx, &consumed, url.Values{"columns": {"consumer_details"}}, "queues", c.Settings.Vhost, queue)
	_ = c.management.Get(ctx, &connections, url.Values{"columns": {"name,user,peer_host,user_provided_name"}}, "vhosts", c.Settings.Vhost, "connections")

	var names []string
	for _, consumer := range consumed.Consumers {
		names = append(names, among(connections, consumer.Channel.Connection, consumer.Channel).String())
	}
	for _, listed := range connections {
		if strings.HasSuffix(listed.Given, holding+queue) {
			names = append(names, listed.String())
		}
	}
	if len(names) == 0 {
		names = c.fetchers(ctx, connections)
	}
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	if len(names) > shown {
		names = append(names[:shown], "and "+strconv.Itoa(len(names)-shown)+" more")
	}
	return strings.Join(names, "; ")
}

// fetchers names the clients that hold messages without a consumer, as basic.get does. The API does not
// say of which queue.
func (c *Client) fetchers(ctx context.Context, connections []peer) (names []string) {
	var channels []struct {
		Unacked    int  `json:"messages_unacknowledged"`
		Consumers  int  `json:"consumer_count"`
		Connection peer `json:"connection_details"`
	}
	query := url.Values{"columns": {"messages_unacknowledged,consumer_count,connection_details"}}
	_ = c.management.Get(ctx, &channels, query, "vhosts", c.Settings.Vhost, "channels") // Then none is named.
	for _, channel := range channels {
		who := among(connections, channel.Connection.Name, peer{})
		if channel.Unacked > 0 && channel.Consumers == 0 && who.User != "" && !strings.Contains(who.Given, holding) {
			names = append(names, "perhaps "+who.String())
		}
	}
	return names
}

// among finds a connection by the broker's name for it.
func among(connections []peer, name string, otherwise peer) peer {
	if i := slices.IndexFunc(connections, func(listed peer) bool { return listed.Name == name }); i >= 0 {
		return connections[i]
	}
	return otherwise
}

// peer is a connection, or what a consumer's channel says of one.
type peer struct {
	Name, User string
	Connection string `json:"connection_name"`
	Given      string `json:"user_provided_name"`
	Host       string `json:"peer_host"`
}

func (p peer) String() string {
	if p.User == "" {
		return ""
	}
	given, _, _ := strings.Cut(p.Given, holding)
	return strings.TrimPrefix(given+", user "+p.User+" at "+cmp.Or(p.Host, "an unknown host"), ", ")
}
