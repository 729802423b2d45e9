package broker_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// A refusal closes its question's channel, and a context that ends cuts the whole connection.
func TestQuestionsSideBySideEachGetTheirOwnAnswer(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		const queues, questions = 8, 30
		c := connect(t, v, false)
		c.SetUnrationed(true)
		for i := range queues {
			v.Queue(fmt.Sprint("q", i), "classic", nil)
			v.Publish("", fmt.Sprint("q", i), make([]amqp.Publishing, i+1)...)
		}
		var askers sync.WaitGroup
		for i := range queues {
			askers.Go(func() {
				for range questions {
					if depth, err := c.Depth(t.Context(), fmt.Sprint("q", i)); err != nil || depth.Ready != i+1 {
						t.Errorf("queue %d is said to have %d: %v", i, depth.Ready, err)
					}
				}
			})
		}
		askers.Go(func() {
			for range questions {
				if _, err := c.Depth(t.Context(), "missing"); !errors.Is(err, broker.ErrNotFound) {
					t.Errorf("a missing queue gives %v", err)
				}
			}
		})
		askers.Go(func() {
			for i := range questions {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*50*time.Microsecond)
				_, _ = c.Depth(ctx, "q0") // Whether it is answered in time is left to chance.
				cancel()
			}
		})
		askers.Wait()
	})
}
