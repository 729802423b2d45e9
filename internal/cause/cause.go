// Package cause groups failed messages by what went wrong, and finds what sets each group apart.
package cause

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/message"
)

const (
	// maxText is the most that a group keeps of a cause or an example.
	maxText = 300
	idBytes = 5
)

// Key says which group a message belongs to. Nil groups by origin queue and masked error.
type Key func(l *letter.Letter) (cause, origin string)

// Group is the messages that share a cause and an origin.
type Group struct {
	ID     string `json:"id"`
	Cause  string `json:"cause"`
	Origin string `json:"origin"`
	Count  int    `json:"count"`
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
}

// Example is one message of a group, with its error unmasked.
type Example struct {
	ID        message.ID `json:"id"`
	MessageID string     `json:"message_id"`
	Error     string     `json:"error"`
}

// IDOf returns the id of the message's group. It depends on nothing but the message.
func IDOf(l *letter.Letter, key Key) string { return groupID(key.of(l)) }

// IsID reports whether s has the form of a group's id, in either case.
func IsID(s string) bool { return len(s) == 2*idBytes && isHex(s) || s == OtherID }

func (k Key) of(l *letter.Letter) (cause, origin string) {
	if k != nil {
		return k(l)
	}
	f := l.Failure()
	cause = mask(headline(f.Error))
	if f.ErrorType != "" && !strings.Contains(f.Error, f.ErrorType) {
		cause = f.ErrorType + ": " + cause
	}
	return cmp.Or(cause, "no error recorded"), f.Origin.Queue
}

// Runbooks keep group ids, so a change here or in mask is a change of interface.
func groupID(cause, origin string) string {
	sum := sha256.Sum256([]byte(origin + "\x00" + cause))
	return hex.EncodeToString(sum[:idBytes])
}

// headline is the line of an error that says what happened: the first, or a Python traceback's last.
func headline(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "Traceback (") {
		return text[strings.LastIndexByte(text, '\n')+1:]
	}
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

// clip returns a short copy, which does not keep a large message alive.
func clip(s string) string {
	if len(s) > maxText {
		return strings.ToValidUTF8(s[:maxText], "") + "…"
	}
	return strings.Clone(s)
}
