package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// The replays in this file take an order's number modulo some customers for its customer, and send the highest first,
// which is against the order of the queue.
const (
	customers            = 5
	byCustomer, downward = "body.n % 5", "0 - body.n"
)

// sendInOrder replays with some of the options that compare messages, to a service that may fail them or be full.
func (q *sequence) sendInOrder() {
	j := q.selecting("replay", pick(q.random, dlq, dlq, secondDLQ, "*.dlq"))
	supersedes := pick(q.random, "--unique-by", "--latest-by", "")
	if supersedes != "" {
		j.with(supersedes, byCustomer)
	}
	if supersedes != "" && q.oneIn(2) {
		j.with("--discard-superseded")
		j.limit = 0 // It counts only those that are sent.
	}
	if supersedes == "" || q.oneIn(3) {
		j.with("--key", byCustomer, "--order-by", downward)
	}
	switch q.random.IntN(4) {
	case 0:
		j.asPlan = true
	case 1:
		j.with("--to-queue", refusing, "--timeout", "10s")
		defer q.consume(refusing, habit{each: 30 * time.Millisecond})()
	case 2:
		j.with("--canary", fmt.Sprint(q.between(1, 3)), "--canary-wait", "1s")
		stop := q.consume(billing, habit{rejectsEvery: 1})
		q.do(j)
		stop()
		defer q.consume(billing, habit{})()
		j = resuming(j)
	}
	q.doAndResume(j)
}

// checkOrder holds a run to its options, over all its attempts. Each copy says which run has sent it.
func (q *sequence) checkOrder(run string, r receipt) {
	type value struct {
		queue    string
		customer int
	}
	sent, excused := map[value][]int{}, ledger.Of(idsOf(r.InDoubt))
	for _, e := range q.Broker.Events() {
		id := e.Message.MessageId
		// A park or a renewal keeps the run's id.
		isKept := e.Message.Headers["acemq-kept-by"] != nil || e.Message.Headers["x-opt-acemq-kept"] != nil
		switch {
		case e.Message.Headers["acemq-replay-run"] != run:
		case e.Reason == simbroker.Rejected:
			excused.Add(id)
		case e.Reason == simbroker.Published && q.jobs[e.By] != nil && !isKept:
			at := value{e.Queue, numberOf(id) % customers}
			sent[at] = append(sent[at], numberOf(id))
		}
	}
	for at, numbers := range sent {
		if r.Superseded > 0 && (slices.Min(numbers) != slices.Max(numbers) || len(numbers) > 1+excused[fmt.Sprint("m", numbers[0])]) {
			q.problem("run %s was to send %s one order of customer %d once, and has sent %v", run, at.queue, at.customer, numbers)
		}
		for i := 1; i < len(numbers) && strings.Contains(r.Command, "--key"); i++ {
			isCanary := r.SentAgain+len(r.InDoubt) > 0 && slices.Contains(numbers[:i], numbers[i]) && strings.Contains(r.Command, "--canary")
			if numbers[i] > numbers[i-1] && !isCanary {
				q.problem("run %s has sent %s the orders of customer %d as %v", run, at.queue, at.customer, numbers)
			}
		}
	}
}
