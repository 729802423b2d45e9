//go:build faults

package integration

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

var clusterMessages = flag.Int("cluster-messages", 50_000, "how many messages are replayed while each node of a cluster is killed in turn")

// deadNodeWait covers the minute for which a quorum queue of 4.3 waits for a node that has died.
const deadNodeWait = 3 * time.Minute

// These take turns, so that few nodes are up at once.
func TestFaultOwnNodes(t *testing.T) {
	t.Parallel()
	t.Run("single", singleNodes)
	t.Run("cluster", threeNodes)
	t.Run("mixed", mixedNodes)
}

func singleNodes(t *testing.T) {
	for _, shared := range brokertest.Nodes(t) {
		t.Run(shared.Version, func(t *testing.T) {
			n := startNode(t, shared.Version, nil)
			// The broker looks for timed-out consumers once a minute.
			n.script(t, "ctl", "eval", "application:set_env(rabbit, channel_tick_interval, 500).")
			if !n.AtLeast(4, 3) { // From then on, a hold asks for a timeout of its own.
				t.Run("consumer timeout", n.consumerTimeout)
				t.Run("short consumer timeout", n.shortConsumerTimeout)
			}
			t.Run("memory alarm", n.memoryAlarm)
			t.Run("restart", n.restart)
		})
	}
}

// trial is a replay of a whole queue that a fault is about to hit.
type trial struct {
	*shop
	all ledger.Ledger
	run *process
}

// trials stocks a classic and a quorum queue, and then starts a replay of each.
func (n *ownNode) trials(t *testing.T, count int, flags ...string) (all []*trial) {
	for _, queueType := range []string{"classic", "quorum"} {
		s := newShop(t, n.NewVhost(t), queueType, nil)
		stocked, _ := s.stock(count, someTwins, nil)
		all = append(all, &trial{shop: s, all: stocked})
	}
	// 3.13 is slow to store the name of a new quorum queue, and after a kill would start it empty.
	n.script(t, "ctl", "eval", "[dets:sync(T) || T <- dets:all()].")
	for _, tr := range all {
		tr.run = tr.underWay(append([]string{"replay", dlq, "--all"}, flags...)...)
	}
	return all
}

func (tr *trial) ends(faults int, result runResult) {
	tr.tb.Helper()
	tr.reckon(faults, result.movedAll(tr.tb, tr.all)).finds(billing, tr.all).finds(dlq, nil)
}

func (n *ownNode) consumerTimeout(t *testing.T) {
	n.script(t, "ctl", "eval", "application:set_env(rabbit, consumer_timeout, 4000).")
	defer n.script(t, "ctl", "eval", "application:set_env(rabbit, consumer_timeout, 1800000).")
	for _, tr := range n.trials(t, 1500, "--rate", "200") {
		out := tr.run.wait().Exits(0).Says("reconnecting", "timed out")
		tr.ends(strings.Count(out.Stderr, "; reconnecting"), sim.Decode[runResult](out))
	}
}

// Every timeout spends a delivery of all that is held, and a slow run meets one after another.
func (n *ownNode) shortConsumerTimeout(t *testing.T) {
	s := newShop(t, n.NewVhost(t), "quorum", amqp.Table{"x-delivery-limit": 8, "x-consumer-timeout": 2000})
	all, _ := s.stock(1200, noTwins, nil)
	for _, args := range [][]string{{"replay", dlq, "--all", "--rate", "10", "--yes"}, {"resume"}, {"resume"}} {
		s.run(3, args...).Says("spends one of the queue's deliveries", "acemq-tui resume").Hides("import")
	}
	result, _ := s.change(0, "resume", "--rate", "1000000")
	s.reckon(3, result.movedAll(t, all)).finds(billing, all).finds(dlq, nil)
}

func (n *ownNode) memoryAlarm(t *testing.T) {
	limited := newShop(t, n.NewVhost(t), "quorum", amqp.Table{"x-delivery-limit": 4})
	limited.stock(300, noTwins, nil)
	const count = 4500
	// These must still be running once the next two have been stocked.
	waits := n.trials(t, count, "--rate", "20", "--timeout", "5m")
	timesOut := n.trials(t, count, "--rate", "50", "--timeout", "4s")
	n.script(t, "ctl", "set_vm_memory_high_watermark", "0.00001")
	clearAlarm := sync.OnceFunc(func() { n.script(t, "ctl", "set_vm_memory_high_watermark", "0.6") })
	defer clearAlarm()

	for _, tr := range timesOut {
		tr.run.wait().Exits(3).Says("blocked publishers for 4s", "low on memory", "acemq-tui resume")
	}
	for _, tr := range waits {
		tr.run.awaitNotice("the broker has blocked publishers: low on memory")
	}
	waits[0].run.interrupt()
	if n.AtLeast(4, 3) { // Looks spend no delivery, so they need no renewal.
		for range 6 {
			limited.run(0, "groups", dlq).Says("300 of 300")
		}
		clearAlarm()
	} else {
		last := limited.spendsAllDuringAnAlarm()
		clearAlarm()
		limited.AwaitDepth(dlq, 0)
		limited.restore(last)
	}
	j := waits[1].tail()
	entries := len(j.intended)
	j.await(t, "the run that waited goes on", func() bool { return len(j.intended) > entries+50 })
	waits[1].run.interrupt()
	for _, tr := range append(waits, timesOut...) {
		result, _ := tr.change(0, "resume", "--rate", "1000000")
		tr.ends(1, result)
	}
	limited.holds(dlq, ids(300))
}

// spendsAllDuringAnAlarm looks at a queue with a limit of 4 until it drops its messages, and returns the last look.
func (s *shop) spendsAllDuringAnAlarm() output {
	s.run(0, "groups", dlq).Says("300 of 300")
	s.run(0, "groups", dlq)
	s.run(4, "groups", dlq).Says("could not be renewed", "low on memory", "acemq-tui protect")
	for range 2 {
		s.run(3, "groups", dlq, "--spend-delivery").Says("could not be renewed", "low on memory", "was not renewed")
	}
	s.run(4, "groups", dlq, "--spend-delivery").Says("low on memory", "--allow drop-spent")
	return s.run(3, "groups", dlq, "--allow", "drop-spent").Says("had no delivery left")
}

func (n *ownNode) restart(t *testing.T) {
	trials := n.trials(t, 6000, "--rate", "700", "--timeout", "3m")
	n.script(t, "kill")
	n.script(t, "start")
	for _, tr := range trials {
		// A broker that crashes can forget any number of acknowledgements. Each of those is sent again, and listed.
		tr.ends(tr.all.Total()/ledger.Window, sim.Decode[runResult](tr.run.wait().Exits(0).Says("reconnecting")))
	}
}

func threeNodes(t *testing.T) {
	version := brokertest.Nodes(t)[0].Version
	first := startNode(t, version, nil)
	nodes := []*ownNode{first, startNode(t, version, first), startNode(t, version, first)}
	t.Run("looking", func(t *testing.T) { killedUnderALook(t, nodes) })
	// Each node dies in turn under one run: the leader or a follower, with the run's connections or without.
	t.Run("draining", func(t *testing.T) { killedInTurn(t, nodes, 3, *clusterMessages, "--all") })
	t.Run("held whole", func(t *testing.T) { killedInTurn(t, nodes, 1, 9000, "--all", "--rate", "1500") })
	t.Run("selecting", func(t *testing.T) { killedInTurn(t, nodes, 1, 9000, "--where", "body.third == 0", "--rate", "500") })
	t.Run("queues that are down", func(t *testing.T) { queuesOnADeadNode(t, nodes) })
	t.Run("a source that dies", func(t *testing.T) { sourceDies(t, nodes) })
	t.Run("a team", func(t *testing.T) { teamOnACluster(t, nodes) })
	t.Run("partition", func(t *testing.T) { partitioned(t, nodes) })
}

func mixedNodes(t *testing.T) {
	shared := brokertest.Nodes(t)
	oldest, newest := shared[len(shared)-1].Version, shared[0].Version
	first := startNode(t, oldest, nil)
	nodes := []*ownNode{first, startNode(t, newest, first)}
	for _, leader := range nodes {
		for _, entry := range nodes {
			t.Run(fmt.Sprintf("queues on %s, run on %s", leader.Version, entry.Version), func(t *testing.T) {
				s, o := clusterShop(t, leader, entry)
				// With a leader of the newer version, only the management API knows the depth.
				s.Publish("", dlq, orders(0, 1500)...)
				s.awaitStatistic("messages_ready", 1500)
				blind := o.with("ACEMQ_MANAGEMENT_URL=none").start(s.via([]*ownNode{entry}, "groups", dlq, "--assume", "quorum:20", "--spend-delivery")...).wait()
				if blind.Code == 0 {
					blind.Says("1,500 of 1,500")
				} else {
					blind.Exits(1).Says("gives its depth as 0")
				}
				thirds := ledger.Of(ids(1500, func(n int) bool { return n%3 == 0 }))
				result, _ := o.change(0, s.via([]*ownNode{entry}, "replay", dlq, "--where", "body.third == 0", "--to-queue", billing)...)
				s.awaitStatistic("messages_ready", 1000)
				rest := idsOf(s.Consume(dlq, 1000, func(d amqp.Delivery) error { return d.Ack(false) }))
				s.reckon(0, result.movedAll(t, thirds)).finds(billing, thirds).has(dlq, ledger.Of(rest), ledger.Of(ids(1500)).Without(thirds))
			})
		}
	}
}

// clusterShop has its dead-letter queue and "target" led by one node. Its operator uses the
// management API of the known node.
func clusterShop(t *testing.T, leader, known *ownNode) (*shop, *operator) {
	local := amqp.Table{"x-queue-leader-locator": "client-local"}
	s := newShop(t, leader.NewVhost(t), "quorum", local)
	s.Queue("target", "quorum", local)
	return s, s.with("ACEMQ_MANAGEMENT_URL=" + known.ManagementURL())
}

// via adds a --url for each node to a command.
func (s *shop) via(nodes []*ownNode, args ...string) []string {
	for _, n := range nodes {
		args = append(args, "--url", fmt.Sprintf("amqp://guest:guest@127.0.0.1:%d/%s", n.Port, s.Name))
	}
	return args
}

func (s *shop) awaitMembers(t *testing.T, leader *ownNode) {
	brokertest.Eventually(t, "both queues have three members and the same leader", func() bool {
		type queue struct {
			Leader  string
			Members []string
		}
		var queues []queue
		s.API("GET", "queues/"+s.Name, "", &queues)
		return len(slices.DeleteFunc(queues, func(q queue) bool {
			return len(q.Members) != 3 || q.Leader != fmt.Sprintf("rabbit%d@localhost", leader.Port)
		})) == 2
	})
}

// killedUnderALook kills the node through which a plan that waits for its answer holds a whole queue.
func killedUnderALook(t *testing.T, nodes []*ownNode) {
	s, o := clusterShop(t, nodes[0], nodes[1])
	all, _ := s.stock(6000, someTwins, nil)
	s.awaitMembers(t, nodes[0])
	keyboard, screen, wait := dumbTerminal(t, o.command(s.via(nodes, "replay", dlq, "--all", "--to-queue", "target")...))
	brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })

	nodes[0].script(t, "kill")
	defer nodes[0].script(t, "start")
	s.Node = nodes[1].Node
	brokertest.Within(t, deadNodeWait, "the messages are back", func() bool { return s.Depth(dlq) == all.Total() })
	fmt.Fprintln(keyboard, "y")
	if code := wait(); code != 0 {
		t.Fatalf("exit %d: %s", code, screen)
	}
	run := sim.Decode[[]runResult](o.run(0, "history", "-o", "json"))[0].Run
	s.reckon(1, sim.Decode[runResult](o.run(0, "history", run, "-o", "json")).movedAll(t, all)).finds("target", all).finds(dlq, nil)
}

// killedInTurn kills the first few nodes under one replay, each once the one before it is back.
func killedInTurn(t *testing.T, nodes []*ownNode, kills, count int, selection ...string) {
	s, o := clusterShop(t, nodes[0], nodes[0])
	all, thirds := s.stock(count, someTwins, nil)
	moved := all
	if selection[0] != "--all" {
		moved = thirds
	}
	s.awaitMembers(t, nodes[0])
	j := o.tail()
	p := o.with("ACEMQ_MANAGEMENT_URL=" + nodes[kills%3].ManagementURL()).
		underWay(s.via(nodes, append([]string{"replay", dlq, "--to-queue", "target", "--timeout", "3m"}, selection...)...)...)

	for turn, victim := range nodes[:kills] {
		victim.script(t, "kill")
		j.catchUp()
		before := len(j.settled)
		if before == moved.Total() {
			t.Fatalf("the run ended before kill %d", turn+1)
		}
		if turn == kills-1 {
			defer victim.script(t, "start")
			s.Node = nodes[kills%3].Node
			break
		}
		brokertest.Within(t, deadNodeWait, "the run goes on without the node", func() bool {
			j.catchUp()
			return len(j.settled) > before+3*ledger.Window
		})
		// The run stands still while a node starts, so that it cannot end before every node has had its turn.
		p.signal(syscall.SIGSTOP)
		victim.script(t, "start")
		victim.awaitReplicas(t)
		p.signal(syscall.SIGCONT)
	}
	result := sim.Decode[runResult](p.wait().Exits(0).Says("reconnecting"))
	s.reckon(2*kills, result.movedAll(t, moved)).finds("target", moved).finds(dlq, all.Without(moved))
	s.awaitStatistic("messages_unacknowledged", 0)
}

// queuesOnADeadNode has queues whose only copy is on a node that dies. None may pass for empty or absent.
func queuesOnADeadNode(t *testing.T, nodes []*ownNode) {
	home, entry := nodes[0], nodes[1]
	s := newShop(t, home.NewVhost(t), "classic", nil)
	s.Queue("lone.dlq", "quorum", amqp.Table{"x-quorum-initial-group-size": 1, "x-queue-leader-locator": "client-local"})
	s.Queue("lone.log", "stream", amqp.Table{"x-initial-cluster-size": 1, "x-queue-leader-locator": "client-local"})
	s.Queue("spread.log", "stream", nil)
	// The super stream "mixed" has one partition on the node that dies, and one on every node.
	s.Queue("mixed-0", "stream", amqp.Table{"x-initial-cluster-size": 1, "x-queue-leader-locator": "client-local"})
	s.Queue("mixed-1", "stream", nil)
	s.Exchange("mixed", "direct", amqp.Table{"x-super-stream": true})
	for i := range 2 {
		order := amqp.Table{"x-stream-partition-order": i}
		if err := s.Channel().QueueBind(fmt.Sprint("mixed-", i), fmt.Sprint(i), "mixed", false, order); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{dlq, "lone.dlq", "lone.log", "spread.log"} {
		s.Publish("", name, orders(0, 10)...)
	}
	home.script(t, "kill")
	defer home.script(t, "start")

	o := s.with("ACEMQ_MANAGEMENT_URL="+entry.ManagementURL(), "ACEMQ_STREAM_ADDRESS="+entry.StreamAddress())
	run := func(code int, args ...string) output { return o.run(code, s.via([]*ownNode{entry}, args...)...) }
	for _, name := range []string{"spread.log", "mixed-1"} {
		brokertest.Eventually(t, name+" has a new leader", func() bool {
			return o.start(s.via([]*ownNode{entry}, "stream", "read", name)...).wait().Code == 0
		})
	}
	run(3, "stream", "list").Says("spread.log", "mixed-1", `"lone.log"`, `"mixed-0"`).Hides("has no stream")
	run(1, "stream", "read", "lone.log").Hides("has no stream")
	run(0, "queues").Says(dlq, "lone.dlq", "down")
	run(3, "doctor").Says("queues: it is down", dlq)
	run(3, "find", "m1", "--timeout", "2s").Says(dlq+": it is down", `"lone.dlq" has no leader`)
	run(3, "discard", "--all-dlqs", "--all", "--yes", "--timeout", "2s").Says("it is down", "has no leader")
}

// sourceDies kills the node of some queues under runs that are connected to another. The broker goes on
// accepting their acknowledgements, and removes nothing.
func sourceDies(t *testing.T, nodes []*ownNode) {
	home, entry := nodes[0], nodes[1]
	type trial struct {
		*shop
		all ledger.Ledger
		run *process
		// interrupted means that the run would wait for a long time, and gets a Ctrl-C.
		interrupted bool
	}
	var trials []trial
	alone := amqp.Table{"x-quorum-initial-group-size": 1, "x-queue-leader-locator": "client-local"}
	for _, c := range []struct {
		queueType   string
		arguments   amqp.Table
		target      string
		interrupted bool
	}{{"classic", nil, "target", false}, {"classic", nil, billing, true}, {"quorum", alone, "target", false}} {
		s := newShop(t, home.NewVhost(t), c.queueType, c.arguments)
		s.Queue("target", "quorum", nil)
		all, _ := s.stock(600, noTwins, nil)
		s.operator = s.with("ACEMQ_MANAGEMENT_URL=" + entry.ManagementURL())
		timeout := map[bool]string{false: "8s", true: "5m"}[c.interrupted]
		args := s.via([]*ownNode{entry}, "replay", dlq, "--all", "--to-queue", c.target, "--rate", "60", "--timeout", timeout, "--yes", "-o", "json")
		trials = append(trials, trial{s, all, s.start(args...), c.interrupted})
	}
	for _, tr := range trials {
		j := tr.tail()
		j.await(t, "the run is under way", func() bool { return len(j.settled) > 0 })
	}
	home.script(t, "kill")

	results := make([]runResult, len(trials))
	for i, tr := range trials {
		if !tr.interrupted {
			continue
		}
		brokertest.Eventually(t, "it says that it waits", func() bool { return strings.Contains(tr.run.stderr.String(), "not answering") })
		asked := time.Now()
		tr.run.signal(syscall.SIGINT)
		if results[i] = tr.run.result(130); time.Since(asked) > 15*time.Second {
			t.Errorf("Ctrl-C took %s", time.Since(asked))
		}
	}
	for i, tr := range trials {
		if !tr.interrupted {
			results[i] = sim.Decode[runResult](tr.run.wait().Exits(3).Hides("Nothing was lost"))
		}
	}
	home.script(t, "start")
	for i, tr := range trials {
		if results[i].Moved == tr.all.Total() || len(results[i].InDoubt) == 0 {
			t.Errorf("trial %d: %d moved, and %d in doubt", i, results[i].Moved, len(results[i].InDoubt))
		}
		brokertest.Eventually(t, "the queues are back", func() bool {
			return isUp(tr.start("queues", "--url", tr.URL(), "--management-url", tr.ManagementURL()).wait())
		})
		result, _ := tr.change(0, tr.via([]*ownNode{entry}, "resume", "--rate", "100000")...)
		got := ledger.Of(idsOf(slices.Concat(tr.Drain("target"), tr.Drain(billing))))
		// A node that is killed loses what its classic queues had confirmed a moment before, so the originals count too.
		for id := range ledger.Of(tr.originals(result.Run)) {
			got[id] = max(got[id], 1)
		}
		tr.reckon(2, result).has("the targets", got, tr.all).finds(dlq, nil)
	}
}

func isUp(out output) bool { return out.Code == 0 && !strings.Contains(out.Stdout, "down") }

func (p *process) signal(signal syscall.Signal) {
	if err := p.Process.Signal(signal); err != nil {
		p.tb.Fatalf("%v: %s", err, &p.stderr)
	}
}

// awaitReplicas waits until every quorum queue could do without any one node.
func (n *ownNode) awaitReplicas(t *testing.T) {
	brokertest.Eventually(t, "the node's replicas are running", func() bool {
		return n.script(t, "ctl", "eval", "rabbit_quorum_queue:list_with_minimum_quorum().") == "[]"
	})
}

// partitioned cuts the run's node off from the queue's leader for a moment. Up to 4.2 the queue then
// delivers anew all that the run holds, on connections that have noticed nothing.
func partitioned(t *testing.T, nodes []*ownNode) {
	for _, count := range []int{800, 9000} {
		s, o := clusterShop(t, nodes[0], nodes[1])
		all, _ := s.stock(count, noTwins, nil)
		s.awaitMembers(t, nodes[0])
		p := o.underWay(s.via(nodes[1:], "replay", dlq, "--all", "--to-queue", "target", "--rate", fmt.Sprint(count/6), "--max-held", "8000")...)
		nodes[1].script(t, "ctl", "eval", fmt.Sprintf("erlang:disconnect_node('rabbit%d@localhost').", nodes[0].Port))
		s.reckon(3, p.result(0).movedAll(t, all)).finds("target", all).finds(dlq, nil)
	}
}
