package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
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
// The management API can tell that there is a leader, and without it only a request for a message can.
func (l *Lease) confirmEmpty(ctx context.Context, options broker.HoldOptions) error {
	h, f := l.holder, l.facts
	deadline := time.Now().Add(min(electionTime, h.Vhost.AMQP.Timeout))
	if f.Assumed != "" {
		return l.probe(ctx, options, deadline)
	}
	if !f.OutlivesNodes() && !f.Down {
		return nil
	}
	// The API's node can hear of a new leader just before this connection's does.
	wasLed := !f.Down
	for late := range wait.Poll(ctx, 200*time.Millisecond, time.Until(deadline)) {
		down := f.cluster.IsDown(ctx, f.Name)
		ready, err := l.hold.Arrivals()
		if err != nil {
			return err
		}
		isDown, known := down.Get()
		led := known && !isDown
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
	}
	return ctx.Err()
}

// probe asks the queue for a message until it answers. Each failure costs the hold its connection, so the
// lease gets a new one, whose depth may show that a leader has been elected.
func (l *Lease) probe(ctx context.Context, options broker.HoldOptions, deadline time.Time) error {
	for l.hold.Total() == 0 {
		asking, cancel := context.WithTimeout(ctx, electionTime)
		failure := l.hold.Probe(asking)
		cancel()
		if failure == nil {
			return nil
		}
		const internalError = 541
		refusal, refused := errors.AsType[*broker.Refusal](failure)
		leaderless := !refused || refusal.Code == internalError
		if leaderless && time.Now().After(deadline) {
			return cmp.Or[error](ctx.Err(), noLeaderError{l.facts.Name})
		}
		if err := wait.For(ctx, 200*time.Millisecond); err != nil {
			return err
		}
		again, err := l.holder.Vhost.Broker.Hold(ctx, l.facts.Name, options)
		if err != nil {
			return err
		}
		_ = l.hold.Release() // It has taken nothing.
		l.hold = again
		if !leaderless {
			break // The broker has refused the request, as it does where only a single consumer may be active.
		}
	}
	return nil
}

// keepProbed makes a message that the probe has met the lease's own. It has just arrived, unless the queue's depth is
// no use: in a cluster of mixed versions, a quorum queue with a leader of the newer one always gives it as 0.
func (l *Lease) keepProbed() error {
	l.startTaking()
	if depth, err := l.depth(); err == nil && !depth.MayBeMadeUp(true) {
		return nil
	}
	unknown := remedy.Errorf("%q has messages but gives its depth as 0, as in a cluster of mixed versions: set %s", l.facts.Name, remedy.ManagementURL)
	return errors.Join(unknown, l.Release(Done))
}
