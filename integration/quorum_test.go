package integration

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

// These tests are about what quorum queues have gained since 3.13. Each also runs on a broker that
// lacks the feature, where the tool must do as well.

func quorumShop(t *testing.T, arguments amqp.Table) *shop {
	t.Helper()
	t.Parallel()
	return newShop(t, brokertest.Nodes(t)[0].NewVhost(t), "quorum", arguments)
}

func withPriority(priority uint8, messages []amqp.Publishing) []amqp.Publishing {
	for i := range messages {
		messages[i].Priority = priority
	}
	return messages
}

func TestARotationThatPrioritiesDefeatSaysSo(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, withPriority(9, orders(0, 300))...)
		s.Publish("", dlq, withPriority(1, orders(300, 300))...)
		result, out := s.change(3, "replay", dlq, "--where", "body.n >= 300", "--to-queue", audit, "--rotate", "--max-held", "100")
		out.Says("has priorities", "raise --max-held")
		rest, _ := s.change(0, "replay", dlq, "--where", "body.n >= 300", "--to-queue", audit)
		if result.Moved+rest.Moved != 300 {
			t.Errorf("%d and then %d were moved", result.Moved, rest.Moved)
		}
		s.reckon(0).finds(dlq, ledger.Of(ids(300))).finds(audit, ledger.Of(ids(600)[300:]))
	})
}

// Priority 0 is sent as none, which 4.3 ranks above 1.
func TestMessagesThatFailAgainAndOvertakeHideNoOthers(t *testing.T) {
	for _, priority := range []uint8{9, 0} {
		t.Run(fmt.Sprint("priority ", priority), func(t *testing.T) {
			s := quorumShop(t, nil)
			s.fail(billing, withPriority(priority, orders(0, 300))...)
			s.fail(billing, withPriority(1, orders(300, 300))...)
			seen := s.consume(false)
			s.change(0, "replay", dlq, "--all", "--max-held", "400", "--rate", "600")
			s.AwaitDepth(dlq, 600)
			s.reckon(0).has("billing's consumer", ledger.Of(seen()), ledger.Of(ids(600)))
		})
	}
}

func TestALookSpendsNoDeliveryWhereTheBrokerAllowsThat(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 1500)...)
		for range 3 {
			s.run(0, "groups", dlq).Says("1,500 of 1,500")
		}
		want := int64(3)
		if s.AtLeast(4, 3) {
			want = 0
		}
		for _, d := range s.holds(dlq, ids(1500)) {
			if count, _ := d.Headers["x-delivery-count"].(int64); count != want {
				t.Fatalf("%s has had %d deliveries, want %d", d.MessageId, count, want)
			}
		}
	})
}

// Up to 4.2 the broker looks for timeouts only once a minute, and `make test-faults` covers them.
func TestAShortConsumerTimeoutMakesNoUnlistedDuplicate(t *testing.T) {
	s := quorumShop(t, amqp.Table{"x-consumer-timeout": 1000})
	s.Publish("", dlq, orders(0, 6)...)
	result, _ := s.change(0, "replay", dlq, "--all", "--to-queue", audit, "--rate", "2")
	s.reckon(1, result).finds(audit, ledger.Of(ids(6))).finds(dlq, nil)
}

func TestALookAvoidsADelayedRetryWhereItCan(t *testing.T) {
	for _, kind := range []string{"failed", "returned"} {
		t.Run(kind, func(t *testing.T) {
			s := quorumShop(t, amqp.Table{"x-delayed-retry-type": kind, "x-delayed-retry-min": 600_000})
			s.Publish("", dlq, orders(0, 200)...)
			for range 2 {
				s.run(0, "groups", dlq).Says("200 of 200").Hides("delayed retry")
			}
			s.holds(dlq, ids(200))
		})
	}
}

func TestMessagesThatADelayedRetryHidesAreNotCalledGone(t *testing.T) {
	const allow = "--allow=delayed-retry"
	s := quorumShop(t, amqp.Table{"x-delayed-retry-type": "all", "x-delayed-retry-min": 12_000})
	s.Publish("", dlq, orders(0, 200)...)
	if s.AtLeast(4, 3) {
		s.run(4, "groups", dlq).Says("has delayed retry", "--allow delayed-retry")
	}
	planned := s.run(0, "replay", dlq, "--all", "--to-queue", audit, "--save-plan", "plan.json", allow)
	if s.AtLeast(4, 3) {
		planned.Hides("may have dropped")
		s.run(3, "groups", dlq, allow).Says("200 hidden by the queue's delayed retry").Hides("another client")
		if early, _ := s.change(3, "apply", "plan.json", allow); early.Gone > 0 {
			t.Errorf("%d are called gone", early.Gone)
		}
		s.awaitStatistic("messages_delayed", 200)
		colleague := newOperator(t, s.Vhost)
		colleague.run(3, "groups", dlq, allow).Says("200 hidden by the queue's delayed retry")
	}
	s.change(0, "replay", dlq, "--all", "--to-queue", audit, "--wait", "1m", allow)
	s.reckon(0).finds(audit, ledger.Of(ids(200)))
}

func TestASingleActiveConsumerIsFoundOutWithoutTheAPI(t *testing.T) {
	s := quorumShop(t, amqp.Table{"x-single-active-consumer": true})
	s.Publish("", dlq, orders(0, 200)...)
	s.with("ACEMQ_MANAGEMENT_URL=none").run(0, "groups", dlq, "--assume", "quorum:20", "--spend-delivery").Says("200 of 200")
	s.holds(dlq, ids(200))
}
