package topology

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

// mapOf makes a map from lines such as "dlx headers {arguments}" for an exchange, and
// "dlx > queue key {arguments}" or "dlx >> exchange key" for a binding.
func mapOf(t *testing.T, lines ...string) *Map {
	t.Helper()
	var exchanges []declaredExchange
	bindings := map[string][]Binding{}
	for _, line := range lines {
		var arguments Settings
		if i := strings.IndexByte(line, '{'); i >= 0 {
			if err := json.Unmarshal([]byte(line[i:]), &arguments); err != nil {
				t.Fatal(err)
			}
			line = line[:i]
		}
		words := append(strings.Fields(line), "")
		if kind, isBinding := map[string]string{">": "queue", ">>": "exchange"}[words[1]]; isBinding {
			bindings[words[0]] = append(bindings[words[0]], Binding{words[0], words[2], kind, words[3], arguments})
		} else {
			exchanges = append(exchanges, declaredExchange{Name: words[0], Type: words[1], Arguments: arguments})
		}
	}
	m := &Map{surveyed: map[string]*exchangeRules{}}
	for _, x := range exchanges {
		m.surveyed[x.Name] = x.rules(bindings[x.Name], &policies{})
	}
	return m
}

func TestWhereADeadLetterGoes(t *testing.T) {
	const byExchange = `dlx > dead {"x-match":"all-with-x","x-first-death-exchange":"shop"}`
	history := message.Table{"x-first-death-queue": message.String("orders"), "x-first-death-exchange": message.String("shop")}
	for _, c := range []struct {
		name     string
		topology []string
		death    Death
		// want has the certain queues, those that are chosen among, and those behind unknown rules.
		want    string
		unknown bool
	}{
		{"bound on the exchange that it came by", []string{"dlx headers", byExchange}, Death{Exchange: "shop"}, "[dead] [] []", false},
		{"came by the default exchange", []string{"dlx headers", byExchange}, Death{}, "[] [] []", false},
		{"a history that is overwritten", []string{"dlx headers", byExchange}, Death{Headers: history}, "[] [] []", false},
		{"a history that is kept", []string{"dlx headers", byExchange}, Death{Headers: history, KeepsFirst: true}, "[dead] [] []", false},
		{
			"bound on the reason and the queue",
			[]string{
				"dlx headers", `dlx > late {"x-match":"all-with-x","x-first-death-reason":"expired"}`,
				`dlx > dead {"x-match":"all-with-x","x-last-death-reason":"rejected","x-last-death-queue":"orders"}`,
			},
			Death{Reason: "rejected"}, "[dead] [] []", false,
		},
		{"headers behind another exchange", []string{"dlx fanout", "dlx >> by", "by headers", `by > dead {"tenant":"eu"}`},
			Death{Headers: message.Table{"tenant": message.Bytes("eu")}}, "[dead] [] []", false},
		{"an alternate exchange", []string{`dlx headers {"alternate-exchange":"rest"}`, byExchange, "rest fanout", "rest > other"}, Death{}, "[other] [] []", false},
		{"a hash", []string{"dlx x-consistent-hash", "dlx > a 1", "dlx > b 1"}, Death{}, "[] [a b] []", false},
		{"a hash with no binding", []string{"dlx x-consistent-hash"}, Death{}, "[] [] []", false},
		{"a hash over exchanges", []string{"dlx x-consistent-hash", "dlx > a 1", "dlx >> on 1", "on fanout", "on > b"}, Death{}, "[] [] [a b]", true},
		{"a delay", []string{`dlx x-delayed-message {"x-delayed-type":"topic"}`, "dlx > dead a.*", "dlx > other b.*"}, Death{Keys: []string{"a.b"}}, "[dead] [] []", false},
		{"a plugin", []string{`dlx x-novel {"alternate-exchange":"rest"}`, "dlx > a", "rest fanout", "rest > b"}, Death{}, "[] [] [a b]", true},
		{
			"a plugin beside a certain way, in a circle",
			[]string{"dlx fanout", "dlx >> odd", "dlx >> by", "odd x-novel", "odd >> on", "odd >> dlx", "by fanout", "by >> on", "on fanout", "on > dead"},
			Death{}, "[dead] [] [dead]", true,
		},
	} {
		q := Queue{Name: "orders", DeadLetters: true, DeadLetterExchange: "dlx"}
		route, err := mapOf(t, c.topology...).DeadLetter(t.Context(), q, c.death)
		if got := fmt.Sprint(route.Queues, route.OneOf, route.Perhaps); err != nil || got != c.want || route.Unknown != c.unknown {
			t.Errorf("%s: got %+v, %v; want %s", c.name, route, err, c.want)
		}
		if route.Unknown && (route.Lost() || route.Why == "") {
			t.Errorf("%s: an unknown route must say why, and is not known to be lost: %+v", c.name, route)
		}
	}
}
