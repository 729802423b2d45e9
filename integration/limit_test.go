package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// These tests are about quorum queues with a delivery limit, which drop what is returned too often.

// limitedShop has a quorum dead-letter queue on the newest broker, with that broker's default limit of 20.
func limitedShop(t *testing.T) *shop {
	t.Helper()
	return oneShop(t, "quorum")
}

// worn returns orders that say they have been delivered so often.
func worn(first, count, deliveries int) []amqp.Publishing {
	all := orders(first, count)
	for i := range all {
		all[i].Headers = amqp.Table{"x-delivery-count": int64(deliveries)}
	}
	return all
}

func TestALookCountsTheMessagesThatItOnlyPrefetched(t *testing.T) {
	s := limitedShop(t)
	s.Publish("", dlq, orders(0, 6)...)
	s.Publish("", dlq, worn(6, 50, 21)...)
	s.run(0, "peek", dlq, "--limit", "1").says("renewed").hides("19 of 20 looks left")
	s.holds(dlq, ids(56))
}
