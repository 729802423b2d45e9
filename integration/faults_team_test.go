//go:build faults

package integration

import (
	"fmt"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// teamOnACluster has each operator on a node of their own. The node that leads the record dies under a discard.
func teamOnACluster(t *testing.T, nodes []*ownNode) {
	s, _ := clusterShop(t, nodes[1], nodes[1])
	s.awaitMembers(t, nodes[1])
	on := func(n *ownNode) *operator {
		return s.colleague().with(fmt.Sprintf("ACEMQ_URL=amqp://guest:guest@127.0.0.1:%d/%s", n.Port, s.Name), "ACEMQ_MANAGEMENT_URL="+n.ManagementURL())
	}
	founder, a, b := on(nodes[0]), on(nodes[1]), on(nodes[2])
	founder.run(0, "team", "init", "--originals", "--yes")
	all, _ := s.stock(3000, noTwins, nil)
	p := a.underWay("discard", dlq, "--all", "--rate", "300")
	nodes[0].script(t, "kill")
	discard := p.result(0).movedAll(t, all)
	brokertest.Within(t, deadNodeWait, "a colleague sees the whole run", func() bool {
		a.history()
		return b.sees(discard.Run).State == "finished"
	})
	undo, _ := b.change(0, "undo", discard.Run)
	a.run(0, "undo", discard.Run, "--yes").Says("already been undone")
	nodes[0].script(t, "start", nodes[0].Version)
	nodes[0].awaitReplicas(t)
	s.reckon(1, undo.movedAll(t, all)).finds(dlq, all)
}
