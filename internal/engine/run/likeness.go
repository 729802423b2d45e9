package run

import (
	"cmp"
	"hash/maphash"

	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// A consumer that publishes its failures afresh drops the run's stamps. A canary that went by those alone would
// see only other people's failures arrive, and pass while every message that it sent had failed again.

var likenessSeed = maphash.MakeSeed()

// likeness is what such a consumer leaves of a message: its id, or failing that its body.
func likeness(l *letter.Letter) (hash uint64, byID bool) {
	content := l.Content()
	if id := cmp.Or(convention.JobID(l.Failure(), content), content.Properties.MessageID); id != "" {
		return maphash.String(likenessSeed, id), true
	}
	return maphash.Bytes(likenessSeed, content.Body), false
}

// expect notes a message that is about to be sent.
func (w *watcher) expect(l *letter.Letter) {
	hash, _ := likeness(l)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sent == nil {
		w.sent = map[uint64]bool{}
	}
	w.sent[hash] = true
}

// hasLostItsStamps reports whether an arrival with no stamps is like a message that the run has sent. An equal
// body counts only where the consumer's own code has set it aside, since the broker and the frameworks keep headers.
func (w *watcher) hasLostItsStamps(l *letter.Letter) bool {
	if _, _, stamped := convention.Replayed(l.Content()); stamped {
		return false
	}
	hash, byID := likeness(l)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent[hash] && (byID || l.Failure().IsHandMade())
}
