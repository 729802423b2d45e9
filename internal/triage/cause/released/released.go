// Package released computes group ids exactly as the first release did. Those ids live on in
// runbooks, saved plans and unfinished journals, and must go on selecting the messages that they
// selected then.
//
// This package is frozen. Do not improve it, and share none of it with the current rules.
package released

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

const (
	maxText = 300
	idBytes = 5
)

// CauseID is the id that the first release gave to the cause of a message.
func CauseID(f convention.Released) string {
	cause := mask(headline(f.Error))
	if f.ErrorType != "" && !strings.Contains(f.Error, f.ErrorType) {
		cause = f.ErrorType + ": " + cause
	}
	return GroupID(cmp.Or(cause, "no error recorded"), f.Queue)
}

// GroupID is the id that the first release gave to a group. Under --by the origin is empty.
func GroupID(cause, origin string) string {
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
