package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Assignment is what a file asks of a watcher in one queue.
type Assignment struct {
	Rules  []*Rule
	Alerts []*Alert
	// Listeners are all the alerts that cover the queue, with those that have nothing to find in it.
	Listeners []*Alert
	// Parking means that messages are parked in the queue.
	Parking bool
	// Guessed means that the file does not name the queue, and that its role is only inferred.
	Guessed bool
	// guards keep each rule off the live work in the queue. Under nil is the guard for what no rule matches.
	guards map[*Rule]*convention.LiveGuard
}

// Allowed is what a look at the queue may risk: whatever one of its rules allows.
func (d *Assignment) Allowed() (allowed hazard.Set) {
	for _, r := range d.Rules {
		allowed = allowed.With(r.Allow...)
	}
	return allowed
}

// WhyLive says why a message may be live work, which the rule must then leave, or returns "". The rule may be nil.
func (d *Assignment) WhyLive(r *Rule, l *letter.Letter) string {
	guard := d.guards[r]
	if guard == nil || r != nil && r.Allow.Has(hazard.LiveQueue) {
		return ""
	}
	return guard.Why(l.Content(), l.Failure())
}

// guardOfNamed is the guard of a queue that a rule names in full. That vouches for any queue but one that is seen
// to be a work queue: whoever wrote the rule is not there to see the backlog of an outage.
func guardOfNamed(q source.Queue) *convention.LiveGuard {
	if q.Role == convention.Retry || !q.Is(convention.Live) {
		return nil
	}
	failuresOnly := *q.LiveGuard
	failuresOnly.Basis = convention.Inferred
	return &failuresOnly
}

// Assign gives an assignment to each queue of a vhost that is watched: every dead-letter and parking queue,
// and any other that a rule or an alert names. matched has the names and globs that reach a queue.
//
// Nobody is there to see what a glob has matched, so it takes less here than on the command line.
// It takes no work queue, even while that has no consumer, since that is how an outage looks. It takes
// a parking queue only if it is written for them, as "*.parked" is and "orders.*" is not.
func (f *File) Assign(queues []source.Queue) (assignments map[string]*Assignment, matched map[string]bool) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(q source.Queue) bool { return q.Type == topology.Stream })
	assignments, matched = map[string]*Assignment{}, map[string]bool{}
	assignment := func(name string) *Assignment {
		if assignments[name] == nil {
			assignments[name] = &Assignment{guards: map[*Rule]*convention.LiveGuard{}}
		}
		return assignments[name]
	}
	named := f.Named()
	byName := make(map[string]source.Queue, len(queues))
	for i := range queues {
		q := &queues[i]
		if f.parksIn(q.Queue) || convention.ParkingQueue(q.Queue) == q.Queue {
			q.Role, q.LiveGuard = convention.Parking, nil
		}
		byName[q.Queue] = *q
		if !q.Role.HoldsFailures() {
			continue
		}
		d := assignment(q.Queue)
		d.Parking = q.Role == convention.Parking
		if !slices.Contains(named, q.Queue) {
			d.Guessed, d.guards[nil] = q.Is(convention.Inferred), q.LiveGuard
		}
	}

	for _, r := range f.Rules {
		for _, name := range resolve(r.Queues, queues, matched) {
			d := assignment(name)
			d.Rules = append(d.Rules, r)
			d.guards[r] = byName[name].LiveGuard
			if slices.Contains(r.Queues, name) {
				d.guards[r] = guardOfNamed(byName[name])
			}
		}
	}
	// An alert with no queues of its own is for these, and not for those that only another alert names.
	everyWatched := slices.Collect(maps.Keys(assignments))
	for _, a := range f.Alerts {
		if a.On == Lagging {
			continue
		}
		names := everyWatched
		if a.Queues != nil {
			names = resolve(a.Queues, queues, matched)
		}
		for _, name := range names {
			// What is parked is known already, and is meant to grow old.
			d := assignment(name)
			d.Listeners = append(d.Listeners, a)
			if a.Queues != nil || !d.Parking || !a.NeedsMessages() {
				d.Alerts = append(d.Alerts, a)
			}
		}
	}
	return assignments, matched
}

func (f *File) parksIn(queue string) bool {
	return slices.ContainsFunc(f.Rules, func(r *Rule) bool { return r.ParkQueue == queue })
}

// resolve returns the names of the queues that some names and globs mean, each once. It notes which of them mean any.
func resolve(patterns []string, queues []source.Queue, matched map[string]bool) (names []string) {
	mayHaveConsumers := func(source.Place) topology.Fact[int] { return topology.Fact[int]{} }
	for _, pattern := range patterns {
		// A pattern that matches nothing is no error here: its queue may be declared later.
		set, _ := source.Resolve(source.Scope{Names: []string{pattern}}, nil, queues, mayHaveConsumers)
		patternRole, _ := convention.Classify(pattern)
		for _, q := range set.Queues {
			if q.Queue == pattern || q.Role != convention.Parking || patternRole == convention.Parking {
				names = append(names, q.Queue)
				matched[pattern] = true
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MayComeLater reports whether a name or a glob is for a parking queue that a rule creates when it first parks.
func (f *File) MayComeLater(pattern string) bool {
	parks := func(r *Rule) bool { return r.ParkQueue == "" && slices.Contains(r.Actions(), Park) }
	role, _ := convention.Classify(pattern)
	return role == convention.Parking && text.IsGlob(pattern) && slices.ContainsFunc(f.Rules, parks)
}

// AssignArchived is the assignment for a message of an archive, which was read in the named queue. If it does
// not say where, every rule applies.
func (f *File) AssignArchived(queue string) *Assignment {
	if queue == "" {
		return &Assignment{Rules: f.Rules}
	}
	role, _ := convention.Classify(queue)
	if role != convention.Parking {
		role = convention.DeadLetter // Only the broker could tell otherwise.
	}
	assignments, _ := f.Assign([]source.Queue{{Place: source.Place{Queue: queue}, Role: role}})
	return cmp.Or(assignments[queue], &Assignment{})
}

// NeedsListing reports whether the file has a glob, or names nothing.
func (f *File) NeedsListing() bool {
	names := append(f.Named(), f.Streams()...)
	return len(names) == 0 || slices.ContainsFunc(names, text.IsGlob)
}

// Named lists the file's names and globs of queues.
func (f *File) Named() (names []string) {
	for _, r := range f.Rules {
		names = append(names, r.Queues...)
	}
	for _, a := range f.Alerts {
		names = append(names, a.Queues...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
