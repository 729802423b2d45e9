package integration

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

// failedAt has orders say that billing rejected them at a time.
func failedAt(at time.Time, all []amqp.Publishing) []amqp.Publishing {
	for i := range all {
		all[i].Headers = amqp.Table{"x-death": []any{amqp.Table{
			"count": int64(1), "reason": "rejected", "queue": billing, "time": at, "exchange": "events", "routing-keys": []any{keys[billing]},
		}}}
	}
	return all
}

// stopSoon starts a slow change, and stops it once it has moved something.
func (o *operator) stopSoon(args ...string) {
	o.tb.Helper()
	j := o.tail()
	before := len(j.settled)
	p := o.start(append(args, "--rate", "2", "--yes")...)
	j.await(o.tb, "it has moved something", func() bool { return len(j.settled) > before })
	_ = p.Process.Signal(os.Interrupt)
	p.wait().Exits(130)
}

func TestAResumeReadsAgesAsOfTheStart(t *testing.T) {
	for _, source := range []string{dlq, "*.dlq"} {
		t.Run(source, func(t *testing.T) {
			s := oneShop(t, "classic")
			ripe := time.Now().Add(5 * time.Second)
			s.Publish("", dlq, failedAt(time.Now().Add(-2*time.Hour), orders(0, 30))...)
			s.Publish("", dlq, failedAt(ripe.Add(-time.Hour), orders(30, 30))...)
			s.stopSoon("discard", source, "--where", `age > "1h"`)
			brokertest.Eventually(t, "the rest are an hour old", func() bool { return time.Now().After(ripe) })
			s.change(0, "resume", "--rate", "1000")
			s.holds(dlq, ids(60)[30:])
		})
	}
}

func TestAResumeReadsTimesInTheZoneOfTheStart(t *testing.T) {
	s := oneShop(t, "classic")
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s.Publish("", dlq, failedAt(noon.Add(-time.Hour), orders(0, 10))...)
	s.Publish("", dlq, failedAt(noon.Add(time.Hour), orders(10, 10))...)
	s.stopSoon("discard", dlq, "--where", `failed_at < "2026-03-01 12:00"`)
	s.with("TZ=America/New_York").change(0, "resume", "--rate", "1000")
	s.holds(dlq, ids(20)[10:])
}

func TestAStreamThatIsDeclaredAgainIsAnotherStream(t *testing.T) {
	for name, address := range map[string]string{"native": "ACEMQ_READ_ONLY=false", "over AMQP": "ACEMQ_STREAM_ADDRESS=127.0.0.1:1"} {
		t.Run(name, func(t *testing.T) {
			eachClassicShop(t, func(_ *testing.T, s *shop) {
				o := s.with(address)
				s.Queue("log", "stream", nil)
				s.Publish("", "log", orders(0, 50)...)
				o.run(0, "stream", "replay", "log", "--from", "first", "--to-queue", shipping, "--save-plan", "plan.json")
				o.stopSoon("stream", "replay", "log", "--from", "first", "--to-queue", billing)
				sent := s.Depth(billing)
				for _, count := range []int{0, 20, 200} {
					s.deleteQueue("log")
					s.Queue("log", "stream", nil)
					s.Publish("", "log", orders(1000, count)...)
					o.run(4, "resume").Says("deleted and declared again", "--abandon")
					o.run(4, "apply", "plan.json", "--yes").Says("deleted and declared again")
				}
				s.holds(billing, ids(sent))
			})
		})
	}
}

func TestARewindIsNotUndoneInAnotherStream(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Queue("log", "stream", nil)
		s.Publish("", "log", orders(0, 50)...)
		var last runResult
		for _, offset := range []int{40, 10} {
			last, _ = s.change(0, "stream", "offsets", "log", "--set", fmt.Sprint("audit=", offset))
		}
		s.deleteQueue("log")
		s.Queue("log", "stream", nil)
		s.Publish("", "log", orders(1000, 100)...)
		s.run(4, "undo", last.Run, "--yes").Says("deleted and declared again")
	})
}

func TestARunLeavesWhatArrivesAfterAPurge(t *testing.T) {
	for name, c := range map[string]struct {
		count int
		dated bool
	}{"a few, undated": {5, false}, "a few": {5, true}, "more than were purged": {300, true}} {
		t.Run(name, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				s.Publish("", dlq, orders(0, 200)...)
				j, p := s.tail(), s.start("discard", dlq, "--all", "--max-held", "20", "--rate", "40", "--yes")
				j.await(t, "it has moved something", func() bool { return len(j.settled) > 0 })
				_ = p.Process.Signal(syscall.SIGSTOP) // It must not see the queue between the two.
				s.API("DELETE", "queues/"+s.Name+"/"+dlq+"/contents", "", nil)
				late := orders(1000, c.count)
				if c.dated {
					failedAt(time.Now().Add(time.Second), late)
				}
				s.Publish("", dlq, late...)
				_ = p.Process.Signal(syscall.SIGCONT)
				p.wait().Says("left alone")
				left := ledger.Of(idsOf(s.drainAtLeast(dlq, c.count)))
				if taken := ledger.Of(ids(1000 + c.count)[1000:]).Without(left); len(taken) > 0 {
					t.Errorf("it has taken %d of the arrivals", len(taken))
				}
			})
		})
	}
}

func TestARunLeavesWhatJumpsAheadByItsPriority(t *testing.T) {
	for _, dated := range []bool{true, false} {
		t.Run(fmt.Sprint("dated: ", dated), func(t *testing.T) {
			t.Parallel()
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				s := newShop(t, v, "classic", amqp.Table{"x-max-priority": 9})
				s.Publish("", dlq, orders(0, 80)...)
				j, p := s.tail(), s.start("discard", dlq, "--all", "--max-held", "20", "--rate", "40", "--yes")
				j.await(t, "it has moved something", func() bool { return len(j.settled) > 0 })
				urgent := orders(1000, 5)
				for i := range urgent {
					urgent[i].Priority = 9
				}
				want, code := slices.Concat(ids(1005)[1000:], ids(80)[75:]), 3
				if dated {
					failedAt(time.Now().Add(time.Second), urgent)
					want, code = want[:5], 0
				}
				s.Publish("", dlq, urgent...)
				p.wait().Exits(code).Says("left alone")
				s.holds(dlq, want)
			})
		})
	}
}

func TestASharedRunLeavesWhatFailedAfterItBegan(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		all := orders(0, 6)
		for i, failed := range []time.Duration{-time.Hour, -time.Hour, -time.Hour, time.Hour, time.Hour, time.Hour} {
			all[i].Headers = amqp.Table{"x-death": []any{amqp.Table{
				"queue": billing, "reason": "rejected", "count": int64(1), "time": time.Now().Add(failed),
				"exchange": "events", "routing-keys": []any{keys[billing]},
			}}}
		}
		s.Publish("", dlq, all...)
		s.run(0, "replay", dlq, "--all", "--shared", "--yes").Says("3 messages in orders.dlq arrived after the run began")
		s.holds(dlq, ids(6)[3:])
	})
}
