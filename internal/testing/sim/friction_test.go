package sim_test

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

func TestAResumeWithNoCanarySendsEverythingInOrder(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.updates(dlq, "a1 a2 a3")
		billed := s.serve(t, billing, true)
		m.Run(exitPartial, replaying(dlq, "--all --key body.customer --canary 1 --canary-wait 10m --rate 0.001")...)
		billed.mend()
		began := time.Now() // The clock is simulated.
		m.Run(0, "resume", "--yes", "--canary", "0", "--rate", "0")
		if got := billed.got(nil); got != "a1 a2 a3" || time.Since(began) > 5*time.Minute {
			t.Errorf("billing has handled %s in %s", got, time.Since(began))
		}
	})
}

func TestASavedPlanIsAppliedWithNoCanary(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2 a3")
		billed := s.serve(t, billing, false)
		plan := filepath.Join(t.TempDir(), "plan.json")
		m.Run(0, "replay", dlq, "--all", "--canary", "1", "--canary-wait", "10m", "--save-plan", plan)
		began := time.Now()
		m.Run(0, "apply", plan, "--yes", "--canary", "0")
		if got := billed.got(nil); got != "a1 a2 a3" || time.Since(began) > 5*time.Minute {
			t.Errorf("billing has handled %s in %s", got, time.Since(began))
		}
	})
}

func TestAdviceIsGivenOnce(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		for _, queue := range []string{dlq, secondDLQ} {
			s.add(queue, s.orders(queue, 3, longAgo))
			s.Hold(s.Channel(), queue, 1)
		}
		time.Sleep(time.Minute) // The statistics then have what is held.
		for _, command := range []string{
			"peek orders.dlq", "groups --all-dlqs", "replay orders.dlq --all --dry-run", "replay --all-dlqs --all --dry-run",
			"replay orders.dlq --all --yes", "discard --all-dlqs --all --yes",
		} {
			out := m.Run(exitPartial, strings.Fields(command)...)
			if strings.Count(out.Stdout+out.Stderr, "--wait") != 1 {
				t.Errorf("--wait is not named once: %s", out)
			}
		}
	})
}

func TestWhatIsHeldElsewhereComesAfterWhatWasRead(t *testing.T) {
	t.Parallel()
	onNewest(t, func(_ *testing.T, s *shop, m *sim.Machine) {
		s.add(dlq, s.orders(dlq, 3, longAgo))
		s.add(secondDLQ, s.orders(secondDLQ, 3, longAgo))
		s.Hold(s.Channel(), dlq, 1)
		time.Sleep(time.Minute)
		m.Run(exitPartial, "groups", "--all-dlqs").Says("read 5 of 5 in 2 queues", "; 1 held by another client\n")
	})
}

func TestAPlanNamesItsTargetsWithoutConsumersInOneLine(t *testing.T) {
	t.Parallel()
	onNewest(t, func(_ *testing.T, s *shop, m *sim.Machine) {
		s.add(dlq, s.orders(dlq, 3, longAgo))
		s.add(secondDLQ, s.orders(secondDLQ, 2, longAgo))
		m.Run(0, "replay", "--all-dlqs", "--all", "--dry-run").Says("5  2 queues have no consumers: billing, shipping")
	})
}

func TestATimeOfZeroIsNoNanosecond(t *testing.T) {
	t.Parallel()
	onNewest(t, func(_ *testing.T, s *shop, m *sim.Machine) {
		s.Queue("third.dlq", "classic", amqp.Table{"x-message-ttl": 0})
		time.Sleep(time.Minute)
		m.Run(exitPartial, "doctor").Says("drops each after 0s")
	})
}

func TestTheHelpAndThePlansTeachOneWordOfAPair(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(2)
		id := sim.Decode[struct{ Groups []struct{ ID string } }](m.Run(0, "groups", dlq, "-o", "json")).Groups[0].ID
		run := sim.Decode[ordered](m.Run(0, replaying(dlq, "--group "+id)...)).Run
		m.Run(0, "history", run).Says("--cause " + id)
		for _, command := range []string{"replay", "groups", "peek", "tap", "watch", "config add"} {
			out := m.Run(0, append(strings.Fields(command), "--help")...)
			if strings.Contains(out.Stdout, "--group") || strings.Contains(out.Stdout, "protected") {
				t.Errorf("the help has an older word: %s", out)
			}
		}
	})
}

func TestAnUndoOfAParkWithNothingLeftToPutBackRefusesNothing(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(2)
		const parking = "orders.parked"
		idle := change(m, "park", dlq, "--where", "body.n == 7")
		emptied := change(m, "park", dlq, "--all")
		time.Sleep(time.Second)
		change(m, "replay", parking, "--all")
		s.API("DELETE", "queues/"+s.Name+"/"+parking, "", nil)
		for _, park := range []string{idle, emptied} {
			m.Run(0, "undo", park, "--yes").Says("Put back 0")
		}
		s.has(t, dlq, "")
	})
}

func TestARunThatHasReconnectedCountsAllThatItRead(t *testing.T) {
	t.Parallel()
	for _, request := range []string{"basic.publish", "basic.ack", "tx.commit"} {
		onNewest(t, func(_ *testing.T, s *shop, m *sim.Machine) {
			s.fail(30)
			var seen atomic.Int32
			replay := m.Command("replay", dlq, "--where", "body.third > 0", "--rate", "1", "--yes")
			replay.OnStep = func(step simbroker.Step) simbroker.Fault {
				if step.Request == request && seen.Add(1) == 8 {
					return simbroker.Fault{Kind: simbroker.Cut}
				}
				return simbroker.Fault{}
			}
			replay.Start().Wait().Says("reconnecting", "Replayed 20 of 20", "(read 30 of 30)")
		})
	}
}
