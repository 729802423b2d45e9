package topology

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Naming is what a profile says of the roles of queues. In a pattern, * stands for any text.
type Naming struct {
	// DeadLetters are dead-letter queues whatever their names suggest, and Work are work queues
	// whatever their names and bindings suggest. Work wins where both match.
	DeadLetters, Work []string
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return text.Matches(pattern, name) })
}

// RoleByName is the role that a queue's name and the profile give it, without regard to the other queues.
func (n Naming) RoleByName(name string) convention.Role {
	role, _ := convention.Classify(name)
	switch {
	case matchesAny(n.Work, name):
		return convention.Work
	case matchesAny(n.DeadLetters, name):
		return convention.DeadLetter
	}
	return role
}

// A queueFinder returns the queue that a part of another's name means: ORDERS may mean orders.queue.
type queueFinder func(work string) (name string, exists bool)

func finderOf(entries map[string]*Entry) queueFinder {
	byStem := make(map[string][]string, len(entries))
	for name := range entries {
		stem := convention.Stem(name)
		byStem[stem] = append(byStem[stem], name)
	}
	return func(work string) (name string, exists bool) {
		if alike := byStem[convention.Stem(work)]; work != "" && entries[work] == nil && len(alike) == 1 {
			return alike[0], true
		}
		return work, entries[work] != nil
	}
}

// readNames gives each queue the role that its name tells, and the work queue that it is named after.
func (e *Inventory) readNames(n Naming, entries map[string]*Entry, find queueFinder) {
	for _, q := range entries {
		role, work := convention.Classify(q.Name)
		if doubt, inDoubt := convention.InDoubt(q.Name); role == convention.Work && inDoubt {
			_, workExists := find(doubt.Work)
			if q.Consumers == 0 && (workExists || !doubt.NeedsWork && !e.subscribesTo(q, "failed")) {
				role, work = convention.DeadLetter, doubt.Work
			}
		}
		switch {
		case matchesAny(n.Work, q.Name):
			role = convention.Work
		case matchesAny(n.DeadLetters, q.Name) && role != convention.DeadLetter:
			role, work = convention.DeadLetter, ""
		}
		q.Role = role
		if role != convention.Work {
			q.namedAfter, _ = find(work)
		}
	}
}
