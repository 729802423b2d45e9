package topology

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// guardLiveWork gives each queue the guard that a set of queues applies to it. The roles must be assigned.
func guardLiveWork(n Naming, entries map[string]*Entry) {
	for _, q := range entries {
		guard := convention.LiveGuard{Basis: q.basis(n, entries)}
		if q.Role.HoldsFailures() && matchesAny(n.DeadLetters, q.Name) {
			continue // The profile has said so.
		}
		isShared := slices.ContainsFunc(q.FedBy, func(name string) bool { return entries[name].isConsumed() })
		for _, name := range q.FedBy {
			switch feeder := entries[name]; {
			case !slices.Contains(feeder.DeadLettersTo.Queues, q.Name):
			case guard.Basis == convention.Named:
				if feeder.soundsLikeDelay() && q.namedAfter != name {
					guard.Delays = append(guard.Delays, name)
				}
			case feeder.failsByExpiring(q, isShared):
				guard.Work = append(guard.Work, name)
			default:
				guard.Delays = append(guard.Delays, name)
			}
		}
		if guard.Basis != convention.Named || guard.Delays != nil {
			q.LiveGuard = &guard
		}
	}
}

func (q *Entry) basis(n Naming, entries map[string]*Entry) convention.Basis {
	passesOn := slices.ContainsFunc(q.DeadLettersTo.Queues, func(name string) bool { return name != q.Name })
	isDelayedFor := slices.ContainsFunc(q.FedBy, func(name string) bool { return entries[name].Role == convention.Retry })
	switch {
	case q.Role == convention.Retry && q.DeadLetters:
		return convention.Live
	case q.Role == convention.Work && (passesOn || isDelayedFor || q.hasHelpers || matchesAny(n.Work, q.Name)):
		return convention.Live
	case !q.Role.HoldsFailures():
		return convention.Inferred
	case convention.SaysFailures(q.Name):
		return convention.Named
	}
	// A name such as logs.error is as often a work queue's. orders.error is not, beside the queue orders.
	if role, _ := convention.Classify(q.Name); role.HoldsFailures() && entries[q.namedAfter] != nil && q.Consumers == 0 {
		return convention.Named
	}
	return convention.Inferred
}

func (q *Entry) isConsumed() bool { return q.Role == convention.Work && q.Consumers > 0 }

func (q *Entry) soundsLikeDelay() bool {
	return q.Role == convention.Retry || q.Consumers == 0 && convention.SuggestsDelay(q.Name)
}

// failsByExpiring reports whether a message that expires in q, and so reaches target, has missed its consumer.
// While no consumer runs, a work queue with its dead-letter queue has the same settings as a delay queue with
// its work queue. So this takes some sign that q is the work queue, and without one the answer is no.
// isShared means that target also takes the dead letters of a queue that is being consumed.
func (q *Entry) failsByExpiring(target *Entry, isShared bool) bool {
	if q.returnsTo(target) || q.soundsLikeDelay() {
		return false
	}
	return q.Consumers > 0 || isShared || q.hasHelpers || convention.SaysFailures(q.Name) || convention.Extends(target.Name, q.Name) ||
		convention.SuggestsFailures(target.Name) || convention.SuggestsFailures(q.DeadLetterExchange)
}
