package convention_test

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		role         convention.Role
		work, queues string
	}{
		{convention.DeadLetter, "orders", "orders.dlq orders-DLQ orders_error orders-error orders_skipped orders.XQ orders.dead orders.dead-letter orders_dead_letter_queue dlq.orders"},
		{convention.DeadLetter, "orders", "dlq-orders ordersDLQ ordersdlq orders.dead.queue orders.dlq.v2 shop.dlq.orders orders-deadletter-queue q.orders.error.q"},
		{convention.DeadLetter, "Orders", "OrdersDeadLetterQueue OrdersErrorQueue DLQOrders DeadLetterQueue_Orders"},
		{convention.DeadLetter, "ORDERS", "DLQ_ORDERS"},
		{convention.DeadLetter, "", "DeadLetterQueue errorQueue"},
		{convention.Parking, "orders", "ordersParkingLot orders.parked.queue"},
		{convention.Retry, "orders", "ordersRetryQueue"},
		{convention.DeadLetter, "", "error dlq dead-letters dead-letter-queue failed EasyNetQ_Default_Error_Queue wolverine-dead-letter-queue"},
		{convention.Parking, "orders", "orders.parked orders.parkingLot orders-parking-lot orders.dlq.parked"},
		{convention.Retry, "orders", "orders.retry.40s orders-retry orders.DQ orders.wait orders-retry-2 orders.delay.5000"},
		{convention.Retry, "", "acemq.schedule.10s delay_messages__4000_retry nsb.v2.delay-level-07 retry.30s"},
	} {
		for queue := range strings.FieldsSeq(c.queues) {
			if role, work := convention.Classify(queue); role != c.role || work != c.work {
				t.Errorf("Classify(%s) = %d, %q", queue, role, work)
			}
		}
	}
	for _, queue := range []string{
		"", ".", "orders", "orders.2", "terror", "error-reporting", "payment.failed", "order.skipped", "waitlist", "retry-service",
		"flight.delayed", "delay_notices", "car.parking", "deadline", "queue", "PaymentError", "newsletter", "dead.pixels", "v2",
	} {
		if role, work := convention.Classify(queue); role != convention.Work || work != queue {
			t.Errorf("Classify(%s) = %d, %q", queue, role, work)
		}
	}
}

func TestParkingQueue(t *testing.T) {
	for source, want := range map[string]string{
		"orders.dlq": "orders.parked", "orders_error": "orders_parked", "dlq.orders": "orders.parked", "dlq.dlq": "dlq.parked",
		"error": "error.parked", "ordersDLQ": "ordersDLQ.parked", "orders": "orders.parked", "orders.parkingLot": "orders.parkingLot",
	} {
		if got := convention.ParkingQueue(source); got != want {
			t.Errorf("ParkingQueue(%s) = %s, want %s", source, got, want)
		}
	}
}

func TestRungsAndGeneratedNames(t *testing.T) {
	for queue, want := range map[string][2]bool{
		"orders.retry.40s": {true, false}, "orders.retry.500ms": {true, false}, "acemq.schedule.due": {true, false},
		"orders.retry": {}, "orders.retry.2": {}, "orders.40s": {}, "anonymous": {},
		"amq.gen-Xa2": {false, true}, "jms-cons-7f": {false, true}, "orders.anonymous.Xa2": {false, true},
	} {
		if got := [2]bool{convention.IsRung(queue), convention.Ephemeral(queue)}; got != want {
			t.Errorf("%s: rung, ephemeral = %v", queue, got)
		}
	}
}
