package sim_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// This file is what goes on around the operators of a sequence: arrivals, targets that can lose messages, their
// consumers, live work, and colleagues with other tools.

const (
	// limited pushes out its oldest messages, and refusing turns the newest away.
	limited, refusing = "limited", "refusing"
	// expiring and vanishing can lose messages whatever a run does. Only the run's originals then have them.
	expiring, vanishing = "expiring", "vanishing"
	// liveWork has no consumer, and is fed by two delay queues.
	liveWork, shortDelay, longDelay = "mail", "mail.delayed", "mail.tomorrow"
	// These two are the same again, with names that give nothing away. So plainWork looks like a dead-letter queue.
	plainWork, plainDelay = "mailer", "outbox"
	// relay is an exchange that leads to the queue of the same name, until it is declared anew.
	relay = "relay"
)

// drawShop gives five dead-letter queues in twelve a setting that makes it harder to hold.
func (q *sequence) drawShop(w *sim.World) *shop {
	arguments, autoDelete := amqp.Table{"x-queue-type": q.dlqType}, false
	switch q.random.IntN(12) {
	case 0:
		arguments["x-max-length"], arguments["x-overflow"] = 45, "reject-publish"
		q.canBeFull = true
	case 1:
		arguments["x-single-active-consumer"] = true
	case 2:
		if q.ranksByPriority = true; q.dlqType == "classic" {
			arguments["x-max-priority"] = 9
		}
	case 3:
		autoDelete = q.dlqType == "classic"
	case 4:
		arguments["x-message-ttl"] = 24 * 3600 * 1000 // Nothing lasts so long, but it would explain a message that is missing.
	}
	q.note("RabbitMQ %s, where %s has %v; auto-delete: %t; priorities: %t", w.Version, dlq, arguments, autoDelete, q.ranksByPriority)
	if _, err := w.Channel().QueueDeclare(dlq, true, autoDelete, false, false, arguments); err != nil {
		q.t.Fatal(err)
	}
	s := newShopAround(w, q.dlqType)
	// These are drawn apart, so that a seed's other choices are the same with any kinds.
	if w.AtLeast(4, 0) && !autoDelete && arguments["x-single-active-consumer"] == nil {
		s.kinds = pick(rand.New(rand.NewPCG(uint64(q.seed), math.MaxUint64)), "p", "p", "p", "n", "n", "u", "pn", "pd", "ppnnd", "uud")
		if s.kinds == "uud" && q.dlqType == "quorum" {
			s.kinds = "uup" // Under a delivery limit, such a queue has to be protected before long.
		}
		q.note("the orders are of the kinds %s", s.kinds)
	}
	return s
}

func (q *sequence) setUp() {
	q.hasTwins = !q.oneIn(3)
	if q.oneIn(2) {
		q.note("quorum queues have replicas")
		q.Broker.ClaimReplicas()
	}
	targetType := pick(q.random, "classic", "quorum")
	q.note("the targets are %s queues", targetType)
	q.declareUnlimited(limited, targetType, amqp.Table{"x-max-length": 12})
	q.declareUnlimited(refusing, targetType, amqp.Table{"x-max-length": 8, "x-overflow": "reject-publish"})
	q.declareUnlimited(expiring, targetType, amqp.Table{"x-message-ttl": 1500})
	q.Queue(liveWork, "classic", nil)
	for _, delay := range []string{shortDelay, longDelay} {
		q.Queue(delay, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": liveWork})
	}
	q.Queue(plainWork, "classic", nil)
	q.Queue(plainDelay, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": plainWork})
	q.delayLiveWork()
	if q.oneIn(3) {
		q.changeLimit()
	}
	// One comparison gets past only 32 decimals.
	if q.oneIn(25) || q.kinds == "pd" && q.oneIn(3) {
		q.arrive(dlq, q.between(100, 1500), longAgo) // These take several pages.
	}
}

// arrive adds orders, of which some are identical twins.
func (q *sequence) arrive(queue string, count int, failed time.Time) {
	all := q.orders(queue, count, failed)
	q.note("%d messages from %s arrive in %s", count, all[0].MessageId, queue)
	for i := 1; i < count; i++ {
		if q.hasTwins && q.oneIn(10) {
			all[i] = all[q.random.IntN(i)]
		} else if q.ranksByPriority && queue == dlq {
			all[i].Priority = pick[uint8](q.random, 0, 0, 3, 8)
		}
	}
	q.add(queue, all)
}

// delayLiveWork adds live messages. Most reach their work queue at once, and the others are still waiting.
func (q *sequence) delayLiveWork() {
	for _, delay := range []struct{ queue, expiration string }{{shortDelay, "1"}, {plainDelay, "1"}, {longDelay, "86400000"}} {
		for range 3 {
			id := fmt.Sprint("live", q.live.Total())
			q.live.Add(id)
			q.Broker.Publish(q.Name, "", delay.queue, amqp.Publishing{MessageId: id, Expiration: delay.expiration, DeliveryMode: amqp.Persistent})
		}
	}
}

// deleteVanishing returns a fault that deletes that queue, and may at once declare it again.
func (q *sequence) deleteVanishing() fault {
	q.awaitCalm()
	q.Queue(vanishing, "classic", nil)
	isReplaced := q.oneIn(2)
	return q.at(q.mishap("the target is deleted", func() {
		q.API("DELETE", "queues/"+q.Name+"/"+vanishing, "", nil)
		if isReplaced {
			q.Queue(vanishing, "classic", nil)
		}
	}))
}

// unbindRelay returns a fault after which the broker returns what is sent to that exchange.
func (q *sequence) unbindRelay() fault {
	q.awaitCalm()
	q.Exchange(relay, "fanout", nil)
	q.Queue(relay, "classic", nil)
	q.Bind(relay, relay, "")
	return q.at(q.mishap("the target is unbound", func() {
		ch := q.Channel()
		defer ch.Close()
		if err := errors.Join(ch.ExchangeDelete(relay, false, false), ch.ExchangeDeclare(relay, "fanout", true, false, false, false, nil)); err != nil {
			q.t.Error(err)
		}
	}))
}

// changeLimit may lower the delivery limit below the counts that the messages have.
func (q *sequence) changeLimit() {
	if q.breaksReaders() {
		return // One that has no delivery left is dropped by the first look that does not know its protocol.
	}
	if q.dlqType == "quorum" {
		q.awaitCalm()
		limit := pick(q.random, 2, 3, 5, 8, 20, 1000)
		q.note("a policy sets the delivery limit to %d", limit)
		q.setLimit(limit)
	}
}

func (s *shop) setLimit(limit int) {
	s.API("PUT", "policies/"+s.Name+"/limit", fmt.Sprintf(`{"pattern":"^%s$","definition":{"delivery-limit":%d}}`, dlq, limit), nil)
}

// wearOut has a colleague look at the whole queue with an ordinary tool, but never once too often. An
// operator comes next.
func (q *sequence) wearOut() {
	q.awaitCalm()
	if q.oneIn(2) {
		q.changeLimit()
	}
	looks := 0
	for most := q.between(1, 20); looks < most && q.dlqType == "quorum" && q.Depth(dlq) > 0 && q.spent() == nil && !q.breaksReaders(); looks++ {
		q.lookAsAnotherTool()
	}
	q.note("another tool looks at %s %d times", dlq, looks)
	j := q.newJob("groups", dlq)
	if q.oneIn(2) {
		j = q.selecting(pick(q.random, "replay", "park", "discard"), dlq)
	}
	if q.spent() != nil && !q.oneIn(3) {
		f := pick(q.random, kill, q.powerCut(j), onStep(simbroker.Cut, 0))
		f.after, f.nth = "basic.consume", q.between(2, 4)
		j.faults = []fault{f}
	}
	q.doAndResume(j)
}

func (s *shop) lookAsAnotherTool() {
	ch := s.Channel()
	defer ch.Close()
	s.Hold(ch, dlq, s.Depth(dlq))
}

// habit is how a consumer behaves.
type habit struct {
	each time.Duration
	// rejectsEvery is 1 for a consumer that fails every message, and 0 for one that fails none.
	rejectsEvery int
	// leavesAfter is how many messages it handles before it goes and gives back the rest, or 0.
	leavesAfter int
}

// consume runs an application's consumer until stop is called.
func (q *sequence) consume(queue string, h habit) (stop func()) {
	q.awaitCalm()
	q.note("%s has a consumer: %+v", queue, h)
	// It has a connection of its own, which the broker closes at a UUID that was waiting in the queue, perhaps before it has answered.
	conn := q.Connect()
	ch, err := conn.Channel()
	if err != nil {
		q.t.Fatal(err)
	}
	err = ch.Qos(4, 0, false)
	deliveries, consumeErr := ch.Consume(queue, "", false, false, false, false, nil)
	if err = errors.Join(err, consumeErr); err != nil && strings.Contains(q.kinds, "u") {
		return func() {}
	} else if err != nil {
		q.t.Fatal(err)
	}
	var consumer sync.WaitGroup
	stopped := make(chan struct{})
	consumer.Go(func() {
		defer conn.Close()
		defer ch.Close()
		for n := 1; h.leavesAfter == 0 || n <= h.leavesAfter; n++ {
			var d amqp.Delivery
			select {
			case <-stopped:
				return
			case d = <-deliveries:
			}
			time.Sleep(h.each)
			settle := d.Ack
			if h.rejectsEvery > 0 && n%h.rejectsEvery == 0 {
				settle = d.Reject
			}
			if settle(false) != nil {
				return
			}
		}
	})
	return func() {
		close(stopped)
		consumer.Wait()
	}
}
