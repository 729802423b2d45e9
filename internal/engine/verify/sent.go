package verify

import (
	"fmt"
	"hash/fnv"
	"io"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Sent knows a run's messages again when they come back. It is safe for concurrent use.
//
// Most are known by the run's id in a header. But a consumer that publishes its failures afresh drops the headers,
// and so do some frameworks' retries. Such a message is known by its likeness to one that was sent.
type Sent struct {
	run          string
	since, until time.Time

	mu sync.Mutex
	// alike has the messages by their likeness, and causes the id of every cause among them.
	alike  map[uint64]original
	causes map[string]bool
}

type original struct {
	cause string
	count int
	// failedAt is the latest time of failure among them.
	failedAt time.Time
}

// NewSent is for the messages that a run has sent from a time on. until is zero while it is still sending.
func NewSent(run string, since, until time.Time) *Sent {
	return &Sent{run: journal.WholeOf(run), since: since, until: until, alike: map[uint64]original{}, causes: map[string]bool{}}
}

// likeness is what a consumer that drops the headers leaves of a message: its id, or failing that its body.
func likeness(l *letter.Letter) (_ uint64, byID bool) {
	id := l.Name()
	if id == "" {
		return replay.Trace(l.Content()), false
	}
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, id)
	return hash.Sum64(), true
}

// Add notes a message as it was before it was sent. trace, unless it is 0, is that of its copy, whose body an edit may have changed.
func (s *Sent) Add(l *letter.Letter, trace uint64) {
	key, byID := likeness(l)
	if !byID && trace != 0 {
		key = trace
	}
	id := cause.AcrossID(l.WithShownFailure())
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.alike[key]
	if at := l.Failure().At; at.After(was.failedAt) {
		was.failedAt = at
	}
	s.alike[key] = original{id, was.count + 1, was.failedAt}
	s.causes[id] = true
}

// Len is how many distinct messages have been added.
func (s *Sent) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.alike)
}

// Has reports whether a failed message is one of those that were sent. isArrival means that its place in its queue
// shows it to have come since the run began.
func (s *Sent) Has(l *letter.Letter, isArrival bool) bool {
	if _, at, stamped := convention.Replayed(l.Content()); stamped {
		inTime := !at.Before(s.since.Truncate(time.Millisecond))
		if run := convention.ReplayedBy(l.Content()); run != "" {
			return run == s.run && inTime
		}
		// Earlier releases did not name the run, and nor do the AceMQ libraries' own replays.
		return inTime && (s.until.IsZero() || !at.After(s.until)) && s.countOf(l) > 0
	}
	// An equal body counts only where the consumer's own code has set it aside, since the broker and the frameworks keep headers.
	_, byID := likeness(l)
	return s.countOf(l) > 0 && (byID || l.Failure().IsHandMade()) && s.hasFailedSince(l, isArrival)
}

// hasFailedSince tells a return from a duplicate that the run has left where it was. Such a duplicate can look like an
// arrival, if another client held it. A return has failed later than its original, however far the clocks are apart.
func (s *Sent) hasFailedSince(l *letter.Letter, isArrival bool) bool {
	f := l.Failure()
	if f.Moment != convention.Failed || f.At.IsZero() {
		return isArrival
	}
	before := s.originalOf(l).failedAt
	if f.At.Equal(before) && !f.IsHandMade() {
		return false // To lose its headers and then be dead-lettered, it must have been through a retry, which takes longer.
	}
	// A time may be in whole seconds.
	mayBeNew := f.At.After(before) || !f.At.Before(s.since.Truncate(time.Second))
	return f.At.After(s.since) || isArrival && mayBeNew
}

func (s *Sent) originalOf(l *letter.Letter) original {
	key, _ := likeness(l)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.alike[key]
}

func (s *Sent) countOf(l *letter.Letter) int { return s.originalOf(l).count }

// CauseOf says why a message that has come back failed this time. Without its original, any cause that some other
// message had counts as the same. Without any originals, every cause does.
func (s *Sent) CauseOf(l *letter.Letter) Cause {
	shown := l.WithShownFailure()
	c := Cause{ID: cause.AcrossID(shown), Cause: cause.Of(shown), Count: 1}
	key, _ := likeness(l)
	s.mu.Lock()
	defer s.mu.Unlock()
	if was := s.alike[key]; was.count == 1 {
		c.Same = was.cause == c.ID
	} else {
		c.Same = s.causes[c.ID] || len(s.causes) == 0
	}
	return c
}

// sendingOf tells one sending of a message from another, wherever it has got to since. Only identical twins that
// were sent in the same millisecond share it.
func sendingOf(l *letter.Letter) string {
	key, _ := likeness(l)
	_, at, _ := convention.Replayed(l.Content())
	return fmt.Sprintf("%x.%x", key, max(at.UnixMilli(), 0))
}
