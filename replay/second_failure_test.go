package replay

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

// describedAs returns a map in which "dlx" has this type and these bindings. A status other than 200
// is what the API answers when it is asked for the bindings.
func describedAs(t *testing.T, kind, bindings string, status int) *topology.Map {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := "[]"
		switch r.URL.Path {
		case "/api/exchanges/v/dlx":
			answer = `{"name":"dlx","type":"` + kind + `"}`
		case "/api/exchanges/v/dlx/bindings/source":
			w.WriteHeader(status)
			answer = "[" + bindings + "]"
		}
		_, _ = w.Write([]byte(answer))
	}))
	t.Cleanup(api.Close)
	return topology.Of(management.New(management.Config{
		URL: api.URL, User: "guest", Vhost: "v", Password: func(context.Context) (string, error) { return "guest", nil },
	})).Map("")
}

func boundOn(header, value string) string {
	return `{"destination":"dead","arguments":{"x-match":"all-with-x","` + header + `":"` + value + `"}}`
}

func boundWith(queue, key string) string {
	return `{"destination":"` + queue + `","routing_key":"` + key + `"}`
}

var cameByShop = convention.Origin{Queue: "orders", Exchange: "shop", RoutingKey: "placed", HasRoute: true}

func rejectedInOrders() *message.Message {
	return &message.Message{Queue: "dead", Headers: message.Table{
		"x-death": message.Array{message.Table{
			"queue": message.String("orders"), "reason": message.String("rejected"), "exchange": message.String("shop"),
			"routing-keys": message.Array{message.String("placed"), message.String("copy")},
		}},
		"x-first-death-queue": message.String("orders"), "x-first-death-exchange": message.String("shop"),
		"tenant": message.String("eu"),
	}}
}

func replayTo(name string) *route {
	q := &queue{Queue: topology.Queue{Name: name, DeadLetters: true, DeadLetterExchange: "dlx", DeliveryLimit: topology.Known(20)}}
	return &route{key: "placed", bcc: name, queues: []*queue{q}}
}

func routerOn(t *testing.T, m *topology.Map) *router {
	t.Helper()
	r, err := newRouter(Site{Topology: m}, Target{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestVerdictOnASecondFailure(t *testing.T) {
	byExchange := boundOn("x-first-death-exchange", "shop")
	for _, c := range []struct {
		name, kind, bindings string
		status               int
		target               string
		headers              message.Table
		hazard, warning      string
	}{
		{name: "the same key", kind: "direct", bindings: boundWith("dead", "placed")},
		{name: "the reason", kind: "headers", bindings: boundOn("x-first-death-reason", "rejected")},
		{name: "the queue", kind: "headers", bindings: boundOn("x-last-death-queue", "orders")},
		{name: "a header that stays", kind: "headers", bindings: boundOn("tenant", "eu"), headers: message.Table{"tenant": message.String("eu")}},
		{name: "a hash", kind: "x-consistent-hash", bindings: boundWith("dead", "1") + "," + boundWith("dead2", "1")},
		{name: "a CC key that reached another queue", kind: "direct", bindings: boundWith("dead", "placed") + "," + boundWith("other", "copy")},

		{name: "the exchange", kind: "headers", bindings: byExchange, hazard: "be lost, where before it reached dead"},
		{name: "kept deaths", kind: "headers", bindings: byExchange, headers: rejectedInOrders().Headers, hazard: "on some versions"},
		{name: "a header that goes", kind: "headers", bindings: boundOn("tenant", "eu"), hazard: "be lost"},
		{name: "only the CC key", kind: "direct", bindings: boundWith("dead", "copy"), hazard: "be lost"},
		{name: "only an audit queue is left", kind: "headers", bindings: byExchange + `,{"destination":"audit"}`, hazard: "reach audit, and not dead"},
		{name: "the BCC key", kind: "direct", bindings: boundWith("dead", "placed") + "," + boundWith("stray", "orders"), hazard: "also reach stray"},
		{name: "unbound since", kind: "direct", hazard: "has no binding for them"},
		{name: "a plugin", kind: "x-novel", bindings: boundWith("dead", ""), hazard: "unknown where a second failure"},
		{name: "forbidden", kind: "direct", status: http.StatusForbidden, hazard: "answered 403"},
		{name: "no such endpoint", kind: "direct", status: http.StatusNotFound, hazard: "answered 404"},

		{name: "another queue, which loses every failure", kind: "direct", target: "billing", warning: "would be lost"},
	} {
		r := routerOn(t, describedAs(t, c.kind, c.bindings, cmp.Or(c.status, http.StatusOK)))
		rt, err := r.withSecondFailure(t.Context(), replayTo(cmp.Or(c.target, "orders")), firstFailureOf(rejectedInOrders(), cameByShop), c.headers)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		for _, pair := range [][2]string{{dangers(rt), c.hazard}, {strings.Join(remedy.Texts(rt.warnings), "; "), c.warning}} {
			if got, want := pair[0], pair[1]; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%s: got %q, want %q", c.name, got, want)
			}
		}
	}
}

func TestAVerdictThatRestsOnHeadersIsNotReused(t *testing.T) {
	r, shared := routerOn(t, describedAs(t, "headers", boundOn("tenant", "eu"), http.StatusOK)), replayTo("orders")
	for _, tenant := range []message.String{"eu", "us", "eu"} {
		rt, err := r.withSecondFailure(t.Context(), shared, firstFailureOf(rejectedInOrders(), cameByShop), message.Table{"tenant": tenant})
		if err != nil || (dangers(rt) == "") != (tenant == "eu") {
			t.Errorf("tenant %s: hazard %q, %v", tenant, dangers(rt), err)
		}
	}
}

func TestWithoutTheAPIOnlyAChangedKeyIsAHazard(t *testing.T) {
	for key, isHazard := range map[string]bool{"placed": false, "orders": true} {
		shared := replayTo("orders")
		shared.key = key
		rt, err := routerOn(t, nil).withSecondFailure(t.Context(), shared, firstFailureOf(rejectedInOrders(), cameByShop), nil)
		if err != nil || (dangers(rt) != "") != isHazard || len(rt.warnings) != 1 {
			t.Errorf("key %s: hazard %q, warnings %q, %v", key, dangers(rt), rt.warnings, err)
		}
	}
}

func dangers(rt *route) (all string) {
	for _, r := range rt.hazards {
		all += r.Why.Text
	}
	return all
}
