package integration

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func messageIDs(messages []peeked) (all []string) {
	for _, m := range messages {
		all = append(all, m.MessageID)
	}
	return all
}

func TestThirtyLooksLoseNothing(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		first := s.read("peek", dlq, "--limit", "1")[0]
		for look := range 30 {
			size := []int{10, 300, 1, 100, 37}[look%5]
			got := s.read("peek", dlq, "--limit", fmt.Sprint(size))
			if !slices.Equal(messageIDs(got), ids(size)) || got[0].ID != first.ID {
				t.Fatalf("look %d saw %v, the first with id %s, not %s", look, messageIDs(got), got[0].ID, first.ID)
			}
		}
		s.holds(dlq, ids(300))
	})
}

func TestLooksAtManyPagesKeepTheOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 4500)...)
		for _, size := range []string{"10", "2500", "3", "4500", "1200"} {
			s.run(0, "groups", dlq, "--limit", size)
		}
		s.holds(dlq, ids(4500))

		s.Publish("", dlq, orders(0, 300)...)
		s.run(3, "groups", dlq, "--max-held", "200").Says("first 200 of 300", "--rotate")
		s.holds(dlq, ids(300))
	})
}

func TestASmallDeliveryLimitIsRenewed(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": 3})
		s.Queue("bystander", "classic", nil)
		all := orders(0, 300)
		all[0].Headers, all[1].UserId = amqp.Table{"CC": []any{"bystander"}}, "guest"
		s.fail(billing, all...)
		other := s.as("", ".*", ".*")

		if !s.AtLeast(4, 3) { // From then on, the rejection has already spent one delivery.
			other.run(0, "peek", dlq).Says("2 of 3 looks left")
		}
		other.run(0, "peek", dlq).Says("renewed", "in the same order")
		for range 6 {
			other.run(0, "groups", dlq)
		}
		other.change(0, "replay", dlq, "--limit", "2")
		if d := s.holds(billing, ids(2))[0]; d.RoutingKey != keys[billing] {
			t.Errorf("key %q", d.RoutingKey)
		}
		s.holds("bystander", nil)
		s.holds(dlq, ids(300)[2:])
	})
}

func TestALookThatCouldNotBeRenewedIsRefused(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": 1})
		s.Publish("", dlq, orders(0, 300)...)
		s.run(4, "peek", dlq, "--read-only").Says("delivery-limit", "--spend-delivery")
		s.as("", "", ".*").run(4, "peek", dlq).Says("write permission")
		s.with("ACEMQ_MANAGEMENT_URL=http://127.0.0.1:1").run(4, "peek", dlq).Says("--assume")
		s.Queue("zero", "quorum", amqp.Table{"x-delivery-limit": 0})
		s.Publish("", "zero", orders(0, 1)...)
		s.run(4, "peek", "zero", "--spend-delivery").Says("delivery limit of 0")
		s.holds("zero", ids(1))

		// Had any of those taken the messages, this look would be their last.
		s.run(0, "peek", dlq, "--read-only", "--spend-delivery").Says("read 300 of 300", "not renewed")
		s.AwaitDepth(dlq, 300)
		if s.AtLeast(4, 3) { // The look has spent nothing.
			s.holds(dlq, ids(300))
			return
		}
		s.run(4, "groups", dlq, "--read-only", "--spend-delivery").Says("leaves the queue", "--allow drop-spent")
		out := s.run(3, "groups", dlq, "--read-only", "--allow", "drop-spent").Says("They are saved")
		s.AwaitDepth(dlq, 0)
		_, rescue, _ := strings.Cut(out.Stderr, "acemq-tui import ")
		s.change(0, "import", strings.Fields(rescue)[0], "--to-queue", dlq)
		s.holds(dlq, ids(300))
	})
}

func TestQueuesThatAConsumerWouldHarm(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		if _, err := s.Channel().QueueDeclare("auto-delete", true, true, false, false, nil); err != nil {
			t.Fatal(err)
		}
		s.Queue("single", "classic", amqp.Table{"x-single-active-consumer": true})
		s.Queue("single-quorum", "quorum", amqp.Table{"x-single-active-consumer": true})
		for _, queue := range []string{"auto-delete", "single", "single-quorum"} {
			s.Publish("", queue, orders(0, 300)...)
			if got := messageIDs(s.read("peek", queue)); !slices.Equal(got, ids(300)) {
				t.Errorf("%s showed %v", queue, got)
			}
		}
		s.with("ACEMQ_MANAGEMENT_URL=none").run(0, "peek", "auto-delete", "--assume", "classic").Says("read 300 of 300")
		for _, queue := range []string{"auto-delete", "single", "single-quorum"} {
			s.holds(queue, ids(300))
		}

		ch := s.Channel()
		s.Publish("", dlq, orders(0, 300)...)
		if err := ch.Qos(1, 0, false); err != nil {
			t.Fatal(err)
		}
		if _, err := ch.Consume(dlq, "", false, true, false, false, nil); err != nil {
			t.Fatal(err)
		}
		s.AwaitDepth(dlq, 299)
		s.run(3, "peek", dlq).Says("read 299 of 299", "1 held by another client")
	})
}

func TestExpiredMessagesAreAShortfall(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 10)
		for i := 5; i < 10; i++ {
			all[i].Expiration = "1" // They are counted until they reach the head.
		}
		s.Publish("", dlq, all...)
		s.run(0, "peek", dlq).Says("read 5 of 10", "5 expired")
		s.holds(dlq, ids(5))
	})
}

func TestMessagesHeldElsewhereAreNotGone(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 50)...)
		ch := s.Channel()
		s.Hold(ch, dlq, 50)
		s.awaitStatistic("messages_unacknowledged", 50)
		result, out := s.change(3, "replay", dlq, "--all")
		out.Says("50 held by another client")

		if err := ch.Close(); err != nil {
			t.Fatal(err)
		}
		s.AwaitDepth(dlq, 50)
		if result, _ = s.change(0, "resume", result.Run); result.Moved != 50 {
			t.Errorf("after resume: %+v", result)
		}
		s.run(0, "peek", dlq).Says("read 0 of 0")
	})
}

func TestASecondOperatorSeesAHoldThatHasJustBegun(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		s.awaitStatistic("messages_ready", 300)
		keyboard, screen, wait := dumbTerminal(t, s.command("replay", dlq, "--all"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		newOperator(t, s.Vhost).run(3, "groups", dlq).Says("300 held by another client")
		fmt.Fprintln(keyboard, "n")
		wait()
		s.holds(dlq, ids(300))
	})
}

func TestRotateReachesPastTheCap(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 900)...)
		s.run(0, "groups", dlq, "--max-held", "100", "--rotate").Says("900 messages")
		if result, _ := s.change(0, "replay", dlq, "--where", "body.third == 0", "--limit", "200", "--max-held", "100", "--rotate"); result.Moved != 200 {
			t.Errorf("result: %+v", result)
		}
		replayed := func(n int) bool { return n%3 == 0 && n < 600 }
		s.holds(billing, ids(900, replayed))
		s.holds(dlq, ids(900, func(n int) bool { return !replayed(n) }))

		s.fail(billing, orders(0, 900)...)
		s.change(0, "replay", dlq, "--all", "--max-held", "100") // What is acknowledged frees the cap.
		s.holds(billing, ids(900))

		s.Queue("priority", "classic", amqp.Table{"x-max-priority": 5})
		s.run(4, "peek", "priority", "--rotate").Says("priority queue")
	})
}

func TestAClosedPipeIsQuiet(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 1200)...)
		pipeline := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", `"$0" peek orders.dlq -o jsonl | head -n 1`, binary)
		pipeline.Env = s.env
		if out, err := pipeline.CombinedOutput(); err != nil || strings.Count(string(out), "\n") != 1 {
			t.Errorf("%v: %s", err, out)
		}
		s.holds(dlq, ids(1200))
	})
}
