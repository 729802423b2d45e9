package reconcile

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// Verdict is what becomes of the entries that an attempt left open. Carry it out in this order: sync
// its Outcome to the journal, acknowledge the messages at Remove, and record Settled.
type Verdict struct {
	// Remove are the places of messages that are believed to have been sent already.
	Remove []int

	outcome journal.Outcome
	// believed has the entry of each place in Remove, and gone those that have left the queue already.
	believed []journal.Open
	gone     []int
}

// Outcome returns the record that must be on disk before anything is acknowledged.
//
// This attempt has seen no confirm for the messages at Remove. That they were sent is reasoned from
// ids and times, and reasoning can be wrong: an identical twin can arrive just as another message
// is taken out, and be looked at. So the record has each of them whole, and a wrong belief leaves a
// copy in the journal. original returns the message at a place.
func (v Verdict) Outcome(original func(place int) (*message.Message, error)) (journal.Outcome, error) {
	outcome := v.outcome
	for i, entry := range v.believed {
		outcome.Confirmed = append(outcome.Confirmed, entry.Number)
		if entry.Saved {
			continue // The entry has the same bytes already.
		}
		m, err := original(v.Remove[i])
		if err != nil {
			return journal.Outcome{}, err
		}
		outcome.Originals = append(outcome.Originals, journal.Original{Entry: entry.Number, Message: m, Shelf: journal.Lasting})
	}
	return outcome, nil
}

// Settled are the entries that count as moved once Remove has been acknowledged.
func (v Verdict) Settled() []int {
	settled := slices.Clone(v.gone)
	for _, entry := range v.believed {
		settled = append(settled, entry.Number)
	}
	return settled
}

// Close decides on each open entry. Where it cannot be sure, the message is sent again and listed as
// in doubt: a duplicate that is named does less harm than a message that is deleted.
//
//	The journal has       The queue has          The verdict
//	no confirm            anything               send again, in doubt
//	a confirm             no such id             moved, in doubt
//	a confirm             the message itself     save it, and acknowledge it without sending
//	a confirm             perhaps a twin of it   send that, in doubt
//	an acknowledgement    its id, and too many   send again, in doubt
func Close(p Past, o Observation) Verdict {
	var v Verdict
	s := p.survey(o)
	// Both of these read the survey before any message is claimed from it.
	neverLeft := p.neverLeft(s)
	fewerThanSeen := p.fewerThanSeen(o, s)
	var ambiguous []journal.Open
	for _, e := range p.open {
		switch {
		case !e.Confirmed:
			v.outcome.Dropped = append(v.outcome.Dropped, e.Number)
			if e.To != "" { // A discard sends nothing, so it can make no duplicate.
				v.outcome.Doubts = append(v.outcome.Doubts, e.Ref)
			}
		case s.find(e) < 0:
			// Most likely its acknowledgement counted. But it may be out of sight, or another run may have
			// taken it and sent it a second time.
			v.gone = append(v.gone, e.Number)
			v.outcome.Doubts = append(v.outcome.Doubts, e.Ref)
		// Only a run that moves messages elsewhere may believe anything. If it puts them back into their
		// own queue, the one message with this id may be the copy, stamped anew by a later rotation.
		// Acknowledging that for the original would remove the only one.
		case p.Kind == Moving && neverLeft[e.Number]:
			v.believed = append(v.believed, e)
			v.Remove = append(v.Remove, s.claim(e))
		default:
			ambiguous = append(ambiguous, e)
		}
	}

	// Each of these is met and sent again. All that is left to say is whether that is the same message,
	// or a further one, in which case the entry's own has moved.
	for _, e := range ambiguous {
		v.outcome.Doubts = append(v.outcome.Doubts, e.Ref)
		s.claim(e)
		hasLeft := fewerThanSeen[e.ID] > 0 || s.most+len(v.gone) < p.remaining
		if p.Kind != Sharing && !e.Unacked && hasLeft {
			fewerThanSeen[e.ID]--
			v.gone = append(v.gone, e.Number)
		} else {
			v.outcome.Dropped = append(v.outcome.Dropped, e.Number)
		}
	}

	remaining := p.remaining - len(v.gone)
	if p.Kind != Sharing && p.Interrupted {
		v.outcome.Returned = p.forgotten(o, s, s.least-remaining)
		v.outcome.Doubts = append(v.outcome.Doubts, v.outcome.Returned...)
	}
	return v
}

// find returns the index, among the places of an entry's id, of the first message that may be the entry's own, or -1.
func (s survey) find(e journal.Open) int {
	return slices.IndexFunc(s.places[e.ID], func(place int) bool { return s.messages[place].Variant == e.Variant })
}

// claim takes that message out of the survey, if there is one, and returns its place.
func (s survey) claim(e journal.Open) (place int) {
	if i := s.find(e); i >= 0 {
		place = s.places[e.ID][i]
		s.places[e.ID] = slices.Delete(s.places[e.ID], i, i+1)
	}
	return place
}

// neverLeft finds the open entries whose acknowledgement is shown not to have reached the queue, by their numbers.
//
// That the queue has an entry's id does not show it, and nor does the depth. Say that a run sends and acknowledges a,
// and is cut off. A twin of a stands further back than the run has read, and x arrives: the id is there, and the depth
// is as it was. There are two ways to tell that twin from a itself:
//
//   - The messages that the run began with are counted one by one, and all are there.
//   - Where they cannot be counted, as in a queue that is too deep or has no times of failure, the depth adds up and the
//     message stands where the run left it. A twin that the run had not read stands among others that it does not know,
//     or at the very end of those that it does.
//
// One entry says nothing of another, since each page commits by itself. So each must also be beyond a twin that has
// arrived since: its message is the only one with its id, has been held before, and has not been put there by a run
// unless the entry's own had been.
func (p Past) neverLeft(s survey) map[int]bool {
	isComplete := p.countFromTheStart(s) == p.remaining
	addsUp := s.least == p.remaining && !slices.ContainsFunc(p.open, func(e journal.Open) bool { return s.find(e) < 0 })
	isWitness, isDistinct := p.witnesses(s), s.isDistinct()
	stretches, nearTheEnd := p.stretches(s, isWitness), p.nearTheEnd(s, isWitness)
	shown := map[int]bool{}
	for _, e := range p.open {
		i := s.find(e)
		if i < 0 {
			continue
		}
		place := s.places[e.ID][i]
		seen := s.messages[place]
		if e.Unacked {
			shown[e.Number] = !seen.untouched()
			continue
		}
		hasTwin := len(s.places[e.ID]) > 1 || p.known(e.ID) > 1 || p.recent[e.ID] > 0
		in := stretches[place]
		isInPlace := in != nil && (in.behind == e.Behind || in.hasWitness || p.MayBeShuffled && isDistinct && in.length >= tellingLength)
		mayHaveArrived := !seen.Redelivered || seen.PutBack != e.PutBack
		shown[e.Number] = !hasTwin && !mayHaveArrived && (isComplete || addsUp && isInPlace && !nearTheEnd[place])
	}
	return shown
}

// tellingLength is how many messages in a row are taken for the run's own with no witness. All of a page can be in flight,
// and can come back in another place. To pass for it, as many twins would have to stand in a row, with just as many arrivals.
const tellingLength = 10

// isDistinct reports whether no message in sight has a twin there.
func (s survey) isDistinct() bool {
	for _, places := range s.places {
		if len(places) > 1 {
			return false
		}
	}
	return true
}

// stretch is an unbroken row of messages that the run knows by their ids.
type stretch struct {
	// behind is the message ahead of it, or zero at the head of the queue.
	behind message.ID
	length int
	// hasWitness means that one of them was not in flight and has no further twin, so the run has read this part of the
	// queue. That holds wherever it stands now.
	hasWitness bool
}

// witnesses says of each place whether the run knows its message, which was not in flight and has no further twin.
func (p Past) witnesses(s survey) []bool {
	inFlight := map[message.ID]bool{}
	for _, e := range p.open {
		inFlight[e.ID] = inFlight[e.ID] || undecided(e)
	}
	is := make([]bool, len(s.messages))
	for place, seen := range s.messages {
		is[place] = !seen.Own && !inFlight[seen.ID] && len(s.places[seen.ID]) == p.known(seen.ID)
	}
	return is
}

// nearTheEnd finds the places where a twin would stand that came right after the last message that the run has recorded.
//
// Say that a run reads, sends and acknowledges a, that its twin is next, and that x arrives. The twin has moved up into
// the very place of a. So a place counts only with a witness behind it, or with so many messages that all those would
// have to be twins too. The others are sent again, which makes fewer than tellingLength duplicates in each stretch.
func (p Past) nearTheEnd(s survey, isWitness []bool) []bool {
	near := make([]bool, len(s.messages))
	behind := 0
	for place, seen := range slices.Backward(s.messages) {
		switch {
		case seen.Own:
		case isWitness[place]:
			behind = tellingLength
		case p.known(seen.ID) > 0:
			behind++
		case p.Planned == nil: // A fixed selection has unknown messages all the way between its own.
			behind = 0
		}
		near[place] = behind < tellingLength
	}
	return near
}

// stretches has that of each place, or nil for a message that the run does not know.
func (p Past) stretches(s survey, isWitness []bool) []*stretch {
	of, current := make([]*stretch, len(s.messages)), &stretch{}
	for place, seen := range s.messages {
		switch {
		case seen.Own:
		case p.known(seen.ID) == 0:
			current = &stretch{behind: seen.ID}
		default:
			of[place] = current
			current.length++
			current.hasWitness = current.hasWitness || isWitness[place]
		}
	}
	return of
}

// countFromTheStart counts the messages in sight that were there when the run began: it knows their ids, or they had
// failed by then. Any other may be an arrival.
func (p Past) countFromTheStart(s survey) (n int) {
	for id, places := range s.places {
		known := p.known(id)
		for _, place := range places {
			switch seen := s.messages[place]; {
			case known > 0 && !seen.untouched():
				known--
				n++
			case seen.failedEarlier():
				n++
			}
		}
	}
	return n
}

// fewerThanSeen counts, for the id of each open entry, by how many the queue falls short of what the
// run saw. It is empty unless the whole queue is in sight.
func (p Past) fewerThanSeen(o Observation, s survey) map[message.ID]int {
	short := map[message.ID]int{}
	if !o.Whole {
		return short
	}
	for _, e := range p.open {
		short[e.ID] = p.known(e.ID) - len(s.places[e.ID])
	}
	return short
}

// forgotten finds up to excess messages whose acknowledgement a broker that crashed may have lost:
// the queue is deeper than it should be, and has their ids more often than the run left them there.
func (p Past) forgotten(o Observation, s survey, excess int) (returned []journal.Ref) {
	acknowledged, stillWaiting := map[message.ID]int{}, p.Waiting()
	for _, e := range p.open {
		stillWaiting[e.ID]-- // Its message has been claimed, or is gone.
	}
	for place, seen := range o.Messages {
		if len(returned) >= excess {
			break
		}
		unclaimed := len(s.places[seen.ID]) > 0 && place >= s.places[seen.ID][0]
		// What some run has put back is most likely a copy, or an undo of the very move.
		deliberate := seen.PutBack && !p.BrokerLost
		switch {
		case seen.Own, !unclaimed, deliberate, !seen.Redelivered:
		case stillWaiting[seen.ID] > 0:
			stillWaiting[seen.ID]--
		case acknowledged[seen.ID] < p.recent[seen.ID]:
			acknowledged[seen.ID]++
			returned = append(returned, seen.Ref)
		}
	}
	return returned
}
