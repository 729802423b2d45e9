package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// The shop is the topology of most tests. Two services take from the topic exchange "events", each
// by its own key, and dead-letter through a direct exchange into one queue. "audit" is a healthy
// subscriber to everything.
const (
	dlq      = "orders.dlq"
	billing  = "billing"
	shipping = "shipping"
	audit    = "audit"
)

var keys = map[string]string{billing: "order.placed", shipping: "order.paid"}

type shop struct {
	*brokertest.Vhost
	*operator
	tb testing.TB
}

// newShop declares the shop with a dead-letter queue of the given type and arguments.
func newShop(tb testing.TB, v *brokertest.Vhost, queueType string, args amqp.Table) *shop {
	tb.Helper()
	v.Exchange("events", "topic", nil)
	v.Exchange("dlx", "direct", nil)
	v.Queue(dlq, queueType, args)
	v.Queue(audit, "classic", nil)
	v.Bind(audit, "events", "#")
	for service, key := range keys {
		v.Queue(service, "classic", amqp.Table{"x-dead-letter-exchange": "dlx"})
		v.Bind(service, "events", key)
		v.Bind(dlq, "dlx", key)
	}
	return &shop{v, newOperator(tb, v), tb}
}

// eachShop runs a test on both versions, with a classic and with a quorum dead-letter queue.
func eachShop(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) { test(t, newShop(t, v, queueType, nil)) })
}

// eachClassicShop is for what does not depend on the queue's type.
func eachClassicShop(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) { test(t, newShop(t, v, "classic", nil)) })
}

// fail has a service really reject messages, so that they line up in the dead-letter queue.
func (s *shop) fail(service string, messages ...amqp.Publishing) {
	s.tb.Helper()
	before := s.Depth(dlq)
	s.Publish("events", keys[service], messages...)
	s.Reject(service, len(messages))
	s.AwaitDepth(dlq, before+len(messages))
	s.Drain(audit)
}

// orders returns the orders numbered from first, whose message_id is "m" and the number.
func orders(first, count int) []amqp.Publishing {
	all := make([]amqp.Publishing, count)
	for i := range all {
		n := first + i
		all[i] = amqp.Publishing{
			MessageId: fmt.Sprint("m", n), ContentType: "application/json", DeliveryMode: amqp.Persistent,
			Body: fmt.Appendf(nil, `{"n":%d,"third":%d,"currency":"EURO"}`, n, n%3),
		}
	}
	return all
}

// ids returns the message_ids of the orders below count for which keep, if given, is true.
func ids(count int, keep ...func(n int) bool) (all []string) {
	for n := range count {
		if len(keep) == 0 || keep[0](n) {
			all = append(all, fmt.Sprint("m", n))
		}
	}
	return all
}

func idsOf(deliveries []amqp.Delivery) (all []string) {
	for _, d := range deliveries {
		all = append(all, d.MessageId)
	}
	return all
}

// holds empties a queue, and fails the test unless it had exactly these message_ids, in order.
func (s *shop) holds(queue string, want []string) []amqp.Delivery {
	s.tb.Helper()
	s.AwaitDepth(queue, len(want))
	deliveries := s.Drain(queue)
	if got := idsOf(deliveries); !slices.Equal(got, want) {
		s.tb.Fatalf("%s holds\n%v, want\n%v", queue, got, want)
	}
	return deliveries
}

// assumption is what an operator would state of the dead-letter queue.
func (s *shop) assumption() string {
	var q struct{ Type string }
	s.API("GET", "queues/"+s.Name+"/"+dlq, "", &q)
	if q.Type == "quorum" {
		return "quorum:20"
	}
	return q.Type
}

// consume is consumeQueue for billing.
func (s *shop) consume(accept bool) (seen func() []string) { return s.consumeQueue(billing, accept) }

// consumeQueue runs a service's consumer until the test ends, and returns the message_ids that it has seen so far.
func (s *shop) consumeQueue(service string, accept bool) (seen func() []string) {
	deliveries, err := s.Channel().Consume(service, "", false, false, false, false, nil)
	if err != nil {
		s.tb.Fatal(err)
	}
	var log transcript
	go func() {
		for d := range deliveries {
			fmt.Fprintln(&log, d.MessageId)
			if accept {
				_ = d.Ack(false) // A failure shows in the depths.
			} else {
				_ = d.Reject(false)
			}
		}
	}()
	return func() []string { return strings.Fields(log.String()) }
}

// as returns the operator logged in as a new user with the management tag and these permissions.
func (s *shop) as(configure, write, read string) *operator {
	user := fmt.Sprintf("%s-%d", s.Name, time.Now().UnixNano())
	s.API("PUT", "users/"+user, `{"password":"secret","tags":"management"}`, nil)
	s.tb.Cleanup(func() { s.API("DELETE", "users/"+user, "", nil) })
	s.API("PUT", "permissions/"+s.Name+"/"+user, fmt.Sprintf(`{"configure":%q,"write":%q,"read":%q}`, configure, write, read), nil)
	return s.with("ACEMQ_URL=" + strings.Replace(s.URL(), "guest:guest", user+":secret", 1))
}

// login is the user that the operator logs in as over AMQP.
func (o *operator) login() string {
	for _, variable := range slices.Backward(o.env) {
		if address, ok := strings.CutPrefix(variable, "ACEMQ_URL=amqp://"); ok {
			user, _, _ := strings.Cut(address, ":")
			return user
		}
	}
	return ""
}

// awaitStatistic waits until the management API shows a figure for the dead-letter queue.
func (s *shop) awaitStatistic(name string, want int) {
	s.tb.Helper()
	brokertest.Eventually(s.tb, fmt.Sprint(name, " is ", want), func() bool {
		var q map[string]json.RawMessage
		s.API("GET", "queues/"+s.Name+"/"+dlq, "", &q)
		return string(q[name]) == fmt.Sprint(want)
	})
}
