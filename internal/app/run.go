package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/wait"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

const (
	// fruitlessAttempts bounds reconnecting, since each attempt spends a quorum queue's deliveries.
	fruitlessAttempts = 3
	// stopGrace is how long a stopped run waits for the confirms of what is in flight.
	stopGrace = 5 * time.Second
)

// Run is a change in progress. Its exported methods are safe for concurrent use.
type Run struct {
	ID string
	// Pacer pauses the run and changes its rate.
	Pacer *replay.Pacer

	app, destination *App
	req              Request
	broker           journal.Broker
	mover            *replay.Mover
	journal          *journal.Writer
	lock             io.Closer
	watcher          *watcher
	sums             replay.Plan
	started          time.Time
	// size is the number of messages in an Exact selection, or 0.
	size int
	// plan is set if the run was previewed, and renewal if it is part of a release.
	plan    *Plan
	renewal *cursor
	visit   func(*letter.Letter)
	// resumed means that the next attempt is not the first, and interrupted that one was killed or
	// lost its broker, and has not been reconciled since.
	resumed, interrupted bool
	// writesOff means that the operator takes the messages that have not come back to be gone.
	writesOff bool
	// returnsBy is when the broker should have taken back all that an interrupted attempt held.
	returnsBy time.Time

	mu           sync.Mutex
	current      *attempt
	reconnecting error

	done   chan struct{}
	result Result
	err    error
}

// Done is closed when the run has ended and let go of what it took.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result. Unless all went well there is also an error, which says what to do next.
func (r *Run) Wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

// drive makes attempts until one ends for a reason other than a lost connection.
func (r *Run) drive(ctx context.Context, look *Look) {
	defer close(r.done)
	defer r.free()
	var before []int
	if r.plan != nil && !r.plan.ownsLook && r.plan.look.queue != nil {
		before = r.plan.look.candidates(r.req.Select)
	}

	var err, releaseErr error
	for fruitless := 0; ; fruitless++ {
		settled := r.settled()
		err = r.attempt(ctx, look)
		r.app.opts.Log.Debug("attempt ended", "run", r.ID, "settled", r.settled(), "error", err)
		lost := errors.Is(err, broker.ErrLost)
		r.interrupted = r.interrupted || lost
		releaseErr = r.letGo(look, lost)
		if r.settled() > settled {
			fruitless = 0
		}
		if !lost || ctx.Err() != nil || fruitless == fruitlessAttempts || r.borrowsForRenewal(look) {
			break
		}
		// A first delivery can carry another queue's count, so only a later attempt can tell.
		if status := look.Status(); r.resumed && status.Limit > 0 && status.LooksLeft <= 1 {
			err = fmt.Errorf("%w; each attempt spends one of the queue's deliveries, and the last are kept for a sound connection", err)
			break
		}
		if look, err = r.reconnect(ctx, err); err != nil {
			break
		}
	}
	r.conclude(ctx, cmp.Or(err, releaseErr))

	if before != nil {
		var gone map[message.ID]int
		r.journal.Read(func(s *journal.State) { gone = maps.Clone(s.Done) })
		r.plan.look.forget(gone, before)
	}
}

// borrowsForRenewal is true for a renewal within a release. That must end soon, so it leaves
// reconnecting to resume.
func (r *Run) borrowsForRenewal(look *Look) bool { return r.renewal != nil && r.borrows(look) }

func (r *Run) letGo(look *Look, lost bool) error {
	switch {
	case !r.borrows(look):
		return look.Close()
	case lost && r.renewal == nil:
		return look.Release()
	}
	return nil
}

func (r *Run) settled() (n int) {
	r.journal.Read(func(s *journal.State) { n = s.Moved + s.Aside })
	return n
}

// reconnect opens the source again, once the broker is back and has taken back what was held.
func (r *Run) reconnect(ctx context.Context, cause error) (*Look, error) {
	r.app.notify(fmt.Sprintf("%v; reconnecting", cause))
	r.set(func() { r.reconnecting = cause })
	defer r.set(func() { r.reconnecting = nil })
	r.resumed = true
	for deadline := time.Now().Add(r.app.opts.Timeout); ; {
		_, err := r.destination.Broker.Ping(ctx)
		var look *Look
		if err == nil {
			look, err = r.reopen(ctx, lostHoldPatience)
		}
		if err == nil {
			return look, nil
		}
		// A node that is starting refuses logins and denies that its queues exist.
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the broker did not come back within %s: %w", r.app.opts.Timeout, err)
		}
		if err := wait.For(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (r *Run) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
