package topology

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// findUnattended gives a role to the failure queues that nothing dead-letters into and that have none of the
// usual names: a consumer publishes to them, or an alternate exchange fills them. Each is a queue without a
// consumer, with some further sign.
//
// That is enough to list and monitor a queue, but not to take its messages. So this runs after the guards are
// given, and such a queue keeps the one that it had as a work queue.
func (e *Inventory) findUnattended(n Naming, entries map[string]*Entry, find queueFinder) {
	catchAlls := e.Map.catchAlls()
	for _, q := range entries {
		isOpen := q.Role == convention.Work && !matchesAny(n.Work, q.Name) && !q.hasHelpers
		if !isOpen || q.Consumers > 0 || q.Type == Stream || q.Exclusive || convention.Ephemeral(q.Name) {
			continue
		}
		hint := convention.FailureHintIn(q.Name)
		work, workExists := find(hint.Work)
		isSure := catchAlls[q.Name] || hint.Strength == convention.OnlyFailures
		isLikely := hint.Strength == convention.MostlyFailures && !e.subscribesTo(q, hint.Word) ||
			hint.Strength == convention.MaybeFailures && workExists && !e.subscribesTo(q, hint.Word) ||
			slices.ContainsFunc(q.Bindings, func(b Binding) bool { return convention.NamesFailureExchange(b.Source) })
		// A queue that dead-letters is a work queue, unless a policy makes every queue do so.
		if q.LiveGuard.Basis == convention.Live && (!isSure || q.Arguments["x-dead-letter-exchange"] != nil) || !isSure && !isLikely {
			continue
		}
		q.Role = convention.DeadLetter
		if workExists && work != q.Name && !slices.Contains(q.FedBy, work) {
			q.namedAfter, q.FedBy = work, sortedSet(append(q.FedBy, work))
		}
	}
}

// subscribesTo reports whether a queue such as payment.failed takes the events that end in that word from
// a topic exchange. It is then a work queue whose consumer is away.
func (e *Inventory) subscribesTo(q *Entry, word string) bool {
	return strings.HasSuffix(q.Name, word) && slices.ContainsFunc(q.Bindings, func(b Binding) bool {
		x := e.Map.surveyed[b.Source]
		return x != nil && x.kind == "topic" && strings.HasSuffix(b.Key, word)
	})
}

// catchAlls are the queues that take what some exchange could not route.
func (m *Map) catchAlls() map[string]bool {
	var trail []string
	for _, x := range m.surveyed {
		if x.hasAlternate && x.alternate != "" {
			trail = append(trail, x.alternate)
		}
	}
	queues, seen := map[string]bool{}, map[string]bool{}
	for ; len(trail) > 0; trail = trail[1:] {
		x := m.surveyed[trail[0]]
		if x == nil || seen[trail[0]] {
			continue
		}
		seen[trail[0]] = true
		for _, b := range x.bindings {
			switch {
			case x.kind == "direct" || x.kind == "topic" && !strings.Contains(b.Key, "#"):
				// It takes chosen keys, as a second stage of routing does.
			case b.leadsToExchange():
				trail = append(trail, b.Destination)
			default:
				queues[b.Destination] = true
			}
		}
	}
	return queues
}
