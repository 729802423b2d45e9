package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
)

// Broker is every way to reach one vhost.
type Broker struct {
	AMQP           broker.Config
	Cluster        topology.Cluster
	ManagementUser string
	Streams        *streams.Client
	StreamAddress  string
	// CheckAPI returns an error if the management API belongs to another broker.
	CheckAPI func(context.Context) error
	Naming   topology.Naming
	// NamedVhost is set if a command must name the vhost to reach it.
	NamedVhost string
	// Version is the broker's, or "" if no node has answered.
	Version string
	// ProtectedBefore has the queues whose delivery limit is known to have been lifted once.
	ProtectedBefore map[string]bool
}

// Status is the outcome of a login.
type Status string

// The outcomes of a login.
const (
	OK     Status = "ok"
	Failed Status = "failed"
	Off    Status = "off"
	// Unused is a stream port that failed where no stream is known to need it.
	Unused Status = "unused"
)

const (
	amqpPort      = "amqp"
	managementAPI = "management"
	streamPort    = "streams"
)

// Connection is one login that was tried.
type Connection struct {
	Kind    string `json:"kind"`
	Address string `json:"address"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`

	err error
}

// Connect logs in to every node over AMQP, to the management API and to the stream port, all at once.
func Connect(ctx context.Context, b Broker) []Connection {
	var (
		nodes      = len(b.AMQP.Addresses)
		all        = make([]Connection, nodes+2)
		hasStreams bool
		group      sync.WaitGroup
	)
	for i, address := range b.AMQP.Addresses {
		group.Go(func() { all[i] = b.tryNode(ctx, address) })
	}
	group.Go(func() { all[nodes], hasStreams = b.tryManagement(ctx) })
	group.Go(func() { all[nodes+1] = outcome(streamPort, b.StreamAddress, "", b.Streams.Ping(ctx)) })
	group.Wait()
	if port := &all[nodes+1]; port.Status == Failed && !hasStreams {
		port.Status = Unused
	}
	return all
}

func outcome(kind, address, detail string, err error) Connection {
	if err != nil {
		return Connection{kind, address, Failed, err.Error(), err}
	}
	return Connection{kind, address, OK, detail, nil}
}

func (b Broker) tryNode(ctx context.Context, address string) Connection {
	b.AMQP.Addresses = []string{address}
	client := broker.New(b.AMQP)
	defer client.Close()
	server, err := client.Ping(ctx)
	detail := fmt.Sprintf("RabbitMQ %s, vhost %s", server.Version, b.AMQP.Vhost)
	if !topology.IsTested(server.Version) {
		detail += "; acemq-tui is untested on this version"
	}
	return outcome(amqpPort, address, detail, err)
}

func (b Broker) tryManagement(ctx context.Context) (_ Connection, hasStreams bool) {
	if !b.Cluster.HasAPI() {
		return Connection{Kind: managementAPI, Address: "none", Status: Off}, false
	}
	types, err := b.Cluster.QueueTypes(ctx)
	if err == nil {
		err = b.CheckAPI(ctx)
	}
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(types)), func(name string) bool { return strings.Contains(name, "/") }) {
		err = b.Cluster.CheckSlashes(ctx)
	}
	for name, queueType := range types {
		hasStreams = hasStreams || queueType == topology.Stream && !strings.HasPrefix(name, broker.OwnPrefix) // The team's record needs no port.
	}
	return outcome(managementAPI, b.Cluster.APIAddress(), text.Count(len(types), "queue"), err), hasStreams
}

func answered(all []Connection, kind string) bool {
	return slices.ContainsFunc(all, func(c Connection) bool { return c.Kind == kind && c.Status == OK })
}

// finding words a failure. From outside, a wrong address cannot be told from a closed port, nor a
// wrong password from a missing tag, so most of these commands show which it is.
func (c Connection) finding(b Broker) Finding {
	f := Finding{
		Severity: Error, Problem: c.Detail,
		Advice: remedy.Plain("Correct the address or the TLS settings. On the node, this shows what listens where."), Fix: "rabbitmq-diagnostics listeners",
	}
	refusal, _ := errors.AsType[*management.StatusError](c.err)
	const notAllowed = 530
	reply, _ := errors.AsType[*broker.Refusal](c.err)
	switch {
	case c.Kind == streamPort:
		f.Severity = Warning
		f.Problem = "the vhost has streams, which are read slowly and without their compressed batches while " + c.Detail
		f.Advice, f.Fix = remedy.Plain("Correct the address or, on the node, open the port."), "rabbitmq-plugins enable rabbitmq_stream"
	case errors.Is(c.err, vhost.ErrOtherBroker):
		f.Advice, f.Fix, f.APIFix = remedy.Plain("Give the address of this broker's own API."), nameTheAPI, nameTheAPI
	case errors.Is(c.err, management.ErrSlashDecoded):
		f.Advice, f.Fix, f.APIFix = remedy.Plain("Mend the proxy, or go round it."), nameTheAPI, nameTheAPI
	case reply != nil && reply.Code == notAllowed:
		f.Advice = remedy.Plain("Correct the vhost, give the user permissions in it, or close other connections. On the node, this shows the permissions and the limits.")
		f.Fix = ctl("list_permissions", []string{"-p", b.AMQP.Vhost}) + " && rabbitmqctl list_vhost_limits --global && rabbitmqctl list_user_limits --global"
	case errors.Is(c.err, broker.ErrDenied):
		f.Advice = remedy.Plain("Correct the login. On the node, this shows who may use the vhost.")
		f.Fix = text.Shell("rabbitmqctl", "list_permissions", "-p", b.AMQP.Vhost)
	case refusal != nil && refusal.Status == http.StatusUnauthorized && b.ManagementUser != "":
		f.Advice = remedy.Plain("If the password and the vhost are right, set the tag. This replaces the user's tags, so add any that it has.")
		f.Fix = ctl("set_user_tags", nil, b.ManagementUser, "management")
	}
	if c.Kind == managementAPI {
		f.Problem = "alarms and queues were not examined: " + f.Problem
	}
	return f
}
