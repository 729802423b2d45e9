package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
)

func TestRouteAgreesWithRealPublishes(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		ch := v.Channel()
		var queues []string
		bind := func(exchange, key string, arguments amqp.Table) {
			name := fmt.Sprint("q", len(queues))
			queues = append(queues, name)
			v.Queue(name, "classic", nil)
			must(t, ch.QueueBind(name, key, exchange, false, arguments))
		}
		v.Exchange("direct", "direct", amqp.Table{"alternate-exchange": "fanout"})
		v.Exchange("by/policy", "direct", nil)
		v.Exchange("broken", "direct", amqp.Table{"alternate-exchange": "missing"})
		for _, kind := range []string{"fanout", "topic", "headers"} {
			v.Exchange(kind, kind, nil)
		}
		setPolicy(v, "policies", "ae", "^by", "exchanges", 0, `{"alternate-exchange":"topic"}`)
		bind("direct", "a", nil)
		bind("by/policy", "b", nil)
		bind("fanout", "ignored", nil)
		for _, pattern := range []string{"a.b", "*", "a.*", "#.b", "a.#.a", "#.*.*.#", "", "a*"} {
			bind("topic", pattern, nil)
		}
		bind("headers", "", amqp.Table{"kind": "a", "n": int32(1)})
		bind("headers", "", amqp.Table{"x-match": "any", "kind": "b", "flag": true, "x-tag": "t"})
		bind("headers", "", amqp.Table{"x-match": "all-with-x", "x-tag": "t"})
		bind("headers", "", amqp.Table{"kind": nil})
		for _, link := range [][3]string{{"topic", "b.#", "direct"}, {"direct", "b", "headers"}, {"direct", "b.a", "topic"}, {"broken", "a", "by/policy"}} {
			must(t, ch.ExchangeBind(link[2], link[1], link[0], false, nil))
		}

		random := rand.New(rand.NewPCG(7, 7))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		key := func() string {
			words := make([]string, random.IntN(4))
			for i := range words {
				words[i] = pick("a", "b", "a", "b", "q1", "")
			}
			return strings.Join(words, ".")
		}
		m := client(v).Map("")
		must(t, ch.Confirm(false))
		predicted, asked := make([][]string, 400), make([]string, 400)
		for i := range predicted {
			exchange, keys := pick("", "direct", "by/policy", "broken", "fanout", "topic", "topic", "headers"), []string{key()}
			kind, n, flag, tag := pick("a", "b", "c"), random.Int64N(2), random.IntN(4) == 0, pick("t", "u")
			sent := amqp.Table{"kind": kind, "n": n, "flag": flag, "x-tag": tag}
			headers := message.Table{"kind": message.String(kind), "n": message.Int64(n), "flag": message.Bool(flag), "x-tag": message.String(tag)}
			if kind == "c" {
				delete(sent, "kind")
				delete(headers, "kind")
			}
			if random.IntN(4) == 0 {
				keys = append(keys, key())
				sent["BCC"] = []any{keys[1]}
			}
			route, err := m.Route(t.Context(), exchange, keys, headers)
			must(t, err)
			predicted[i], asked[i] = route.Queues, fmt.Sprintf("%q %q %v", exchange, keys, headers)
			confirm, err := ch.PublishWithDeferredConfirm(exchange, keys[0], false, false, amqp.Publishing{Headers: sent, Body: make([]byte, i)})
			must(t, err)
			confirm.Wait()
		}
		reached := make([][]string, len(predicted))
		slices.Sort(queues)
		for _, name := range queues {
			for _, d := range v.Drain(name) {
				reached[len(d.Body)] = append(reached[len(d.Body)], name)
			}
		}
		for i := range predicted {
			if !slices.Equal(predicted[i], reached[i]) {
				t.Errorf("%s: predicted %v, reached %v", asked[i], predicted[i], reached[i])
			}
		}

		for exchange, want := range map[string]topology.Route{"missing": {Missing: true}, "broken": {}, "direct": {Alternate: "fanout"}} {
			if got, err := m.Route(t.Context(), exchange, []string{"z"}, nil); err != nil || got.Missing != want.Missing || got.Alternate != want.Alternate {
				t.Errorf("%s: %+v, %v", exchange, got, err)
			}
		}
	})
}
