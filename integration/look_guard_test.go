package integration

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests are about what a look does to a queue's other users, and to this machine.

func TestALookAtALiveWorkQueueNeedsAgreement(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		s := newShop(t, v, "classic", nil)
		s.Queue("jobs", queueType, nil)
		s.Publish("", "jobs", orders(0, 100)...)
		ch := s.Channel()
		if err := ch.Qos(5, 0, false); err != nil {
			t.Fatal(err)
		}
		deliveries, err := ch.Consume("jobs", "", false, false, false, false, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.AwaitDepth("jobs", 95)

		s.run(4, "groups", "jobs").Says("1 live consumer", "--allow live-queue")
		s.run(4, "discard", "jobs", "--all", "--yes", "--force").Says("--allow live-queue")
		s.with("ACEMQ_MANAGEMENT_URL=none").run(4, "peek", "jobs", "--assume", "classic").Says("--allow live-queue")
		keyboard, screen, wait := dumbTerminal(t, s.command("groups", "jobs"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "Look anyway? [y/N]") })
		fmt.Fprintln(keyboard, "n")
		if code := wait(); code != 4 {
			t.Fatalf("exit %d: %s", code, screen)
		}
		for n := range 20 {
			if d := <-deliveries; d.MessageId != fmt.Sprint("m", n) || d.Redelivered || d.Ack(false) != nil {
				t.Fatalf("the consumer got %s, redelivered: %t", d.MessageId, d.Redelivered)
			}
		}
		s.AwaitDepth("jobs", 75)

		s.start("groups", "jobs", "--allow", "live-queue").wait().Says("read 75 of 75")
		keyboard, screen, wait = dumbTerminal(t, s.command("groups", "jobs"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		fmt.Fprintln(keyboard, "y")
		if wait(); !strings.Contains(screen.String(), "read 75 of 75") {
			t.Fatal(screen)
		}
		s.ui("open", "jobs").sees("1 live consumer", "y look anyway").press("y").sees("75 held").quit()
	})
}

func TestAConsumerIsNotSaidToHoldMoreThanItsPrefetch(t *testing.T) {
	s := oneShop(t, "quorum")
	s.Publish("", dlq, orders(0, 12_000)...)
	s.work(dlq, 5, 4*time.Millisecond)
	s.awaitStatistic("messages_unacknowledged", 5)
	for range 3 {
		out := s.run(3, "groups", dlq)
		for _, held := range regexp.MustCompile(`([\d,]+) held by another client`).FindAllStringSubmatch(out.Stderr, -1) {
			if !slices.Contains([]string{"1", "2", "3", "4", "5"}, held[1]) {
				t.Fatal(out)
			}
		}
	}
}

func TestMessagesThatWereTakenAMomentAgoAreNotOverlooked(t *testing.T) {
	s := oneShop(t, "quorum")
	s.awaitStatistic("messages", 0)
	s.Publish("", dlq, orders(0, 50)...)
	s.Hold(s.Channel(), dlq, 50)
	s.run(3, "groups", dlq).Says("50 held by another client")
}

func TestALookPullsNothingIntoAFederatedQueue(t *testing.T) {
	t.Setenv("BROKER_PLUGINS", "rabbitmq_federation")
	n := startNode(t, brokertest.Nodes(t)[0].Version, nil)
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run(queueType, func(t *testing.T) {
			upstream, s := newShop(t, n.NewVhost(t), queueType, nil), newShop(t, n.NewVhost(t), queueType, nil)
			s.API("PUT", "parameters/federation-upstream/"+s.Name+"/up", fmt.Sprintf(`{"value":{"uri":%q}}`, upstream.URL()), nil)
			s.setPolicy("policies", `{"federation-upstream":"up"}`)
			// An application's consumer shows that the link is up.
			upstream.Publish("", dlq, orders(0, 1)...)
			s.Consume(dlq, 1, func(d amqp.Delivery) error { return d.Ack(false) })
			upstream.awaitStatistic("consumers", 0)

			upstream.Publish("", dlq, orders(100, 50)...)
			// Those that expire unseen leave the look's consumer waiting at an empty queue, which is when a link pulls.
			here := orders(0, 20)
			for i := range here[10:] {
				here[10+i].Expiration = "1"
			}
			s.Publish("", dlq, here...)
			s.start("peek", dlq, "--read-only", "--spend-delivery").wait().Says("read 10 of")
			upstream.holds(dlq, ids(150)[100:])
			s.holds(dlq, ids(10))
		})
	}
}

// waitAndWeigh is wait, with the most memory that the process had. It reads that as the process runs, since the
// figure that the system gives afterwards includes the memory of the process that started it.
func (p *process) waitAndWeigh() (out output, peak int) {
	path, highWater := fmt.Sprintf("/proc/%d/status", p.Process.Pid), regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	ended := make(chan output)
	go func() { ended <- p.wait() }()
	for {
		status, _ := os.ReadFile(path) // It is gone once the process has ended.
		if found := highWater.FindSubmatch(status); found != nil {
			kilobytes, _ := strconv.Atoi(string(found[1]))
			peak = kilobytes << 10
		}
		select {
		case out = <-ended:
			return out, peak
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func TestLargeMessagesBehindSmallOnesStayOutOfMemory(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a running process's peak memory")
	}
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run(queueType, func(t *testing.T) {
			const large, size = 150, 2 << 20
			s := newShop(t, brokertest.Nodes(t)[0].NewVhost(t), queueType, nil)
			s.Publish("", dlq, orders(0, 200)...)
			s.Publish("", dlq, heavyOrders(200, large, size)...)
			// Without the API nothing foretells their size, and the broker sends them all at once.
			blind := s.with("ACEMQ_MANAGEMENT_URL=none")
			out, peak := blind.start("groups", dlq, "--assume", s.assumption(), "--spend-delivery", "--max-held-bytes", "16MiB").waitAndWeigh()
			if peak == 0 || peak > 240<<20 {
				t.Errorf("it took %d MiB", peak>>20)
			}
			out.Exits(3).Says("first 208 of 350")
			s.holds(dlq, ids(200+large))
		})
	}
}
