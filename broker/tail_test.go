package broker_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// holder takes numbered messages from a quorum queue.
type holder struct {
	*broker.Hold
	t *testing.T
	v *brokertest.Vhost
	// published counts the messages so far, and left are the numbers of those that were not settled.
	published int
	left      []string
}

func newHolder(t *testing.T, v *brokertest.Vhost, count, maxHeld int) *holder {
	v.Queue("q", "quorum", nil)
	h := &holder{t: t, v: v}
	h.publish(count)
	var err error
	h.Hold, err = connect(t, v, false).Hold(t.Context(), "q", broker.HoldOptions{Quorum: true, Attend: true, MaxMessages: maxHeld, MaxBytes: 1 << 30})
	h.must(err)
	t.Cleanup(func() { _ = h.Release() })
	return h
}

func (h *holder) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *holder) publish(count int) {
	messages := make([]amqp.Publishing, count)
	for i := range messages {
		messages[i].MessageId = fmt.Sprint(h.published + i)
		h.left = append(h.left, messages[i].MessageId)
	}
	h.published += count
	h.v.Publish("", "q", messages...)
}

// take returns up to count messages, and why there were no more.
func (h *holder) take(count int) (taken []broker.Delivery, err error) {
	for len(taken) < count {
		d, err := h.Next(h.t.Context())
		if err != nil {
			return taken, err
		}
		taken = append(taken, d)
	}
	return taken, nil
}

// settle removes every step-th of the messages.
func (h *holder) settle(taken []broker.Delivery, step int) {
	h.t.Helper()
	var tags []broker.Tag
	settled := map[string]bool{}
	for i := 0; i < len(taken); i += step {
		tags = append(tags, taken[i].Tag)
		settled[taken[i].Properties.MessageID] = true
	}
	h.must(h.Settle(tags))
	h.left = slices.DeleteFunc(h.left, func(number string) bool { return settled[number] })
}

// awaitActiveConsumers asks the management API, which lists no cancelled consumer.
func (h *holder) awaitActiveConsumers(want int) {
	h.t.Helper()
	brokertest.Eventually(h.t, fmt.Sprint(want, " consumers are active"), func() bool {
		var consumers []struct{}
		h.v.API("GET", "consumers/"+h.v.Name, "", &consumers)
		return len(consumers) == want
	})
}

func (h *holder) leavesTheRestInOrder() {
	h.t.Helper()
	h.must(errors.Join(h.Release(), h.Err()))
	h.v.AwaitDepth("q", len(h.left))
	for i, d := range h.v.Drain("q") {
		if d.MessageId != h.left[i] {
			h.t.Fatalf("message %s is in the place of %s", d.MessageId, h.left[i])
		}
	}
}

func TestADrainHasOneConsumerAndCanStopAnywhere(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		h := newHolder(t, v, 2500, 400)
		h.must(h.KeepConsumers(true))
		for range 6 {
			taken, err := h.take(150)
			h.must(err)
			h.settle(taken, 1)
		}
		h.awaitActiveConsumers(1)
		h.leavesTheRestInOrder()
	})
}

func TestADrainHoldsArrivalsAndDoesNotHandThemOut(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		h := newHolder(t, v, 500, 10_000)
		h.must(h.KeepConsumers(true))
		h.publish(40)
		taken, err := h.take(1000)
		if len(taken) != 500 || !errors.Is(err, io.EOF) {
			t.Fatalf("took %d: %v", len(taken), err)
		}
		h.settle(taken, 1)
		if beyond, atRest := h.CancelConsumers(); len(beyond) != 40 || !atRest || h.Held() != 40 {
			t.Errorf("%d came unasked and %d are held; at rest: %t", len(beyond), h.Held(), atRest)
		}
		if arrivals, err := h.Arrivals(); arrivals != 40 {
			t.Errorf("%d arrivals: %v", arrivals, err)
		}
		h.leavesTheRestInOrder()
	})
}

func TestADrainThatIsCloggedWithKeptMessagesGoesOnInPages(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		h := newHolder(t, v, 5000, 10_000)
		h.must(h.KeepConsumers(true))
		count := 0
		for fullInARow := 0; count < 5000; {
			taken, err := h.take(5000)
			fullInARow++
			if len(taken) > 0 {
				fullInARow = 0
			}
			if fullInARow > 0 || err != nil && !errors.Is(err, broker.ErrFull) && !errors.Is(err, io.EOF) {
				t.Fatalf("stopped after %d: %v", count, err)
			}
			count += len(taken)
			h.settle(taken, 50)
		}
		h.leavesTheRestInOrder()
	})
}

func TestAQueueThatIsHeldWholeIsSettledWithoutCancelling(t *testing.T) {
	for name, arrivals := range map[string]int{"few arrivals": 30, "more arrivals than the tail can intercept": 4000} {
		t.Run(name, func(t *testing.T) {
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				h := newHolder(t, v, 1500, 10_000)
				taken, _ := h.take(1501)
				h.must(h.KeepConsumers(false))
				h.settle(taken[:1000], 3)
				const pagesAndTail = 5
				h.awaitActiveConsumers(pagesAndTail)
				for sent := 0; sent < arrivals; sent += 200 {
					h.publish(min(200, arrivals))
				}
				h.settle(taken[1000:], 3)
				h.leavesTheRestInOrder()
			})
		})
	}
}
