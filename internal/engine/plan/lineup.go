package plan

import (
	"maps"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Lineup is what an Ordering has come to in one source. It is decided once, before the journal is written, and is
// stored with the request.
//
// A resume must not compare again. Say that a payment has five copies, and that the run has sent the first when it is
// killed. Of the four that are left, another would now be the first.
type Lineup struct {
	// Turns are the messages to send, in order.
	Turns      []Turn       `json:"turns,omitempty"`
	Superseded []Superseded `json:"superseded,omitempty"`
	// Bystanders would be superseded if they were selected. The run leaves them alone, and later ones know not to send them.
	Bystanders []Superseded `json:"bystanders,omitempty"`
	// Awaits has, by key, the last older message in another queue of the run.
	Awaits map[int]Sibling `json:"awaits,omitempty"`
}

// Turn is one message's place in a lineup.
type Turn struct {
	ID      message.ID `json:"id"`
	Variant uint32     `json:"variant,omitempty"`
	// Key numbers its value of the Ordering's Key, and is 0 if it has none. The value itself may be a secret.
	Key int `json:"key,omitempty"`
}

// Superseded is a selected message that is not sent, because another is.
type Superseded struct {
	ID      message.ID `json:"id"`
	Variant uint32     `json:"variant,omitempty"`
	// By is nil if an earlier run has sent the other.
	By *Sibling `json:"by,omitempty"`
	// To is where the other is sent.
	To replay.Destination `json:"to"`
}

// Sibling names a message of the same run.
type Sibling struct {
	// Place is zero if it is in the same source.
	source.Place `json:"in,omitzero"`
	ID           message.ID `json:"id"`
	// Twins is how many identical messages have their turns before it.
	Twins int `json:"twins,omitempty"`
}

// IsAmong reports whether it is one of the messages that its source has moved, which are counted by id.
func (s Sibling) IsAmong(moved map[message.ID]int) bool { return moved[s.ID] > s.Twins }

// Keys has the key of each message that has one. The lineup may be nil.
func (l *Lineup) Keys() map[message.ID]int {
	if l == nil {
		return nil
	}
	keys := map[message.ID]int{}
	for _, turn := range l.Turns {
		if turn.Key != 0 {
			keys[turn.ID] = turn.Key
		}
	}
	return keys
}

// Listed counts by id the messages that a request knows of in its source, the superseded ones among them.
func (r Request) Listed() map[message.ID]int {
	listed := maps.Clone(r.Select.Exact)
	if r.Lineup != nil {
		for _, s := range r.Lineup.Superseded {
			listed[s.ID]++
		}
	}
	return listed
}

// SupersededCount is the number of superseded messages in all of a request's sources.
func (r Request) SupersededCount() (n int) {
	if r.Lineup != nil {
		n = len(r.Lineup.Superseded)
	}
	for _, part := range r.Parts {
		if part.Request != nil {
			n += part.Request.SupersededCount()
		}
	}
	return n
}

// HasBystanders reports whether the lineup of a request with one source has any.
func (r Request) HasBystanders() bool { return r.Lineup != nil && len(r.Lineup.Bystanders) > 0 }

// HasWork reports whether the run of a request that lists its messages has any to send or to discard.
func (r Request) HasWork() bool {
	return r.Size() > 0 || r.Ordering.DiscardSuperseded && r.SupersededCount() > 0
}
