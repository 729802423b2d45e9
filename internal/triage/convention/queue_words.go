package convention

import (
	"slices"
	"strings"
)

// classifyByWords finds a role in a name whatever its style: ordersDLQ, DLQ_ORDERS,
// OrdersDeadLetterQueue, shop.dlq.orders. It takes only words that no work queue would have.
func classifyByWords(queue string) (Role, string) {
	var buffer [8]word
	w, saysQueue := withoutQueueWords(appendWords(buffer[:0], queue))
	last, allButLast := w.fromEnd(0), w[:max(len(w)-1, 0)].in(queue)
	switch {
	case oneOf(last, "retry", "retries"):
		return Retry, allButLast
	case oneOf(last, "parked", "parkinglot"):
		return Parking, allButLast
	case last == "lot" && w.fromEnd(1) == "parking":
		return Parking, w[:len(w)-2].in(queue)
	case saysQueue && oneOf(last, "dead", "error", "errors", "poison"):
		return DeadLetter, allButLast
	case len(last) > len("dlq") && strings.HasSuffix(last, "dlq"):
		end := w[len(w)-1].end - len("dlq")
		return DeadLetter, queue[w[0].start:end]
	}
	for i := range w {
		n := deadLetterWords(w[i:])
		if n == 0 {
			continue
		}
		if after, _ := withoutQueueWords(w[i+n:]); len(after) > 0 {
			return DeadLetter, after.in(queue)
		}
		return DeadLetter, w[:i].in(queue)
	}
	return Work, queue
}

// deadLetterWords counts the words at the start of w that say "dead letter".
func deadLetterWords(w words) int {
	switch {
	case oneOf(w[0].text, "dlq", "dlx", "deadletter", "deadletters", "deadlettered", "deadletterqueue"):
		return 1
	case w[0].text == "dead" && len(w) > 1 && oneOf(w[1].text, "letter", "letters", "lettered"):
		return 2
	}
	return 0
}

// withoutQueueWords drops what says nothing of a role from the ends of a name: "queue", and a version.
func withoutQueueWords(w words) (rest words, saysQueue bool) {
	if last := w.fromEnd(0); len(last) > 1 && last[0] == 'v' && isDelay(last[1:], "") {
		w = w[:len(w)-1]
	}
	if oneOf(w.fromEnd(0), "queue", "q") {
		w, saysQueue = w[:len(w)-1], true
	}
	if len(w) > 0 && oneOf(w[0].text, "queue", "q") {
		w, saysQueue = w[1:], true
	}
	return w, saysQueue
}

// Doubtful is a name that a failure queue and a work queue might both have: orders.failed keeps the
// orders that failed, but payment.failed may be where a service hears of failed payments.
type Doubtful struct {
	// Work is the queue whose failures it would keep, if the name gives one.
	Work string
	// NeedsWork means that the name is more often a work queue's, as error-reporting is. It then
	// counts only if the queue Work exists.
	NeedsWork bool
}

// InDoubt reports whether a name that Classify takes for a work queue's might be a failure queue's.
func InDoubt(queue string) (Doubtful, bool) {
	var buffer [8]word
	w, _ := withoutQueueWords(appendWords(buffer[:0], queue))
	if len(w) == 0 {
		return Doubtful{}, false
	}
	first, last := w[0], w.fromEnd(0)
	switch {
	case oneOf(last, "failed", "failure", "failures"):
		return Doubtful{Work: w[:len(w)-1].in(queue)}, true
	case oneOf(last, "error", "errors", "dead", "poison", "rejected", "fail"):
		return Doubtful{Work: w[:len(w)-1].in(queue), NeedsWork: true}, true
	case oneOf(first.text, "failed", "poison"):
		return Doubtful{Work: w[1:].in(queue)}, true
	case oneOf(first.text, "error", "errors", "failure", "failures", "dead"):
		isNamespace := strings.ContainsAny(queue[first.end:w[1].start], ".:/")
		return Doubtful{Work: w[1:].in(queue), NeedsWork: !isNamespace}, true
	}
	return Doubtful{}, false
}

func mayHoldFailures(queue string) bool {
	d, ok := InDoubt(queue)
	return ok && !d.NeedsWork
}

// Stem is what is left of a queue's name without its case, its punctuation and the word "queue".
// DLQ_ORDERS is named after ORDERS, whose stem is that of orders.queue.
func Stem(queue string) string {
	w, _ := withoutQueueWords(appendWords(nil, queue))
	var stem strings.Builder
	for _, each := range w {
		stem.WriteString(each.text)
	}
	return stem.String()
}

// Extends reports whether a name is another's with more words, as orders.delayed and LaterOrders are of orders.
func Extends(queue, other string) bool {
	long, _ := withoutQueueWords(appendWords(nil, queue))
	short, _ := withoutQueueWords(appendWords(nil, other))
	isMissing := func(each word) bool { return !long.has(each.text) }
	return len(short) > 0 && len(long) > len(short) && !slices.ContainsFunc(short, isMissing)
}

// SaysFailures reports whether a name has a word that only a queue of failures has, such as dlq or parked.
func SaysFailures(queue string) bool {
	if !roleOf(queue).HoldsFailures() {
		return false
	}
	w := appendWords(nil, queue)
	for i := range w {
		if deadLetterWords(w[i:]) > 0 || strings.HasSuffix(w[i].text, "dlq") {
			return true
		}
	}
	return slices.Contains(sharedDeadLetters, queue) || w.has("parked", "parking", "parkinglot", "poison", "skipped", "xq")
}

// SuggestsFailures reports whether the name of a queue or an exchange hints that messages end there.
func SuggestsFailures(name string) bool {
	return appendWords(nil, name).has(
		"dlq", "dlx", "dead", "deadletter", "deadletters", "error", "errors", "failed", "failure", "failures", "poison", "rejected", "rejects",
		"expired", "stale", "undeliverable", "undelivered", "unprocessed", "dropped", "discarded", "lost", "quarantine", "graveyard",
		"cemetery", "morgue", "trash", "junk", "bin", "sink",
	)
}

// SuggestsDelay reports whether a name hints that messages wait there. Work queues have such names too, as
// flights.delayed may be, so it counts only for a queue that dead-letters and has no consumer.
func SuggestsDelay(queue string) bool {
	return slices.ContainsFunc(appendWords(nil, queue), func(each word) bool {
		stem := each.text
		if i := strings.IndexAny(stem, "0123456789"); i > 0 {
			stem = stem[:i] // wait30s
		}
		return oneOf(stem, "delay", "delays", "delayed", "wait", "waiting", "later", "defer", "deferred", "postponed", "schedule", "scheduled",
			"scheduler", "snooze", "sleep", "timer", "ttl", "backoff", "cooldown", "retry", "retries")
	})
}
