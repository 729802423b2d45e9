package broker_test

import (
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// attended holds the first 300 of 400 messages in a quorum queue.
func attended(t *testing.T, v *brokertest.Vhost) (c *broker.Client, hold *broker.Hold, tags []broker.Tag) {
	v.Queue("q", "quorum", nil)
	v.Publish("", "q", make([]amqp.Publishing, 400)...)
	c = connect(t, v, false)
	hold, err := c.Hold(t.Context(), "q", broker.HoldOptions{Quorum: true, Attend: true, MaxMessages: 300, MaxBytes: 1 << 20})
	for err == nil {
		var d broker.Delivery
		if d, err = hold.Next(t.Context()); err == nil {
			tags = append(tags, d.Tag)
		}
	}
	if !errors.Is(err, broker.ErrFull) {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = hold.Release() })
	return c, hold, tags
}

func TestSettlingAnAttendedPageDrawsNoRefill(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		c, hold, tags := attended(t, v)
		if depth, err := c.Depth(t.Context(), "q"); err != nil || depth.Consumers == 0 {
			t.Fatalf("the pages have no consumers: %+v, %v", depth, err)
		}
		if err := hold.Settle([]broker.Tag{tags[1], tags[20], tags[299]}); err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(hold.Release(), hold.Err()); err != nil {
			t.Fatal(err)
		}
		v.AwaitDepth("q", 397)
		for i, d := range v.Drain("q") {
			if d.Redelivered != (i < 297) {
				t.Fatalf("message %d has redelivered=%t", i, d.Redelivered)
			}
		}
	})
}

func TestAnAttendedHoldNoticesThatItsQueueIsGone(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		_, hold, _ := attended(t, v)
		v.API("DELETE", "queues/"+v.Name+"/q", "", nil)
		brokertest.Eventually(t, "the hold is lost", func() bool { return errors.Is(hold.Err(), broker.ErrLost) })
	})
}
