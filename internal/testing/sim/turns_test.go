package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

const perQueue = 20

// eachPair fills both dead-letter queues. Where they are replayed into one queue, secondDLQ waits for the other's turn to end.
func eachPair(t *testing.T, test func(t *testing.T, s *shop, m *sim.Machine)) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(perQueue)
		s.add(secondDLQ, s.orders(secondDLQ, perQueue, longAgo))
		time.Sleep(time.Minute) // The statistics have their sizes.
		test(t, s, m)
	})
}

func intoAudit(flags ...string) []string {
	return append([]string{"replay", "--all-dlqs", "--all", "--to-queue", audit, "--yes"}, flags...)
}

// slowly starts a command whose broker takes so long over each message that is replayed, and refuses those that are renewed.
func slowly(c *sim.Command, each time.Duration) *sim.Command {
	c.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
		switch {
		case step.Request != "basic.publish" || strings.Contains(step.Connection, "checking"):
			return none
		case strings.Contains(step.Connection, "renewing"):
			return simbroker.Fault{Kind: simbroker.Nack}
		}
		return simbroker.Fault{Kind: simbroker.Delay, For: each}
	}
	return c.Start()
}

// returnsOf counts how often a queue has been given messages back.
func (s *shop) returnsOf(queue string) (count int) {
	for _, r := range s.Broker.Returns() {
		if r.Queue == queue {
			count++
		}
	}
	return count
}

func TestARunOverManyQueuesTakesEachMessageOnce(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		m.Run(0, "replay", "--all-dlqs", "--all", "--yes").Says("40 of 40")
		if returns := s.Broker.Returns(); len(returns) > 0 {
			t.Errorf("messages were given back: %+v", returns)
		}
	})
}

func TestQueuesAreLetGoIfTheyWouldFillTheHoldCap(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		m.Run(0, intoAudit("--max-held", fmt.Sprint(2*perQueue))...).Says("40 of 40")
		if returns := s.Broker.Returns(); len(returns) != 1 {
			t.Errorf("one queue fills half the cap, and yet the returns are %+v", returns)
		}
	})
}

func TestAQueueIsLetGoIfItsTurnIsLongInComing(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		replay := slowly(m.Command(intoAudit()...), 3*time.Second)
		time.Sleep(10 * time.Second)
		held := perQueue - s.Depth(secondDLQ)
		time.Sleep(30 * time.Second)
		if ready := s.Depth(secondDLQ); held != perQueue || ready != perQueue {
			t.Errorf("%d were held at first, and %d are ready later", held, ready)
		}
		replay.Wait().Exits(0)
		s.has(t, secondDLQ, "")
	})
}

func TestAPacedRunHoldsNoQueueAheadOfItsTurn(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		replay := m.Command(intoAudit("--rate", "1")...).Start()
		time.Sleep(5 * time.Second)
		if ready := s.Depth(secondDLQ); ready != perQueue {
			t.Errorf("only %d are ready", ready)
		}
		replay.Wait().Exits(0)
	})
}

func TestAQueueIsLetGoBeforeAnothersMessagesCouldFailIntoIt(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.Publish("", dlq, s.orders(secondDLQ, 1, longAgo)...)
		replay := m.Command("replay", "--all-dlqs", "--all", "--yes")
		replay.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "tx.commit" && s.returnsOf(secondDLQ) == 0 {
				t.Error("it is still held")
			}
			return none
		}
		replay.Start().Wait().Exits(0).Says("41 of 41")
	})
}

func TestAStoppedRunLetsGoOfTheQueuesThatWait(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		want := s.IDs(secondDLQ)
		replay := slowly(m.Command(intoAudit()...), time.Second)
		time.Sleep(time.Second / 2)
		replay.Interrupt()
		replay.Wait()
		if got := s.IDs(secondDLQ); !slices.Equal(got, want) {
			t.Errorf("it has %v", got)
		}
		m.Run(0, "resume", "--yes").Says("40 of 40")
	})
}

func TestAKillKeepsTheOrderOfAQueueWhoseTurnHasNotCome(t *testing.T) {
	for _, version := range []string{"3.13.7", "4.2.5"} {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(version, "/", seed), func(t *testing.T) {
				sim.Run(t, version, seed, func(t *testing.T, w *sim.World) {
					s, m := newShop(w, "classic"), w.Machine()
					s.fail(perQueue)
					s.add(secondDLQ, s.orders(secondDLQ, 2200, longAgo))
					time.Sleep(time.Minute) // The statistics have their sizes.
					want := s.IDs(secondDLQ)
					replay := slowly(m.Command(intoAudit()...), time.Second)
					time.Sleep(10 * time.Second)
					replay.Kill()
					replay.Wait()
					time.Sleep(time.Minute)
					if got := s.IDs(secondDLQ); !slices.Equal(got, want) {
						t.Errorf("it has %d, and starts with %v", len(got), got[:8])
					}
				})
			})
		}
	}
}

func TestAQueueThatLosesItsConnectionWhileItWaitsIsTakenAgain(t *testing.T) {
	eachPair(t, func(t *testing.T, s *shop, m *sim.Machine) {
		replay := slowly(m.Command(intoAudit()...), time.Second)
		time.Sleep(time.Second / 2) // The first message has yet to arrive.
		s.Broker.Restart(time.Second)
		replay.Wait().Exits(0).Says("40 of 40")
		if got := s.IDs(audit); len(got) != 2*perQueue {
			t.Errorf("the target has %v", got)
		}
	})
}

func TestOnlyFourQueuesAreRenewedAtOnce(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		const queues, deliveryLimit = 8, 3
		s := newShop(w, "classic")
		for i := range queues {
			name := fmt.Sprint("worn", i, ".dlq")
			w.Queue(name, "quorum", map[string]any{"x-delivery-limit": deliveryLimit})
			w.Publish("", name, s.orders(dlq, 1, longAgo)...)
		}
		w.Machine().Run(0, "groups", "worn*")
		look := w.Machine().Command("groups", "worn*")
		look.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "tx.commit" {
				return simbroker.Fault{Kind: simbroker.Delay, For: time.Second}
			}
			return none
		}
		look.Start().Wait().Exits(0)
		inDoubt, most := 0, 0
		for _, e := range w.Broker.Events() {
			if e.By == look.Client && e.Reason == simbroker.Published {
				inDoubt++
			} else if e.By == look.Client && e.Reason == simbroker.Acknowledged {
				inDoubt--
			}
			most = max(most, inDoubt)
		}
		if most != 4 {
			t.Errorf("%d were in doubt at once", most)
		}
	})
}

func TestAResumedRunCountsWhatItHasReadOfAFinishedQueue(t *testing.T) {
	eachPair(t, func(t *testing.T, _ *shop, m *sim.Machine) {
		replay := m.Command(intoAudit("--rate", "1")...).Start()
		time.Sleep((perQueue + 5) * time.Second)
		replay.Interrupt()
		replay.Wait()
		m.Run(0, "resume", "--yes").Says("Replayed 40 of 40", "(read 40 of 40)")
	})
}

func TestARunFailsIfAQueueDropsWhatItHeldWhileItWaited(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		const waits = "waits.dlq"
		s.fail(perQueue)
		s.Queue(waits, "quorum", nil)
		s.Publish("", waits, s.orders(dlq, 3, longAgo)...)
		time.Sleep(time.Minute)
		replay := slowly(m.Command("replay", dlq, waits, "--all", "--to-queue", audit, "--yes"), 2*time.Second)
		time.Sleep(10 * time.Second)
		s.API("PUT", "policies/"+s.Name+"/strict", `{"pattern":"^waits","apply-to":"queues","definition":{"delivery-limit":0}}`, nil)
		replay.Wait().Exits(exitPartial).Says("1 of 2 queues did not go through", "has dropped 3 messages").Hides("Nothing was lost")
	}, "classic")
}
