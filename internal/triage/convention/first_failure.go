package convention

import (
	"time"

	"github.com/acemq/acemq-tui/message"
)

// failingSince is not named "failed at", which would be read as the time of the latest failure.
const failingSince = "acemq-failing-since"

// StampingFirstFailure returns the same conventions for a rule's replays, which also record where they go and
// when the message first failed. A replay removes the death history, which is otherwise the only record of that.
func (s *Set) StampingFirstFailure() *Set {
	stamping := *s
	stamping.forRules = true
	return &stamping
}

// FirstFailure reads the time of the first failure off Unwrap's result. It is zero if none is stamped.
// AceMQ allows no such stamp, and its Failure is dated by the first publish anyway.
func FirstFailure(content *message.Message, f *Failure) time.Time {
	if f.inherited {
		return time.Time{}
	}
	if ms, _ := content.Headers.Int("x-acemq-first-seen"); ms > 0 {
		return time.UnixMilli(ms).UTC()
	}
	return timeIn(content.Headers[failingSince])
}

// stampFirstFailure writes text, which every framework takes, and never moves a stamp that is there.
func (p *Prepared) stampFirstFailure(f *Failure, r Replay) {
	if p.Message.Headers.Has(failingSince) {
		return
	}
	at := f.At
	if at.IsZero() || at.After(r.At) {
		at = r.At
	}
	p.Message.Headers[failingSince] = message.String(at.UTC().Format(stampLayout))
	p.rewrote("stamp " + failingSince)
}
