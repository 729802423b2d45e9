package topology

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func (e *Inventory) byName() map[string]*Entry {
	entries := make(map[string]*Entry, len(e.Queues))
	for i := range e.Queues {
		entries[e.Queues[i].Name] = &e.Queues[i]
	}
	return entries
}

// assignRoles trusts a profile's patterns, and then a name that tells a role. Of the other queues, one that only delays messages
// is a retry queue, and one that receives dead letters from anything else is a dead-letter queue, unless it has
// one of its own by name.
func (e *Inventory) assignRoles(n Naming) {
	entries := e.byName()
	find := finderOf(entries)
	e.readNames(n, entries, find)
	for _, q := range entries {
		if q.Role != convention.Work && entries[q.namedAfter] != nil {
			q.FedBy = append(q.FedBy, q.namedAfter)
			if q.Role != convention.Parking && !convention.SuggestsFailures(q.namedAfter) {
				entries[q.namedAfter].hasHelpers = true
			}
		}
		for _, name := range q.DeadLettersTo.Queues {
			if target := entries[name]; target != nil && target != q {
				target.FedBy = append(target.FedBy, q.Name)
			}
		}
	}
	isOpen := func(q *Entry) bool { return q.Role == convention.Work && !matchesAny(n.Work, q.Name) }
	var retryQueues, deadLetterQueues []*Entry
	for _, q := range entries {
		slices.Sort(q.FedBy)
		q.FedBy = slices.Compact(q.FedBy)
		if isOpen(q) && slices.ContainsFunc(q.DeadLettersTo.Queues, func(name string) bool { return q.delaysFor(entries[name]) }) {
			retryQueues = append(retryQueues, q)
		}
	}
	for _, q := range retryQueues {
		q.Role = convention.Retry
	}
	for _, q := range entries {
		if isOpen(q) && !q.hasHelpers && slices.ContainsFunc(q.FedBy, func(name string) bool { return !entries[name].returnsTo(q) }) {
			deadLetterQueues = append(deadLetterQueues, q)
		}
	}
	for _, q := range deadLetterQueues {
		q.Role = convention.DeadLetter
	}
	guardLiveWork(n, entries)
	e.findUnattended(n, entries, find)
}

// returnsTo reports whether what q dead-letters into target is sent there for another try.
func (q *Entry) returnsTo(target *Entry) bool {
	return q.Role == convention.Retry || q.Role != convention.Work && slices.Contains(q.FedBy, target.Name)
}

// delaysFor reports whether q holds messages for a time and then hands them to target to be worked on.
func (q *Entry) delaysFor(target *Entry) bool {
	if q.Consumers > 0 || target == nil || target == q || target.Role != convention.Work {
		return false
	}
	if convention.SuggestsFailures(target.Name) && !convention.SuggestsFailures(q.Name) && target.Consumers == 0 {
		return false
	}
	// Each message may bring its own TTL, which no setting shows. Then only the names can tell.
	if isNamedSo := convention.Extends(q.Name, target.Name) || convention.SuggestsDelay(q.Name); isNamedSo || q.TTL == 0 {
		return isNamedSo
	}
	if slices.Contains(target.DeadLettersTo.Queues, q.Name) {
		return target.TTL == 0 || target.Consumers > 0 || q.TTL < target.TTL
	}
	return target.Consumers > 0 || target.DeadLetters || strings.HasPrefix(q.Name, target.Name)
}

// Family is a work queue with the queues that its failed messages pass through. A queue that
// several work queues share is in the family of each.
type Family struct {
	Name string
	// Work is nil for queues whose work queue is gone or unknown.
	Work *Entry
	// Retries are shortest delay first, and the others deepest first.
	Retries, DeadLetters, Parking []*Entry
}

// Failed counts the messages in the dead-letter and parking queues.
func (f Family) Failed() (n int) {
	for _, q := range slices.Concat(f.DeadLetters, f.Parking) {
		n += q.Depth()
	}
	return n
}

// Families puts every queue in at least one family. Those with the most failed messages come first.
func (e *Inventory) Families() []Family {
	entries, families := e.byName(), map[string]*Family{}
	family := func(name string) *Family {
		if families[name] == nil {
			families[name] = &Family{Name: name}
		}
		return families[name]
	}
	for i := range e.Queues {
		q := &e.Queues[i]
		if q.Role == convention.Work {
			family(q.Name).Work = q
			continue
		}
		for _, name := range q.owners(entries) {
			switch f := family(name); q.Role {
			case convention.Retry:
				f.Retries = append(f.Retries, q)
			case convention.Parking:
				f.Parking = append(f.Parking, q)
			default:
				f.DeadLetters = append(f.DeadLetters, q)
			}
		}
	}
	list := make([]Family, 0, len(families))
	failed := make(map[string]int, len(families))
	for name, f := range families {
		slices.SortFunc(f.Retries, func(a, b *Entry) int { return cmp.Or(cmp.Compare(a.TTL, b.TTL), cmp.Compare(a.Name, b.Name)) })
		list = append(list, *f)
		failed[name] = f.Failed()
	}
	slices.SortFunc(list, func(a, b Family) int {
		return cmp.Or(cmp.Compare(failed[b.Name], failed[a.Name]), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// owners names the work queues that lie upstream of q, or that a retry queue returns messages to.
func (q *Entry) owners(entries map[string]*Entry) (names []string) {
	seen := map[string]bool{q.Name: true}
	for trail := []*Entry{q}; len(trail) > 0; trail = trail[1:] {
		neighbours := trail[0].FedBy
		if trail[0] == q && q.Role == convention.Retry && len(neighbours) == 0 {
			neighbours = q.DeadLettersTo.Queues
		}
		for _, name := range neighbours {
			switch next := entries[name]; {
			case next == nil || seen[name]:
			case next.Role == convention.Work:
				names = append(names, name)
			default:
				trail = append(trail, next)
			}
			seen[name] = true
		}
	}
	if len(names) == 0 {
		return []string{cmp.Or(q.namedAfter, q.Name)}
	}
	return names
}
