package reconcile

import (
	"math"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// Bounds is the part of a queue that a run may act on: the messages that were there when it began.
// Those that the run has met before, it knows by their ids. Of the rest it knows only how many there
// were. It is not safe for concurrent use.
type Bounds struct {
	// Uncertain counts the messages that are left alone because they may have arrived later, and Later
	// those that are left alone because they have.
	Uncertain, Later int

	known      map[message.ID]int
	knownCount int
	unseen     int
	// unproven is how many of the next messages may be the run's, though their places no longer prove it.
	unproven int
	// skipsLater is false for a first attempt that is bounded by the depth that it has just read.
	// A clock that runs ahead must not make it pass over a message.
	skipsLater bool
	// countsLater means that no survey has counted the later arrivals, so Admit does.
	countsLater bool
	// byPlace means that an unseen message is the run's only for as long as the queue is undisturbed, and
	// lowest and highest are then the ranks that it has met so far.
	byPlace         bool
	lowest, highest uint8
}

// Everything is the scope of a run that need not ask when a message came: its selection is a fixed set of ids,
// or it only puts messages back.
func Everything() *Bounds { return &Bounds{unseen: math.MaxInt, known: map[message.ID]int{}} }

// AtTheStart is the scope of any other run's first attempt, which takes as many messages as the queue has just shown.
func AtTheStart() *Bounds {
	scope := Everything()
	scope.byPlace, scope.lowest = true, math.MaxUint8
	return scope
}

// AmongOthers is the scope of a shared run's first attempt. Other hosts take messages too, so a place proves
// nothing, and only a time of failure can tell a later arrival.
func AmongOthers() *Bounds {
	scope := Everything()
	scope.skipsLater, scope.countsLater = true, true
	return scope
}

// Bound works out the scope of a later attempt. The past must have no open entry: Close comes first.
//
// A queue is first in, first out, so the messages that the run never reached are the next so many
// behind those that it knows. That holds only if nobody else has taken any out. Say that a run has 30
// messages to go, a colleague purges them, and 20 new orders arrive: the next 30 are then the wrong ones.
// So they count only if every known message is still there, and the queue is no shallower than it was.
// To a run that knows no message, an equal depth is too little to go by: the one dead letter that a
// colleague held may since have made way for another.
func Bound(p Past, o Observation) *Bounds {
	scope := &Bounds{known: map[message.ID]int{}, skipsLater: p.Kind != Renewing, lowest: math.MaxUint8}
	if p.Kind == Sharing {
		scope.unseen = max(p.remaining, 0)
		return scope
	}
	for _, seen := range o.Messages {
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
	case keptOut, waiting == 0 && unreached > 0:
		undisturbed = undisturbed && startsAsBefore(o, keptOut)
	}
	if undisturbed || p.Kind == Renewing { // Putting back a later arrival does it no harm.
		scope.unseen, scope.byPlace = unreached, p.Kind != Renewing
	} else {
		scope.Uncertain = min(others, unreached)
		scope.unproven = scope.Uncertain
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
	head := slices.IndexFunc(o.Messages, func(s Evidence) bool { return !s.Own })
	return head >= 0 && (!o.Messages[head].untouched() || keptOut && o.Messages[head].Dated && !o.Messages[head].Later)
}

// hasPriorities reports whether an arrival could have got in front of older messages.
func hasPriorities(o Observation) bool {
	return slices.ContainsFunc(o.Messages, func(s Evidence) bool { return s.Urgent && !s.Own })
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
func (s *Bounds) Admit(seen Evidence) Admission {
	switch {
	case seen.Own:
		return Outside
	case s.known[seen.ID] > 0:
		s.known[seen.ID]--
		s.knownCount--
		return Known
	case s.skipsLater && seen.Later:
		if s.countsLater {
			s.Later++
		}
		return Outside
	case s.unseen > 0:
		return s.admitByPlace(seen)
	case s.unproven > 0:
		s.unproven--
		if seen.failedEarlier() {
			s.Uncertain--
			return New
		}
	}
	return Outside
}

// admitByPlace decides on a message that stands where one of the run's own should.
//
// Say that a discard of 5,000 has taken 1,000 when a colleague purges the queue, and that 50 new dead letters
// arrive. They stand just where the next 50 would have. But the depth is then short of the 4,000 that were left,
// so from there on a message must say for itself that it had failed before the run began.
func (s *Bounds) admitByPlace(seen Evidence) Admission {
	// A message that failed in the very second of the start is unlikely to be an arrival, unless it outranks all others.
	mayHaveJumped := seen.Grown && seen.Rank > s.lowest && (seen.Rank > s.highest || !seen.Dated)
	switch {
	case !s.byPlace || seen.failedEarlier():
	case seen.Later && (seen.Shrunk || seen.Grown && seen.Urgent):
		s.Later++
		return Outside
	// Its place says that it was there, and its time says that it was not. A clock may be ahead.
	case seen.Later && seen.Grown, seen.Shrunk, mayHaveJumped:
		s.unseen--
		s.Uncertain++
		return Outside
	}
	s.lowest, s.highest = min(s.lowest, seen.Rank), max(s.highest, seen.Rank)
	s.unseen--
	return New
}

// failedEarlier leaves out what some run has put back, since that arrives long after it has failed.
func (s Evidence) failedEarlier() bool { return s.Earlier && !s.PutBack }

// List admits messages ahead of their turn, so that from now on they are known by their ids. It
// returns those that are new, for the journal.
func (s *Bounds) List(messages []Evidence) (fresh []message.ID) {
	var admitted []message.ID
	unseen, uncertain, later := s.unseen, s.Uncertain, s.Later
	for _, seen := range messages {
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
	if s.byPlace {
		// Those that were turned away are met again in their turn, and are counted then.
		s.unseen, s.Uncertain, s.Later = unseen-len(fresh), uncertain, later
	}
	return fresh
}

// Among counts by id those of some messages that the run has seen before, and is yet to meet in its queue.
func (s *Bounds) Among(messages []journal.Ref) map[message.ID]int {
	found := map[message.ID]int{}
	for _, m := range messages {
		if found[m.ID] < s.known[m.ID] {
			found[m.ID]++
		}
	}
	return found
}

// Exhausted reports whether every message in the scope has been met.
func (s *Bounds) Exhausted() bool { return s.knownCount+s.unproven == 0 && s.unseen == 0 }
