// Package reconcile works out where a run stands after an attempt has ended, from the run's journal
// and from what is in its queue now. It is pure: it reads no queue and writes no journal.
//
// It answers two questions. Close says what became of the messages that were in flight. Bound says
// which of the messages in the queue the run may go on with.
package reconcile

import (
	"maps"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// Kind is the way in which a run treats its source, as far as that limits what can be concluded.
type Kind uint8

const (
	// Moving takes messages out of a queue that the run has to itself.
	Moving Kind = iota
	// Rotating also puts the messages that it passes over back at the tail of their own queue.
	Rotating
	// Renewing puts every message back, and takes none out.
	Renewing
	// Sharing competes with other hosts for the queue, so the queue's depth says nothing.
	Sharing
)

// intoSource reports whether the queue can have a copy with the id of its original.
func (k Kind) intoSource() bool { return k == Rotating || k == Renewing }

// Past is what a journal says of a run.
type Past struct {
	Kind Kind
	// Interrupted means that an attempt was killed or lost its broker, and BrokerLost the latter.
	Interrupted, BrokerLost bool
	// MayBeShuffled means that the queue takes back a dead connection's pages in any order, as a quorum queue does.
	MayBeShuffled bool
	// Planned counts by id the messages of a fixed selection that the run has not removed. Such a run lists none as seen.
	Planned map[message.ID]int

	source string
	// open are the entries that were neither settled nor given up, in order.
	open []journal.Open
	// recent counts by id the last messages that were acknowledged.
	recent map[message.ID]int
	// waiting counts by id the messages that the run has seen and has not removed.
	waiting map[message.ID]int
	// remaining is how many of the run's messages are in the queue, if no open entry has left it.
	remaining int
	// putBack is how many copies the run has put at its own queue's tail.
	putBack int
	// metNone means that the run has yet to meet its first message.
	metNone bool
}

// Recall reads a journal's state. The caller adds how the last attempt ended, and what is Planned.
func Recall(s *journal.State, kind Kind) Past {
	p := Past{
		Kind: kind, source: s.Source, open: s.Unsettled(), recent: map[message.ID]int{},
		waiting: maps.Clone(s.Waiting), remaining: s.Left(),
		metNone: len(s.Waiting)+s.Moved+s.Aside == 0,
	}
	for _, id := range s.RecentlySettled() {
		p.recent[id]++
	}
	if kind.intoSource() {
		p.putBack = s.Aside + s.Targets[s.Source]
	}
	return p
}

// known is how many messages with an id the run knows of, if no open entry has left the queue.
func (p Past) known(id message.ID) int { return max(p.waiting[id], p.Planned[id]) }

// undecided reports whether an entry's acknowledgement may or may not have counted.
func undecided(e journal.Open) bool { return e.Confirmed && !e.Unacked }

func (p Past) countOpen(matches func(journal.Open) bool) (n int) {
	for _, e := range p.open {
		if matches(e) {
			n++
		}
	}
	return n
}

// HasConfirmed reports whether any message has arrived elsewhere and may still be in the queue.
func (p Past) HasConfirmed() bool {
	return p.countOpen(func(e journal.Open) bool { return e.Confirmed }) > 0
}

// NeedsWholeQueue reports whether Close has to see as much of the queue as can be held.
func (p Past) NeedsWholeQueue() bool { return p.HasConfirmed() || p.Interrupted && p.Kind != Sharing }

// Waiting counts by id the messages that Bound will look for.
func (p Past) Waiting() map[message.ID]int { return maps.Clone(p.waiting) }

// ExpectedDepth is what the queue's depth comes to once the broker has taken back all that the run
// held, if nobody else has changed it. The last acknowledgements may or may not have counted.
func (p Past) ExpectedDepth() (least, most int) {
	most = p.remaining + p.putBack
	return most - p.countOpen(undecided), most
}

// Evidence is what one message in the queue shows of where it came from.
type Evidence struct {
	journal.Ref
	// Variant is as in journal.Entry.
	Variant uint32
	// Own means that it carries this run's stamp: it is a copy, or was replayed and has failed again.
	Own bool
	// Dated means that it says when it failed. Earlier and Later mean that this was before the run began, or after.
	// A time that is too close to tell is neither.
	Dated, Earlier, Later bool
	// Redelivered means that some client has held it before, and PutBack that some run has published it
	// into this queue. A message that is neither has never been seen by anyone.
	Redelivered, PutBack bool
	// Urgent means that it has a priority, by which it may have overtaken older messages. Rank orders it among
	// the others as its queue does.
	Urgent bool
	Rank   uint8
	// Grown and Shrunk mean that, by the time it was taken, the queue's depth had shown messages that arrived, or
	// that left without the attempt.
	Grown, Shrunk bool
}

func (s Evidence) untouched() bool { return !s.Redelivered && !s.PutBack }

// Observation is a queue as it is now.
type Observation struct {
	// Messages are the first messages, in order. Whole means that they are all.
	Messages []Evidence
	Whole    bool
	Depth    int
}

// survey is an observation, added up against a past.
type survey struct {
	// places has, by id, where in the observation the messages stand that are not the run's own.
	places   map[message.ID][]int
	messages []Evidence
	// most is the queue's depth without the run's own copies. least also leaves out the later arrivals,
	// and copies that may or may not be out of sight at the tail.
	least, most, later int
}

func (p Past) survey(o Observation) survey {
	s := survey{places: map[message.ID][]int{}, messages: o.Messages, most: o.Depth}
	for place, seen := range o.Messages {
		if seen.Own {
			s.most--
			continue
		}
		s.places[seen.ID] = append(s.places[seen.ID], place)
		if seen.Later && p.waiting[seen.ID] == 0 {
			s.later++
		}
	}
	perhapsAtTail := 0
	if !o.Whole && p.Kind.intoSource() {
		toSource := p.countOpen(func(e journal.Open) bool { return e.To == p.source })
		confirmed := p.countOpen(func(e journal.Open) bool { return e.To == p.source && e.Confirmed })
		s.most, perhapsAtTail = o.Depth-p.putBack-confirmed, toSource-confirmed
	}
	s.least = s.most - s.later - perhapsAtTail
	return s
}

// Missing is how many messages the run left in the queue that are not there. They may have been
// consumed, or may be held for a connection that the broker has not yet given up.
func (p Past) Missing(o Observation) int {
	if p.Kind == Sharing {
		return 0
	}
	s := p.survey(o)
	missing := p.remaining - p.countOpen(undecided) - s.most
	if !o.Whole {
		return max(missing, 0)
	}
	// Arrivals can make up the depth, but not for a message that the run knows by its id.
	due := p.Waiting()
	for _, e := range p.open {
		if undecided(e) {
			due[e.ID]--
		}
	}
	unmet := 0
	for id, n := range due {
		unmet += max(n-len(s.places[id]), 0)
	}
	return max(missing, unmet)
}

// MayStillReturn reports whether it is worth waiting for the broker to take back more messages.
func (p Past) MayStillReturn(o Observation) bool {
	if p.Kind == Sharing || !o.Whole {
		return false
	}
	return p.Missing(o) > 0 || p.survey(o).least < p.remaining-p.countOpen(undecided)
}

// Without returns the observation as it is once the messages at some places have been removed.
func (o Observation) Without(places []int) Observation {
	removed := make(map[int]bool, len(places))
	for _, place := range places {
		removed[place] = true
	}
	rest := Observation{Whole: o.Whole, Depth: o.Depth - len(places)}
	for place, seen := range o.Messages {
		if !removed[place] {
			rest.Messages = append(rest.Messages, seen)
		}
	}
	return rest
}
