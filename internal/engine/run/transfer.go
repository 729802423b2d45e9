package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/replay"
)

// transfer is one source's share of a run, from its first message to its last, across lost connections.
//
// It makes attempts. Each attempt takes the source through a look, closes what the attempt before it left open, and
// feeds replay's pipeline. A strategy says how the source is treated. Two limits keep it to what was agreed: its
// plan's verdicts, and the scope of messages that were there when the run began.
type transfer struct {
	*job
	id    string
	order Order
	gate  *replay.Gate
	// opened is the source for the first attempt, locked.
	opened  *look.Look
	journal *journal.Writer
	// locks are on the source.
	locks
	monitor *monitor
	sums    replay.Totals
	risks   risks
	started time.Time
	// size is the number of messages in a fixed selection, or 0.
	size int
	// past is nil until there has been an attempt.
	past *past
	// attempts counts those of this process.
	attempts int

	mu      sync.Mutex
	phase   Phase
	current *attempt
	// loss is why the run is Reconnecting.
	loss error
}

// past is how the attempts so far have ended.
type past struct {
	// interrupted means that one was killed or lost its broker, and that what it held has not been
	// accounted for since. brokerLost is set for the second of those.
	interrupted, brokerLost bool
	// returnsBy is when the broker should have taken back all that it held.
	returnsBy time.Time
	// writeOff means that the operator takes the messages that have not come back to be gone.
	writeOff bool
	// failedAgain is how many replayed messages were seen to come back.
	failedAgain int
}

// drive makes attempts until one ends for a reason other than a lost connection, and then lets go of all that the
// transfer has. Unless all went well there is an error beside the result, with an *Incomplete behind it.
func (t *transfer) drive(ctx context.Context) (Result, error) {
	defer t.enter(Ended)
	defer t.unlock()
	ended := make(chan struct{})
	defer close(ended)
	defer context.AfterFunc(ctx, func() {
		// A queue that does not answer must not hold up a run that has been told to stop.
		defer t.Vhost.Broker.Waits().Hurry()()
		<-ended
	})()

	l := t.opened
	var err, releaseErr error
	for fruitless := 0; ; {
		before := t.settled()
		err = t.attempt(ctx, l)
		lost := errors.Is(err, broker.ErrLost)
		releaseErr = t.letGo(l, lost)
		if !lost {
			break
		}
		t.noteLoss()
		fruitless++
		if t.settled() > before {
			fruitless = 0
		}
		if ctx.Err() != nil {
			break
		}
		if reason := whyNotReconnect(fruitless, l.Status().Status); reason != nil {
			err = fmt.Errorf("%w; %w", err, reason)
			break
		}
		if l, err = t.reconnect(ctx, err); err != nil {
			break
		}
	}
	t.leaveTrail(ctx)
	return t.conclude(ctx, err, releaseErr)
}

// whyNotReconnect says why a run that has lost its broker must stop, or returns nil. Each attempt
// spends a delivery of all that it holds, and a lost connection leaves no chance to renew them.
func whyNotReconnect(fruitlessAttempts int, lease hold.Status) error {
	const mostFruitless = 3
	switch {
	case lease.Limit > 0 && lease.LooksLeft <= max(1, lease.Limit/4):
		return errors.New("each attempt spends one of the queue's deliveries, and the last are kept for a sound connection")
	case fruitlessAttempts > mostFruitless:
		return fmt.Errorf("%d reconnections in a row have moved nothing", mostFruitless)
	}
	return nil
}

// letGo unlocks the look, and ends it unless it is the caller's to browse on.
func (t *transfer) letGo(l *look.Look, lost bool) error {
	t.enter(Releasing)
	l.Unlock()
	switch {
	case l != t.order.Look, t.order.ownsLook:
		return l.Close()
	case lost:
		return l.Release(hold.ConnectionLost)
	case !t.order.Browsed:
		return l.Release(hold.Done)
	}
	return nil
}

func (t *transfer) noteLoss() {
	if t.past == nil {
		t.past = &past{}
	}
	t.past.interrupted, t.past.brokerLost = true, true
}

func (t *transfer) settled() (n int) {
	t.journal.Read(func(s *journal.State) { n = s.Moved + s.Aside + s.Discarded + s.Resent })
	return n
}

// reconnect opens the source again, once the broker is back and has taken back what was held.
func (t *transfer) reconnect(ctx context.Context, cause error) (*look.Look, error) {
	t.Events(Lost{Run: t.id, Cause: cause})
	t.set(func() { t.phase, t.loss = Reconnecting, cause })
	patience := lostHoldPatience
	if lease := t.current.look.Lease; lease != nil && lease.Facts().OutlivesNodes() {
		patience = deadNodePatience
	}
	deadline := time.Now().Add(t.Timeout)
	for range wait.Poll(ctx, 500*time.Millisecond, wait.Forever) {
		err := t.reach(ctx, deadline)
		var l *look.Look
		if err == nil {
			l, err = t.reopen(ctx, patience)
		}
		if err == nil || problem.Refused(err) {
			return l, err
		}
		switch {
		case !time.Now().After(deadline):
			// A node that is starting refuses logins and denies that its queues exist.
		case errors.Is(err, hold.ErrNoSource):
			return nil, fmt.Errorf("the broker answers, but has not had the queue for %s. Unless its node is still starting, "+
				"it has been deleted, and what stayed in it is gone: %w", t.Timeout, err)
		default:
			return nil, fmt.Errorf("the broker did not come back within %s: %w", t.Timeout, err)
		}
	}
	return nil, ctx.Err()
}

// reach checks that the broker answers, and the source too if it is a queue.
func (t *transfer) reach(ctx context.Context, deadline time.Time) error {
	if _, err := t.destination.Broker.Ping(ctx); err != nil || t.current.look.Lease == nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, max(time.Until(deadline), time.Second))
	defer cancel()
	_, err := t.Vhost.Broker.Depth(limited, t.request.Source.Name)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("queue %q does not answer, as when its node is down", t.request.Source.Name)
	}
	if errors.Is(err, broker.ErrLost) {
		return err
	}
	return ctx.Err() // Opening the queue explains any refusal.
}

func (t *transfer) enter(phase Phase) {
	t.set(func() { t.phase = phase })
	t.Events(Entered{Run: t.id, Phase: phase})
}

func (t *transfer) set(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
