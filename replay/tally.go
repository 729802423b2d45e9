package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
)

// tally counts a target that had no consumer when the run began. Every message that it has confirmed since
// should still be in it. Only the confirming stage uses it.
type tally struct {
	broker *broker.Client
	queue  string
	// view is nil unless the queue's settings are to be asked for again when it falls short.
	view     *topology.Map
	settings topology.Queue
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
	mayBeMadeUp := depth.MayBeMadeUp(t.settings.Type == topology.Quorum) // A purge shows at the next count.
	if t.over || mayBeMadeUp || depth.Consumers == 0 && depth.Ready >= t.expected {
		return 0
	}
	t.over = true
	if depth.Consumers > 0 {
		return 0
	}
	return t.expected - depth.Ready
}

// overflow returns an error if a shortfall is due to a limit, which a policy may have set since they were last read.
func (t *tally) overflow(depth broker.Depth, missing int) error {
	if t.view == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	t.view.ForgetPolicies()
	q, _ := t.view.UnderCurrentPolicies(ctx, t.settings) // If the API does not answer, the last settings stand.
	most, byCount := q.LengthLimit()
	_, bySize := q.SizeLimit()
	atLimit := byCount && int64(depth.Ready) >= most || bySize && q.MaxBytes != t.settings.MaxBytes
	if !q.DropsHead() || !atLimit {
		return nil
	}
	return fmt.Errorf("queue %q is at its drop-head limit of %s, as a policy has changed or another publisher has filled it. "+
		"It has pushed out at least %s, starting with its oldest, and %w", t.queue, limitsOf(q), text.Count(missing, "message"), ErrTargetLost)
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
			return remedy.Errorf("queue %q has only %d of the %d messages that it confirmed, and no consumer, so it seems to drop its oldest: %w. "+
				"Set %s, or %s if another client is taking them", t.queue, last.Ready, t.expected, ErrTargetLost, remedy.ManagementURL, hazard.UnknownTarget.Accept())
		}
		if err != nil || depth.Ready >= t.expected {
			return err
		}
		last, t.over = depth, depth.Consumers > 0
		_ = wait.For(ctx, 50*time.Millisecond) // The next question meets the same end.
	}
	return nil
}
