package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// ErrTargetLost ends a run whose target has been deleted, or has dropped messages that it confirmed.
var ErrTargetLost = errors.New("messages that were moved there may be gone")

// confirm is the stage that waits for the oldest move's fate, and checks the targets of all that are known by then. Its
// questions travel while the batch before is being acknowledged.
func (r *Pipeline) confirm(kept <-chan *move, checked chan<- []*move) {
	var fates []broker.Fate
	var cause error
	for waiting := gather(kept, nil); len(waiting) > 0; waiting = gather(kept, waiting) {
		if waiting[0].sent && len(fates) == 0 {
			if fates, cause = r.Sink.Confirm(); cause != nil {
				r.stop(cause)
			}
			waiting = gather(kept, waiting)
		}
		n := 0
		for ; n < len(waiting) && (!waiting[n].sent || len(fates) > 0); n++ {
			if mv := waiting[n]; mv.sent {
				mv.fate = mv.Fate(fates[0])
				mv.cause = cause
				fates = fates[1:]
			}
		}
		if r.OnConfirms != nil {
			r.OnConfirms()
		}
		if err := r.checkTargets(waiting[:n]); err != nil {
			r.stop(err)
		}
		checked <- slices.Clone(waiting[:n])
		waiting = slices.Delete(waiting, 0, n)
	}
}

// settle is the last stage. It takes the batches that have been checked together.
func (r *Pipeline) settle(checked <-chan []*move) (failure error) {
	for batch := range checked {
		for len(checked) > 0 {
			batch = append(batch, <-checked...)
		}
		if err := r.remove(batch, failure != nil); err != nil && failure == nil {
			failure = err
			r.stop(err)
		}
		r.finish(batch)
	}
	return failure
}

// remove records a batch's outcome, and only then takes the confirmed messages out of their source.
// Once the run has failed it takes out nothing more, but still records what it learns.
//
// This is the only place where a run acknowledges a message that it has moved, and it does so only
// on proof: this attempt has seen the copy confirmed, if there is one, and Report has succeeded,
// which it does only if the keeping stage has synced the original. Say that the process is killed between Report and Settle. The message is then in both
// queues, and the journal says so. In the other order it would be gone from its source with no
// record of where it went.
func (r *Pipeline) remove(batch []*move, failed bool) error {
	outcome := journal.Outcome{Unacked: failed}
	tags := make([]broker.Tag, 0, len(batch))
	for _, mv := range batch {
		mv.arrived = mv.report(&outcome)
		if mv.arrived {
			tags = append(tags, mv.Tag)
		} else {
			r.Source.Keep(mv.Item)
		}
	}
	if err := r.Journal.Report(outcome); err != nil || failed || len(tags) == 0 {
		return err
	}
	if err := r.Source.Settle(tags); err != nil {
		return err
	}
	return r.Journal.Settled(outcome.Confirmed)
}

// checkTargets takes back the confirms of messages whose queues are all gone. The broker confirms
// what reaches a queue while it is being deleted, and drops it with the queue. It returns what comes later,
// which may be the only sign that the earlier messages have gone.
func (r *Pipeline) checkTargets(batch []*move) (err error) {
	depths := map[*queue]topology.Fact[broker.Depth]{}
	stands := func(q *queue) bool {
		if _, asked := depths[q]; !asked {
			depths[q] = r.Depth(q.Queue)
		}
		return !depths[q].IsAbsent()
	}
	tallied := map[*queue][]*move{}
	for _, mv := range batch {
		if !mv.sent || mv.Aside || len(mv.route.queues) == 0 {
			continue
		}
		first, confirmed := mv.route.queues[0], mv.fate == broker.Confirmed
		first.reached = first.reached || confirmed
		switch delayed, _ := mv.delayed().Get(); {
		case !first.reached || !confirmed && mv.fate != broker.Returned:
		case !slices.ContainsFunc(mv.route.queues, stands):
			err = fmt.Errorf("queue %q has been deleted, with whatever it held, or its node is down: %w", first.Name, ErrTargetLost)
			r.risk(mv.route.label, math.MaxInt)
			if confirmed {
				mv.fate, mv.cause = broker.Unknown, errTargetGone
			}
		case confirmed && len(mv.route.queues) == 1 && first.tally != nil && !delayed && mv.expiration == 0:
			tallied[first] = append(tallied[first], mv)
		}
	}
	for q, moves := range tallied {
		err = cmp.Or(err, r.count(q.tally, depths[q], moves))
	}
	return err
}

// count adds confirmed moves to their target's tally. If a binding tally falls short, it takes the confirms back.
func (r *Pipeline) count(t *tally, depth topology.Fact[broker.Depth], moves []*move) error {
	t.expected += len(moves)
	if !t.binding {
		now, counted := depth.Get()
		if !counted {
			return nil
		}
		missing := t.shortfall(now)
		if missing == 0 {
			return nil
		}
		err := t.overflow(now, missing)
		if err == nil {
			r.OnShortfall(t.queue, missing)
		}
		return err
	}
	err := t.check()
	if err != nil {
		t.expected -= len(moves)
		if errors.Is(err, ErrTargetLost) {
			r.risk(moves[0].route.label, math.MaxInt)
		}
		for _, mv := range moves {
			mv.fate, mv.cause = broker.Unknown, errUncounted
		}
	}
	return err
}

var (
	errTargetGone = errors.New("their target went away as they arrived")
	errUncounted  = errors.New("their target confirmed them, but a count did not show that it had kept them")
)

// finish frees a batch's room all at once, so that what takes its place is one batch too.
func (r *Pipeline) finish(batch []*move) {
	var room int64
	for _, mv := range batch {
		room += mv.room()
	}
	r.sequence.land(batch)
	r.Gate.landed(batch)
	r.flight.Release(room)
	r.unfinished.Add(-len(batch))
}

// report adds the move to an outcome, and returns whether it may leave its source.
func (mv *move) report(o *journal.Outcome) (safe bool) {
	stay, doubt := mv.Stay, false
	switch {
	case stay != nil:
	case mv.discard, mv.sent && mv.fate == broker.Confirmed:
		o.Confirmed = append(o.Confirmed, mv.number)
		if mv.Doubt && mv.sent && !mv.requeued {
			o.Doubts = append(o.Doubts, mv.ref())
		}
		return true
	case mv.withheld != nil:
		o.Dropped = append(o.Dropped, mv.number)
		stay = mv.withheld
	default:
		o.Dropped = append(o.Dropped, mv.number)
		var why string
		why, doubt = mv.failure()
		stay = &Obstacle{Why: remedy.Plain(why)}
	}
	if doubt {
		o.Doubts = append(o.Doubts, mv.ref())
	}
	if !mv.Aside {
		o.Stayed = append(o.Stayed, journal.Stay{Ref: mv.ref(), Position: mv.Position, Why: stay.Why.Text, Remedies: stay.Why.Remedies, Guard: stay.Guard, Quotes: stay.Quotes})
	}
	return false
}

// failure says why a publish did not succeed, and whether a copy may have arrived all the same.
func (mv *move) failure() (why string, doubt bool) {
	var refusal *broker.Refusal
	switch {
	case !mv.sent:
		return "the run stopped before they were sent", false
	case mv.fate == broker.Returned:
		return mv.unroutable(), false
	case mv.fate == broker.Nacked:
		why, certain := mv.route.refusal()
		return why, !certain
	case errors.Is(mv.cause, errTargetGone), errors.Is(mv.cause, errUncounted):
		return mv.cause.Error(), true
	case mv.alone && errors.As(mv.cause, &refusal):
		return fmt.Sprintf("publishing to %s was refused", mv.route.label), false
	}
	return "the broker never said whether they arrived", true
}
