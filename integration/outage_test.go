package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// outage is many services that have failed together. Each has a dead-letter queue of its own, and those
// are classic and quorum queues in turn. Of every three messages in one, two have the shared root cause
// under one of three wrappers, and the third has a fault that is the service's own.
type outage struct {
	*shop
	services []string
	// shared and own have the message_ids in each service's dead-letter queue, in order.
	shared, own map[string][]string
}

const refusedRoot = "org.postgresql.util.PSQLException: Connection to pg-main:5432 refused. Check that the hostname and port are correct."

var wrappers = []string{
	"org.springframework.jdbc.CannotGetJdbcConnectionException: Failed to obtain JDBC Connection",
	"org.springframework.transaction.CannotCreateTransactionException: Could not open JPA EntityManager for transaction",
	"org.jooq.exception.DataAccessException: Error getting connection from data source",
}

func newOutage(tb testing.TB, v *brokertest.Vhost, services, each int) *outage {
	tb.Helper()
	o := &outage{shop: &shop{v, newOperator(tb, v), tb}, shared: map[string][]string{}, own: map[string][]string{}}
	for i := range services {
		service := fmt.Sprintf("svc%02d", i)
		o.services = append(o.services, service)
		o.addService(service, []string{"classic", "quorum"}[i%2], nil)
		all := make([]amqp.Publishing, each)
		for n := range all {
			id := fmt.Sprintf("%s-%d", service, n)
			if n%3 == 2 {
				all[n] = failedIn(service, id, "java.lang.IllegalStateException: no handler in module "+strings.Repeat("x", i+1))
				o.own[service] = append(o.own[service], id)
			} else {
				all[n] = failedIn(service, id, wrappers[i%3]+"\n\tat com.shop.Listener.on(Listener.java:31)\nCaused by: "+refusedRoot+"\n\tat org.postgresql.Driver.connect(Driver.java:297)")
				o.shared[service] = append(o.shared[service], id)
			}
		}
		o.Publish("", service+".dlq", all...)
	}
	return o
}

// eachOutage runs a test on both versions.
func eachOutage(t *testing.T, services, each int, test func(t *testing.T, o *outage)) {
	t.Helper()
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) { test(t, newOutage(t, v, services, each)) })
}

// oneOutage is for what does not depend on the broker's version.
func oneOutage(t *testing.T, services, each int) *outage {
	t.Helper()
	t.Parallel()
	return newOutage(t, brokertest.Nodes(t)[0].NewVhost(t), services, each)
}

func (o *outage) addService(name, dlqType string, args amqp.Table) {
	all := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": name + ".dlq"}
	for key, value := range args {
		all[key] = value
	}
	o.Queue(name, "classic", all)
	o.Queue(name+".dlq", dlqType, nil)
}

// failedIn is a message that a service rejected long ago, with its stack trace.
func failedIn(service, id, stack string) amqp.Publishing {
	headline, _, _ := strings.Cut(stack, "\n")
	return amqp.Publishing{
		MessageId: id, ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: fmt.Appendf(nil, `{"order":%q}`, "order-"+id),
		Headers: amqp.Table{
			"x-exception-message": headline, "x-exception-stacktrace": stack,
			"x-death": []any{amqp.Table{
				"count": int64(1), "reason": "rejected", "queue": service, "time": time.Unix(1.7e9, 0), "exchange": "", "routing-keys": []any{service},
			}},
		},
	}
}

// acrossQueues is the JSON of groups over many queues.
type acrossQueues struct {
	Scanned, Total int
	Groups         []struct{ ID string }
	Causes         []struct {
		ID, Cause string
		Count     int
		Queues    []struct {
			Vhost, Queue, Origin string
			Count                int
		}
	}
	Queues []struct{ Vhost, Queue, Error string }
}

// firstCause returns the id of the largest cause.
func (o *outage) firstCause() string {
	o.tb.Helper()
	return sim.Decode[acrossQueues](o.run(0, "groups", "--all-dlqs", "-o", "json")).Causes[0].ID
}

// untouched fails the test unless a service's dead-letter queue has all that it had, in order.
func (o *outage) untouched(service string) {
	o.tb.Helper()
	var all []string
	for n := range len(o.shared[service]) + len(o.own[service]) {
		all = append(all, fmt.Sprintf("%s-%d", service, n))
	}
	o.holds(service+".dlq", all)
}

// serve runs a service's consumer until the test ends.
func (o *outage) serve(service string, accept bool) (seen func() []string) {
	return o.consumeQueue(service, accept)
}

func (o *outage) awaitSeen(service string, seen func() []string, want []string) {
	o.tb.Helper()
	brokertest.Eventually(o.tb, service+" has had its messages", func() bool { return len(seen()) >= len(want) })
	if !slices.Equal(seen(), want) {
		o.tb.Errorf("%s got\n%v, want\n%v", service, seen(), want)
	}
}

func (o *outage) runs() []struct{ Run, State, Action string } {
	o.tb.Helper()
	return sim.Decode[[]struct{ Run, State, Action string }](o.run(0, "history", "-o", "json"))
}
