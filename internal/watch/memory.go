package watch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/rules"
	"github.com/acemq/acemq-tui/message"
)

const (
	// returnWithin is how long a replayed message is waited for before it is taken to have succeeded.
	returnWithin = time.Hour
	// jobReturnsWithin is the same for a framework's job, whose own retries come first. Dramatiq's take weeks.
	jobReturnsWithin = 60 * 24 * time.Hour
	// trustFor is how long a consumer is believed to keep the stamps, after it was last seen to.
	trustFor         = 24 * time.Hour
	mostReplayed     = 100_000
	mostStampKeepers = 1000
)

// memory is what this machine keeps of one queue between passes, and across restarts. It has no content of
// any message. The count of replays is on the message, so losing the memory costs only what is listed here.
type memory struct {
	// Running is set from before a run starts until it has ended. Found set, it tells of a kill.
	Running bool    `json:"running,omitempty"`
	Pauses  []pause `json:"pauses,omitempty"`
	// FailedAt has the time that stands in for each message that gives no believable one.
	FailedAt map[message.ID]time.Time `json:"failed_at,omitempty"`
	// Replayed counts the replays by fingerprint, for consumers that may drop the stamps. StampKeepers has
	// the consumers that are known not to, with the time of the latest replay that showed it.
	Replayed     map[string]replayed  `json:"replayed,omitempty"`
	StampKeepers map[string]time.Time `json:"keepers,omitempty"`
}

type replayed struct {
	Count int       `json:"count"`
	At    time.Time `json:"at"`
	// Since is when it first failed.
	Since time.Time `json:"since,omitzero"`
	IsJob bool      `json:"job,omitempty"`
}

func (r replayed) isAwaited(now time.Time) bool {
	if r.IsJob {
		return now.Sub(r.At) <= jobReturnsWithin
	}
	return now.Sub(r.At) <= returnWithin
}

func (m *memory) isEmpty() bool {
	return !m.Running && len(m.Pauses)+len(m.FailedAt)+len(m.Replayed)+len(m.StampKeepers) == 0
}

// sight says what the watcher knows of when a message that is new to it can have arrived.
type sight bool

const (
	// firstSight is a first look at the queue, whose messages may have been there for any time.
	firstSight sight = false
	// continuousSight follows an earlier look, so what that did not find has only just arrived.
	continuousSight sight = true
)

// trace is what is kept of a message during a visit.
type trace struct {
	id message.ID
	// fingerprint is "" if the stamps on the message can be relied on.
	fingerprint string
	// isJob means that the fingerprint is of a framework's id, which no other message has.
	isJob   bool
	replays int
	// since is when it first failed.
	since time.Time
}

// consumerOf stands for whoever failed the message, and the way in which they set it aside.
func consumerOf(f *convention.Failure) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(f.Convention+"\x00"+f.Origin.Queue)))
}

// learn notes a message that has come back with its stamps. Call it for a whole queue before recall, as
// those that have come back are behind those that have not been sent.
func (m *memory) learn(l *letter.Letter) {
	_, at, stamped := convention.Replayed(l.Content())
	if !stamped {
		return
	}
	consumer := consumerOf(l.Failure())
	last, known := m.StampKeepers[consumer]
	if at.After(last) && (known || len(m.StampKeepers) < mostStampKeepers) {
		put(&m.StampKeepers, consumer, at)
	}
}

// recall works out a message's past from its stamps, and where they fail, from the memory.
func (m *memory) recall(l *letter.Letter, now time.Time, view sight) (rules.Past, trace) {
	f := l.Failure()
	t := trace{id: l.ID(), replays: f.Replays}
	t.fingerprint, t.isJob = m.fingerprint(l, now)
	_, replayedAt, _ := convention.Replayed(l.Content())
	sent := m.Replayed[t.fingerprint]
	hasLostStamps := sent.Count > f.Replays
	if hasLostStamps {
		t.replays, replayedAt = sent.Count, sent.At
	}
	past := rules.Past{Replays: t.replays, Guessed: hasLostStamps && !t.isJob, FailedAt: m.failedAt(t.id, f, replayedAt, now, view)}
	for _, failure := range []time.Time{convention.FirstFailure(l.Content()), sent.Since, f.At, past.FailedAt} {
		t.since = rules.Earlier(t.since, failure)
	}
	return past, t
}

// fingerprint is what is left of a message whose consumer publishes it afresh, without our headers. Such
// a message would otherwise be on its first retry for ever.
func (m *memory) fingerprint(l *letter.Letter, now time.Time) (fingerprint string, isJob bool) {
	f, content := l.Failure(), l.Content()
	// A job loses its stamps only if its framework retries it, which differs from job to job and from one
	// failure to the next. So stamps that have come back, on it or on its neighbours, prove nothing.
	if job := convention.JobID(f, content); job != "" {
		return digest(consumerOf(f), content.Properties.MessageID, []byte(job)), true
	}
	// The broker keeps every header of what it dead-letters, so an equal body there is another message's.
	isTwin := content.Properties.MessageID == "" && f.Convention == "x-death"
	if f.Replays > 0 || isTwin {
		return "", false
	}
	consumer := consumerOf(f)
	if now.Sub(m.StampKeepers[consumer]) < trustFor {
		return "", false
	}
	return digest(consumer, content.Properties.MessageID, content.Body), false
}

func digest(consumer, messageID string, identity []byte) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s%q", consumer, messageID)
	hash.Write(identity)
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

// failedAt is the time that a back-off runs from. A message's own is believed unless it lies ahead, or
// before its last replay: the clock that wrote it is then wrong, or it is of an earlier failure.
func (m *memory) failedAt(id message.ID, f *convention.Failure, replayedAt, now time.Time, view sight) time.Time {
	if at, known := m.FailedAt[id]; known && !at.After(now) {
		return at
	}
	stated := f.At
	if stated.Nanosecond() == 0 {
		stated = stated.Add(time.Second) // The broker cuts off the fraction, and a replay must not be early.
	}
	if f.Moment == convention.Failed && !f.At.IsZero() && !f.At.After(now) && !stated.Before(replayedAt) {
		return rules.Earlier(stated, now)
	}
	at := now
	// What a first look finds failed after it was last published, which is the best that is known.
	published := slices.MaxFunc([]time.Time{f.At, replayedAt}, time.Time.Compare)
	if view == firstSight {
		at = rules.Earlier(published, now)
	}
	put(&m.FailedAt, id, at)
	return at
}

// noteMoved is for a message that has left the queue. It may come back with the same id.
func (m *memory) noteMoved(t trace, action rules.Action, now time.Time) {
	delete(m.FailedAt, t.id)
	if action == rules.Replay && t.fingerprint != "" {
		put(&m.Replayed, t.fingerprint, replayed{Count: t.replays + 1, At: now, Since: t.since, IsJob: t.isJob})
	}
}

// keepOnly forgets the messages that a look at the whole queue has not found.
func (m *memory) keepOnly(found []trace, now time.Time) {
	ids, fingerprints := make(map[message.ID]bool, len(found)), map[string]bool{}
	for _, t := range found {
		ids[t.id], fingerprints[t.fingerprint] = true, true
	}
	maps.DeleteFunc(m.FailedAt, func(id message.ID, _ time.Time) bool { return !ids[id] })
	maps.DeleteFunc(m.Replayed, func(key string, r replayed) bool { return !fingerprints[key] && !r.isAwaited(now) })
	maps.DeleteFunc(m.StampKeepers, func(_ string, at time.Time) bool { return now.Sub(at) > trustFor })
}

// trim bounds the memory, even of a queue that is never seen whole. It drops the oldest.
func (m *memory) trim(mostDated int) {
	keepNewest(m.Replayed, mostReplayed, func(r replayed) time.Time { return r.At })
	keepNewest(m.FailedAt, mostDated, func(at time.Time) time.Time { return at })
}

func keepNewest[K comparable, V any](entries map[K]V, most int, when func(V) time.Time) {
	if len(entries) <= most {
		return
	}
	keys := slices.SortedFunc(maps.Keys(entries), func(a, b K) int { return when(entries[b]).Compare(when(entries[a])) })
	for _, key := range keys[most:] {
		delete(entries, key)
	}
}

func put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}
