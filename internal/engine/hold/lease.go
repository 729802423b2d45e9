package hold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/spool"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// State is where a lease is in its life. docs/architecture.md has the diagram.
type State uint8

const (
	// Open has passed the guards, and has taken nothing.
	Open State = iota
	// Taking is fetching messages.
	Taking
	// Held has stopped fetching, at the queue's end or at the cap.
	Held
	// Renewing is publishing the messages again, on its way to Released.
	Renewing
	// Released has let go.
	Released
	// Lost means that the broker took the messages back.
	Lost
)

// Ended reports whether the lease holds nothing, and never will again.
func (s State) Ended() bool { return s == Released || s == Lost }

// Reason says why a lease ended, in words that follow "released".
type Reason string

// The reasons that a lease has of its own. Whoever calls Release may give another.
const (
	Done           Reason = "done"
	Idle           Reason = "idle"
	PastDeadline   Reason = "held for as long as is safe"
	ConnectionLost Reason = "the connection was lost"
)

// Status is a lease's state at one moment.
type Status struct {
	State State
	// Reason is set once the lease has ended.
	Reason Reason
	// Held is the number of messages that other clients cannot see now.
	Held int
	// LooksLeft is how many more looks, of Limit, the queue's messages would survive without a
	// renewal. It errs low, and means something only if Limit is above zero.
	LooksLeft, Limit int
	// AllBack means that the lease has ended, and that a count showed every message back that was not moved.
	AllBack bool
}

// Lease is the hold on one queue, from the guards to the release. It ends by itself when the operator
// has gone, before the broker would take the messages back, and when the broker has.
//
// Next, Extend, EndCatch, BeginRun, EndRun, ConnectAhead and TakenByOthers are for whoever has the lease locked. A locked lease does not end,
// so a reader or a run locks it for as long as it is at work. Any goroutine may call the rest.
type Lease struct {
	// Elsewhere is how many messages other clients held when the lease was opened.
	// Delayed is the part of those that the queue itself keeps back for a later retry.
	Elsewhere, Delayed int
	// HeldBy names those clients, if they are known.
	HeldBy string
	// Warnings are for the operator to see before anything is taken.
	Warnings []string

	holder *Holder
	facts  Facts
	id     journal.Broker
	memory memory
	hold   *broker.Hold
	spool  *spool.Spool
	// ledger, leftovers and exposure are nil for a classic queue, which drops nothing that is returned.
	ledger    *ledger
	leftovers *leftovers
	// exposure is this lease's, and abandoned are those that earlier ones have left, by path.
	exposure  *exposureFile
	abandoned map[string]Exposure
	// renewalObstacle says why no renewal could be published. It asks the broker the first time.
	renewalObstacle func() error
	// shared means that others are taking from the queue on purpose: other hosts, or the consumers beside a catch.
	shared bool
	catch  *broker.Catch
	allow  hazard.Set
	// onlyShows is as in Terms. arbiter is nil on a broker that has no AMQP 1.0.
	onlyShows bool
	arbiter   *arbiter
	// admitted is when the guards last passed a queue with messages in it.
	admitted time.Time
	// before has the counts that earlier looks left.
	before KnownCounts
	// contended means that another client was seen taking messages at the same time.
	contended atomic.Bool
	// deadConsumers is how many consumers the queue counts for a node that has died.
	deadConsumers int
	// ended is closed when the state becomes Released or Lost, and watched once the watch has stopped.
	ended   chan struct{}
	watched sync.WaitGroup

	use wait.Mutex
	// handed counts the messages that Next has returned. It belongs to whoever has use locked.
	handed int
	// returned is how many messages the release gave back. restless means that messages were still
	// arriving when a run ended.
	returned int
	restless bool

	mu      sync.Mutex
	state   State
	reason  Reason
	counts  KnownCounts
	settled int
	allBack bool
	// unreported is the error of a release that the lease began by itself.
	unreported error
}

// Facts are as they were when the lease was opened.
func (l *Lease) Facts() Facts { return l.facts }

// Lock keeps the lease from ending, and from being used by anyone else.
func (l *Lease) Lock() { l.use.Lock() }

// Unlock reverses Lock. It may be called from another goroutine.
func (l *Lease) Unlock() { l.use.Unlock() }

// Status does no I/O.
func (l *Lease) Status() Status {
	l.mu.Lock()
	s := Status{State: l.state, Reason: l.reason, AllBack: l.allBack}
	counts := l.counts
	l.mu.Unlock()
	if !s.State.Ended() && l.hold.Err() == nil {
		s.Held = l.hold.Held()
	}
	if l.ledger == nil {
		return s
	}
	limit, seen := l.ledger.state()
	s.Limit, _ = limit.Get()
	if !counts.Unreturnable && (seen.Exhausted == 0 || s.State.Ended()) {
		s.LooksLeft = max(s.Limit-counts.Deliveries, 0)
	}
	return s
}

func (l *Lease) limit() topology.Fact[int] {
	if l.ledger == nil {
		return l.facts.DeliveryLimit
	}
	limit, _ := l.ledger.state()
	return limit
}

// NearLimit reports whether earlier looks have left the queue due for a renewal.
func (l *Lease) NearLimit() bool { return l.hold.Total() > 0 && Few(l.limit(), l.before.Deliveries) }

// KeepsOrderIfKilled reports whether the queue would get back in order what is held now, if this process died. A
// quorum queue takes back each page on its own.
func (l *Lease) KeepsOrderIfKilled() bool { return l.ledger == nil || l.hold.Consumers() <= 1 }

// Total is the depth seen at the start, or as Extend has raised it.
func (l *Lease) Total() int { return l.hold.Total() }

// Arrivals is the number of messages that have reached the queue since Total was read. It errs low.
func (l *Lease) Arrivals() (int, error) { return l.hold.Arrivals() }

// WatchDepth has the lease count its queue as it takes, for Drift.
func (l *Lease) WatchDepth() { l.hold.WatchDepth() }

// Drift is what the depth had shown when the message at a position was taken.
func (l *Lease) Drift(position int) broker.Drift { return l.hold.Drift(position) }

// Err says why nothing more can be taken or settled, if so.
func (l *Lease) Err() error {
	if err := l.hold.Err(); err != nil {
		return err
	}
	if l.currentState().Ended() {
		return errors.New("the messages have been released")
	}
	return nil
}

// Next returns the next message: broker.ErrFull at the cap, and io.EOF at the end. The caller must
// Settle, Keep or Store each one.
func (l *Lease) Next(ctx context.Context) (broker.Delivery, error) {
	switch l.currentState() {
	case Open:
		if l.hold.Total() == 0 && l.catch == nil {
			return broker.Delivery{}, io.EOF
		}
		if err := l.begin(ctx); err != nil {
			return broker.Delivery{}, err
		}
	case Held:
		l.setState(Taking)
	case Released, Lost:
		return broker.Delivery{}, l.Err()
	}
	d, err := l.take(ctx)
	if err != nil {
		l.setState(Held)
		return d, problem.Needing(fmt.Sprintf("read permission on %q", l.facts.Name), err)
	}
	return d, nil
}

func (l *Lease) take(ctx context.Context) (broker.Delivery, error) {
	d, err := l.hold.Next(ctx)
	if errors.Is(err, io.EOF) && l.cameBackLate() {
		d, err = l.hold.Next(ctx)
	}
	if err == nil {
		l.handed++
	}
	if errors.Is(err, io.EOF) && l.ledger != nil && l.Elsewhere == 0 && !l.shared {
		_ = l.noteCounts(l.before.During(l.ledger.reachedEnd())) // This can only lower what is remembered.
	}
	return d, err
}

// cameBackLate lets the lease take on if the queue ran dry before its depth was reached, and has
// messages again. Another look has then just given back the ones that were missing.
func (l *Lease) cameBackLate() bool {
	short := l.hold.Total() - l.handed
	if short <= 0 || l.shared || l.ledger == nil {
		return false
	}
	if l.hasRivals(context.Background()) {
		return false
	}
	depth, err := l.depth()
	if err != nil || depth.Ready == 0 {
		return false
	}
	l.hold.Extend(short)
	return true
}

// begin comes before the first message is taken. The operator may have been reading a warning for
// minutes, or the queue may have been empty when it was opened, so the guards may be due again.
func (l *Lease) begin(ctx context.Context) error {
	if time.Since(l.admitted) > limitCheckEvery {
		l.rereadLimit(ctx)
		if err := l.admit(ctx, l.hold.Total()); err != nil {
			return err
		}
	}
	if l.ledger != nil {
		if err := l.noteCounts(l.before.During(Observed{})); err != nil {
			return err
		}
	}
	l.startTaking()
	return nil
}

func (l *Lease) startTaking() {
	l.setState(Taking)
	l.watched.Go(l.watch)
}

// BeginRun says that messages are about to be settled, and with drain that nearly all will be. Where
// a node's death could leave held messages unreachable, the hold then keeps its consumers. EndRun must follow.
func (l *Lease) BeginRun(drain bool) error {
	if !l.facts.OutlivesNodes() || l.currentState().Ended() {
		return nil
	}
	// That can take arrivals unasked, which is no way to meet one that has no delivery left.
	if pace := (observer{l}).pace(); pace.Limit.IsKnown() && (pace.ArrivesSpent || pace.Inherits && pace.Seen.NearLimit > 0) {
		return nil
	}
	return l.hold.KeepConsumers(drain)
}

// EndRun returns the messages that came during the run without being asked for. They stay held.
func (l *Lease) EndRun() []broker.Delivery {
	unasked, atRest := l.hold.CancelConsumers()
	l.restless = !atRest
	return unasked
}

// ConnectAhead is as in broker.Hold.
func (l *Lease) ConnectAhead() (hasNative bool, err error) { return l.hold.ConnectAhead() }

// EndCatch ends the taking of a catch. What it has taken stays held.
func (l *Lease) EndCatch() { l.hold.EndCatch() }

// Extend lets Next take n more messages. Call it only after io.EOF.
func (l *Lease) Extend(n int) { l.hold.Extend(n) }

// Store puts a message in the spool, for a reader that wants it again.
func (l *Lease) Store(d broker.Delivery) spool.Ref {
	if l.ledger == nil {
		return l.spool.Add(d.Message)
	}
	return l.ledger.store(d)
}

// stow is Store for a message that the hold has no room for in memory.
func (l *Lease) stow(d broker.Delivery) func() (*message.Message, error) {
	ref := l.Store(d)
	return func() (*message.Message, error) { return l.spool.Get(ref) }
}

// Keep takes back a message that stays held, and that the reader has finished with.
func (l *Lease) Keep(d broker.Delivery) {
	if l.ledger != nil {
		l.ledger.store(d)
	}
}

// ExpectSettle says that a Settle is about to follow, so that the queue can be asked now what that has to know.
func (l *Lease) ExpectSettle() { l.hold.AskAhead() }

// Settle removes messages from the queue for good. The caller must have proof that each is safe
// elsewhere. If it fails, any of them may or may not be gone.
func (l *Lease) Settle(tags []broker.Tag) error {
	if l.ledger != nil {
		l.ledger.noteMoved(tags)
		// This comes first, or a kill after the acknowledgement would make these look lost.
		_ = l.noteExposure(func(s *Exposure) { s.Moved += len(tags) }) // If it fails, so has the writing of what was asked for.
	}
	if err := l.acknowledge(tags); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled += len(tags)
	return nil
}

func (l *Lease) acknowledge(tags []broker.Tag) error {
	err := l.hold.Settle(tags)
	if err == nil && l.ledger != nil {
		l.ledger.remove(tags)
	}
	return err
}

func (l *Lease) currentState() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *Lease) setState(s State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = s
}
