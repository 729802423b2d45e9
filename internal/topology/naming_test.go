package topology

import (
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/convention"
)

func TestRolesByName(t *testing.T) {
	const (
		deadLetters = "orders.failed error.orders dlq-orders DLQ_ORDERS ordersDLQ OrdersDeadLetterQueue orders.dead.queue error_orders OrdersError " +
			"failed_high_priority messages_failed async.failures error.gone bin/1 bin/2/old"
		work = "orders payment.failed mail.failed error-reporting PaymentError dlq-monitor audit binary"
	)
	e := &Inventory{Map: mapOf(t, "events topic")}
	for name := range strings.FieldsSeq(deadLetters + " " + work) {
		q := Entry{Queue: Queue{Name: name}}
		switch name {
		case "mail.failed":
			q.Consumers = 1
		case "payment.failed":
			q.Bindings = []Binding{{Source: "events", Key: "payment.failed"}}
		case "orders":
			q.DeadLettersTo.Queues = []string{"audit"}
		}
		e.Queues = append(e.Queues, q)
	}
	e.assignRoles(Naming{DeadLetters: []string{"bin/*", "audit"}, Work: []string{"*-monitor", "au*it"}})
	for _, q := range e.Queues {
		if want := slices.Contains(strings.Fields(deadLetters), q.Name); (q.Role == convention.DeadLetter) != want {
			t.Errorf("%s has the role %d", q.Name, q.Role)
		}
		if named := q.Name != "orders" && strings.Contains(strings.ToLower(q.Name), "orders"); named && !slices.Equal(q.FedBy, []string{"orders"}) {
			t.Errorf("%s is fed by %q", q.Name, q.FedBy)
		}
	}
}

func TestFeedersGoByRoutesAlone(t *testing.T) {
	e := &Inventory{Map: &Map{}}
	for name, to := range map[string][]string{
		"billing": {"orders.dlq"}, "orders": nil, "orders.dlq": {"lot"}, "lot": nil, "a": {"shared"}, "b": {"shared"}, "shared": nil,
	} {
		e.Queues = append(e.Queues, Entry{Queue: Queue{Name: name}, DeadLettersTo: Route{Queues: to}})
	}
	e.assignRoles(Naming{})
	for queue, want := range map[string][]string{"orders.dlq": {"billing"}, "lot": {"billing"}, "shared": {"a", "b"}, "orders": nil} {
		if got := e.feeders(queue); !slices.Equal(got, want) {
			t.Errorf("%s is fed by %q, want %q", queue, got, want)
		}
	}
}
