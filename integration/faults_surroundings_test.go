//go:build faults

package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

// This file has what goes on around the runs of a random sequence: targets that can lose messages, their
// consumers, live work, and colleagues who purge.

const (
	// limited pushes out its oldest messages, into pushedOut. refusing dead-letters the newest there.
	limited, refusing, pushedOut = "limited", "refusing", "pushed-out"
	// expiring and vanishing can lose messages whatever a run does. Only the run's originals then have them.
	expiringTarget, vanishing = "expiring", "vanishing"
	// liveWork has no consumer, and is fed by two delay queues.
	liveWork, shortDelay, longDelay = "mail", "mail.delayed", "mail.tomorrow"
)

func (q *sequence) declareSurroundings(queueType string) {
	q.targetType = queueType
	q.Exchange("overflow", "fanout", nil)
	q.Queue(pushedOut, "classic", nil)
	q.Bind(pushedOut, "overflow", "")
	q.declareTarget(limited, queueType, amqp.Table{"x-max-length": 120, "x-dead-letter-exchange": "overflow"})
	q.declareTarget(refusing, "classic", amqp.Table{"x-max-length": 60, "x-overflow": "reject-publish-dlx", "x-dead-letter-exchange": "overflow"})
	q.declareTarget(expiringTarget, queueType, amqp.Table{"x-message-ttl": 1500})
	q.declareTarget(vanishing, queueType, amqp.Table{})
	q.Queue(liveWork, "classic", nil)
	for _, delay := range []string{shortDelay, longDelay} {
		q.Queue(delay, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": liveWork})
	}
	q.delayLiveWork()
}

// declareTarget leaves room for consumers that come and go without using up a message's deliveries.
func (q *sequence) declareTarget(name, queueType string, args amqp.Table) {
	if queueType == "quorum" {
		args["x-delivery-limit"] = 10_000
	}
	q.Queue(name, queueType, args)
}

// delayLiveWork adds live messages. Half reach their work queue at once, and the others are still waiting.
func (q *sequence) delayLiveWork() {
	q.note("live work is delayed")
	for _, delay := range []struct{ queue, expiration string }{{shortDelay, "1"}, {longDelay, "3600000"}} {
		all := orders(0, 10)
		for i := range all {
			all[i].MessageId, all[i].Expiration = fmt.Sprint("live", q.live.Total()), delay.expiration
			q.live[all[i].MessageId]++
		}
		q.Publish("", delay.queue, all...)
	}
}

// habit is how a consumer behaves.
type habit struct {
	name string
	each time.Duration
	// leavesAfter is how many messages it handles before it goes and gives back the rest, or 0.
	leavesAfter int
}

func (q *sequence) drawHabit() (h habit, present bool) {
	switch q.random.IntN(5) {
	case 0:
		return h, false
	case 1:
		return habit{name: "swallows them"}, true
	case 2:
		return habit{name: "leaves", each: time.Millisecond, leavesAfter: 1 + q.random.IntN(60)}, true
	}
	return habit{name: "is slow", each: time.Duration(2+q.random.IntN(6)) * time.Millisecond}, true
}

// consumeAs runs a consumer until stop is called, which counts what it has handled into a ledger. Each
// acknowledgement is committed, so that the count is exact.
func (q *sequence) consumeAs(h habit, queue string, into ledger.Ledger) (stop func()) {
	ch := q.Channel()
	err := errors.Join(ch.Qos(10, 0, false), ch.Tx())
	deliveries, consumeErr := ch.Consume(queue, "", false, false, false, false, nil)
	if err = errors.Join(err, consumeErr); err != nil {
		q.t.Fatal(err)
	}
	var handled []string
	var consumer sync.WaitGroup
	stopped := make(chan struct{})
	consumer.Go(func() {
		defer ch.Close()
		for h.leavesAfter == 0 || len(handled) < h.leavesAfter {
			select {
			case <-stopped:
				return
			case d, open := <-deliveries:
				time.Sleep(h.each)
				if !open || d.Ack(false) != nil || ch.TxCommit() != nil {
					return
				}
				handled = append(handled, d.MessageId)
			}
		}
	})
	return func() {
		close(stopped)
		consumer.Wait()
		for _, id := range handled {
			into[id]++
		}
	}
}

// sendToATarget replays or parks into a queue that can lose messages, with or without a consumer.
func (q *sequence) sendToATarget(who int, selection string) {
	target := []string{limited, limited, limited, refusing, expiringTarget, vanishing}[q.random.IntN(6)]
	action := []string{"replay", "replay", "park"}[q.random.IntN(3)]
	source := []string{dlq, dlq, "*.dlq"}[q.random.IntN(3)]
	if h, present := q.drawHabit(); present && target != vanishing {
		q.note("%s has a consumer that %s", target, h.name)
		defer q.consumeAs(h, target, q.consumed)()
	}
	if target == vanishing {
		q.meanwhile = func() {
			q.note("%s is deleted and declared again", vanishing)
			q.deleteQueue(vanishing)
			q.declareTarget(vanishing, q.targetType, amqp.Table{})
		}
	}
	// The timeout only shortens the wait for a consumer that has left.
	q.command(who, action, source, "--where", selection, "--limit", "200", "--to-queue", target, "--timeout", "5s", "--yes")
}

// discardUnderAPurge has a colleague empty the queue under a discard, after which new dead letters arrive. The
// discard takes so few at a time that it cannot know its messages by their ids.
func (q *sequence) discardUnderAPurge(who int) {
	var late []string
	q.meanwhile = func() {
		stop := q.consumeAs(habit{}, dlq, q.purged)
		q.AwaitDepth(dlq, 0)
		stop()
		late = q.arriveAt(dlq, 5+q.random.IntN(40), time.Now().Add(2*time.Second))
	}
	before := len(q.history(who))
	q.command(who, "discard", dlq, "--all", "--max-held", "20", "--rate", "100", "--yes")
	if runs := q.history(who); len(runs) > before {
		q.spared = append(q.spared, spared{who, runs[0].Run, late})
	}
}

// spared are messages that arrived after a run began, and that it must never take.
type spared struct {
	who int
	run string
	ids []string
}

func (q *sequence) checkSurroundings() {
	if pushed := idsOf(q.Drain(pushedOut)); len(pushed) > 0 {
		q.t.Errorf("%d messages were pushed out of a target: %.200v", len(pushed), pushed)
	}
	if taken := q.live.Without(ledger.Of(idsOf(slices.Concat(q.Drain(longDelay), q.Drain(liveWork))))); len(taken) > 0 {
		q.t.Errorf("live work was taken: %.200s", taken)
	}
	for _, s := range q.spared {
		for _, id := range q.operators[s.who].originals(s.run) {
			if slices.Contains(s.ids, id) {
				q.t.Errorf("run %s took %s, which arrived after it began", s.run, id)
			}
		}
	}
}

// sequenceRun is as much of a receipt as says where a run's messages went.
type sequenceRun struct {
	runResult
	Action  string
	Targets []struct{ Text string }
}

// hasOnlyCopies reports whether the run's originals may rightly be all that is left of its messages.
func (r sequenceRun) hasOnlyCopies() bool {
	return r.Action == "discard" || slices.ContainsFunc(r.Targets, func(to struct{ Text string }) bool {
		return strings.HasPrefix(to.Text, expiringTarget) || strings.HasPrefix(to.Text, vanishing)
	})
}
