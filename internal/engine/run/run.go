// Package run carries out a change, from its first message to its last, across lost connections and
// across processes.
//
// A Run makes attempts. Each attempt takes the source through a look, closes what the attempt before
// it left open, and feeds replay's pipeline. A strategy says how the source is treated. Two limits
// keep a run to what was agreed: its plan's verdicts, and the scope of messages that were there when
// it began.
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Runner previews, starts and resumes the runs of one vhost. It is safe for concurrent use.
type Runner struct {
	Vhost *vhost.Client
	// Destination returns the vhost that a target is in.
	Destination func(replay.Target) (*vhost.Client, error)
	Looks       *look.Opener
	Journals    *journal.Store
	Reader      *letter.Reader
	// Operator and Describe say in the history who made a run, and by what command.
	Operator string
	Describe func(plan.Request) string
	// Timeout is how long an absent broker is waited for.
	Timeout time.Duration
	// Events hears what happens in each run. It may be called from any goroutine.
	Events func(Event)
}

// Phase is where a run is in its life. docs/architecture.md has the diagram.
type Phase uint8

const (
	// Starting has passed the guards and has a journal.
	Starting Phase = iota
	// Reconciling is closing what an earlier attempt left open.
	Reconciling
	// Moving is feeding the pipeline.
	Moving
	// Releasing is letting go of the source after an attempt.
	Releasing
	// Reconnecting is waiting for the broker, and for it to take back what the last attempt held.
	Reconnecting
	// Ended has a result.
	Ended
)

// Run is a change in progress. Its exported methods are safe for concurrent use.
type Run struct {
	ID string
	// Pacer pauses the run and changes its rate.
	Pacer *replay.Pacer

	*job
	order   Order
	journal *journal.Writer
	locks   []io.Closer
	watcher *watcher
	sums    replay.Plan
	risks   risks
	started time.Time
	// size is the number of messages in a fixed selection, or 0.
	size int
	// past is nil until there has been an attempt.
	past *past

	mu      sync.Mutex
	phase   Phase
	current *attempt
	// loss is why the run is Reconnecting.
	loss error

	done   chan struct{}
	result Result
	err    error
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

// Done is closed when the run has ended and let go of what it took.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result. Unless all went well there is also an error, with an *Incomplete behind it.
func (r *Run) Wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

// drive makes attempts until one ends for a reason other than a lost connection. The look is locked.
func (r *Run) drive(ctx context.Context, l *look.Look) {
	defer close(r.done)
	defer r.unlock()
	go r.hurryOnceStopped(ctx)
	var previewed []int
	if r.order.Look != nil && r.order.Look.Lease != nil {
		previewed = r.order.Look.Candidates(r.request.Select)
	}

	var err, releaseErr error
	for fruitless := 0; ; {
		before := r.settled()
		err = r.attempt(ctx, l)
		lost := errors.Is(err, broker.ErrLost)
		releaseErr = r.letGo(l, lost)
		if !lost {
			break
		}
		r.noteLoss()
		fruitless++
		if r.settled() > before {
			fruitless = 0
		}
		if ctx.Err() != nil {
			break
		}
		if reason := whyNotReconnect(fruitless, l.Status().Status); reason != nil {
			err = fmt.Errorf("%w; %w", err, reason)
			break
		}
		if l, err = r.reconnect(ctx, err); err != nil {
			break
		}
	}
	r.conclude(ctx, err, releaseErr)

	if previewed != nil {
		var gone map[message.ID]int
		r.journal.Read(func(s *journal.State) { gone = maps.Clone(s.Done) })
		r.order.Look.Forget(gone, previewed)
	}
	r.enter(Ended)
}

// hurryOnceStopped keeps a queue that does not answer from holding up a run that has been told to stop.
func (r *Run) hurryOnceStopped(ctx context.Context) {
	select {
	case <-r.done:
	case <-ctx.Done():
		defer r.Vhost.Broker.Waits().Hurry()()
		<-r.done
	}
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
func (r *Run) letGo(l *look.Look, lost bool) error {
	r.enter(Releasing)
	l.Unlock()
	switch {
	case l != r.order.Look:
		return l.Close()
	case lost:
		return l.Release(hold.ConnectionLost)
	case !r.order.KeepHolding:
		return l.Release(hold.Done)
	}
	return nil
}

func (r *Run) noteLoss() {
	if r.past == nil {
		r.past = &past{}
	}
	r.past.interrupted, r.past.brokerLost = true, true
}

func (r *Run) settled() (n int) {
	r.journal.Read(func(s *journal.State) { n = s.Moved + s.Aside })
	return n
}

// reconnect opens the source again, once the broker is back and has taken back what was held.
func (r *Run) reconnect(ctx context.Context, cause error) (*look.Look, error) {
	r.Events(Lost{Run: r.ID, Cause: cause})
	r.set(func() { r.phase, r.loss = Reconnecting, cause })
	patience := lostHoldPatience
	if lease := r.current.look.Lease; lease != nil && lease.Facts().OutlivesNodes() {
		patience = deadNodePatience
	}
	for deadline := time.Now().Add(r.Timeout); ; {
		err := r.reach(ctx, deadline)
		var l *look.Look
		if err == nil {
			l, err = r.reopen(ctx, patience)
		}
		if err == nil || problem.Refused(err) {
			return l, err
		}
		// A node that is starting refuses logins and denies that its queues exist.
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the broker did not come back within %s: %w", r.Timeout, err)
		}
		if err := wait.For(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// reach checks that the broker answers, and the source too if it is a queue.
func (r *Run) reach(ctx context.Context, deadline time.Time) error {
	if _, err := r.destination.Broker.Ping(ctx); err != nil || r.current.look.Lease == nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, max(time.Until(deadline), time.Second))
	defer cancel()
	_, err := r.Vhost.Broker.Depth(limited, r.request.Source.Name)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("queue %q does not answer, as when its node is down", r.request.Source.Name)
	}
	if errors.Is(err, broker.ErrLost) {
		return err
	}
	return ctx.Err() // Opening the queue explains any refusal.
}

func (r *Run) enter(phase Phase) {
	r.set(func() { r.phase = phase })
	r.Events(Entered{Run: r.ID, Phase: phase})
}

func (r *Run) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
