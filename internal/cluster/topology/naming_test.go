package topology

import (
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/triage/convention"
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
		if got := e.Feeders(queue); !slices.Equal(got, want) {
			t.Errorf("%s is fed by %q, want %q", queue, got, want)
		}
	}
}

func TestFailureQueuesThatNothingDeadLettersInto(t *testing.T) {
	const (
		failures = "orders.quarantine billing.rejected unprocessable-orders shop.failed.orders invalid_messages orders.faults OrdersExceptions " +
			"failedorders error_messages rest deep pile"
		work = "orders loan.rejected fault-reporting hospital.admissions images.invalid fallback eu listed.rejected claims.rejected"
	)
	e := &Inventory{Map: mapOf(t,
		`shop topic {"alternate-exchange":"ae"}`, "ae fanout", "ae > rest", "ae > fallback", "ae >> more", "more topic", "more > deep #", "more > eu eu.*",
	)}
	for name := range strings.FieldsSeq(failures + " " + work) {
		q := Entry{Queue: Queue{Name: name}}
		switch name {
		case "images.invalid", "fallback":
			q.Consumers = 1
		case "loan.rejected":
			q.Bindings = []Binding{{Source: "shop", Key: "loan.rejected"}}
		case "pile":
			q.Bindings = []Binding{{Source: "error.exchange"}}
		case "claims.rejected":
			q.DeadLetters, q.DeadLettersTo.Queues = true, []string{"gone"}
		}
		e.Queues = append(e.Queues, q)
	}
	e.assignRoles(Naming{Work: []string{"listed.*"}})
	for _, q := range e.Queues {
		if want := slices.Contains(strings.Fields(failures), q.Name); q.Role.HoldsFailures() != want {
			t.Errorf("%s has the role %d", q.Name, q.Role)
		}
		if q.LiveGuard == nil || q.LiveGuard.Basis == convention.Named {
			t.Errorf("%s would give up messages that show no failure", q.Name)
		}
	}
	if fedBy := e.byName()["orders.quarantine"].FedBy; !slices.Equal(fedBy, []string{"orders"}) {
		t.Errorf("orders.quarantine is fed by %q", fedBy)
	}
}
