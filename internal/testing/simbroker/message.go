package simbroker

import (
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// message is never changed, as several queues can have it.
type message struct {
	amqp.Publishing
	exchange string
	// keys are the routing key, and then those of the headers CC and BCC. The last so many blindKeys are BCC's.
	keys      []string
	blindKeys int
	// hasDied means that its x-death header is this broker's own, and did not come from a publisher.
	hasDied bool
	// formerReturns is the delivery count that it had in a quorum queue that dead-lettered it.
	formerReturns int
	// bare is set if it was published over AMQP 1.0.
	bare *bare
}

// size is what a queue counts for the message.
func (m *message) size() int64 {
	if m.bare != nil {
		return int64(len(m.bare.encoded))
	}
	return int64(len(m.Body))
}

func (m *message) subject() string {
	if m.bare == nil {
		return ""
	}
	return m.bare.subject
}

func newMessage(exchange, key string, p amqp.Publishing) *message {
	blind := texts(p.Headers["BCC"])
	m := &message{Publishing: p, exchange: exchange, keys: slices.Concat([]string{key}, texts(p.Headers["CC"]), blind), blindKeys: len(blind)}
	m.Headers = maps.Clone(p.Headers)
	delete(m.Headers, "BCC")
	return m
}

func texts(array any) (all []string) {
	items, _ := array.([]any)
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

// deadLetter reports whether another queue has taken the message.
func (q *queue) deadLetter(e *entry, reason Reason) (taken bool) {
	if q.deadLetterExchange == nil {
		return false
	}
	dead := &message{Publishing: e.Publishing, exchange: *q.deadLetterExchange, keys: e.keys, blindKeys: e.blindKeys, hasDied: true, bare: e.bare}
	dead.Headers, dead.Expiration = amqp.Table{}, ""
	maps.Copy(dead.Headers, e.Headers)
	if q.deadLetterKey != nil {
		dead.keys, dead.blindKeys = []string{*q.deadLetterKey}, 0
	}
	isOld := q.vhost.broker.isOld()
	if dead.formerReturns = e.formerReturns; q.quorum && !isOld {
		dead.formerReturns = e.returns
		if reason == Rejected {
			dead.formerReturns++
		}
	}
	// From 4.0 the broker replaces a history that a publisher has given it.
	if !isOld && !e.hasDied {
		delete(dead.Headers, "x-death")
	}
	deaths := q.recordDeath(dead.Headers, e, reason)
	for _, target := range q.vhost.route(dead) {
		if !isCycle(deaths, target.name) && target.enqueue(dead) {
			taken = true
		}
	}
	return taken
}

// recordDeath returns the history, which has the newest death first and one entry for each queue and reason.
func (q *queue) recordDeath(headers amqp.Table, e *entry, reason Reason) []any {
	earlier, _ := headers["x-death"].([]any)
	var keys []any
	for _, key := range e.keys[:len(e.keys)-e.blindKeys] {
		keys = append(keys, key)
	}
	death := amqp.Table{
		"count": int64(1), "reason": string(reason), "queue": q.name, "time": time.Now().Truncate(time.Second),
		"exchange": e.exchange, "routing-keys": keys,
	}
	if e.Expiration != "" {
		death["original-expiration"] = e.Expiration
	}
	deaths := []any{death}
	for _, item := range earlier {
		if old, _ := item.(amqp.Table); old["queue"] == q.name && old["reason"] == string(reason) {
			count, _ := integer(old["count"])
			maps.Copy(death, old)
			death["count"] = count + 1
		} else {
			deaths = append(deaths, item)
		}
	}
	headers["x-death"] = deaths
	prefixes := []string{"x-last-death-"}
	if earlier == nil {
		prefixes = append(prefixes, "x-first-death-")
	}
	for _, prefix := range prefixes {
		headers[prefix+"queue"], headers[prefix+"reason"], headers[prefix+"exchange"] = q.name, string(reason), e.exchange
	}
	return deaths
}

// isCycle reports whether a message has died in a queue before, and no consumer has rejected it since.
func isCycle(deaths []any, queue string) bool {
	for _, item := range deaths {
		switch death, _ := item.(amqp.Table); {
		case death["reason"] == string(Rejected):
			return false
		case death["queue"] == queue:
			return true
		}
	}
	return false
}
