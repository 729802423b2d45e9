package hold

import (
	"context"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/internal/wait"
)

// electionTime is how long a quorum queue is given to replace a leader that has died.
const electionTime = 5 * time.Second

// noLeaderError counts as a lost connection, so that a run waits for the queue as it would for the broker.
type noLeaderError struct{ queue string }

func (e noLeaderError) Error() string {
	return fmt.Sprintf("%q has no leader, so it cannot be read: most of its replicas must be running, and a node that has one is down", e.queue)
}

func (noLeaderError) Unwrap() error { return broker.ErrLost }

// confirmEmpty takes a second look at a quorum queue that has given its depth as 0, and extends the hold
// to whatever it has after all.
//
// While a quorum queue has no leader, the broker answers 0 for it, and gives no error. Say that a node dies
// just before a queue has its turn in a run: believing that 0, the run would call all its messages gone.
// Only the management API can tell that there is a leader. Without it, an election is waited out.
func (l *Lease) confirmEmpty(ctx context.Context) error {
	h, f := l.holder, l.facts
	if !f.OutlivesNodes() && !f.Down {
		return nil
	}
	deadline := time.Now().Add(min(electionTime, h.Vhost.AMQP.Timeout))
	// The API's node can hear of a new leader just before this connection's does.
	wasLed := !f.Down
	for {
		down := l.isDown(ctx)
		ready, err := l.hold.Arrivals()
		if err != nil {
			return err
		}
		isDown, known := down.Get()
		led, late := known && !isDown, time.Now().After(deadline)
		switch {
		case ready > 0:
			l.hold.Extend(ready)
			return nil
		case late && isDown:
			return noLeaderError{f.Name}
		case late, led && wasLed:
			return nil
		}
		wasLed = led
		if err := wait.For(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func (l *Lease) isDown(ctx context.Context) topology.Fact[bool] {
	if l.facts.Assumed != "" {
		return topology.Fact[bool]{}
	}
	return topology.IsDown(ctx, l.holder.Vhost.Management, l.facts.Name)
}
