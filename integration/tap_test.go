package integration

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// liveShop is a vhost in which events leads to work by order.*, and to unrouted by its alternate exchange.
type liveShop struct {
	*brokertest.Vhost
	*operator
	t *testing.T
}

func eachLiveShop(t *testing.T, test func(t *testing.T, s liveShop)) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		for _, name := range []string{"unrouted", "dead"} {
			v.Exchange(name, "fanout", nil)
			v.Queue(name, "classic", nil)
			v.Bind(name, name, "")
		}
		v.Exchange("events", "topic", amqp.Table{"alternate-exchange": "unrouted"})
		v.Queue("work", "classic", nil)
		v.Bind("work", "events", "order.*")
		test(t, liveShop{v, newOperator(t, v), t})
	})
}

func (s liveShop) path(kind string, names ...string) string {
	return strings.Join(append([]string{kind, url.PathEscape(s.Name)}, names...), "/")
}

func (p *process) hasSaid(text string) *process {
	p.tb.Helper()
	brokertest.Eventually(p.tb, text, func() bool { return strings.Contains(p.stderr.String(), text) })
	return p
}

func (s liveShop) tap(args ...string) *process {
	return s.start(append([]string{"tap", "-o", "json"}, args...)...).hasSaid("tapping ")
}

func (s liveShop) awaitNoTap() {
	for _, kind := range []string{"queues", "exchanges"} {
		brokertest.Eventually(s.t, "no tap's "+kind, func() bool {
			var all []struct{ Name string }
			s.API("GET", s.path(kind)+"?disable_stats=true", "", &all)
			return !slices.ContainsFunc(all, func(x struct{ Name string }) bool { return strings.Contains(x.Name, "tap") })
		})
	}
}

// returned publishes one mandatory message, and reports whether it came back.
func (s liveShop) returned(exchange, key string, headers amqp.Table) bool {
	ch := s.Channel()
	defer ch.Close()
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	if err := ch.Confirm(false); err != nil {
		s.t.Fatal(err)
	}
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, true, false, amqp.Publishing{Headers: headers, Body: []byte(key)})
	if err != nil || !confirm.Wait() {
		s.t.Fatalf("want a confirm: %v", err)
	}
	return len(returns) > 0
}

func TestAStalledTapChangesNothingUnderCatchAllPolicies(t *testing.T) {
	eachLiveShop(t, func(t *testing.T, s liveShop) {
		const others = `"pattern":"^(?!work|dead|unrouted)","apply-to":"queues"`
		s.API("PUT", s.path("vhosts"), `{"default_queue_type":"quorum"}`, nil)
		s.API("PUT", s.path("policies", "all"), `{`+others+`,"definition":{"dead-letter-exchange":"dead","dead-letter-routing-key":"x","overflow":"reject-publish"}}`, nil)
		s.API("PUT", s.path("operator-policies", "all"), `{`+others+`,"definition":{"max-length":5,"message-ttl":60000}}`, nil)
		s.API("PUT", s.path("policies", "exchanges"), `{"pattern":"^(?!dead)","apply-to":"exchanges","definition":{"alternate-exchange":"dead"}}`, nil)

		tap := s.tap("work", "--for", "2s")
		_ = tap.Process.Signal(syscall.SIGSTOP)
		s.Publish("events", "order.placed", orders(0, 300)...) // It fails at a nack.
		s.Publish("events", "refund.made", orders(0, 7)...)
		// A busy broker's statistics can lag for longer than a tap waits for them.
		brokertest.Eventually(t, "the statistics have the tap's copies", func() bool {
			type queue struct {
				Name  string
				Stats struct{ Publish int } `json:"message_stats"`
			}
			var all []queue
			s.API("GET", s.path("queues"), "", &all)
			return slices.ContainsFunc(all, func(q queue) bool { return strings.Contains(q.Name, "tap") && q.Stats.Publish == 300 })
		})
		_ = tap.Process.Signal(syscall.SIGCONT)

		out := tap.wait().Exits(3).Says("default exchange")
		seen := len(sim.Decode[[]peeked](out))
		out.Says(fmt.Sprintf("; %d dropped", 300-seen))
		if seen > 55 {
			t.Errorf("want no more copies than the queue and the prefetch hold: %s", out)
		}
		for queue, depth := range map[string]int{"work": 300, "unrouted": 7, "dead": 0} {
			s.AwaitDepth(queue, depth)
		}
		s.awaitNoTap()
	})
}

func TestATapCopiesOnlyWhatAQueueGets(t *testing.T) {
	eachLiveShop(t, func(t *testing.T, s liveShop) {
		s.Exchange("front", "direct", nil)
		s.Exchange("sorted", "headers", nil)
		ch := s.Channel()
		if ch.ExchangeBind("sorted", "in", "front", false, nil) != nil || ch.QueueBind("work", "", "sorted", false, amqp.Table{"x-match": "all", "tier": int32(2), "eu": true}) != nil {
			t.Fatal("cannot bind")
		}
		s.run(4, "tap", "--exchange", "events", "--key", "#").Says("--allow wide-tap", `"order.*"`)
		s.run(4, "tap", "--exchange", "front", "--key", "in").Says("--allow wide-tap", `"sorted"`)
		s.run(4, "tap", "work", "--read-only").Says("read-only")
		s.with("ACEMQ_MANAGEMENT_URL=none").run(4, "tap", "work").Says("--exchange")

		tap := s.tap("work", "--limit", "2", "--where", `routing_key != "order.skipped"`)
		if !s.returned("front", "in", amqp.Table{"tier": int32(2)}) || s.returned("front", "in", amqp.Table{"tier": int16(2), "eu": true}) {
			t.Error("want only the message that matches no binding returned")
		}
		s.returned("events", "order.skipped", nil)
		s.returned("events", "order.paid", nil)
		if got := sim.Decode[[]peeked](tap.wait().Exits(0)); len(got) != 2 || got[0].Text != "in" || got[1].Text != "order.paid" {
			t.Errorf("got %+v", got)
		}
		s.AwaitDepth("work", 3)

		like := s.start("groups", "work", "--like", "tap:work", "--limit", "1").hasSaid("tapping ")
		s.Publish("events", "order.placed", orders(0, 1000)...)
		like.wait().Exits(0).Says("1,000 good messages")
	})
}

func TestATapEndsWithTheBindingThatItCopied(t *testing.T) {
	eachLiveShop(t, func(t *testing.T, s liveShop) {
		// Neither may take the other's binding for a real one.
		taps := []*process{s.tap("--exchange", "events", "--out", "good.jsonl"), s.tap("--exchange", "events", "--key", "order.*")}
		s.run(0, "queues", "--all").Hides("acemq-tui.tap")
		s.run(0, "doctor")
		s.Publish("events", "order.placed", orders(0, 3)...)
		if err := s.Channel().QueueUnbind("work", "order.*", "events", nil); err != nil {
			t.Fatal(err)
		}
		for _, tap := range taps {
			tap.wait().Exits(3).Says("no binding is left", "read 3 messages")
		}
		s.Publish("events", "order.placed", orders(3, 2)...)
		s.AwaitDepth("unrouted", 2)
		s.run(0, "groups", "unrouted", "--like", "good.jsonl").Says("3 good messages")
	})
}

func TestTheEndOfATapHasNoPublisherNacked(t *testing.T) {
	eachLiveShop(t, func(t *testing.T, s liveShop) {
		for range 5 {
			tap, ch := s.tap("work", "--limit", "100"), s.Channel()
			if err := ch.Confirm(false); err != nil {
				t.Fatal(err)
			}
			for sent := 0; sent < 20_000 && !strings.Contains(tap.stderr.String(), "read 100"); sent++ {
				if confirm, err := ch.PublishWithDeferredConfirm("events", "order.placed", false, false, amqp.Publishing{}); err != nil || !confirm.Wait() {
					t.Fatalf("message %d was not confirmed: %v", sent, err)
				}
			}
			tap.wait().Exits(0)
		}
	})
}

func TestAKilledTapHasNoPublisherNackedAndLeavesNothing(t *testing.T) {
	eachLiveShop(t, func(t *testing.T, s liveShop) {
		ch := s.Channel()
		if err := ch.Confirm(false); err != nil {
			t.Fatal(err)
		}
		for range 4 {
			tap := s.tap("work")
			for sent := range 300 {
				if sent == 20 {
					_ = tap.Process.Kill()
				}
				if confirm, err := ch.PublishWithDeferredConfirm("events", "order.placed", false, false, amqp.Publishing{}); err != nil || !confirm.Wait() {
					t.Fatalf("message %d was not confirmed: %v", sent, err)
				}
			}
			tap.wait()
		}
		s.awaitNoTap()
	})
}

func TestUITapsAQueue(t *testing.T) {
	s := oneShop(t, "classic")
	s.Exchange("news", "fanout", nil)
	s.Queue("zine", "classic", nil)
	s.Bind("zine", "news", "")
	ui := s.ui().sees("zine")
	ui.press("/", "zine", enter).sees("/zine").press("t").sees("Waiting for traffic", "cannot see")
	s.Publish("news", "", orders(0, 3)...)
	ui.sees("tapping: 3 messages").press("r").sees("a tap has only copies").press("L").sees("ended: 3 messages; 0 dropped").quit()
	s.holds("zine", ids(3))
}
