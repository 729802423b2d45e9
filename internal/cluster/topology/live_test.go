package topology

import (
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

// inventoryOf reads queues such as "a>b+ttl": a dead-letters into b, and has a TTL. +busy gives it a consumer,
// and +dlx a dead-letter exchange of that name.
func inventoryOf(queues string) map[string]*Entry {
	e := &Inventory{Map: &Map{}}
	for written := range strings.FieldsSeq(queues) {
		route, _, _ := strings.Cut(written, "+")
		name, target, deadLetters := strings.Cut(route, ">")
		q := Entry{Queue: Queue{Name: name, DeadLetters: deadLetters}}
		if deadLetters {
			q.DeadLettersTo.Queues = []string{target}
		}
		if strings.Contains(written, "+ttl") {
			q.TTL = time.Minute
		}
		if strings.Contains(written, "+busy") {
			q.Consumers = 1
		}
		if strings.Contains(written, "+dlx") {
			q.DeadLetterExchange = "dlx"
		}
		e.Queues = append(e.Queues, q)
	}
	e.assignRoles(Naming{DeadLetters: []string{"listed"}})
	return e.byName()
}

func TestLiveWorkIsToldFromFailures(t *testing.T) {
	const live, failed = true, false
	for _, c := range []struct {
		name, queues, in string
		// deaths are newest first. headers are further ones, of text.
		deaths, headers string
		isLive          bool
	}{
		{"a per-message delay", "orders.delayed>orders orders", "orders", "expired:orders.delayed", "", live},
		{"a delay by another name", "snooze30s>orders+ttl orders", "orders", "expired:snooze30s", "", live},
		{"a delay that nothing tells from a work queue", "lobby>mail+ttl mail", "mail", "expired:lobby", "", live},
		{"a chain of delays", "a>b+ttl b>c+ttl c", "c", "expired:b expired:a", "", live},
		{"a delay queue that has gone", "side>mail mail", "mail", "expired:delay_x_5000", "", live},
		{"a delay into a queue that is named after the mechanism", "order.delay>order.dlx+ttl order.dlx", "order.dlx", "expired:order.delay", "", live},
		{"a timeout that is an event", "order.ttl>order.expired+ttl+dlx order.expired", "order.expired", "expired:order.ttl", "", live},
		{"back for a retry", "mail>lobby lobby>mail", "mail", "expired:lobby rejected:mail", "", live},
		{"back for a retry, with its error", "lobby>mail mail", "mail", "expired:lobby", "x-error=boom", live},
		{"waiting for a retry", "mail>mail.wait mail.wait>mail+ttl", "mail.wait", "rejected:mail", "", live},
		{"deaths that were copied to the next step", "pay ship>ship.dlq ship.dlq", "ship", "rejected:pay", "", live},
		{"never failed", "side>mail mail", "mail", "", "", live},
		{"log lines", "logs.error", "logs.error", "", "", live},
		{"events", "payment payment.failed", "payment.failed", "", "", live},

		{"rejected", "side>mail mail", "mail", "rejected:side", "", failed},
		{"expired in a work queue that is in use", "quotes>q2+ttl+busy q2", "q2", "expired:quotes", "", failed},
		{"expired during an outage", "quotes>quotes.dlq+ttl quotes.dlq", "quotes.dlq", "expired:quotes", "", failed},
		{"the same, into a queue named after it", "quotes>quotes.old+ttl quotes.old", "quotes.old", "expired:quotes", "", failed},
		{"the same, by an exchange for dead letters", "quotes>q2+ttl+dlx q2", "q2", "expired:quotes", "", failed},
		{"the same, under a policy for every queue", "quotes>stale+ttl stale>stale", "stale", "expired:quotes", "", failed},
		{"the same, beside a service that is up", "quotes>q2+ttl mail>q2+busy q2", "q2", "expired:quotes", "", failed},
		{"the same, of a work queue that sounds like a delay", "tasks.scheduled>tasks.scheduled.dlq tasks.scheduled.dlq", "tasks.scheduled.dlq", "expired:tasks.scheduled", "", failed},
		{"pushed out", "quotes>q2 q2", "q2", "maxlen:quotes", "", failed},
		{"failed, and then delayed", "mail>x.delay x.delay>x.dlq+ttl x.dlq", "x.dlq", "expired:x.delay rejected:mail", "", failed},
		{"set aside with its error", "quarantine", "quarantine", "", "x-error=boom", failed},
		{"set aside by a framework after delays", "lobby>pile pile", "pile", "expired:lobby", "MT-Reason=fault", failed},
		{"bare, where the name says so", "orders.dlq", "orders.dlq", "", "", failed},
		{"bare, beside its work queue", "orders orders.error", "orders.error", "", "", failed},
		{"bare, where the profile says so", "lobby>listed listed", "listed", "", "", failed},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := &message.Message{Queue: c.in, Headers: message.Table{}}
			var deaths message.Array
			for death := range strings.FieldsSeq(c.deaths) {
				reason, queue, _ := strings.Cut(death, ":")
				deaths = append(deaths, message.Table{"reason": message.String(reason), "queue": message.String(queue)})
				m.Headers[message.HeaderDeath] = deaths
			}
			if name, value, ok := strings.Cut(c.headers, "="); ok {
				m.Headers[name] = message.String(value)
			}
			f := new(convention.Set).Explain(m)
			q := inventoryOf(c.queues)[c.in]
			if why := q.LiveGuard.Why(m, &f); (why != "") != c.isLive {
				t.Errorf("with the role %d and the guard %+v, the verdict is %q", q.Role, q.LiveGuard, why)
			}
		})
	}
}
