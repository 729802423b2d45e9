package integration

import (
	"encoding/json"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// These tests are about what happens to messages one step after their target has confirmed them.

func TestWhatExpiresInATargetPushesNothingOutOfItsDeadLetterQueue(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Queue("work.dlq", "classic", amqp.Table{"x-max-length": 30})
		s.Queue("work", "classic", amqp.Table{"x-message-ttl": 50, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.dlq"})
		s.Publish("", "work.dlq", orders(100, 20)...)
		s.Publish("", dlq, orders(0, 50)...)
		s.run(3, "replay", dlq, "--all", "--to-queue", "work", "--yes").Says("40 of 50 stayed", `"work.dlq" gets them`, "--allow full-target")
		s.holds("work.dlq", append(ids(120)[100:], ids(10)...))
	})
}

func TestALimitedDeadLetterQueueDoesNotHoldUpAHealthyConsumer(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("work.dlq", "classic", amqp.Table{"x-max-length": 100})
		s.Queue("work", "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.dlq"})
		s.Publish("", dlq, orders(0, 500)...)
		w := s.work("work", 50, 0)
		s.change(0, "replay", dlq, "--all", "--to-queue", "work")
		w.gets(t, ids(500))
	})
}

func TestACanaryThatCannotSeeAFailureDoesNotPass(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.fail(billing, orders(0, 3)...)
		s.deleteQueue(billing)
		s.Queue(billing, "classic", nil)
		s.run(4, "replay", dlq, "--all", "--canary", "1", "--yes").Says("a canary cannot see", "--allow second-failure")
		s.run(0, "replay", dlq, "--all", "--yes").Says("only in this run's originals")
	})
}

func TestAReplayDoesNotOutgrowAStreamsRetention(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("log", "stream", amqp.Table{"x-max-length-bytes": 5000, "x-stream-max-segment-size-bytes": 1000})
		s.Publish("", dlq, orders(0, 500)...)
		if result, out := s.change(3, "replay", dlq, "--all", "--to-queue", "log"); result.Moved > 100 {
			t.Errorf("%d were sent", result.Moved)
		} else {
			out.Says("keeps only 5000 bytes", "--allow full-target")
		}
	})
}

func TestARunThatHasLostItsTargetSaysSoToTheEnd(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 20)...)
		j, p := s.tail(), s.start("park", dlq, "--all", "--rate", "5", "--yes")
		j.await(t, "the first has been moved", func() bool { return len(j.settled) > 0 })
		s.deleteQueue(parked)
		p.wait().Exits(3).Says("may be gone from their target", "acemq-tui undo").Hides("Nothing was lost")
		s.run(0, "resume", "--rate", "1000").Says("may be gone from their target").Hides("Nothing was lost")
	})
}

func TestWhatWaitsToExpireAfterAConsumerHasLeftIsCounted(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("work", "classic", amqp.Table{"x-message-ttl": 4000})
		s.Publish("", dlq, orders(0, 2000)...)
		w := s.work("work", 1, 5*time.Millisecond)
		p := s.start("replay", dlq, "--all", "--to-queue", "work", "--timeout", "1s", "--yes", "-o", "json")
		brokertest.Eventually(t, "the worker has had some", func() bool { return len(w.ids()) > 20 })
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		result := sim.Decode[map[string]json.RawMessage](p.wait().Exits(3).Says("peek --run").Hides("Nothing was lost"))
		if result["at_risk"] == nil {
			t.Errorf("no at_risk in %s", result)
		}
	})
}

func TestOnlyAShortLineWaitsInAnAutoDeleteQueue(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		for _, name := range []string{"stuck", "healthy"} {
			if _, err := s.Channel().QueueDeclare(name, true, true, false, false, nil); err != nil {
				t.Fatal(err)
			}
		}
		s.Publish("", dlq, orders(0, 500)...)
		s.work("stuck", 1, -1)
		stuck, out := s.change(3, "replay", dlq, "--all", "--to-queue", "stuck", "--timeout", "1s")
		if out.Says("deleted with its messages", "--allow expiry"); stuck.Moved > 20 {
			t.Errorf("%d were sent", stuck.Moved)
		}
		w := s.work("healthy", 10, 0)
		s.change(0, "replay", dlq, "--all", "--to-queue", "healthy")
		w.gets(t, ids(500)[stuck.Moved:])
	})
}

func TestALimitThatComesDuringARunStopsItAtOnce(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("work", "classic", nil)
		s.Publish("", "work", orders(1000, 200)...)
		s.Publish("", dlq, orders(0, 1000)...)
		j, p := s.tail(), s.start("replay", dlq, "--all", "--to-queue", "work", "--rate", "100", "--yes")
		j.await(t, "the first has been moved", func() bool { return len(j.settled) > 0 })
		s.policy("^work$", `{"max-length":150}`)
		p.wait().Exits(3).Says("limit of 150").Hides("purged")
	})
}

func TestAParkingQueueThatIsPurgedDuringTheRunMakesItIncomplete(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 10)...)
		j, p := s.tail(), s.start("park", dlq, "--all", "--rate", "5", "--yes")
		j.await(t, "the first has been moved", func() bool { return len(j.settled) > 0 })
		s.purge(parked)
		p.wait().Exits(3).Says("may be gone from their target", "acemq-tui undo")
	})
}

func TestATTLIsNoHazardToMessagesThatItGivesLonger(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.policy(`dlq$|parked$`, `{"message-ttl":1209600000}`)
		s.Publish("", dlq, orders(0, 10)...)
		s.change(0, "park", dlq, "--all")
		s.holds(parked, ids(10))
	})
}
