package sim_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// atPublish has a fault at one of a replay's publishes, counted from 1.
func atPublish(c *sim.Command, nth int32, fault func() simbroker.FaultKind) *sim.Command {
	var publishes atomic.Int32
	c.OnStep = func(step simbroker.Step) (f simbroker.Fault) {
		if step.Request == "basic.publish" && strings.Contains(step.Connection, "replay, run") && publishes.Add(1) == nth {
			f.Kind = fault()
		}
		return f
	}
	return c
}

func TestACanaryThatMayNotHaveArrivedDoesNotPass(t *testing.T) {
	t.Parallel()
	for kind, sent := range map[simbroker.FaultKind]string{simbroker.Cut: "m0", simbroker.Nack: "m1"} {
		t.Run(string(kind), func(t *testing.T) {
			onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.fail(4)
				replay := atPublish(m.Command(replaying(dlq, "--all --canary 1")...), 1, func() simbroker.FaultKind { return kind })
				replay.Start().Wait().Exits(exitPartial).Says("did not consume")
				s.has(t, billing, sent)
			})
		})
	}
}

func TestACanaryThatIsReturnedDoesNotPass(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(4)
		ch := s.Channel()
		replay := m.Command(replaying(dlq, "--all --canary 1 --to-queue later --force")...)
		s.Queue("later", "classic", nil)
		var publishes atomic.Int32
		replay.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "basic.publish" && strings.Contains(step.Connection, "replay, run") {
				switch publishes.Add(1) {
				case 1:
					_, _ = ch.QueueDelete("later", false, false, false)
				case 2:
					_, _ = ch.QueueDeclare("later", true, false, false, false, nil)
				}
			}
			return none
		}
		replay.Start().Wait().Exits(exitPartial).Says("did not consume")
		s.has(t, "later", "m1")
	})
}

func TestAResumeHasACanaryOfItsOwn(t *testing.T) {
	t.Parallel()
	for sent, isWatching := range map[string]bool{"m0": false, "m0 m1": true} {
		onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
			s.fail(4)
			replay := m.Command(replaying(dlq, "--all --canary 1")...)
			if !isWatching {
				atPublish(replay, 1, func() simbroker.FaultKind { replay.Kill(); return simbroker.Cut })
			}
			time.AfterFunc(time.Second, replay.Kill)
			replay.Start().Wait().Exits(sim.Killed)
			m.Run(exitPartial, "resume", "--yes").Says("did not consume")
			s.has(t, billing, sent)
		})
	}
}

// The target's own queue takes each message, so replacing every one that is refused would send them all unwatched.
func TestACanaryStopsWhenNothingIsKnownToArrive(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.Queue("full", "classic", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		s.Exchange("both", "fanout", nil)
		s.Bind("full", "both", "")
		s.Bind(billing, "both", "")
		s.fail(20)
		m.Run(exitPartial, replaying(dlq, "--all --canary 2 --to-exchange both --force")...).
			Says("the canary stopped the run", "may have reached a queue")
		if sent := s.IDs(billing); len(sent) > 5 {
			t.Errorf("%v have gone unwatched", sent)
		}
	})
}

// One of the five that were published has failed, which would be tolerated. But only two have arrived.
func TestALaterStageCountsOnlyWhatHasArrived(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(30)
		billed := s.serve(t, billing, false)
		replay := m.Command(replaying(dlq, "--all --canary 1")...)
		var publishes atomic.Int32
		replay.OnStep = func(step simbroker.Step) (f simbroker.Fault) {
			if step.Request == "basic.publish" && strings.Contains(step.Connection, "replay, run") {
				switch n := publishes.Add(1); {
				case n == 2:
					billed.mu.Lock()
					billed.broken = true
					billed.mu.Unlock()
				case n > 2 && n <= 5:
					f.Kind = simbroker.Nack
				}
			}
			return f
		}
		replay.Start().Wait().Exits(exitPartial).Says("failed again")
		if n := publishes.Load(); n > 8 {
			t.Errorf("%d were published: the third stage has gone", n)
		}
	})
}

func TestACanaryThatItsTargetDropsDoesNotPass(t *testing.T) {
	t.Parallel()
	const target = "later"
	purge := func(_ *testing.T, s *shop) { s.Broker.Purge(s.Name, target) }
	for name, c := range map[string]struct {
		arguments amqp.Table
		meanwhile func(*testing.T, *shop)
	}{
		"it expires": {amqp.Table{"x-message-ttl": 500}, func(*testing.T, *shop) {}},
		"a purge":    {nil, purge},
		"a purge, and then a consumer": {nil, func(t *testing.T, s *shop) {
			purge(t, s)
			time.Sleep(time.Second)
			s.serve(t, target, false)
		}},
		"a new queue, with other work": {nil, func(t *testing.T, s *shop) {
			_, _ = s.Channel().QueueDelete(target, false, false, false)
			time.Sleep(time.Second)
			s.Queue(target, "classic", nil)
			s.serve(t, target, false)
			s.Publish("", target, amqp.Publishing{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.fail(4)
				s.Queue(target, "classic", c.arguments)
				replay := m.Command(replaying(dlq, "--all --canary 1 --force --to-queue "+target)...).Start()
				time.Sleep(time.Second)
				c.meanwhile(t, s)
				replay.Wait().Exits(exitPartial).Says("may have dropped", `"at_risk": 1`).Hides("Nothing was lost")
				s.has(t, dlq, "m1 m2 m3")
			})
		})
	}
}

func TestACanaryPassesIfAWorkerThatIsNoConsumerHasTakenIt(t *testing.T) {
	t.Parallel()
	for _, polls := range []bool{true, false} {
		onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
			s.fail(4)
			replay := m.Command(replaying(dlq, "--all --canary 1")...).Start()
			time.Sleep(4 * time.Second)
			if polls {
				_, _, _ = s.Channel().Get(billing, true)
			} else {
				s.Drain(billing)
			}
			replay.Wait().Exits(0)
		})
	}
}
