package integration

import (
	"fmt"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestALikelyOriginIsOffered(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Bind(shipping, "amq.direct", "parcel")
		s.Publish("", dlq,
			amqp.Publishing{MessageId: "routed", Headers: amqp.Table{"x-original-exchange": "amq.direct", "x-original-routingKey": "parcel"}},
			amqp.Publishing{MessageId: "bare", Headers: amqp.Table{"x-came-from": billing}})
		s.run(0, "replay", dlq, "--all", "--dry-run").
			Says(`reaches only queue "shipping"`, "--to-queue shipping", `"x-came-from"`, "[[conventions]]").Hides("dead-letters into")
		s.Queue("orders", "classic", nil) // The name of the dead-letter queue must not win over the route.
		s.change(3, "replay", dlq, "--id", "routed")
		s.holds("orders", nil)

		s.Queue("errors", "classic", nil)
		s.Publish("", "errors", amqp.Publishing{Headers: amqp.Table{"x-original-exchange": "amq.direct", "x-original-routing-key": "parcel"}})
		s.run(0, "replay", "errors", "--all", "--dry-run").Says("no origin is recorded", "--to-queue shipping")

		if _, err := s.Channel().QueueDelete(shipping, false, false, false); err != nil {
			t.Fatal(err)
		}
		s.run(3, "replay", dlq, "--id", "bare", "--yes").Says(`only queue "billing" dead-letters into`, "--to-queue billing")
		s.holds(dlq, []string{"routed", "bare"})
	})
}

func TestADeadLetterFromAnotherVhostStays(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, here *shop) {
		there := newShop(t, here.NewVhost(t), "classic", nil)
		shovel := func(name, from, to string) {
			here.API("PUT", "parameters/shovel/"+here.Name+"/"+name, fmt.Sprintf(
				`{"value":{"src-uri":"amqp:///%s","src-queue":%q,"dest-uri":"amqp:///%s",%s,"dest-add-forward-headers":true}}`,
				there.Name, from, here.Name, to), nil)
		}
		there.fail(billing, orders(0, 1)...)
		shovel("collect", dlq, `"dest-queue":"`+dlq+`"`)
		here.AwaitDepth(dlq, 1)

		// This one is shovelled first and fails afterwards, so its origin is here.
		there.Queue("outbox", "classic", nil)
		there.Publish("", "outbox", orders(1, 1)...)
		shovel("feed", "outbox", `"dest-exchange":"events","dest-exchange-key":"order.placed"`)
		here.Reject(billing, 1)
		here.AwaitDepth(dlq, 2)

		here.run(3, "replay", dlq, "--all", "--yes").Says("1 of 2 stayed", `vhost "`+there.Name+`"`, "--to-queue")
		here.holds(billing, []string{"m1"})
		here.run(4, "replay", dlq, "--all", "--yes", "--force")
		here.change(0, "replay", dlq, "--all", "--redirect", billing+"="+billing)

		// Once it has failed here, it is this vhost's.
		here.Reject(billing, 1)
		here.AwaitDepth(dlq, 1)
		here.change(0, "replay", dlq, "--all")
		here.holds(billing, []string{"m0"})
	})
}

func TestRetryCountersOnAReplay(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, amqp.Publishing{MessageId: "m", Headers: amqp.Table{
			"laravel": amqp.Table{"attempts": int32(3)}, "x-retry-count": int32(5),
		}})
		s.run(0, "replay", dlq, "--all", "--dry-run").Says("reset laravel.attempts to 0", `reset the retry counter "x-retry-count" to 0`)
		s.run(0, "replay", dlq, "--all", "--yes", "--set-header", "laravel.attempts:=1")
		h := s.holds(billing, []string{"m"})[0].Headers
		if h["x-retry-count"] != int32(0) || fmt.Sprint(h["laravel"]) != "map[attempts:1]" || h["laravel.attempts"] != nil {
			t.Errorf("headers %v", h)
		}
	})
}

func TestQueuesKnowsOtherNamesAndAProfilesPatterns(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		for _, name := range []string{"orders", "orders.failed", "ordersDLQ", "bin.1", "dlq-monitor"} {
			v.Queue(name, "classic", nil)
		}
		v.Publish("", "orders.failed", orders(0, 1)...)
		o := newOperator(t, v)
		o.configure("default_profile = 'p'\n[profiles.p]\ndead_letter_queues = ['bin.*']\nwork_queues = ['*-monitor']\n")
		var names []string
		for _, q := range sim.Decode[[]struct{ Name string }](o.run(3, "queues", "--fail-above", "0", "-o", "json")) {
			names = append(names, q.Name)
		}
		if want := []string{"orders.failed", "bin.1", "ordersDLQ"}; !slices.Equal(names, want) {
			t.Errorf("listed %q, want %q", names, want)
		}
	})
}

func TestQueuesAndDoctorSeeFailuresThatAreNoDeadLetters(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("orders", "classic", nil)
		v.Queue("orders.quarantine", "classic", amqp.Table{"x-message-ttl": 600_000})
		v.Queue("rest", "classic", nil)
		v.Exchange("other", "fanout", nil)
		v.Exchange("shop", "topic", amqp.Table{"alternate-exchange": "other"})
		v.Bind("rest", "other", "")
		v.Publish("", "orders.quarantine", orders(0, 2)...)
		v.Publish("shop", "mistyped", orders(2, 1)...)
		o := newOperator(t, v)
		o.run(3, "queues", "--fail-above", "0").Says("more than 0 messages in orders.quarantine, rest")
		o.run(3, "doctor").Says("it keeps failed messages but has a TTL")
	})
}
