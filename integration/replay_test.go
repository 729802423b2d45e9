package integration

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func everyHeaderType() amqp.Table {
	return amqp.Table{
		"bool": true, "int8": int8(-8), "uint8": uint8(200), "int16": int16(-16), "uint16": uint16(60000), "int32": int32(-32),
		"uint32": uint32(4e9), "int64": int64(9007199254740993), "float32": float32(1.5), "float64": 2.25,
		"decimal": amqp.Decimal{Scale: 2, Value: 1999}, "string": "caf\xe9", "bytes": []byte{0xff, 0}, "void": nil,
		"time": time.Unix(1798167600, 0), "array": []any{int32(1), "two", nil}, "table": amqp.Table{"nested": int16(5)},
	}
}

func TestReplayReachesOnlyTheQueueThatFailed(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 600)
		for i := range all {
			all[i].Headers = everyHeaderType()
		}
		service := func(n int) string { return []string{billing, shipping}[n/150%2] }
		for n := 0; n < len(all); n += 150 {
			s.fail(service(n), all[n:n+150]...)
		}

		result, _ := s.change(0, "replay", dlq, "--where", "body.third == 0")
		if result.Matched != 200 || result.Moved != 200 || result.Stayed != 0 || result.InDoubt == nil || len(result.InDoubt) > 0 {
			t.Errorf("result: %+v", result)
		}
		for name, key := range keys {
			for _, d := range s.holds(name, ids(600, func(n int) bool { return n%3 == 0 && service(n) == name })) {
				for header, want := range everyHeaderType() {
					if got, ok := d.Headers[header]; !ok || !reflect.DeepEqual(got, want) {
						t.Fatalf("header %s is %#v, want %#v", header, got, want)
					}
				}
				if d.RoutingKey != key || d.Headers["x-death"] != nil || d.Headers["acemq-replayed-from"] != dlq {
					t.Fatalf("%s got key %q and headers %v", name, d.RoutingKey, d.Headers)
				}
			}
		}
		s.holds(audit, nil)
		s.holds(dlq, ids(600, func(n int) bool { return n%3 != 0 }))
	})
}

func TestAnEditChangesNothingElse(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const body = `{"currency":"EURO",  "ledger":9007199254740993,"amount":10.50}`
		all := orders(0, 300)
		for i := range all {
			all[i].Body = []byte(body)
		}
		all[7].Body, all[7].ContentType = []byte("not JSON"), "text/plain"
		s.fail(billing, all...)

		s.run(0, "replay", dlq, "--all", "--set", "currency=EUR", "--dry-run").Says(`- body.currency: "EURO"`, `+ body.currency: "EUR"`, "299")
		if result, _ := s.change(3, "replay", dlq, "--all", "--set", "curency=EUR"); result.Moved != 0 || result.Stayed != 300 {
			t.Errorf("a mistyped path: %+v", result)
		}
		result, _ := s.change(3, "replay", dlq, "--all", "--set", "currency=EUR")
		for _, d := range s.holds(billing, ids(300, func(n int) bool { return n != 7 })) {
			if want := strings.Replace(body, "EURO", "EUR", 1); string(d.Body) != want {
				t.Fatalf("body %s, want %s", d.Body, want)
			}
		}
		s.holds(dlq, []string{"m7"})

		s.run(4, "undo", result.Run, "--yes").Says("cannot be recalled", "export --run")
		if originals := s.read("peek", "--run", result.Run); len(originals) != 299 || originals[0].Text != body {
			t.Errorf("the journal has %d originals", len(originals))
		}
	})
}

func TestTransformAndHeaderEdits(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 3)...)
		s.change(0, "replay", dlq, "--id", "m1", "--transform", "sed s/EURO/USD/", "--set-header", "try:=2", "--set-property", "type=fixed")
		d := s.holds(billing, []string{"m1"})[0]
		if string(d.Body) != `{"n":1,"third":1,"currency":"USD"}` || fmt.Sprint(d.Headers["try"]) != "2" || d.Type != "fixed" {
			t.Errorf("got %s, %v, type %q", d.Body, d.Headers, d.Type)
		}
		s.run(3, "replay", dlq, "--all", "--transform", "exit 7", "--yes").Says("the edit failed")
		s.holds(dlq, []string{"m0", "m2"})
	})
}

func TestARefusedMessageStays(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 20, "x-overflow": "reject-publish"})
		blind := s.with("ACEMQ_MANAGEMENT_URL=none")

		s.run(1, "replay", dlq, "--all", "--yes", "--to-queue", "biling").Says(`"biling" does not exist`)
		s.run(3, "replay", dlq, "--all", "--yes", "--redirect", "billing=biling").Says(`"biling" does not exist`)
		s.run(1, "replay", dlq, "--all", "--yes", "--to-exchange", "nowhere").Says(`exchange "nowhere" does not exist`)
		unbound := []string{"replay", dlq, "--all", "--yes", "--to-exchange", "dlx", "--routing-key", "unbound"}
		s.run(3, unbound...).Says("300 of 300 stayed", "no queue is bound")
		unbound = append(unbound, "--assume", s.assumption(), "--spend-delivery")
		blind.run(4, unbound...).Says("--allow unknown-route")
		blind.run(3, append(unbound, "--allow", "unknown-route")...).Says("300 of 300 stayed", "returned them as unroutable")
		s.run(4, "replay", dlq, "--all", "--yes", "--to-queue", dlq).Says("the queue that they are in")

		result, out := s.change(3, "replay", dlq, "--all", "--to-queue", "small")
		out.Says("280 of 300 stayed", `"small" refused them`, "limit of 20", "acemq-tui resume "+result.Run)
		if len(result.InDoubt) > 0 {
			t.Errorf("in doubt: %v", result.InDoubt)
		}
		s.holds("small", ids(20))
		if result, _ = s.change(3, "resume"); result.Moved != 40 || result.Matched != 300 {
			t.Errorf("after resume: %+v", result)
		}
		s.holds("small", ids(40)[20:])
		s.holds(dlq, ids(300)[40:])
	})
}

func TestAReplayDoesNotPushMessagesOutOfItsTarget(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 30)...)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 20})
		s.run(3, "replay", dlq, "--all", "--yes", "--to-queue", "small").Says("10 of 30 stayed", "drop-head", "--allow full-target")
		s.run(4, "replay", dlq, "--all", "--yes", "--to-queue", "small")
		s.change(0, "replay", dlq, "--limit", "1", "--to-queue", "small", "--force")
		s.holds("small", ids(21)[1:])
	})
}

func TestAReplayToABrokenConsumerEnds(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 1500)...)
		seen := s.consume(false)
		for round := 1; round <= 2; round++ {
			if result, _ := s.change(0, "replay", dlq, "--all"); result.Moved != 1500 {
				t.Fatalf("round %d: %+v", round, result)
			}
			s.AwaitDepth(dlq, 1500)
			if got := seen(); len(got) != round*1500 {
				t.Fatalf("round %d: the consumer has had %d", round, len(got))
			}
		}
		if m := s.read("peek", dlq, "--where", "replays == 2", "--limit", "1")[0]; m.Origin.Exchange != "events" || m.Origin.RoutingKey != keys[billing] {
			t.Errorf("the first route is forgotten: %+v", m.Origin)
		}
		s.holds(dlq, ids(1500))
	})
}

func TestAwkwardMessages(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.Queue("bystander", "classic", nil)
		all := orders(0, 300)
		all[0].UserId = "guest"
		all[1].Headers = amqp.Table{"CC": []any{"bystander"}}
		all[2].ReplyTo = "amq.rabbitmq.reply-to.g1h2AA5yZXBseUAxMjM0NTY3OAAAAAEAAAAAZQAAAA==.AAAAAAAAAAAAAAAAAAAAAA=="
		all[3].Headers = amqp.Table{"big": strings.Repeat("x", 100_000)}
		all[4].Body = nil
		for i := 5; i < 10; i++ {
			all[i] = amqp.Publishing{Body: []byte("twin")}
		}
		s.fail(billing, all...)
		other := s.as(".*", ".*", ".*")

		other.change(0, "park", dlq, "--all")
		other.change(0, "replay", "orders.parked", "--limit", "7")
		result, out := other.change(0, "replay", "orders.parked", "--all")
		got := s.Drain(billing)
		if len(got) != 300 || result.Moved != 293 {
			t.Fatalf("%d arrived: %s", len(got), out)
		}
		if got[0].UserId != "" || !strings.Contains(fmt.Sprint(got[0].Headers), "guest") {
			t.Errorf("user_id %q, headers %v", got[0].UserId, got[0].Headers)
		}
		for i, d := range got {
			if d.MessageId != all[i].MessageId || string(d.Body) != string(all[i].Body) || d.ReplyTo != all[i].ReplyTo ||
				d.Headers["big"] != all[i].Headers["big"] || d.Headers["CC"] != nil || d.RoutingKey != keys[billing] {
				t.Errorf("message %d arrived as %.300v", i, fmt.Sprint(d))
			}
		}
		s.holds("bystander", nil)

		s.fail(billing, orders(0, 1)...)
		s.run(3, "replay", dlq, "--all", "--yes", "--set-property", "reply_to=amq.rabbitmq.reply-to").Says("reply_to")
		s.holds(dlq, ids(1))
	})
}

func TestASecondFailureMustNotGoAstray(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 5)...)
		s.Queue("stray", "classic", nil)
		s.Bind("stray", "dlx", billing)
		s.run(4, "replay", dlq, "--all", "--yes").Says("would also reach stray", "--allow second-failure")

		s.Queue(keys[billing], "classic", nil) // The key can no longer be kept.
		if _, err := s.Channel().QueueDelete("stray", false, false, false); err != nil {
			t.Fatal(err)
		}
		s.run(4, "replay", dlq, "--all", "--yes").Says("would reach no queue")
		s.change(0, "replay", dlq, "--all", "--force")
		if d := s.holds(billing, ids(5))[0]; d.RoutingKey != billing {
			t.Errorf("key %q", d.RoutingKey)
		}
		s.holds(keys[billing], nil)
	})
}

func TestAnOriginThatIsGone(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 4)...)
		if _, err := s.Channel().QueueDelete(billing, false, false, false); err != nil {
			t.Fatal(err)
		}
		s.run(0, "replay", dlq, "--all", "--dry-run").Says("no longer exists", `exchange "events"`, "now reaches audit", "--via-exchange")
		s.run(0, "replay", dlq, "--all", "--dry-run", "--via-exchange").Says("which reaches audit")
		s.change(0, "replay", dlq, "--limit", "2", "--via-exchange")
		s.holds(audit, ids(2))
		s.change(0, "replay", dlq, "--all", "--redirect", billing+"="+shipping)
		s.holds(shipping, ids(4)[2:])
	})
}

func TestAceMQReplayFollowsItsSpec(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("orders", "quorum", nil)
		s.Queue("orders.retry.40s", "classic", nil)
		s.Publish("", dlq, amqp.Publishing{MessageId: "a", Body: []byte("{}"), Headers: amqp.Table{
			"x-acemq-id": "a", "x-acemq-attempt": int32(5), "x-acemq-error": "exhausted 5 attempts: Timeout: slow", "x-acemq-future": true,
		}})
		s.run(4, "peek", "orders.retry.40s").Says("retry rung")
		s.run(4, "replay", dlq, "--all", "--yes", "--to-queue", "orders.retry.40s").Says("retry rung")
		s.change(0, "park", dlq, "--all")
		replayed, _ := s.change(0, "replay", "orders.parked", "--all")

		d := s.holds("orders", []string{"a"})[0]
		if _, err := time.Parse("2006-01-02T15:04:05.000Z", fmt.Sprint(d.Headers["acemq-replayed-at"])); err != nil {
			t.Error(err)
		}
		delete(d.Headers, "acemq-replayed-at")
		delete(d.Headers, "x-delivery-count")
		want := "map[acemq-replay-count:1 acemq-replay-run:" + replayed.Run + " acemq-replayed-from:orders.parked x-acemq-attempt:1 x-acemq-future:true x-acemq-id:a]"
		if got := fmt.Sprint(d.Headers); got != want || d.RoutingKey != "orders" {
			t.Errorf("key %q, headers\n%s, want\n%s", d.RoutingKey, got, want)
		}
	})
}

func TestJMSDestinations(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 2)...)
		s.Exchange("jms.durable.queues", "direct", nil)
		s.Bind(shipping, "jms.durable.queues", shipping)
		s.run(0, "replay", dlq, "--all", "--dry-run", "--to-jms", "queue://shipping").Says("a plain body would reach a JMS consumer")
		s.change(0, "replay", dlq, "--all", "--to-jms", "queue://shipping?amqp=true")
		if d := s.holds(shipping, ids(2))[0]; d.Headers["JMSType"] != "TextMessage" {
			t.Errorf("headers %v", d.Headers)
		}
	})
}
