package integration

import (
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

var poison = amqp.Publishing{MessageId: "poison", DeliveryMode: amqp.Persistent, ContentType: "application/json", Body: []byte(`{"bad":true}`)}

// workers consume a queue. They handle every message but the poison, which they return after a pause.
type workers struct {
	mu       sync.Mutex
	handled  map[string]int
	returned int
}

func startWorkers(t *testing.T, v *brokertest.Vhost, queue string, count, prefetch int, pause time.Duration) *workers {
	w := &workers{handled: map[string]int{}}
	conn := v.Connect()
	t.Cleanup(func() { _ = conn.Close() })
	for range count {
		ch, err := conn.Channel()
		if err != nil || ch.Qos(prefetch, 0, false) != nil {
			t.Fatal("no channel:", err)
		}
		deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			for d := range deliveries {
				w.work(d, pause)
			}
		}()
	}
	return w
}

func (w *workers) work(d amqp.Delivery, pause time.Duration) {
	if d.MessageId == poison.MessageId {
		time.Sleep(pause)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if d.MessageId == poison.MessageId {
		w.returned++
		_ = d.Nack(false, true) // The test has ended.
		return
	}
	w.handled[d.MessageId]++
	_ = d.Ack(false)
}

func (w *workers) await(t *testing.T, what string, reached func() bool) {
	t.Helper()
	brokertest.Eventually(t, what, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return reached()
	})
}

func (w *workers) handleOnce(t *testing.T, count int) {
	t.Helper()
	w.await(t, "every healthy message", func() bool { return len(w.handled) == count })
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, times := range w.handled {
		if times != 1 {
			t.Errorf("%s was handled %d times", id, times)
		}
	}
}

var catching = []string{"--catch", "20s", "--allow", "live-queue"}

func TestAPoisonMessageIsCaughtAndParkedUnderLiveConsumers(t *testing.T) {
	for name, c := range map[string]struct{ workers, prefetch int }{"one at a time": {1, 1}, "several": {3, 20}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
				o := newOperator(t, v)
				v.Queue("work", queueType, nil)
				w := startWorkers(t, v, "work", c.workers, c.prefetch, 500*time.Millisecond)
				v.Publish("", "work", append([]amqp.Publishing{poison}, orders(0, 200)...)...)

				park := o.start(append([]string{"park", "work", "--where", "body.bad == true", "--yes", "-o", "json"}, catching...)...)
				sent := 200
				for ; sent < 2000 && !strings.Contains(park.stdout.String(), "moved"); sent += 10 {
					v.Publish("", "work", orders(sent, 10)...)
				}
				out := park.wait().Exits(0)
				result := sim.Decode[runResult](out)
				if w.handleOnce(t, sent); result.Moved != 1 || v.Depth("work.parked") != 1 {
					t.Fatalf("want only the poison parked: %s", out)
				}
				if kept := o.read("peek", "--run", result.Run); len(kept) != 1 || kept[0].MessageID != "poison" {
					t.Errorf("want its original kept, got %+v", kept)
				}
				before := 0
				w.await(t, "the count", func() bool { before = w.returned; return true })
				o.change(0, "undo", result.Run)
				w.await(t, "the poison again", func() bool { return w.returned > before })
			})
		})
	}
}

func TestACatchTellsALoopFromABacklogThatWasLookedAt(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		o := newOperator(t, v)
		v.Queue("work", "classic", nil)
		w := startWorkers(t, v, "work", 1, 1, 100*time.Millisecond)
		v.Publish("", "work", append([]amqp.Publishing{poison}, orders(0, 100)...)...)

		o.run(4, "peek", "work", "--catch", "1s").Says("--allow live-queue", "Nothing was taken")
		o.run(2, append([]string{"discard", "work", "--all", "--yes"}, catching...)...).Says("--id", "peek work --catch")
		_, out := o.change(3, "discard", "work", "--id", "nobody", "--catch", "300ms", "--allow", "live-queue")
		out.Says("nothing was caught", "within 300ms")

		// Every message is now marked as redelivered.
		caught := o.read(append([]string{"peek", "work"}, catching...)...)
		if len(caught) != 1 || caught[0].MessageID != "poison" {
			t.Fatalf("got %+v", caught)
		}
		o.run(0, append([]string{"discard", "work", "--id", caught[0].ID, "--save-plan", "plan.json"}, catching...)...)
		if result, out := o.change(0, "apply", "plan.json"); result.Moved != 1 {
			t.Fatal(out)
		}
		w.handleOnce(t, 100)
	})
}

// The peek gets the message at its last delivery, so the queue would drop it if it were returned.
func TestACatchRenewsOnlyTheMessageThatNeedsIt(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		if v.AtLeast(4, 3) {
			t.Skip("a nack spends no delivery")
		}
		v.Queue("work", "quorum", amqp.Table{"x-delivery-limit": 4})
		v.Publish("", "work", poison)
		for range 3 {
			v.Consume("work", 1, func(d amqp.Delivery) error { return d.Nack(false, true) })
		}
		ch := v.Channel()
		v.Hold(ch, "work", 1)
		v.Publish("", "work", orders(0, 5)...)
		peek := newOperator(t, v).start(append([]string{"peek", "work", "--id", "poison"}, catching...)...)
		v.AwaitDepth("work", 0)
		_ = ch.Close()
		peek.wait().Exits(0).Says("6 messages, 1 caught", "1 message put back").Hides("protect")

		v.AwaitDepth("work", 6)
		for _, d := range v.Drain("work") {
			if renewed := !d.Redelivered; renewed != (d.MessageId == "poison") {
				t.Errorf("%s: renewed is %t", d.MessageId, renewed)
			}
		}
	})
}

func TestNothingIsCaughtBesideASingleActiveConsumer(t *testing.T) {
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		v.Queue("work", queueType, amqp.Table{"x-single-active-consumer": true})
		startWorkers(t, v, "work", 1, 1, 0)
		newOperator(t, v).run(4, append([]string{"peek", "work"}, catching...)...).Says("Stop that consumer", "leave out --catch")
	})
}

func TestUIShowsALoopAndCatchesItsMessage(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue("zine", "classic", nil)
	w := startWorkers(t, s.Vhost, "zine", 1, 1, 20*time.Millisecond)
	s.Publish("", "zine", append([]amqp.Publishing{poison}, orders(0, 20)...)...)
	brokertest.Eventually(t, "the loop", func() bool {
		time.Sleep(500 * time.Millisecond) // The statistics take seconds.
		return strings.Contains(s.run(0, "queues").Stdout, "requeue loop")
	})
	s.run(3, "doctor").Says("zine: it has a requeue loop", "peek zine --catch 10s --allow live-queue")

	ui := s.ui().sees("1 requeue loop")
	ui.press("/", "zine", enter).sees("c catches one").press("c").sees("Catch in zine").press(enter).sees("y looks anyway")
	ui.sees("y look anyway").press("y").sees("1 caught", "poison").press("p").sees("Park 1 message").agrees()
	w.handleOnce(t, 20)
	s.AwaitDepth("zine.parked", 1)
}
