//go:build faults

package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// killEach kills a run three times over, in a queue of 5,000.
func killEach(t *testing.T, s *shop, run killing) {
	if run(s, 5000, 3) == 0 {
		t.Error("the run ended before any kill")
	}
}

func TestFaultKill(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]killing{
		"replay":    killedReplay(someTwins),
		"twins":     killedReplay(onlyTwins),
		"selective": killedSelection(),
		"rotate":    killedSelection("--rotate", "--max-held", "1500"),
		"apply":     killedApply,
		"rejecting": killedAmidRejections,
		"park":      killedPark,
		"discard":   killedDiscard,
	} {
		t.Run(name, func(t *testing.T) { eachShop(t, func(t *testing.T, s *shop) { killEach(t, s, run) }) })
	}
	t.Run("renewal", func(t *testing.T) {
		t.Parallel()
		brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) { killEach(t, newShop(t, v, "quorum", nil), killedRenewal) })
	})
}

func killedSelection(flags ...string) killing {
	return func(s *shop, count, kills int) int {
		all, thirds := s.stock(count, someTwins, nil)
		entries := thirds.Total()
		if len(flags) > 0 {
			entries = count
		}
		result, landed := s.killAndResume(kills, entries, append([]string{"replay", dlq, "--where", "body.third == 0", "--yes"}, flags...)...)
		s.reckon(landed, result.movedAll(s.tb, thirds)).finds(billing, thirds).finds(dlq, all.Without(thirds))
		return landed
	}
}

// killedApply has messages arrive that match too, and are no part of the plan.
func killedApply(s *shop, count, kills int) int {
	all, thirds := s.stock(count, someTwins, nil)
	s.run(0, "replay", dlq, "--where", "body.third != 0", "--save-plan", "plan.json")
	planned := all.Without(thirds)
	for _, m := range orders(count, 300) {
		thirds[m.MessageId]++
	}
	s.fail(billing, orders(count, 300)...)
	result, landed := s.killAndResume(kills, planned.Total(), "apply", "plan.json", "--yes")
	s.reckon(landed, result.movedAll(s.tb, planned)).finds(billing, planned).finds(dlq, thirds)
	return landed
}

func killedAmidRejections(s *shop, count, kills int) int {
	all, _ := s.stock(count, someTwins, nil)
	seen := s.consume(false)
	result, landed := s.killAndResume(kills, count, "replay", dlq, "--all", "--yes")
	s.allCameBack(s.reckon(landed, result.movedAll(s.tb, all)), all, seen)
	return landed
}

// allCameBack checks a replay to a consumer that rejects everything: each went once, and is back.
func (s *shop) allCameBack(r reckoning, all ledger.Ledger, seen func() []string) {
	s.tb.Helper()
	brokertest.Eventually(s.tb, "all that was sent has failed again", func() bool {
		sent := len(seen())
		return sent >= all.Total() && s.Depth(billing) == 0 && s.Depth(dlq) >= sent
	})
	back := s.Drain(dlq)
	r.has(dlq, ledger.Of(idsOf(back)), all)
	for _, d := range back {
		if replays := d.Headers["acemq-replay-count"]; replays != int32(1) {
			s.tb.Fatalf("%s has been replayed %v times", d.MessageId, replays)
		}
	}
}

func killedPark(s *shop, count, kills int) int {
	all, _ := s.stock(count, someTwins, nil)
	result, landed := s.killAndResume(kills, count, "park", dlq, "--all", "--yes")
	s.reckon(landed, result.movedAll(s.tb, all)).finds("orders.parked", all).finds(dlq, nil)
	return landed
}

func TestFaultKillBeforeTheAck(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) { confirmedIsNotSentAgain(s) })
}

// The acknowledgement counts but its answer is lost, and arrivals then make up the depth. Each
// acknowledged message has a twin left in the queue, which must not be taken for it.
func TestFaultKillAfterTheAck(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(1600, func(place int) int { return place % 800 }, nil)
		s.run(0, "groups", dlq)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--all", "--rate", "100")
		relay.stall(holdLine, "downstream")
		j := o.tail()
		stalledAt := len(j.intended)
		j.await(t, "the run is stuck", func() bool { return len(j.intended) > stalledAt+50 })
		_ = p.Process.Kill()
		p.wait()
		s.Publish("", dlq, make([]amqp.Publishing, 500)...)

		result := sim.Decode[runResult](s.start("resume", "--rate", "1000000", "-o", "json").wait())
		s.reckon(1, result).finds(billing, all)
	})
}

func TestFaultSignal(t *testing.T) { eachShop(t, func(_ *testing.T, s *shop) { signalled(s) }) }
