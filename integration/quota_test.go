package integration

import (
	"fmt"
	"testing"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests are about brokers that allow few channels, connections or unacknowledged messages.
// `make test-faults` has the long ones.

func (s *shop) withEightChannels() *operator {
	o := s.as(".*", ".*", ".*")
	s.API("PUT", "user-limits/"+o.login()+"/max-channels", `{"value":8}`, nil)
	return o
}

// limitConnections leaves room for so many besides the test's own.
func (s *shop) limitConnections(count int) {
	s.API("PUT", "vhost-limits/"+s.Name+"/max-connections", fmt.Sprintf(`{"value":%d}`, count+1), nil)
}

// worksWithinItsQuota looks at 7,000 messages so many times, and then replays them. The target shows the order.
func (s *shop) worksWithinItsQuota(o *operator, looks int) {
	s.Publish("", dlq, orders(0, 7000)...)
	for range looks {
		o.run(0, "groups", dlq).Says("7,000 of 7,000")
	}
	o.change(0, "replay", dlq, "--all", "--to-queue", audit)
	s.holds(audit, ids(7000))
	s.holds(dlq, nil)
}

func TestThreeConnectionsAreEnoughToRenewAndToReplay(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 300)...)
		s.spend(dlq, 300, 16)
		s.limitConnections(3)
		_, out := s.change(0, "replay", dlq, "--where", "body.n >= 200", "--to-queue", audit)
		out.Says("renewed")
		s.holds(dlq, ids(200))
		s.holds(audit, ids(300)[200:])
	})
}

func TestTooFewConnectionsAreNamedBeforeAnythingIsTaken(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 50)...)
	s.limitConnections(2)
	s.run(1, "replay", dlq, "--all", "--to-queue", audit, "--rate", "1000", "--yes").Says("a change needs 3", "max-connections").Hides("has no vhost")
	if first := s.holds(dlq, ids(50))[0]; first.Redelivered {
		t.Error("the refused run had taken messages")
	}
}

// failStretches has "work" reject the stretches in turn, each of so many messages over AMQP 1.0 or, if negative, over AMQP 0-9-1.
func (b bilingual) failStretches(stretches []int) (total int) {
	for _, count := range stretches {
		size := max(count, -count)
		if count < 0 {
			b.Publish("events", "order.placed", orders(total, size)...)
			b.Reject("work", size)
		} else {
			rich := make([]*native.Message, size)
			for i := range rich {
				rich[i] = richMessage(total+i, false)
			}
			b.SendNative("/exchanges/events/order.placed", rich...)
			b.ReceiveNative("work", size, true)
		}
		total += size
		b.AwaitDepth("work.dlq", total)
	}
	return total
}

func TestARunOverAMQP10KeepsWithinItsConnectionsOrNamesThem(t *testing.T) {
	for name, c := range map[string]struct {
		connections, code int
		stretches         []int
	}{
		"four":                     {4, 1, []int{-50, 50}},
		"five":                     {5, 0, []int{-50, 50}},
		"five, and more to survey": {5, 1, []int{-400, 800}},
		// Nothing shows at the start that these need a further connection.
		"four, found late": {4, 3, []int{-2100, 50}},
		"five, found late": {5, 3, []int{2100, -100, 900}},
	} {
		t.Run(name, func(t *testing.T) {
			eachBilingual(t, func(b bilingual) {
				total, s := b.failStretches(c.stretches), &shop{Vhost: b.Vhost}
				s.limitConnections(c.connections)
				result, out := b.change(c.code, "replay", "work.dlq", "--all")
				out.Hides("reconnecting")
				if c.code == 1 && result.Moved > 0 || len(result.InDoubt) > 0 {
					b.t.Errorf("want no doubt, and no move before a refusal: %s", out)
				}
				b.AwaitDepth("work", result.Moved)
				b.AwaitDepth("work.dlq", total-result.Moved)
				if c.code != 0 {
					out.Says("needs up to 6", "max-connections")
					s.limitConnections(6)
					b.change(0, "replay", "work.dlq", "--all")
				}
				b.AwaitDepth("work", total)
				b.AwaitDepth("work.dlq", 0)
			})
		})
	}
}

// The login may not use the original exchange, and has no connection to spare for finding that out.
func TestARefusedRouteCostsAUserWithFiveConnectionsNothing(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("npn")
		o := (&shop{Vhost: b.Vhost, operator: b.operator, tb: b.t}).as(".*", `^(amq\.default|work)$`, ".*")
		b.API("PUT", "user-limits/"+o.login()+"/max-connections", `{"value":5}`, nil)
		_, out := o.change(0, "replay", "work.dlq", "--all")
		out.Says("by its name").Hides("reconnecting")
		b.AwaitDepth("work", 3)
	})
}

func TestARunStaysUnderACapOnUnacknowledgedMessages(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 5000)...)
	p := s.start("replay", dlq, "--where", "body.n >= 4000", "--to-queue", audit, "--rotate", "--max-held", "1000", "--rate", "1000", "--yes")
	most := 0
	brokertest.Eventually(t, "the run is nearly done", func() bool {
		var q struct {
			Unacked int `json:"messages_unacknowledged"`
		}
		s.API("GET", "queues/"+s.Name+"/"+dlq+"?disable_stats=true&enable_queue_totals=true", "", &q)
		most = max(most, q.Unacked)
		return s.Depth(audit) > 900
	})
	p.wait().Exits(0)
	if most == 0 || most > 1000 {
		t.Errorf("%d messages were held at once", most)
	}
	s.holds(dlq, ids(4000))
}

func TestTooFewChannelsAreNamedBeforeAnythingIsTaken(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 50)...)
	o := s.as(".*", ".*", ".*")
	s.API("PUT", "user-limits/"+o.login()+"/max-channels", `{"value":2}`, nil)
	o.run(1, "peek", dlq).Says("a look needs 3", "max-channels")
	s.API("PUT", "user-limits/"+o.login()+"/max-channels", `{"value":3}`, nil)
	o.run(1, "replay", dlq, "--all", "--to-queue", audit, "--yes").Says("sending needs 4", "max-channels").Hides("resume")
	if first := s.holds(dlq, ids(50))[0]; first.Redelivered {
		t.Error("the refused commands had taken messages")
	}
}

func TestDoctorBlamesNoAddressForAVhostThatItMayNotEnter(t *testing.T) {
	s := oneShop(t, "classic")
	s.limitConnections(0)
	s.run(3, "doctor").Says("list_vhost_limits").Hides("Correct the address")
}

func TestAVhostAtItsConnectionLimitIsAGapInTheCoverage(t *testing.T) {
	s := oneShop(t, "classic")
	o := s.as(".*", ".*", ".*")
	full := newShop(t, s.NewVhost(t), "classic", nil)
	full.Publish("", dlq, orders(0, 5)...)
	s.API("PUT", "permissions/"+full.Name+"/"+o.login(), `{"configure":".*","write":".*","read":".*"}`, nil)
	full.limitConnections(0)
	o.run(3, "find", "m1", "--all-vhosts").Says(full.Name, "limit on connections")
}
