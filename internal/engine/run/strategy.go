package run

import (
	"context"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// strategy is the way in which a run treats its source. Everything that differs between copying,
// working in place, rotating and sharing is behind it.
type strategy interface {
	// open readies an attempt, and closes what an earlier one left open.
	open(ctx context.Context, at *attempt) error
	// meet says whether a message is the run's business at all.
	meet(at *attempt, item replay.Item) reconcile.Admission
	// passOver decides on one that is, but that is not selected. With no step it stays where it is.
	passOver(ctx context.Context, at *attempt, item replay.Item) (*replay.Step, error)
	// kind is what the reconciler may conclude from the queue.
	kind() reconcile.Kind
}

// chooseStrategy also refuses a request that its source does not allow.
func chooseStrategy(r plan.Request, isQueue bool, sourceType string, q topology.Queue) (strategy, error) {
	removes := r.Action == plan.Park || r.Action == plan.Discard || r.Action == plan.Renew
	switch {
	case !isQueue && (removes || r.Rotate || r.Shared):
		return nil, problem.Usagef("%s is a %s, from which nothing can be removed: park, discard, %s and %s are for queues", r.Source, sourceType, remedy.Rotate, remedy.Shared)
	case !isQueue:
		return copying{}, nil
	case r.Rotate && q.MaxPriority > 0:
		return nil, problem.Refusef("rotating cannot work on the priority queue %q, whose messages do not go back to its tail: raise %s instead", q.Name, remedy.MaxHeld)
	case r.Rotate && q.DropsHead() && q.Type == topology.Quorum && !r.Allowed().Has(hazard.FullTarget):
		return nil, hazard.Refuse(hazard.FullTarget, "%q drops its oldest messages when full, and rotating adds to it before it removes", q.Name)
	case r.Action == plan.Renew:
		return rotating{reconcile.Renewing}, nil
	case r.Rotate:
		return rotating{reconcile.Rotating}, nil
	case r.Shared:
		return sharing{}, nil
	}
	return inPlace{}, nil
}

// leaving is the part of a strategy that leaves an unselected message where it is.
type leaving struct{}

func (leaving) passOver(context.Context, *attempt, replay.Item) (*replay.Step, error) {
	return nil, nil
}

// copying reads a file, a stream or a journal, and removes nothing. It knows what it has done by offset.
type copying struct{ leaving }

func (copying) kind() reconcile.Kind { return reconcile.Moving }

func (copying) open(_ context.Context, at *attempt) error {
	if at.transfer.past == nil {
		return nil
	}
	at.transfer.past.interrupted = false // It held nothing.
	return at.close(reconcile.Close(at.recall(), reconcile.Observation{}))
}

func (copying) meet(at *attempt, item replay.Item) reconcile.Admission {
	if at.copied.Has(item.Position) {
		return reconcile.Outside
	}
	return reconcile.New
}

// inPlace takes the selected messages out of a queue. The others stay held, and so keep their places.
// When every message is selected, it drains the queue, and what it settles frees the hold cap.
type inPlace struct{ leaving }

func (inPlace) kind() reconcile.Kind { return reconcile.Moving }

func (inPlace) open(ctx context.Context, at *attempt) error {
	t := at.transfer
	at.lists = t.request.Select.Exact == nil // A fixed selection is a list already.
	return at.survey(ctx, t.request.Lineup != nil || len(at.recalled) > 0 || readsAhead(t.request, at.look.Status().Total, t.Looks.Holder.MaxHeld, at.look.Lease.Facts()))
}

// readsAhead reports whether a run takes its whole queue before it moves anything.
func readsAhead(r plan.Request, depth, maxHeld int, queue hold.Facts) bool {
	switch {
	case depth > maxHeld:
		return false
	case r.Pace.HasHadCanary():
		// What fails again lands at the tail, and can be told from other arrivals only by reaching it.
		return true
	case r.Select.Limit > 0 || r.Select.Exact != nil:
		return false
	case queue.OutlivesNodes() && (!selectsEverything(r) || depth <= broker.Window):
		// A node's death leaves no message unreachable in a queue that is held whole. A selection must
		// hold all that it passes over in any case, and a short queue costs little.
		return r.Pace.Rate == 0 || endsInTime(r, depth, queue)
	case r.Pace.Rate == 0:
		return false
	}
	// A slow run is the likeliest to be interrupted, and has time to list its messages, so that a resume
	// knows every one by its id.
	return endsInTime(r, depth, queue)
}

// selectsEverything reports whether a request takes every message that it meets.
func selectsEverything(r plan.Request) bool {
	s := r.Select
	return s.Where == "" && len(s.IDs)+len(s.Groups)+len(s.Causes)+s.Limit == 0 && s.Exact == nil
}

// endsInTime reports whether each message's turn comes well before the broker would take it back.
func endsInTime(r plan.Request, depth int, queue hold.Facts) bool {
	return float64(depth)/r.Pace.Rate <= queue.HoldFor().Seconds()/2
}

func (inPlace) meet(at *attempt, item replay.Item) reconcile.Admission { return at.admit(item) }

// rotating puts what it passes over back at the queue's tail, so that one full turn covers any depth.
type rotating struct{ as reconcile.Kind }

func (s rotating) kind() reconcile.Kind { return s.as }

func (rotating) open(ctx context.Context, at *attempt) error {
	at.lists = true
	return at.survey(ctx, false)
}

func (rotating) meet(at *attempt, item replay.Item) reconcile.Admission { return at.admit(item) }

func (rotating) passOver(ctx context.Context, at *attempt, item replay.Item) (*replay.Step, error) {
	step, err := at.transfer.mover.SetAside(ctx, item.Letter)
	if err != nil {
		return nil, fmt.Errorf("message %s cannot be rotated: %w", item.ID(), err)
	}
	at.midTurn = true
	at.aside.Add(1)
	return &step, nil
}

// sharing drains a queue together with other hosts, and moves whatever it gets.
type sharing struct{ leaving }

// sharedMemory is how long before a shared run another host may have begun on the same queue.
// What was replayed since then has failed again, and is left alone.
const sharedMemory = 10 * time.Minute

func (sharing) kind() reconcile.Kind { return reconcile.Sharing }

func (sharing) open(ctx context.Context, at *attempt) error { return at.survey(ctx, false) }

func (sharing) meet(at *attempt, item replay.Item) reconcile.Admission { return at.admit(item) }

// isOwn reports whether a message in the source is one that this run has already sent: its copy, or
// a replay that has failed again. In a shared run, another host's replay counts too.
func (t *transfer) isOwn(l *letter.Letter) bool {
	if l.KeptBy == t.id {
		return true
	}
	if t.request.Action != plan.Replay {
		return false
	}
	from, at, replayed := convention.Replayed(l.Content())
	if !replayed || from != t.mover.From {
		return false
	}
	began := t.started.Truncate(time.Millisecond)
	if t.strategy.kind() == reconcile.Sharing {
		return !at.Before(began.Add(-sharedMemory))
	}
	if by := convention.ReplayedBy(l.Content()); by != "" {
		return by == journal.WholeOf(t.id)
	}
	return !at.Before(began) && !at.After(time.Now()) // An earlier release may have begun the run.
}
