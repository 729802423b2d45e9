package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// eachTarget runs a test for each type of a queue named "work" with these arguments. The dead-letter queue is classic.
func eachTarget(t *testing.T, args amqp.Table, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		s := newShop(t, v, "classic", nil)
		s.Queue("work", queueType, args)
		test(t, s)
	})
}

// worker is a consumer that needs some time for each message.
type worker struct {
	*amqp.Channel
	handled transcript
}

// work starts a worker. One that needs a negative time is stuck, and acknowledges nothing.
func (s *shop) work(queue string, prefetch int, each time.Duration) *worker {
	s.tb.Helper()
	w := &worker{Channel: s.Channel()}
	if err := w.Qos(prefetch, 0, false); err != nil {
		s.tb.Fatal(err)
	}
	deliveries, err := w.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		s.tb.Fatal(err)
	}
	go func() {
		for d := range deliveries {
			time.Sleep(each)
			if each >= 0 && d.Ack(false) == nil {
				fmt.Fprintln(&w.handled, d.MessageId)
			}
		}
	}()
	return w
}

func (w *worker) ids() []string { return strings.Fields(w.handled.String()) }

// gets waits until the worker has handled the last of these messages, and fails unless it has had them all in order.
func (w *worker) gets(tb testing.TB, want []string) {
	tb.Helper()
	brokertest.Eventually(tb, "the worker has the last message", func() bool { return slices.Contains(w.ids(), want[len(want)-1]) })
	if got := w.ids(); !slices.Equal(got, want) {
		tb.Fatalf("the worker had %d of %d messages: %.300v", len(got), len(want), got)
	}
}

func (s *shop) policy(pattern, definition string) {
	s.API("PUT", "policies/"+s.Name+"/targets", fmt.Sprintf(`{"pattern":%q,"apply-to":"queues","definition":%s}`, pattern, definition), nil)
}

func TestANewParkingQueueIsHeldToThePoliciesThatItGets(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 500)...)
		s.policy(`parked$`, `{"message-ttl":60000}`)
		s.run(4, "park", dlq, "--all", "--yes").Says("would expire there after 1m", "--allow expiry")
		s.policy(`parked$`, `{"max-length":100}`)
		s.run(0, "park", dlq, "--all", "--dry-run").Says("park 100 messages")
		s.run(3, "park", dlq, "--all", "--yes").Says("400 of 500 stayed", "--allow full-target")
		s.holds(parked, ids(100))
		s.holds(dlq, ids(500)[100:])
	})
}

func TestALookAtAFullParkingQueueIsNoRoom(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 100}, func(t *testing.T, s *shop) {
		s.Publish("", "work", orders(1000, 100)...)
		s.Publish("", dlq, orders(0, 300)...)
		look := s.work("work", 1000, -1)
		s.AwaitDepth("work", 0)
		s.run(4, "park", dlq, "--all", "--to-queue", "work", "--yes", "--timeout", "2s").Says("--allow full-target")
		if err := look.Close(); err != nil {
			t.Fatal(err)
		}
		s.holds("work", ids(1100)[1000:])
		s.holds(dlq, ids(300))
	})
}

func TestAReplayWaitsForTheSlowConsumerOfALimitedTarget(t *testing.T) {
	for name, args := range map[string]amqp.Table{
		"by count":         {"x-max-length": 50},
		"by size":          {"x-max-length-bytes": 2000},
		"refusing":         {"x-max-length": 50, "x-overflow": "reject-publish"},
		"by time":          {"x-message-ttl": 1000},
		"by count or time": {"x-max-length": 50, "x-message-ttl": 60_000},
	} {
		t.Run(name, func(t *testing.T) {
			eachTarget(t, args, func(t *testing.T, s *shop) {
				s.Publish("", dlq, orders(0, 300)...)
				w := s.work("work", 5, 10*time.Millisecond)
				s.change(0, "replay", dlq, "--all", "--to-queue", "work")
				w.gets(t, ids(300))
			})
		})
	}
}

func TestAReplayWithoutTheAPIWaitsForASlowConsumer(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 20}, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 100)...)
		w := s.work("work", 1, 5*time.Millisecond)
		s.with("ACEMQ_MANAGEMENT_URL=none").change(0, "replay", dlq, "--all", "--to-queue", "work", "--assume", "classic")
		w.gets(t, ids(100))
	})
}

func TestAnOrdinaryReplayIntoALimitedQueueNeedsNoFlag(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 500, "x-message-ttl": 600_000}, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 5000)...)
		w := s.work("work", 0, 0)
		s.change(0, "replay", dlq, "--all", "--to-queue", "work")
		w.gets(t, ids(5000))
	})
}

func TestAStuckConsumerThatLeavesPushesNothingOut(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 100}, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 300)...)
		w := s.work("work", 0, -1)
		result, out := s.change(3, "replay", dlq, "--all", "--to-queue", "work", "--timeout", "7s")
		out.Says("has had no room", "acemq-tui resume")
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		s.holds("work", ids(result.Moved))
		s.holds(dlq, ids(300)[result.Moved:])
	})
}

func TestTwoRunsAtOncePushNothingOut(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 500}, func(t *testing.T, s *shop) {
		s.Queue("other.dlq", "classic", nil)
		s.Publish("", dlq, orders(0, 500)...)
		s.Publish("", "other.dlq", orders(500, 500)...)
		first := s.start("replay", dlq, "--all", "--to-queue", "work", "--yes")
		second := newOperator(t, s.Vhost).start("replay", "other.dlq", "--all", "--to-queue", "work", "--yes")
		said := fmt.Sprint(first.wait(), second.wait())
		if moved, left := s.Depth("work"), s.Depth(dlq)+s.Depth("other.dlq"); moved != 500 || left != 500 {
			t.Errorf("the target has %d, and the sources %d: %s", moved, left, said)
		}
	})
}

func TestALimitThatComesDuringARunIsKept(t *testing.T) {
	eachTarget(t, nil, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 200)...)
		j, p := s.tail(), s.start("replay", dlq, "--all", "--to-queue", "work", "--rate", "25", "--yes")
		j.await(t, "it has moved something", func() bool { return len(j.settled) > 0 })
		s.policy("^work$", `{"max-length":100}`)
		p.wait().Exits(3)
		s.holds("work", ids(100))
	})
}

func TestNothingIsSentToExpire(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 5)...)
		s.Exchange("unbound", "direct", nil)
		for name, args := range map[string]amqp.Table{
			"ttl":       {"x-message-ttl": 60_000},
			"dead-end":  {"x-message-ttl": 60_000, "x-dead-letter-exchange": "unbound"},
			"temporary": {"x-expires": 600_000},
		} {
			s.Queue(name, "classic", args)
			s.run(4, "replay", dlq, "--all", "--to-queue", name, "--yes").Says("has no consumer", "--allow expiry")
			s.holds(name, nil)
		}
		s.Queue("plain", "classic", nil)
		s.run(4, "replay", dlq, "--all", "--to-queue", "plain", "--set-property", "expiration=60000", "--yes").Says("--allow expiry")

		s.Queue("caught", "classic", amqp.Table{"x-message-ttl": 60_000, "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": keys[billing]})
		s.change(0, "replay", dlq, "--limit", "2", "--to-queue", "caught")
		s.run(4, "replay", dlq, "--all", "--to-queue", "ttl", "--yes", "--allow", "full-target")
		s.change(0, "replay", dlq, "--all", "--to-queue", "ttl", "--allow", "expiry")
		s.holds("ttl", ids(5)[2:])
	})
}

func TestAStuckConsumerIsNotFedUntilAllHaveExpired(t *testing.T) {
	eachTarget(t, amqp.Table{"x-message-ttl": 1000}, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 200)...)
		s.work("work", 1, -1)
		result, out := s.change(3, "replay", dlq, "--all", "--to-queue", "work")
		if out.Says("have taken nothing", "--allow expiry"); result.Moved > 5 {
			t.Errorf("%d were sent", result.Moved)
		}
	})
}

func TestAFullQueueThatDeadLettersWhatItRefusesIsSentNothing(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Queue("work", "classic", amqp.Table{
			"x-max-length": 5, "x-overflow": "reject-publish-dlx", "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": keys[billing],
		})
		s.Publish("", dlq, orders(0, 20)...)
		s.run(3, "replay", dlq, "--all", "--to-queue", "work", "--yes").Says("15 of 20 stayed", "dead-letter a copy")
		s.work("work", 1, -1)
		s.run(4, "replay", dlq, "--all", "--to-queue", "work", "--yes", "--timeout", "1s").Says("--allow full-target")
		s.holds(dlq, ids(20)[5:])
	})
}

func TestPublishPushesNothingOutOfAQueueWithAStuckConsumer(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Queue("work", "classic", amqp.Table{"x-max-length": 2})
		s.work("work", 1, -1)
		s.Publish("", "work", orders(0, 1)...)
		s.Publish("", "work", orders(1, 2)...)
		s.run(4, "publish", "--body", "x", "--to-queue", "work", "--yes").Says("--allow full-target")
		s.holds("work", ids(3)[1:])
	})
}

func TestATransientMessageIsParkedAsPersistent(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		transient := orders(0, 2)
		transient[0].DeliveryMode, transient[1].DeliveryMode = amqp.Transient, amqp.Transient
		s.fail(billing, transient...)
		id := s.read("peek", dlq)[0].ID
		s.change(0, "park", dlq, "--all")
		s.run(0, "groups", parked, "--rotate")
		if got := s.read("peek", parked)[0].ID; got != id {
			t.Errorf("parked, its id is %s and not %s", got, id)
		}
		s.change(0, "replay", parked, "--limit", "1")
		if d := s.holds(billing, ids(1))[0]; d.DeliveryMode != amqp.Transient || d.Headers["acemq-kept-delivery-mode"] != nil {
			t.Errorf("replayed with mode %d and the headers %v", d.DeliveryMode, d.Headers)
		}
		if d := s.holds(parked, ids(2)[1:])[0]; d.DeliveryMode != amqp.Persistent {
			t.Errorf("parked with mode %d", d.DeliveryMode)
		}
	})
}

// The plugin is not in every build of the broker. Its exchange returns a message that it has stored, just as
// an exchange with no binding does, so the API is made to describe one of those as the plugin's.
func TestAMessageThatAnExchangeDelaysCountsAsSent(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Exchange("later", "direct", nil)
		api, err := url.Parse(s.ManagementURL())
		if err != nil {
			t.Fatal(err)
		}
		paths := http.NewServeMux()
		paths.Handle("/", httputil.NewSingleHostReverseProxy(api))
		for path, answer := range map[string]string{
			"/api/exchanges/{vhost}/later":                 `{"name":"later","type":"x-delayed-message","arguments":{"x-delayed-type":"fanout"}}`,
			"/api/exchanges/{vhost}/later/bindings/source": `[{"source":"later","destination":"audit","destination_type":"queue"}]`,
		} {
			paths.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		}
		server := httptest.NewServer(paths)
		defer server.Close()
		o := s.with("ACEMQ_MANAGEMENT_URL=" + server.URL)
		toLater := []string{"--to-exchange", "later", "--routing-key", "k", "--set-header", "x-delay:=60000"}

		s.Publish("", dlq, orders(0, 4)...)
		o.run(3, "replay", dlq, "--all", "--to-exchange", "later", "--routing-key", "k", "--yes").Says("unroutable")
		o.change(0, append([]string{"replay", dlq, "--limit", "3"}, toLater...)...)
		o.change(0, append([]string{"publish", "--body", "x"}, toLater...)...)
		blind := s.with("ACEMQ_MANAGEMENT_URL=none")
		if result, out := blind.change(3, append([]string{"replay", dlq, "--all", "--assume", "classic", "--allow", "unknown-route"}, toLater...)...); len(result.InDoubt) != 1 {
			t.Errorf("it may arrive later: %s", out)
		}
		s.holds(dlq, []string{"m3"})
	})
}

func TestAReplayLeavesRoomForBurstsOfLiveWork(t *testing.T) {
	eachTarget(t, amqp.Table{"x-max-length": 100}, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 400)...)
		w := s.work("work", 1, 10*time.Millisecond)
		p := s.start("replay", dlq, "--all", "--to-queue", "work", "--yes")
		for burst := range 3 {
			brokertest.Eventually(t, "the worker has got further", func() bool { return len(w.ids()) > 10+burst*150 })
			s.Publish("", "work", orders(400+burst*50, 50)...)
			last := fmt.Sprint("m", 449+burst*50)
			brokertest.Eventually(t, "the worker is done with the burst", func() bool { return slices.Contains(w.ids(), last) })
		}
		p.wait().Exits(0)
		brokertest.Eventually(t, "the worker has had every message", func() bool { return len(w.ids()) == 550 })
	})
}

// From RabbitMQ 4.4 a quorum queue would confirm the copy, and hide it.
func TestACopyIsNotHiddenByItsDeliveryTime(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("later", "quorum", nil)
		scheduled := orders(0, 3)
		for i, at := range []amqp.Table{
			{"x-opt-delivery-time": time.Now().Add(time.Hour).UnixMilli()}, {"x-opt-delivery-time": time.Now().Add(time.Hour)}, {"x-opt-delivery-time": int64(1.7e12)},
		} {
			scheduled[i].Headers = at
		}
		s.Publish("", dlq, scheduled...)
		s.run(0, "replay", dlq, "--all", "--to-queue", "later", "--dry-run").Says("2  remove x-opt-delivery-time")
		park, _ := s.change(0, "park", dlq, "--all", "--to-queue", "later")
		s.AwaitDepth("later", 3)
		if parked := s.read("peek", "later"); parked[0].Headers["x-opt-delivery-time"] == nil {
			t.Errorf("a parked message has lost its delivery time: %v", parked[0])
		}
		s.change(0, "undo", park.Run)
		s.change(0, "replay", dlq, "--all", "--to-queue", "later")
		if got := s.holds("later", ids(3)); got[0].Headers["x-opt-delivery-time"] != nil || got[2].Headers["x-opt-delivery-time"] == nil {
			t.Errorf("only the time that is yet to come must go: %v, %v", got[0].Headers, got[2].Headers)
		}
	})
}
