package integration

import (
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

const parks = `acemq_actions_total{action="park",rule="transient"}`

func accepting(_ *amqp.Channel, d amqp.Delivery) { _ = d.Ack(false) }

// handOn publishes a message to a queue in place of a delivery.
func handOn(ch *amqp.Channel, d amqp.Delivery, queue string, all ...amqp.Publishing) {
	for _, m := range all {
		_ = ch.Publish("", queue, false, false, m) // A failure shows in the depths.
	}
	_ = d.Ack(false)
}

func TestAStepIsNotChargedWithTheReplaysOfTheStepBefore(t *testing.T) {
	t.Parallel()
	for name, queues := range map[string][2]string{"own queues": {"pay.dlq", "ship.dlq"}, "one queue": {dlq, dlq}} {
		t.Run(name, func(t *testing.T) {
			s := oneShop(t, "classic")
			for i, step := range []string{"pay", "ship"} {
				s.Queue(queues[i], "classic", nil)
				s.Queue(step, "classic", into(queues[i]))
			}
			s.write(rulesFile, briskly+strings.Replace(retrying(`"0s", "0s", "0s"`), `"park"`, `"discard"`, 1))
			s.serve("pay", func(ch *amqp.Channel, d amqp.Delivery) {
				if d.Headers["acemq-replay-count"] != int32(3) {
					_ = d.Reject(false)
					return
				}
				handOn(ch, d, "ship", amqp.Publishing{MessageId: "parcel", Headers: d.Headers})
			})
			ship := s.serve("ship", rejecting)
			d := s.watching()
			s.Publish("", "pay", orders(0, 1)...)
			d.shows(`acemq_actions_total{action="discard",rule="transient"}`, 1)
			d.stop()
			if ship.total() != 4 {
				t.Errorf("the second step had %d tries, want its own 4", ship.total())
			}
		})
	}
}

func TestNoConsumerMakesARuleLoop(t *testing.T) {
	t.Parallel()
	var serial atomic.Int32
	marked := func(headers amqp.Table) amqp.Table {
		all := amqp.Table{"x-error": "timed out", "x-original-queue": billing}
		maps.Copy(all, headers)
		return all
	}
	changed := func(headers amqp.Table) amqp.Publishing {
		n := serial.Add(1)
		return amqp.Publishing{MessageId: fmt.Sprint("new", n), Body: fmt.Append(nil, n), Headers: headers}
	}
	const count = 3
	for name, c := range map[string]struct {
		handle      func(*amqp.Channel, amqp.Delivery)
		mostTries   int
		isUncounted bool
	}{
		"keeps the stamps every other time": {mostTries: 4, handle: func(ch *amqp.Channel, d amqp.Delivery) {
			if d.Headers["acemq-replay-count"] != int32(1) {
				d.Headers = nil
			}
			handOn(ch, d, dlq, amqp.Publishing{MessageId: d.MessageId, Body: d.Body, Headers: marked(d.Headers)})
		}},
		"both republishes and rejects": {mostTries: 5 * 2, handle: func(ch *amqp.Channel, d amqp.Delivery) {
			_ = ch.Publish("", dlq, false, false, amqp.Publishing{MessageId: d.MessageId, Body: d.Body, Headers: marked(d.Headers)})
			_ = d.Reject(false)
		}},
		"changes everything": {mostTries: 10, isUncounted: true, handle: func(ch *amqp.Channel, d amqp.Delivery) {
			handOn(ch, d, dlq, changed(marked(nil)))
		}},
		"makes two of one": {mostTries: 15, isUncounted: true, handle: func(ch *amqp.Channel, d amqp.Delivery) {
			handOn(ch, d, dlq, changed(marked(nil)), changed(marked(nil)))
		}},
		"retries as a new message, and rejects that": {mostTries: 2 * 25, isUncounted: true, handle: func(ch *amqp.Channel, d amqp.Delivery) {
			if d.Headers["acemq-replay-count"] == nil {
				_ = d.Reject(false)
				return
			}
			handOn(ch, d, billing, changed(nil))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := oneShop(t, "classic")
			s.Bind(dlq, "dlx", billing)
			s.Queue(parked, "classic", nil)
			hook := newReceiver(t, nil)
			s.write(rulesFile, briskly+retrying(`"0s", "0s", "0s"`)+hook.on("paused"))
			consumer := s.serve(billing, c.handle)
			s.Publish("events", keys[billing], orders(0, count)...)
			d := s.watching()
			brokertest.Eventually(t, "all are parked", func() bool {
				if consumer.total() > count*c.mostTries {
					t.Fatalf("%d messages have had %d tries", count, consumer.total())
				}
				before := consumer.total()
				d.passes(3)
				return s.Depth(parked) >= count && s.Depth(dlq) == 0 && consumer.total() == before
			})
			if c.isUncounted {
				if a := hook.gets(t, 1)[0]; a.Rule != "transient" || a.Target != billing {
					t.Errorf("the alert is %s", a.body)
				}
			}
			d.stop()
			t.Logf("%d tries, %d parked", consumer.total(), s.Depth(parked))
		})
	}
}

func TestASteadyFlowOfNewFailuresIsNoLoop(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+retrying(`"0s"`))
	s.serve(billing, accepting)
	d := s.watching()
	const count = 30
	for _, m := range erring(0, count, "timed out") {
		m.Headers["x-original-queue"] = billing
		s.Publish("", dlq, m)
		d.passes(1)
	}
	d.shows(`acemq_actions_total{action="replay",rule="transient"}`, count)
	d.shows(parks, 0)
	d.stop()
}

func TestAFailureThatReachesTwoQueuesIsReplayedFromOne(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue("all.dlq", "classic", nil)
	s.Bind("all.dlq", "dlx", keys[billing])
	s.write(rulesFile, briskly+retrying(`"0s", "0s"`))
	s.fail(billing, orders(0, 3)...)
	consumer := s.serve(billing, accepting)
	s.passOnce(0, "transient replay 3; transient park 3")
	brokertest.Eventually(t, "the consumer has them", func() bool { return consumer.total() == 3 })
}

// The rule accepts a full target, so each message that it sends is both refused and dead-lettered.
func TestATargetThatRefusesAndKeepsMultipliesNothing(t *testing.T) {
	s := oneShop(t, "classic")
	const count = 20
	s.Queue("full", "classic", into(dlq, "x-max-length", 0, "x-overflow", "reject-publish-dlx"))
	s.Queue(parked, "classic", nil)
	s.write(rulesFile, briskly+retrying(`"0s", "0s", "0s"`, `to_queue = "full"`, "force = true"))
	s.fail(billing, orders(0, count)...)
	d := s.watching()
	d.passes(25)
	d.logs("rule paused")
	d.stop()
	if copies := s.Depth(dlq) + s.Depth(parked); copies > 3*count {
		t.Errorf("%d messages have become %d", count, copies)
	}
}

func TestABacklogBeyondTheHoldCapIsNoLoop(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+retrying(`"0s"`))
	backlog := erring(0, 24, "timed out")
	for _, m := range backlog {
		m.Headers["x-original-queue"] = billing
	}
	s.Publish("", dlq, backlog...)
	s.serve(billing, accepting)
	d := s.watching("--max-held", "2")
	d.shows(s.series("acemq_dead_letters"), 0)
	d.shows(parks, 0)
	d.stop()
}

func TestAParkingQueueThatLeadsBackMakesNoLoop(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue(parked, "classic", into(billing, "x-message-ttl", 10))
	s.write(rulesFile, briskly+ruleFor("later", "size > 0", "park")+"force = true\n")
	consumer := s.serve(billing, func(ch *amqp.Channel, d amqp.Delivery) {
		handOn(ch, d, dlq, amqp.Publishing{Body: append(d.Body, ' '), Headers: amqp.Table{"x-error": "timed out"}})
	})
	s.Publish("", billing, orders(0, 2)...)
	d := s.watching()
	d.logs("a loop is ended")
	tries := consumer.total()
	d.passes(5)
	d.stop()
	if s.AwaitDepth(dlq, 2); consumer.total() != tries || tries > 20 {
		t.Errorf("there were %d tries, and then %d", tries, consumer.total())
	}
}

func TestACanaryKnowsAMessageThatHasLostItsStamps(t *testing.T) {
	s := oneShop(t, "classic")
	afresh := func(id string) amqp.Publishing {
		return amqp.Publishing{MessageId: id, Headers: amqp.Table{"x-error": "timed out", "x-original-queue": billing}}
	}
	for _, id := range ids(20) {
		s.Publish("", dlq, afresh(id))
	}
	consumer := s.serve(billing, func(ch *amqp.Channel, d amqp.Delivery) { handOn(ch, d, dlq, afresh(d.MessageId)) })
	s.write(rulesFile, briskly+retrying(`"0s"`, "canary = 2", `canary_wait = "1s"`))
	s.passOnce(3, "transient replay 2; transient stay 18")
	if consumer.total() != 2 {
		t.Errorf("the consumer has had %d messages", consumer.total())
	}
}
