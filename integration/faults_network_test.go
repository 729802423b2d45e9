//go:build faults

package integration

import (
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// The run must go on by itself, through one fault after another.
func TestFaultCut(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(4000, someTwins, nil)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--all", "--rate", "500")
		for _, role := range []string{controlLine, publishLine, holdLine} {
			o.strike(relay, role, func() { relay.cut(role) })
		}
		s.reckon(3, p.result(0).movedAll(t, all)).finds(billing, all).finds(dlq, nil)
	})
}

func TestFaultStall(t *testing.T) {
	t.Parallel()
	for _, direction := range []string{"upstream", "downstream"} {
		t.Run(direction, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				all, _ := s.stock(6000, someTwins, nil)
				o, relay := s.relayed()
				p := o.underWay("replay", dlq, "--all", "--rate", "500", "--timeout", "4s")
				for _, role := range []string{controlLine, publishLine, holdLine} {
					o.strike(relay, role, func() { relay.stall(role, direction) })
				}
				s.reckon(3, p.result(0).movedAll(t, all)).finds(billing, all).finds(dlq, nil)
			})
		})
	}
}

// strike injects a fault, and waits until the run is moving messages again on a new connection.
func (o *operator) strike(r *relay, role string, fault func()) {
	o.tb.Helper()
	lines := len(r.named(role))
	fault()
	brokertest.Eventually(o.tb, "there is a new connection"+role, func() bool { return len(r.named(role)) > lines })
	j := o.tail()
	entries := len(j.intended)
	j.await(o.tb, "the run goes on", func() bool {
		return len(j.settled) > 0 && j.settled[len(j.settled)-1] > entries+50
	})
}

// What is confirmed while acknowledgements cannot get through is settled later, and not sent again.
func TestFaultStallMakesNoDuplicate(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(2000, noTwins, nil)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--all", "--rate", "500", "--timeout", "4s")
		relay.stall(holdLine, "upstream")
		s.reckon(0, p.result(0).movedAll(t, all)).finds(billing, all).finds(dlq, nil)
	})
}

// The broker keeps a dead connection's messages until its heartbeats run out. Meanwhile those that
// have failed again make up the depth, and there is no management API to tell.
func TestFaultHalfOpenConnection(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(1500, someTwins, nil)
		seen := s.consume(false)
		o, relay := s.relayed()
		replay := []string{"replay", dlq, "--all", "--rate", "300", "--timeout", "4s", "--assume", s.assumption()}
		if s.AtLeast(4, 3) { // Only the API could tell that no dead letter arrives with its deliveries spent.
			replay = append(replay, "--spend-delivery")
		}
		p := o.with("ACEMQ_MANAGEMENT_URL=none").underWay(replay...)
		brokertest.Eventually(t, "half have failed again", func() bool { return len(seen()) > 700 })
		relay.newest(holdLine).halfOpen.Store(true)
		relay.stall(holdLine, "upstream", "downstream")
		s.allCameBack(s.reckon(1, p.result(0).movedAll(t, all)), all, seen)
	})
}

// Every attempt spends a delivery of the messages that are only passed over.
func TestFaultFlappingLeavesDeliveries(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		limit := 4
		if v.AtLeast(4, 0) {
			limit += 2 // The first attempt spends these on finding the protocol.
		}
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": limit})
		all, thirds := s.stock(4500, someTwins, nil)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--where", "body.third == 0", "--rate", "100")
		for range 2 {
			o.strike(relay, holdLine, func() { relay.cut(holdLine) })
		}
		relay.cut(holdLine)
		p.wait().Exits(3).Says("spends one of the queue's deliveries")
		result, out := s.change(0, "resume", "--rate", "1000000")
		out.Says("renewed " + dlq)
		s.reckon(3, result.movedAll(t, thirds)).finds(billing, thirds).finds(dlq, all.Without(thirds))
	})
}

func TestFaultBrokerStaysAway(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(2000, someTwins, nil)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--all", "--rate", "200", "--timeout", "2s")
		relay.close()
		p.wait().Exits(3).Says("did not come back within 2s", "acemq-tui resume")

		o, relay = s.relayed()
		p = o.underWay("resume")
		relay.close()
		p.awaitNotice("reconnecting")
		p.interrupt()

		result, _ := s.change(0, "resume", "--rate", "1000000")
		s.reckon(2, result.movedAll(t, all)).finds(billing, all).finds(dlq, nil)
	})
}

// interrupt fails the test unless Ctrl-C ends the run well before its timeout would.
func (p *process) interrupt() {
	p.tb.Helper()
	start := time.Now()
	_ = p.Process.Signal(os.Interrupt)
	if out := p.wait().Exits(130).Says("acemq-tui resume"); time.Since(start) > 30*time.Second {
		p.tb.Errorf("Ctrl-C took %s: %s", time.Since(start), out)
	}
}

func (p *process) awaitNotice(text string) {
	p.tb.Helper()
	brokertest.Eventually(p.tb, "the run says "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

// The second half of the queue failed elsewhere, so its route is worked out after the API has gone.
func TestFaultManagementAPIDies(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(3000, noTwins, nil)
		s.fail(shipping, orders(3000, 100)...)
		api := newRelay(t, s.Port+1)
		o, relay := s.relayed()
		p := o.with("ACEMQ_MANAGEMENT_URL=http://"+api.listener.Addr().String()).underWay("replay", dlq, "--all", "--rate", "500")
		api.close()
		relay.cut(holdLine)
		out := p.wait().Exits(0).Says(`without the management API, the limits of "shipping"`)
		s.reckon(1, sim.Decode[runResult](out)).finds(billing, all).finds(shipping, ledger.Of(ids(3100)[3000:])).finds(dlq, nil)
	})
}
