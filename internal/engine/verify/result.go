// Package verify judges what became of the messages that a replay has sent. The canary, the verify command, receipts
// and the UI all go by it.
//
// RabbitMQ does not say whether a message was processed. It gives counts, up to five seconds late, and a dead-letter
// queue shows what came back. So each message is waiting, has come back, has not been seen again, or is unknown.
// A Backlog follows the counts of one target, and Sent knows a message that has come back.
package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Result is what became of a run's messages, as of one moment. The four counts add up to Sent.
type Result struct {
	Run  string    `json:"run"`
	At   time.Time `json:"at"`
	Sent int       `json:"sent"`
	// Waiting are ready in a target, or delivered and not yet acknowledged.
	Waiting      int `json:"waiting"`
	CameBack     int `json:"came_back"`
	NotSeenAgain int `json:"not_seen_again"`
	Unknown      int `json:"unknown"`
	// Estimated means that a target is never empty, so that its messages were not counted out one by one.
	Estimated bool    `json:"estimated"`
	Causes    []Cause `json:"causes"`
	// Queues have messages that came back with the run's id, by which a filter finds them.
	Queues []source.Place `json:"queues"`
	// Notes say why some are unknown.
	Notes []remedy.Sentence `json:"notes"`
}

// Cause is why some messages failed again. Same means that they had failed for it before.
type Cause struct {
	ID    string `json:"id"`
	Cause string `json:"cause"`
	Count int    `json:"count"`
	Same  bool   `json:"same"`
}

// IsClear reports whether nothing waits, came back or is unknown.
func (r Result) IsClear() bool { return r.NotSeenAgain == r.Sent }

// AddCause counts a cause into a list, which it keeps largest first.
func AddCause(causes []Cause, c Cause) []Cause {
	i := slices.IndexFunc(causes, func(other Cause) bool { return other.ID == c.ID && other.Same == c.Same })
	if i < 0 {
		i, causes = len(causes), append(causes, c)
	} else {
		causes[i].Count += c.Count
	}
	for ; i > 0 && cmp.Or(cmp.Compare(causes[i].Count, causes[i-1].Count), cmp.Compare(causes[i-1].ID, causes[i].ID)) > 0; i-- {
		causes[i], causes[i-1] = causes[i-1], causes[i]
	}
	return causes
}

// share divides the sent messages among the four answers. Each count but the first is an upper bound, and they overlap:
// a message that has come back may still be counted in a target that lags.
func (r *Result) share(cameBack, waiting, unknown int) {
	r.CameBack = min(cameBack, r.Sent)
	r.Waiting = min(waiting, r.Sent-r.CameBack)
	r.Unknown = min(unknown, r.Sent-r.CameBack-r.Waiting)
	r.NotSeenAgain = r.Sent - r.CameBack - r.Waiting - r.Unknown
}

// Trail is what an attempt leaves in its journal, so that its messages can be followed later.
type Trail struct {
	// Sent counts the messages, and Untraced those of them that went to a stream, or by a route that is unknown.
	Sent     int       `json:"sent"`
	Untraced int       `json:"untraced,omitempty"`
	Targets  []Backlog `json:"targets"`
	// Failures has each queue to which they could fail, with the depth that it has for as long as none does.
	Failures map[string]int `json:"failures"`
	// Absent are further ones that did not exist. A framework may declare its own at the first failure.
	Absent []string `json:"absent,omitempty"`
}
