package integration

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func bindOnHeader(t *testing.T, v *brokertest.Vhost, queue, exchange, header, value string) {
	t.Helper()
	if err := v.Channel().QueueBind(queue, "", exchange, false, amqp.Table{"x-match": "all-with-x", header: value}); err != nil {
		t.Fatal(err)
	}
}

func needExchangeType(t *testing.T, v *brokertest.Vhost, kind string) {
	t.Helper()
	type exchangeType struct{ Name string }
	var overview struct {
		Types []exchangeType `json:"exchange_types"`
	}
	v.API("GET", "overview", "", &overview)
	if !slices.Contains(overview.Types, exchangeType{kind}) {
		t.Skipf("the node has no plugin for exchanges of type %s", kind)
	}
}

// Each case is replayed, by force if need be, and rejected again, so the broker itself shows whether
// the verdict was true.
func TestTheVerdictOnASecondFailureIsTheBrokers(t *testing.T) {
	t.Parallel()
	onHeader := func(header, value string) func(*testing.T, *brokertest.Vhost) {
		return func(t *testing.T, v *brokertest.Vhost) {
			v.Exchange("dlx", "headers", nil)
			bindOnHeader(t, v, dlq, "dlx", header, value)
		}
	}
	byPlugin := func(kind string) func(*testing.T, *brokertest.Vhost) {
		return func(t *testing.T, v *brokertest.Vhost) {
			needExchangeType(t, v, kind)
			v.Exchange("dlx", kind, nil)
			v.Bind(dlq, "dlx", "1")
		}
	}
	for _, c := range []struct {
		name    string
		declare func(*testing.T, *brokertest.Vhost)
		flags   []string
		// refusal is empty if the replay is safe. A second failure ends in the queue endsIn, if in any.
		refusal, endsIn string
	}{
		{name: "first exchange", declare: onHeader("x-first-death-exchange", "events"), refusal: "would reach no queue and be lost"},
		{name: "last exchange", declare: onHeader("x-last-death-exchange", "events"), flags: []string{"--keep-deaths"}, refusal: "be lost"},
		{name: "first exchange, the same way", declare: onHeader("x-first-death-exchange", "events"), flags: []string{"--via-exchange"}, endsIn: dlq},
		{name: "reason", declare: onHeader("x-first-death-reason", "rejected"), endsIn: dlq},
		{name: "queue", declare: onHeader("x-first-death-queue", billing), flags: []string{"--keep-deaths"}, endsIn: dlq},
		{name: "own header", declare: onHeader("tenant", "eu"), endsIn: dlq},
		{name: "edited header", declare: onHeader("tenant", "eu"), flags: []string{"--set-header", "tenant=us"}, refusal: "be lost"},
		{name: "consistent hash", declare: byPlugin("x-consistent-hash"), endsIn: dlq},
		{name: "another plugin", declare: byPlugin("x-recent-history"), refusal: "it is unknown where a second failure", endsIn: dlq},
		{name: "another key", flags: []string{"--to-exchange", "events", "--routing-key", "order.mended"}, refusal: "be lost",
			declare: func(_ *testing.T, v *brokertest.Vhost) {
				v.Exchange("dlx", "direct", nil)
				v.Bind(dlq, "dlx", "order.placed")
			}},
		{name: "behind another exchange", refusal: "be lost", declare: func(t *testing.T, v *brokertest.Vhost) {
			v.Exchange("dlx", "fanout", nil)
			v.Exchange("sorter", "headers", nil)
			if err := v.Channel().ExchangeBind("sorter", "", "dlx", false, nil); err != nil {
				t.Fatal(err)
			}
			bindOnHeader(t, v, dlq, "sorter", "x-first-death-exchange", "events")
		}},
		{name: "alternate exchange", refusal: "would reach unrouted, and not " + dlq, endsIn: "unrouted", declare: func(t *testing.T, v *brokertest.Vhost) {
			v.Exchange("dlx", "headers", amqp.Table{"alternate-exchange": "amq.fanout"})
			bindOnHeader(t, v, dlq, "dlx", "x-first-death-exchange", "events")
			v.Bind("unrouted", "amq.fanout", "")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
				v.Exchange("events", "topic", nil)
				v.Queue(billing, queueType, amqp.Table{"x-dead-letter-exchange": "dlx"})
				v.Bind(billing, "events", "order.*")
				v.Queue(dlq, "classic", nil)
				v.Queue("unrouted", "classic", nil)
				c.declare(t, v)
				v.Publish("events", "order.placed", amqp.Publishing{MessageId: "m", Headers: amqp.Table{"tenant": "eu"}})
				v.Reject(billing, 1)
				v.AwaitDepth(dlq, 1)

				o, replay := newOperator(t, v), append([]string{"replay", dlq, "--all", "--yes"}, c.flags...)
				if c.refusal == "" {
					o.run(0, replay...).Hides("be lost", "unknown", "second failure")
				} else {
					o.run(4, replay...).Says(c.refusal, "--allow second-failure")
					v.AwaitDepth(dlq, 1)
					o.run(0, append(replay, "--force")...).Says(c.refusal)
				}

				// A queue dead-letters in order, so once the marker is through the replay has been routed.
				v.Publish("events", "order.placed", amqp.Publishing{MessageId: "marker", Headers: amqp.Table{"tenant": "eu"}})
				v.Reject(billing, 2)
				s := &shop{v, o, t}
				if c.endsIn == dlq {
					s.holds(dlq, []string{"m", "marker"})
					return
				}
				s.holds(dlq, []string{"marker"})
				if c.endsIn != "" {
					s.holds(c.endsIn, []string{"m"})
				}
			})
		})
	}
}
