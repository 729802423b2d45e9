package reconcile

import (
	"math"
	"slices"

	"github.com/acemq/acemq-tui/message"
)

// Scope is the part of a queue that a run may act on: the messages that were there when it began.
// Those that the run has met before, it knows by their ids. Of the rest it knows only how many there
// were. It is not safe for concurrent use.
type Scope struct {
	// Uncertain counts the messages that are left alone because they may have arrived later, and Later
	// those that are left alone because they have.
	Uncertain, Later int

	known      map[message.ID]int
	knownCount int
	unseen     int
	// skipsLater is false for a first attempt, which is bounded by the depth that it has just read.
	// A clock that runs ahead must not make it pass over a message.
	skipsLater bool
}

// Everything is the scope of a first attempt, and of a run whose selection is a fixed set of ids.
func Everything() *Scope { return &Scope{unseen: math.MaxInt, known: map[message.ID]int{}} }

// Bound works out the scope of a later attempt. The past must have no open entry: Close comes first.
//
// A queue is first in, first out, so the messages that the run never reached are the next so many
// behind those that it knows. That holds only if nobody else has taken any out. Say that a run has 30
// messages to go, a colleague purges them, and 20 new orders arrive: the next 30 are then the wrong ones.
// So they count only if every known message is still there, and the queue is no shallower than it was.
// A run that was kept from its queue knows no message, and an equal depth is then too little to go by:
// the one dead letter that a colleague held may since have made way for another.
func Bound(p Past, o Observation) *Scope {
	scope := &Scope{known: map[message.ID]int{}, skipsLater: p.Kind != Renewing}
	if p.Kind == Sharing {
		scope.unseen = max(p.remaining, 0)
		return scope
	}
	for _, seen := range o.Sightings {
		if !seen.Own && !seen.untouched() && scope.known[seen.ID] < p.waiting[seen.ID] {
			scope.known[seen.ID]++
			scope.knownCount++
		}
	}
	waiting := 0
	for _, n := range p.waiting {
		waiting += n
	}
	s := p.survey(o)
	unreached, others := max(p.remaining-waiting, 0), max(s.most-s.later-scope.knownCount, 0)

	keptOut := p.metNone && !p.Interrupted
	undisturbed := scope.knownCount == waiting && others >= unreached
	switch {
	case others > unreached:
		undisturbed = undisturbed && startsAsBefore(o, keptOut) && !hasPriorities(o)
	case keptOut:
		undisturbed = undisturbed && startsAsBefore(o, keptOut)
	}
	if undisturbed || p.Kind == Renewing { // Putting back a later arrival does it no harm.
		scope.unseen = unreached
	} else {
		scope.Uncertain = min(others, unreached)
	}
	if !o.Whole && p.Kind != Renewing {
		scope.Uncertain += min(waiting-scope.knownCount, others-scope.Uncertain) // They may only be out of sight.
	}
	if o.Whole && p.Kind != Renewing {
		scope.Later = s.later + max(others-scope.unseen-scope.Uncertain, 0)
	}
	return scope
}

// startsAsBefore reports whether the queue still starts where the run left off, with a message that has
// been held before. If the run was kept out and has held none, one that failed before it began will do.
func startsAsBefore(o Observation, keptOut bool) bool {
	head := slices.IndexFunc(o.Sightings, func(s Sighting) bool { return !s.Own })
	return head >= 0 && (!o.Sightings[head].untouched() || keptOut && o.Sightings[head].Earlier)
}

// hasPriorities reports whether an arrival could have got in front of older messages.
func hasPriorities(o Observation) bool {
	return slices.ContainsFunc(o.Sightings, func(s Sighting) bool { return s.Urgent && !s.Own })
}

// Admission is a scope's answer on one message.
type Admission uint8

const (
	// Outside is a message that the run must leave alone.
	Outside Admission = iota
	// Known is one of the run's messages that the journal already lists as seen.
	Known
	// New is one of the run's messages that it meets for the first time.
	New
)

// Admit decides on the next message of the queue, and counts it.
func (s *Scope) Admit(seen Sighting) Admission {
	switch {
	case seen.Own:
		return Outside
	case s.known[seen.ID] > 0:
		s.known[seen.ID]--
		s.knownCount--
		return Known
	case s.unseen == 0, s.skipsLater && seen.Later:
		return Outside
	}
	s.unseen--
	return New
}

// List admits messages ahead of their turn, so that from now on they are known by their ids. It
// returns those that are new, for the journal.
func (s *Scope) List(sightings []Sighting) (fresh []message.ID) {
	var admitted []message.ID
	for _, seen := range sightings {
		switch s.Admit(seen) {
		case New:
			fresh = append(fresh, seen.ID)
			admitted = append(admitted, seen.ID)
		case Known:
			admitted = append(admitted, seen.ID)
		}
	}
	for _, id := range admitted {
		s.known[id]++
	}
	s.knownCount += len(admitted)
	return fresh
}

// Exhausted reports whether every message in the scope has been met.
func (s *Scope) Exhausted() bool { return s.knownCount == 0 && s.unseen == 0 }
