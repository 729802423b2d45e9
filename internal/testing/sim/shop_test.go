package sim_test

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// The shop's services take from the topic exchange "events", each by its own key, and each has a dead-letter queue.
// "audit" is a healthy subscriber to everything.
const (
	billing, dlq        = "billing", "orders.dlq"
	shipping, secondDLQ = "shipping", "second.dlq"
	audit               = "audit"
)

var (
	origins = map[string]string{dlq: billing, secondDLQ: shipping}
	keys    = map[string]string{billing: "order.placed", shipping: "order.paid"}
	longAgo = time.Unix(1.7e9, 0)
)

type shop struct {
	*sim.World
	mu sync.Mutex
	// made counts the numbers that have been given out, and born the orders that have been added.
	made int
	born ledger.Ledger
	// kinds says how each order is published, in turn by its number: p over AMQP 0-9-1, d so with a decimal header, n over
	// AMQP 1.0 with a subject, and u so with a UUID too.
	kinds string
}

// newShop gives dlq the type, and secondDLQ the other type and no delivery limit.
func newShop(w *sim.World, queueType string) *shop {
	w.Queue(dlq, queueType, nil)
	return newShopAround(w, queueType)
}

// newShopAround is for a dlq that has been declared.
func newShopAround(w *sim.World, queueType string) *shop {
	w.Exchange("events", "topic", nil)
	w.Exchange("dlx", "direct", nil)
	w.Queue(audit, "classic", nil)
	w.Bind(audit, "events", "#")
	s := &shop{World: w, born: ledger.Ledger{}, kinds: "p"}
	s.declareUnlimited(secondDLQ, otherType(queueType), amqp.Table{})
	for queue, service := range origins {
		w.Queue(service, "classic", amqp.Table{"x-dead-letter-exchange": "dlx"})
		w.Bind(service, "events", keys[service])
		w.Bind(queue, "dlx", keys[service])
	}
	return s
}

func otherType(queueType string) string {
	if queueType == "classic" {
		return "quorum"
	}
	return "classic"
}

func (s *shop) declareUnlimited(name, queueType string, arguments amqp.Table) {
	if queueType == "quorum" && s.AtLeast(4, 0) {
		arguments["x-delivery-limit"] = -1
	}
	s.Queue(name, queueType, arguments)
}

// fail adds new orders to dlq, as if billing had rejected them long ago.
func (s *shop) fail(count int) { s.add(dlq, s.orders(dlq, count, longAgo)) }

// orders makes messages whose message_id is "m" and a number. The death is written out, so that twins can be identical.
func (s *shop) orders(queue string, count int, failed time.Time) []amqp.Publishing {
	s.mu.Lock()
	defer s.mu.Unlock()
	service := origins[queue]
	headers := amqp.Table{"x-death": []any{amqp.Table{
		"count": int64(1), "reason": "rejected", "queue": service, "time": failed, "exchange": "events", "routing-keys": []any{keys[service]},
	}}}
	all, first := make([]amqp.Publishing, count), s.made
	s.made += count
	for i := range all {
		n := first + i
		all[i] = amqp.Publishing{
			MessageId: fmt.Sprint("m", n), ContentType: "application/json", DeliveryMode: amqp.Persistent, AppId: service, Headers: headers,
			Body: bodyOf(n),
		}
	}
	return all
}

func bodyOf(n int) []byte { return fmt.Appendf(nil, `{"n":%d,"third":%d,"currency":"EURO"}`, n, n%3) }

func numberOf(id string) int {
	n, _ := strconv.Atoi(id[1:])
	return n
}

func (s *shop) add(queue string, orders []amqp.Publishing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range orders {
		s.born[m.MessageId] += s.publish(keys[origins[queue]], m)
	}
}

func (s *shop) kindOf(id string) byte { return s.kinds[numberOf(id)%len(s.kinds)] }

func (s *shop) breaksReaders() bool { return strings.Contains(s.kinds, "u") }

func (s *shop) publish(key string, m amqp.Publishing) (taken int) {
	kind := s.kindOf(m.MessageId)
	if kind == 'p' || kind == 'd' {
		if s.kinds != "p" {
			m.Headers = maps.Clone(m.Headers)
			m.Headers["nested"] = amqp.Table{"a": true}
		}
		if kind == 'd' {
			m.Headers["price"] = amqp.Decimal{Scale: 2, Value: 1999}
		}
		return s.Broker.Publish(s.Name, "dlx", key, m)
	}
	death := m.Headers["x-death"].([]any)[0].(amqp.Table)
	properties := map[string]any{"x-death": []any{map[string]any(death)}}
	if kind == 'u' {
		properties["order"] = native.UUID{1}
	}
	return s.Broker.PublishNative(s.Name, "dlx", key, &native.Message{
		Header:     &native.MessageHeader{Durable: true, Priority: cmp.Or(m.Priority, 4)},
		Properties: &native.MessageProperties{MessageID: m.MessageId, Subject: &m.MessageId, ContentType: &m.ContentType, GroupID: &m.AppId},
		Data:       [][]byte{m.Body}, ApplicationProperties: properties,
	})
}

// whatIsLost names what a copy of an order lacks, or returns "".
func (s *shop) whatIsLost(e simbroker.Event) string {
	if s.kinds == "p" || !strings.HasPrefix(e.Message.MessageId, "m") {
		return ""
	}
	switch kind := s.kindOf(e.Message.MessageId); {
	case (kind == 'n' || kind == 'u') && e.Subject != e.Message.MessageId:
		return "its subject"
	case (kind == 'p' || kind == 'd') && e.Message.Headers["nested"] == nil:
		return "its nested header"
	}
	return ""
}

// spent returns the messages of dlq that have no delivery left.
func (s *shop) spent() []string { return s.Broker.Spent(s.Name, dlq) }

func (s *shop) hasTwin(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.born[id] > 1
}
