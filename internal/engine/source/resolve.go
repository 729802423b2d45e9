package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Queue is a queue as it was listed. If it was only named, and no listing was needed, its Type and
// Role are zero.
type Queue struct {
	Place
	Type string
	Role convention.Role
	// Depth counts its messages, and Held those that clients hold. They may be seconds old, so 0 does not
	// prove it empty.
	Depth, Held int
	// Bytes is the size of their bodies, or 0 if the statistics do not have it yet.
	Bytes int64
	// Down means that its node or its leader was not running.
	Down bool
	// Unlimited means that it is known to have no delivery limit.
	Unlimited bool
	// LiveGuard is nil if all that it holds has failed. In a Set it is nil for a queue that was named, too.
	LiveGuard *convention.LiveGuard
}

// Listed describes a queue of a survey.
func Listed(vhost string, q *topology.Entry) Queue {
	return Queue{
		Place: Place{Vhost: vhost, Queue: q.Name}, Type: q.Type, Role: q.Role,
		Depth: q.Depth(), Held: q.Unacked, Bytes: q.Bytes, Down: q.Down, LiveGuard: q.LiveGuard,
		Unlimited: q.DeliveryLimit.IsAbsent(),
	}
}

// Is reports whether the queue is guarded on this basis.
func (q Queue) Is(basis convention.Basis) bool {
	return q.LiveGuard != nil && q.LiveGuard.Basis == basis
}

// Omission is a queue that is no part of a set, or with an empty Queue a whole vhost.
type Omission struct {
	Place
	Why remedy.Sentence `json:"why"`
}

// Set is the queues that a scope means, each once, by vhost and name.
type Set struct {
	Queues []Queue
	// LeftOut were matched by a glob, and a rule keeps them out. Nothing is missing from the set for that.
	LeftOut []Omission
	// Unlisted are vhosts whose queues could not be listed, so that the set may lack some.
	Unlisted []Omission
	// Parked are the parking queues with messages that a scope of all dead-letter queues has passed over.
	Parked []Queue
}

// UnmatchedError says that a name or a glob matches no queue.
type UnmatchedError struct {
	Names  []string
	Vhosts []string
}

func (e *UnmatchedError) Error() string { return e.Sentence().Text }

// Sentence has the error's remedies.
func (e *UnmatchedError) Sentence() remedy.Sentence {
	where := "any of " + text.Count(len(e.Vhosts), "vhost")
	if len(e.Vhosts) == 1 {
		where = fmt.Sprintf("vhost %q", e.Vhosts[0])
	}
	quoted := make([]string, len(e.Names))
	for i, name := range e.Names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return remedy.Say("no queue in %s matches %s; %s lists them", where, strings.Join(quoted, " or "), remedy.Command("queues").With(remedy.All))
}

// Resolve picks a scope's queues from those of some vhosts. consumers is asked about each queue that
// was not named and may be a work queue, since a listing can be too old to show them.
//
// If a name matches nothing, the error is an *UnmatchedError. If a glob matches only queues that it may
// not take, the error is a refusal. Either way the set has what the other names matched.
func Resolve(s Scope, vhosts []string, listed []Queue, consumers func(Place) topology.Fact[int]) (Set, error) {
	r := resolution{Scope: s, consumers: consumers, taken: map[Place]Queue{}, leftOut: map[Place]remedy.Sentence{}}
	for _, q := range listed {
		if !takesKind(s, q) {
			continue
		}
		if why := r.whyInUse(q); !why.IsZero() {
			r.leftOut[q.Place] = why
		} else {
			r.taken[q.Place] = q
		}
	}
	var unmatched []string
	var refusal error
	// Plain names come first, so that a glob is not refused over a queue that is named as well.
	globs := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return !text.IsGlob(name) })
	for _, name := range append(slices.DeleteFunc(slices.Clone(s.Names), text.IsGlob), globs...) {
		matched := match(name, listed)
		switch {
		case len(matched) == 0:
			unmatched = append(unmatched, name)
		case !r.take(name, matched) && refusal == nil:
			refusal = problem.Refusef("%q matches only queues that a glob leaves out, such as %s: %s", name, matched[0].Queue, r.leftOut[matched[0].Place])
		}
	}
	set := r.set()
	for _, q := range listed {
		if _, taken := r.taken[q.Place]; s.DeadLetters && q.Role == convention.Parking && q.Depth > 0 && !taken {
			set.Parked = append(set.Parked, q)
		}
	}
	if len(unmatched) > 0 {
		return set, &UnmatchedError{Names: unmatched, Vhosts: vhosts}
	}
	return set, refusal
}

func takesKind(s Scope, q Queue) bool {
	if q.Type == topology.Stream {
		return s.Streams
	}
	return s.DeadLetters && q.Role == convention.DeadLetter || s.Parking && q.Role == convention.Parking
}

// match returns the queues of exactly that name, or failing those, the ones that it matches as a glob.
func match(name string, listed []Queue) (matched []Queue) {
	for _, q := range listed {
		if q.Queue == name {
			matched = append(matched, q)
		}
	}
	if len(matched) > 0 || !text.IsGlob(name) {
		return matched
	}
	for _, q := range listed {
		if text.Matches(name, q.Queue) {
			matched = append(matched, q)
		}
	}
	return matched
}

type resolution struct {
	Scope
	consumers func(Place) topology.Fact[int]
	taken     map[Place]Queue
	leftOut   map[Place]remedy.Sentence
}

// take adds what a name has matched, and reports whether it could add any.
func (r *resolution) take(name string, matched []Queue) (took bool) {
	hasQueues := slices.ContainsFunc(matched, func(q Queue) bool { return q.Type != topology.Stream })
	for _, q := range matched {
		var why remedy.Sentence
		if q.Queue != name {
			why = r.whyNotByGlob(q, hasQueues)
		} else if !r.Picked {
			q.LiveGuard = nil
		}
		_, already := r.taken[q.Place]
		if !why.IsZero() && !already {
			r.leftOut[q.Place] = why
			continue
		}
		if !already || q.Queue == name {
			r.taken[q.Place] = q
		}
		took = true
	}
	return took
}

// whyNotByGlob says why a queue must be named to be taken, or says nothing. A look keeps messages from
// their consumer, and a discard deletes them, so a careless * must not reach live traffic.
func (r *resolution) whyNotByGlob(q Queue, amongQueues bool) remedy.Sentence {
	isStream := q.Type == topology.Stream
	switch {
	case r.OnlyStreams && !isStream:
		return remedy.Plain("it is no stream")
	case isStream && amongQueues && !r.OnlyStreams && !r.Streams:
		return remedy.Plain("it is a stream; name it to read it")
	}
	why := r.whyInUse(q)
	if why.IsZero() && r.ToChange && !r.Force && q.Is(convention.Live) && !isStream {
		return remedy.Say("it is a work or delay queue, and what it holds is live work%s", nameIt)
	}
	return why
}

var nameIt = remedy.Advise("name it, or %s", hazard.LiveQueue.Accept())

// whyInUse says why even a look at a queue may get in the way of live work, or says nothing.
func (r *resolution) whyInUse(q Queue) remedy.Sentence {
	if q.Type == topology.Stream || r.Force || q.Role.HoldsFailures() && !q.Is(convention.Inferred) {
		return remedy.Sentence{}
	}
	switch consumers, known := r.consumers(q.Place).Get(); {
	case q.Role.HoldsFailures() && consumers > 0:
		return remedy.Plain("it has consumers, so it may be a work queue; name it, or list it under dead_letter_queues in the profile")
	case q.Role.HoldsFailures():
	case !known:
		return remedy.Say("it is a work queue, and may have consumers%s", nameIt)
	case consumers > 0:
		return remedy.Say("it is a work queue with consumers%s", nameIt)
	}
	return remedy.Sentence{}
}

func (r *resolution) set() (set Set) {
	for _, q := range r.taken {
		if q.Type == topology.Stream {
			q.LiveGuard = nil // A stream is only copied from.
		}
		set.Queues = append(set.Queues, q)
	}
	for place, why := range r.leftOut {
		if _, named := r.taken[place]; !named {
			set.LeftOut = append(set.LeftOut, Omission{place, why})
		}
	}
	slices.SortFunc(set.Queues, func(a, b Queue) int { return a.Compare(b.Place) })
	slices.SortFunc(set.LeftOut, func(a, b Omission) int { return a.Compare(b.Place) })
	return set
}

// Depth is how many messages the set's queues were listed with.
func (s Set) Depth() (n int) {
	for _, q := range s.Queues {
		n += q.Depth
	}
	return n
}
