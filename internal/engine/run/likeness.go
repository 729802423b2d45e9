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
func (m *monitor) expect(l *letter.Letter) {
	hash, _ := likeness(l)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sent == nil {
		m.sent = map[uint64]bool{}
	}
	m.sent[hash] = true
}

// hasLostItsStamps reports whether an arrival with no stamps is like a message that the run has sent. An equal
// body counts only where the consumer's own code has set it aside, since the broker and the frameworks keep headers.
func (m *monitor) hasLostItsStamps(l *letter.Letter) bool {
	if _, _, stamped := convention.Replayed(l.Content()); stamped {
		return false
	}
	hash, byID := likeness(l)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sent[hash] && (byID || l.Failure().IsHandMade())
}
