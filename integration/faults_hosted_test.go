//go:build faults

package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const hostedConf = `auth_backends.1 = internal
auth_backends.2 = rabbit_auth_backend_oauth2
auth_oauth2.resource_server_id = rabbitmq
auth_oauth2.default_key = test
auth_oauth2.signing_keys.test = DIR/issuer.pem
management.disable_stats = true
`

// TestFaultHostedBroker runs a node that takes tokens and has no statistics, and later a second beside it.
func TestFaultHostedBroker(t *testing.T) {
	ca := newAuthority(t)
	t.Setenv("BROKER_CONF", strings.ReplaceAll(hostedConf, "DIR", ca.dir))
	t.Setenv("BROKER_PLUGINS", "rabbitmq_auth_backend_oauth2")
	t.Setenv("BROKER_FILES", ca.dir)
	for _, shared := range brokertest.Nodes(t) {
		t.Run(shared.Version, func(t *testing.T) {
			n := startNode(t, shared.Version, nil)
			// A channel finds out that its token has expired once a minute.
			n.script(t, "ctl", "eval", "application:set_env(rabbit, channel_tick_interval, 500).")
			t.Run("tokens expire", func(t *testing.T) { ca.tokensExpire(t, newShop(t, n.NewVhost(t), "classic", nil)) })
			t.Run("no statistics", n.offsetsWithoutStatistics)
			t.Run("restart", n.followAcrossARestart)
			t.Run("replica", func(t *testing.T) { streamOnAnotherNode(t, n, startNode(t, shared.Version, n)) })
		})
	}
}

func (a authority) tokensExpire(t *testing.T, s *shop) {
	const life = 8 * time.Second
	s.fail(billing, orders(0, 200)...)
	s.Queue("log", "stream", nil)
	s.Publish("", "log", orders(0, 1)...)
	s.Queue("spare.dlq", "classic", nil)
	s.Publish("", "spare.dlq", orders(0, 200)...)

	first := a.issue(t, life)
	path := s.write("token", first)
	s.configure(fmt.Sprintf("default_profile = 'sso'\n[profiles.sso]\npassword_file = %q\n", path))
	var issuer sync.WaitGroup
	t.Cleanup(issuer.Wait)
	issuer.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(500 * time.Millisecond) {
			if err := os.Rename(s.write("token.new", a.issue(t, life)), path); err != nil {
				t.Error(err)
			}
		}
	})

	// Each of these outlasts two tokens. The one whose token is never replaced shows that the broker minds.
	o := s.withoutUser()
	tail := o.start("stream", "read", "log", "--follow", "-o", "jsonl")
	renewing := o.start("replay", dlq, "--all", "--yes", "--rate", "10")
	stale := o.with("ACEMQ_PASSWORD="+first).start("replay", "spare.dlq", "--all", "--to-queue", shipping, "--yes", "--rate", "10", "--timeout", "3s")
	renewing.wait().Exits(0).Says("Replayed 200 of 200").Hides("connect")
	s.holds(billing, ids(200))
	stale.wait().Exits(3)
	o.with("ACEMQ_PASSWORD="+first).run(1, "peek", "spare.dlq").Says("the token expired at")

	s.Publish("", "log", orders(1, 1)...)
	brokertest.Eventually(t, "the tail shows the new message", func() bool { return strings.Contains(tail.stdout.String(), `"m1"`) })
	_ = tail.Process.Signal(os.Interrupt)
	tail.wait().Exits(130).Hides("waiting", "over AMQP")
}

func (n *ownNode) offsetsWithoutStatistics(t *testing.T) {
	s := newShop(t, n.NewVhost(t), "classic", nil)
	s.Queue("log", "stream", nil)
	s.Publish("", "log", orders(0, 100)...)
	s.run(4, "stream", "offsets", "log", "--set", "app=40", "--yes").Says("cannot be checked", "--allow running-consumer")
	s.run(0, "stream", "offsets", "log", "--set", "app=40", "--yes", "--force")
	s.run(0, "stream", "offsets", "log").Says("app", "40", "59", "unknown")
	s.run(0, "stream", "offsets", "log", "-o", "jsonl").Says(`"live":null`)
}

func (n *ownNode) followAcrossARestart(t *testing.T) {
	s := newShop(t, n.NewVhost(t), "classic", nil)
	s.Queue("log", "stream", nil)
	s.Publish("", "log", orders(0, 3)...)
	var tails []*process
	for _, o := range []*operator{s.operator, s.with(fmt.Sprint("ACEMQ_STREAM_ADDRESS=127.0.0.1:", n.Port+7))} {
		tails = append(tails, o.start("stream", "read", "log", "--follow", "-o", "json", "--limit", "6", "--timeout", "3m"))
	}
	for _, tail := range tails {
		brokertest.Eventually(t, "it has read the first", func() bool { return strings.Contains(tail.stdout.String(), `"m2"`) })
	}
	n.script(t, "ctl", "stop_app")
	n.script(t, "ctl", "start_app")
	brokertest.Eventually(t, "the stream is back", func() bool { return s.start("stream", "read", "log").wait().Code == 0 })
	s.Publish("", "log", orders(3, 3)...)
	for _, tail := range tails {
		out := tail.wait().Exits(0).Says("is back; going on from offset 3")
		if got := messageIDs(sim.Decode[[]peeked](out)); !slices.Equal(got, ids(6)) {
			t.Errorf("got %v", got)
		}
	}
}

// streamOnAnotherNode reads, by way of entry, a stream whose only replica is on home.
func streamOnAnotherNode(t *testing.T, entry, home *ownNode) {
	s := newShop(t, home.NewVhost(t), "classic", nil)
	s.Queue("log", "stream", amqp.Table{"x-initial-cluster-size": 1, "x-queue-leader-locator": "client-local"})
	s.Publish("", "log", orders(0, 50)...)
	// A node that has just joined serves no stream until the streams' coordinator has spread to it.
	brokertest.Eventually(t, "its own node serves the stream", func() bool {
		out := s.start("stream", "read", "log").wait()
		return out.Code == 0 && !strings.Contains(out.Stderr, "over AMQP")
	})
	o := s.with("ACEMQ_MANAGEMENT_URL="+entry.ManagementURL(), "ACEMQ_STREAM_ADDRESS="+entry.StreamAddress())
	read := func(nodes ...*ownNode) []string { return s.via(nodes, "stream", "read", "log") }

	o.run(0, read(entry)...).Says("read 50 of 50").Hides("over AMQP")
	o.run(0, s.via([]*ownNode{entry}, "stream", "offsets", "log", "--set", "app=9", "--yes", "--force")...)
	o.run(0, s.via([]*ownNode{entry}, "stream", "offsets", "log")...).Says("app", "40")

	forwarded := o.with("ACEMQ_STREAM_ADDRESS=" + newRelay(t, entry.Port+2).listener.Addr().String())
	homeName := fmt.Sprintf("rabbit%d@localhost", home.Port)
	forwarded.run(1, read(entry)...).Says("no running replica", homeName, home.StreamAddress(), "port-forward").Hides("has no stream")
	forwarded.run(0, read(entry, home)...).Says("read 50 of 50", "over AMQP", "no replica")

	home.script(t, "ctl", "eval", "application:stop(rabbitmq_stream).")
	o.run(1, read(entry)...).Says(homeName, "its node has no replica").Hides("has no stream")
}
