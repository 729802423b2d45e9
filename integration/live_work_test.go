package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// into has a queue dead-letter straight into another. more are further arguments, in pairs.
func into(queue string, more ...any) amqp.Table {
	arguments := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
	for i := 0; i < len(more); i += 2 {
		arguments[more[i].(string)] = more[i+1]
	}
	return arguments
}

// expiring returns orders that expire as soon as they are in a queue with no consumer.
func expiring(first, count int) []amqp.Publishing {
	all := orders(first, count)
	for i := range all {
		all[i].Expiration = "1"
	}
	return all
}

func TestAWorkQueueBehindADelayQueueIsNoDeadLetterQueue(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(100, 2)...)
		s.Queue("orders", "classic", nil)
		s.Queue("orders.delayed", "classic", into("orders"))
		s.Publish("", "orders.delayed", expiring(0, 30)...)
		s.AwaitDepth("orders", 30)

		if result, out := s.change(0, "replay", "--all-dlqs", "--all"); result.Moved != 2 {
			t.Fatalf("want only the 2 dead letters replayed: %s", out)
		}
		s.holds("orders", ids(30))
	})
}
