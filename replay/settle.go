package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
)

// settle records each batch's outcome, and only then removes the confirmed messages from their
// source. After a failure it removes nothing more, but still records what it learns.
func (r *Run) settle(answered <-chan *move) (failure error) {
	for batch := gather(answered, nil); len(batch) > 0; batch = gather(answered, nil) {
		if err := r.checkTargets(batch); err != nil {
			r.stop(err)
		}
		outcome := journal.Outcome{Unacked: failure != nil}
		var tags []broker.Tag
		for _, mv := range batch {
			if mv.report(&outcome) {
				tags = append(tags, mv.Tag)
			} else {
				r.Source.Keep(mv.Item)
			}
		}
		err := r.Journal.Report(outcome)
		if err == nil && failure == nil && len(tags) > 0 {
			if err = r.Source.Settle(tags); err == nil {
				err = r.Journal.Settled(outcome.Confirmed)
			}
		}
		if err != nil && failure == nil {
			failure = err
			r.stop(err)
		}
		for _, mv := range batch {
			r.finish(mv)
		}
	}
	return failure
}

// checkTargets takes back the confirms of messages whose queues are all gone. The broker confirms
// what reaches a queue while it is being deleted, and drops it with the queue.
func (r *Run) checkTargets(batch []*move) (err error) {
	deleted := map[string]bool{}
	stands := func(q *queue) bool {
		if _, asked := deleted[q.Name]; !asked {
			deleted[q.Name] = r.Deleted(q.Queue)
		}
		return !deleted[q.Name]
	}
	for _, mv := range batch {
		if !mv.sent || mv.fate != broker.Confirmed || mv.Aside || len(mv.route.queues) == 0 || slices.ContainsFunc(mv.route.queues, stands) {
			continue
		}
		err = fmt.Errorf("queue %q has been deleted, with whatever it held, or its node is down", mv.route.queues[0].Name)
		mv.fate, mv.cause = broker.Unknown, errTargetGone
	}
	return err
}

var errTargetGone = errors.New("their target went away as they arrived")

func (r *Run) finish(mv *move) {
	r.flight.Release(mv.room())
	r.unfinished.Done()
}

// report adds the move to an outcome, and returns whether it may leave its source.
func (mv *move) report(o *journal.Outcome) (safe bool) {
	stay, doubt := mv.Stay, false
	switch {
	case stay != nil:
	case mv.out == nil, mv.sent && mv.fate == broker.Confirmed:
		o.Confirmed = append(o.Confirmed, mv.number)
		if mv.Doubt {
			o.Doubts = append(o.Doubts, mv.ref())
		}
		return true
	default:
		o.Dropped = append(o.Dropped, mv.number)
		stay = &Obstacle{}
		stay.Why, doubt = mv.failure()
	}
	if doubt {
		o.Doubts = append(o.Doubts, mv.ref())
	}
	if !mv.Aside {
		o.Stayed = append(o.Stayed, journal.Stay{Ref: mv.ref(), Place: mv.Place, Why: stay.Why, Guard: stay.Guard})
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
	case errors.Is(mv.cause, errTargetGone):
		return errTargetGone.Error(), true
	case mv.alone && errors.As(mv.cause, &refusal):
		return fmt.Sprintf("publishing to %s was refused", mv.route.label), false
	}
	return "the broker never said whether they arrived", true
}
