package story

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// name is something by which a message is known again: its id, which a failure changes, its message_id, or its body.
type name struct {
	kind byte
	text string
	hash uint64
}

// namesOf takes the original if there is one. A body names only a message that has no message_id.
func namesOf(e journal.Entry, original *letter.Letter) []name {
	names := []name{{kind: 'i', text: string(e.ID[:])}}
	if isName(e.MessageID) {
		return append(names, name{kind: 'm', text: e.MessageID})
	}
	if original != nil && len(original.Content().Body) > 0 {
		names = append(names, name{kind: 'b', hash: replay.Trace(original.Content())})
	}
	if e.Trace != 0 {
		names = append(names, name{kind: 'b', hash: e.Trace}) // That of the edited copy.
	}
	return names
}

// isName is false of a message_id that is masked, since many read the same.
func isName(messageID string) bool { return messageID != "" && !strings.Contains(messageID, "***") }

// stories numbers the messages that were found, and knows each by all its names.
type stories struct {
	limit, count       int
	of                 map[name]int
	hasMore, hasBodies bool
}

func (s *stories) find(names []name) (story int, isKnown bool) {
	for _, n := range names {
		if story, isKnown = s.of[n]; isKnown {
			break
		}
	}
	return story, isKnown
}

func (s *stories) add(names []name) {
	story, isKnown := s.find(names)
	if !isKnown && s.count == s.limit {
		s.hasMore = true
		return
	} else if !isKnown {
		story = s.count
		s.count++
	}
	for _, n := range names {
		if _, isTaken := s.of[n]; !isTaken {
			s.of[n] = story
		}
		s.hasBodies = s.hasBodies || n.kind == 'b'
	}
}
