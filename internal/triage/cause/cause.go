// Package cause groups failed messages by what went wrong, and finds what sets each group apart.
package cause

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

const (
	// maxText is the most that a group keeps of a key or an example.
	maxText = 300
	idBytes = 5
)

// Key says which group a message belongs to. Nil groups by origin queue and cause.
type Key func(l *letter.Letter) (cause, origin string)

// Group is the messages that share a cause and an origin.
type Group struct {
	ID     string `json:"id"`
	Cause  string `json:"cause"`
	Origin string `json:"origin"`
	Count  int    `json:"count"`
	// Distinct counts them with the copies of each as one.
	Distinct int `json:"distinct"`
	// Replayed counts those that had been replayed before.
	Replayed int `json:"replayed"`
	// Share is of all messages, from 0 to 1.
	Share float64   `json:"share"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Timeline counts failures over time, in the same buckets for every group.
	Timeline []int   `json:"timeline,omitempty"`
	Example  Example `json:"example,omitzero"`
	Traits   []Trait `json:"traits,omitempty"`
	// Clues are for a group with no error text, or for any group that was compared with a standard.
	Clues []clue.Clue `json:"clues"`
	// Estimated counts the messages that record no time of failure, and are dated by an earlier moment.
	Estimated int `json:"estimated_times,omitempty"`
	// Queues say where a cause across origins lies, largest first.
	Queues []Share `json:"queues,omitempty"`
	// State and Latest, the last note or outcome, are from the history. A tally leaves them empty.
	State  State  `json:"state,omitempty"`
	Latest string `json:"latest,omitempty"`
	// CauseID is that of the cause which a group is one origin's share of.
	CauseID string `json:"-"`
	// GroupIDs are those of the groups that make up a cause across origins.
	GroupIDs []string `json:"-"`
	// Unexplained means that the messages have no error text.
	Unexplained bool `json:"-"`
}

// Title is the cause for a list of several origins' causes, in which many may read "rejected".
func (g Group) Title() string {
	if g.Unexplained && g.Origin != "" && len(g.Queues) > 0 {
		return g.Cause + " in " + g.Origin
	}
	return g.Cause
}

// Example is one message of a group, with its error unmasked.
type Example struct {
	ID        message.ID `json:"id"`
	MessageID string     `json:"message_id"`
	Error     string     `json:"error"`
	// Root is the exception that the cause was made from.
	Root string `json:"root"`
	// Hint names a header that may hold the error, where none was found.
	Hint string `json:"hint,omitempty"`
}

// IDOf returns the id of the message's group. It depends on nothing but the message.
func IDOf(l *letter.Letter, key Key) string { return groupID(key.of(l)) }

// IsID reports whether s has the form of a group's id, in either case.
func IsID(s string) bool {
	sum, err := hex.DecodeString(s)
	return err == nil && len(sum) == idBytes || s == OtherID
}

func (k Key) of(l *letter.Letter) (cause, origin string) {
	if k != nil {
		return k(l)
	}
	return Of(l), l.Failure().Origin.Queue
}

// groupID hashes a cause's words, so a cause that an upgrade words differently gets another id, and the others keep
// theirs. The salt keeps these ids apart from the first release's, in which the same words stood for other messages.
func groupID(cause, origin string) string {
	const salt = "\xff2"
	sum := sha256.Sum256([]byte(salt + origin + "\x00" + cause))
	return hex.EncodeToString(sum[:idBytes])
}

// clip returns a short copy, which does not keep a large message alive.
func clip(s string) string {
	if len(s) > maxText {
		return strings.ToValidUTF8(s[:maxText], "") + "…"
	}
	return strings.Clone(s)
}
