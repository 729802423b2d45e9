package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/wait"
)

// tally counts a target that had no consumer when the run began. Every message that it has confirmed since
// should still be in it. Only the settling stage uses it.
type tally struct {
	broker *broker.Client
	queue  string
	// expected is the depth at the start, and all that has been confirmed since.
	expected int
	// binding means that the queue's limits are unknown, so that this count is the only guard. Otherwise a
	// shortfall has another cause, such as a purge, and is only told.
	binding bool
	// over means that the depth no longer says anything, as when a consumer has come.
	over bool
	// failure is kept, since no later count can show that the earlier messages were kept.
	failure error
}

// shortfall is how many messages a queue of this depth lacks. It tells of that only once.
func (t *tally) shortfall(depth broker.Depth) int {
	if t.over || depth.Consumers == 0 && depth.Ready >= t.expected {
		return 0
	}
	t.over = true
	if depth.Consumers > 0 {
		return 0
	}
	return t.expected - depth.Ready
}

// check returns an error if the target has fewer messages than it has confirmed.
func (t *tally) check() error {
	if t.failure == nil {
		err := t.count()
		if errors.Is(err, broker.ErrLost) {
			return err // The next attempt counts again.
		}
		t.failure = err
	}
	return t.failure
}

func (t *tally) count() error {
	// A stream reports its depth every five seconds. A queue's is right at once.
	ctx, cancel := context.WithTimeout(context.Background(), 7*time.Second)
	defer cancel()
	var last broker.Depth
	for !t.over {
		depth, err := t.broker.Depth(ctx, t.queue)
		if ctx.Err() != nil {
			return fmt.Errorf("queue %q has only %d of the %d messages that it confirmed, and no consumer, so it seems to drop its oldest: %w. "+
				"Set --management-url, or pass --allow %s if another client is taking them", t.queue, last.Ready, t.expected, ErrTargetLost, hazard.UnknownTarget)
		}
		if err != nil || depth.Ready >= t.expected {
			return err
		}
		last, t.over = depth, depth.Consumers > 0
		_ = wait.For(ctx, 50*time.Millisecond) // The next question meets the same end.
	}
	return nil
}
