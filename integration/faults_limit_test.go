//go:build faults

package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

func TestFaultALookAtSpentMessagesOnAFullDisk(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.exhaust(heavyOrders(0, 1000, 1000))
		s.onFullDisk("groups", dlq, "--spend-delivery").Exits(3).Says("cannot be saved").Hides("19 of 20 looks left")
		s.AwaitDepth(dlq, 1000)
		s.run(0, "groups", dlq, "--spend-delivery").Says("1,000 of 1,000").Hides("missing", "import")
		s.reckon(0).finds(dlq, ledger.Of(ids(1000)))
	})
}

// withoutALeader has a queue whose one replica is on a node that dies, while the cluster goes on.
func withoutALeader(t *testing.T, nodes []*ownNode) {
	home, entry := nodes[0], nodes[1]
	s := newShop(t, home.NewVhost(t), "quorum", amqp.Table{"x-quorum-initial-group-size": 1, "x-queue-leader-locator": "client-local"})
	if !s.AtLeast(4, 0) {
		s.setPolicy("policies", `{"delivery-limit":20}`)
	}
	s.Publish("", dlq, orders(0, 200)...)
	s.spend(dlq, 200, 19)
	s.awaitStatistic("messages_ready", 200)
	home.script(t, "kill")
	s.Node = entry.Node
	o := s.with("ACEMQ_URL="+s.URL(), "ACEMQ_MANAGEMENT_URL="+entry.ManagementURL(), "ACEMQ_STREAM_ADDRESS="+entry.StreamAddress())

	blind := o.with("ACEMQ_MANAGEMENT_URL=none").start("groups", dlq, "--assume", "quorum:20", "--spend-delivery", "--timeout", "2s").wait()
	refused := o.start("protect", dlq, "--yes").wait()
	if entry.AtLeast(4, 2) { // An administrator sets the policy all the same.
		s.API("PUT", "policies/"+s.Name+"/"+protection, `{"pattern":"^orders\\.dlq$","apply-to":"queues","priority":9,"definition":{"delivery-limit":-1}}`, nil)
	}
	home.script(t, "start")
	blind.Exits(1).Says("has no leader").Hides("0 of 0")
	refused.Exits(4).Says("has no leader").Hides("Protected")
	if !entry.AtLeast(4, 2) {
		return // Its API does not show the limit in two ways.
	}

	s.awaitStatistic("messages_ready", 200)
	o.run(3, "doctor").Says("has not taken up the policy")
	o.run(0, "protect", dlq, "--yes").Says("Protected " + dlq)
	o.run(0, "doctor")
	for range 3 {
		o.run(0, "groups", dlq, "--read-only").Says("200 of 200")
	}
}

// aloneAtTheQueue kills the node through which a paced run holds a queue that no other client touches.
func aloneAtTheQueue(t *testing.T, nodes []*ownNode) {
	s, o := clusterShop(t, nodes[1], nodes[1])
	s.Publish("", dlq, orders(0, 3000)...)
	s.awaitMembers(t, nodes[1])
	p := o.underWay(s.via(nodes, "replay", dlq, "--where", "body.third == 0", "--to-queue", "target", "--rate", "300", "--timeout", "3m")...)
	nodes[0].script(t, "kill")
	defer nodes[0].script(t, "start")
	p.wait().Exits(0).Says("reconnecting").Hides("another client was taking")
	o.run(0, s.via(nodes[1:], "groups", dlq)...).Says("2,000 of 2,000").Hides("another client", "consumers")
}

func TestFaultALimitedQueueInACluster(t *testing.T) {
	version := brokertest.Nodes(t)[0].Version
	first := startNode(t, version, nil)
	nodes := []*ownNode{first, startNode(t, version, first), startNode(t, version, first)}
	t.Run("no leader", func(t *testing.T) { withoutALeader(t, nodes) })
	t.Run("no other client", func(t *testing.T) { aloneAtTheQueue(t, nodes) })
}
