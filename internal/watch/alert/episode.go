package alert

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"
)

const (
	// forgetAfter is how long a condition is remembered after it was last raised.
	forgetAfter = 30 * 24 * time.Hour
	// refreshAfter spares a write for each time that a standing condition is raised again.
	refreshAfter = 24 * time.Hour
	// A condition that comes back within flapWithin of being resolved is flapping.
	flapWithin = time.Hour
	// mostRemembered bounds a vhost's episodes, and its novelties.
	mostRemembered = 20_000
)

// Condition is something in one queue that one receiver is to hear of once, until it has been resolved.
type Condition struct {
	Receiver string
	// Subject says what it is, and has no text of a message.
	Subject string
}

func (c Condition) key() string { return c.Receiver + " " + c.Subject }

// State is what watchers remember of a vhost's alerts. It has no webhook's URL.
type State struct {
	// Episodes are by their condition's key.
	Episodes map[string]episode `json:"episodes,omitempty"`
	// Novelties has when each was last found, by the key of a condition that has it as its subject.
	Novelties map[string]time.Time `json:"novelties,omitempty"`
	// Paces are by receiver.
	Paces map[string]pace `json:"paces,omitempty"`
}

// episode is one spell of a condition. Its alert's ID names it, and At is when it began.
type episode struct {
	Finding
	Receiver string `json:"receiver"`
	// Seen is when it was last raised, give or take refreshAfter.
	Seen time.Time `json:"seen"`
	// Ended is when it was cleared. Until it is resolved, raising it again only takes that back.
	Ended time.Time `json:"ended,omitzero"`
	// Announced and Resolved are when the receiver heard that it had begun, and that it was over.
	Announced time.Time `json:"announced,omitzero"`
	Resolved  time.Time `json:"resolved,omitzero"`
	// Flaps counts the episodes before it that were each soon followed by the next.
	Flaps uint8 `json:"flaps,omitempty"`
}

func (e episode) isOpen() bool { return e.Resolved.IsZero() }

func (e episode) stands() bool { return e.isOpen() && e.Ended.IsZero() }

// newEpisode begins at now.
func newEpisode(receiver string, f Finding, now time.Time) episode {
	f.Alert.ID, f.Alert.At = rand.Text(), now.UTC()
	return episode{Finding: f, Receiver: receiver, Seen: now}
}

// raise starts the episode, unless its condition has an open one with the same trouble. Like each change of a State,
// it reports whether it has changed anything.
func (s *State) raise(key string, fresh episode) bool {
	e, exists := s.Episodes[key]
	isInherited := exists && e.Alert.ID == ""
	if isInherited {
		e.Finding = fresh.Finding // The first release kept none.
	}
	if exists && e.isOpen() && e.Trouble == fresh.Trouble {
		if e.stands() && !isInherited && fresh.Seen.Sub(e.Seen) < refreshAfter {
			return false
		}
		e.Ended, e.Seen = time.Time{}, fresh.Seen
		s.Episodes[key] = e
		return true
	}
	if _, isKnown := s.Novelties[Condition{fresh.Receiver, fresh.Novelty}.key()]; isKnown {
		// It is no news, but while its outage lasts, that is not over until this queue is rid of it too.
		first, lasts := s.openWith(fresh.Receiver, fresh.Novelty)
		if !lasts {
			return false
		}
		fresh.Announced = first.Announced
	}
	if exists && fresh.Seen.Sub(e.Resolved) < flapWithin {
		fresh.Flaps = min(e.Flaps+1, mostFlaps)
	}
	s.Episodes[key] = fresh
	return true
}

func (s *State) openWith(receiver, novelty string) (episode, bool) {
	for _, e := range s.Episodes {
		if e.Novelty == novelty && e.Receiver == receiver && e.isOpen() {
			return e, true
		}
	}
	return episode{}, false
}

func (s *State) remember(novelty Condition, now time.Time) bool {
	if now.Sub(s.Novelties[novelty.key()]) < refreshAfter {
		return false
	}
	s.Novelties[novelty.key()] = now
	return true
}

func (s *State) clear(key string, now time.Time) bool {
	e, exists := s.Episodes[key]
	if !exists || !e.stands() {
		return false
	}
	e.Ended = now
	if e.Alert.ID == "" {
		e.Resolved = now // There are no words for what the first release announced.
	}
	s.Episodes[key] = e
	return true
}

// noteHeard records that the receiver has had a message about an episode.
func (s *State) noteHeard(about item, now time.Time) {
	e := s.Episodes[about.key]
	if e.Alert.ID != about.Alert.ID {
		return
	}
	if e.Announced.IsZero() {
		e.Announced = now
	}
	if !about.isOver && e.Trouble != "" {
		s.Episodes[about.key] = e
		return
	}
	// If it has come back while the message was on its way, the next pass starts another episode.
	e.Resolved = now
	s.Episodes[about.key] = e
}

// prune returns how many alerts it has dropped that were never sent.
func (s *State) prune(now time.Time) (dropped int) {
	oldest := oldestKept(slices.Collect(maps.Values(s.Novelties)), now)
	maps.DeleteFunc(s.Novelties, func(_ string, seen time.Time) bool { return seen.Before(oldest) })

	maps.DeleteFunc(s.Episodes, func(_ string, e episode) bool { return !e.isOpen() && now.Sub(e.Resolved) > flapWithin })
	var seen []time.Time
	for _, e := range s.Episodes {
		seen = append(seen, e.Seen)
	}
	oldest = oldestKept(seen, now)
	for key, e := range s.Episodes {
		if !e.Seen.Before(oldest) {
			continue
		}
		delete(s.Episodes, key)
		if e.Announced.IsZero() {
			dropped++
		}
	}
	return dropped
}

func oldestKept(seen []time.Time, now time.Time) time.Time {
	if excess := len(seen) - mostRemembered; excess > 0 {
		slices.SortFunc(seen, time.Time.Compare)
		return seen[excess]
	}
	return now.Add(-forgetAfter)
}

// makeMaps is for a state that has just been read.
func (s *State) makeMaps() {
	if s.Episodes == nil {
		s.Episodes = map[string]episode{}
	}
	if s.Novelties == nil {
		s.Novelties = map[string]time.Time{}
	}
	if s.Paces == nil {
		s.Paces = map[string]pace{}
	}
}
