package watch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/rules"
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
	// What is remembered only as a precaution is kept for sampleFor, and after that only the newest mostSamples of it.
	sampleFor   = 10 * time.Second
	mostSamples = 50
)

// memory is what watchers keep of one queue between passes, and across restarts. It has no content of
// any message. The count of replays is normally on the message, so losing the memory costs only what is listed here.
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
	// StampDroppers has those that have been seen to drop them after all, and when.
	StampDroppers map[string]time.Time `json:"droppers,omitempty"`
	// Answered has the failures that have been replayed, by a key that any copy of them has too.
	Answered map[string]time.Time `json:"answered,omitempty"`
	// Doubted is by content, and Budgets by a hash of the origin.
	Doubted map[string]doubted `json:"doubted,omitempty"`
	Budgets map[string]*budget `json:"budgets,omitempty"`
	// OutOfReach is how many messages the last look could not take.
	OutOfReach int `json:"out_of_reach,omitempty"`
	// Marks last for as long as their messages are in the queue.
	Marks map[message.ID]mark `json:"marks,omitempty"`
}

// mark is what has been found out about a message, and cannot be read off it.
type mark string

const (
	// looping is for one that a budget has taken for the answer to a replay.
	looping mark = "looping"
	// undone is for one that only the history shows to have been put back by an undo.
	undone mark = "undone"
)

type replayed struct {
	Count int       `json:"count"`
	At    time.Time `json:"at"`
	// Since is when it first failed.
	Since time.Time `json:"since,omitzero"`
	IsJob bool      `json:"job,omitempty"`
	// IsSample means that its consumer is believed to keep the stamps. A few such are enough to find that it does not always.
	IsSample bool `json:"sample,omitempty"`
}

func (r replayed) isAwaited(now time.Time) bool {
	if r.IsJob {
		return now.Sub(r.At) <= jobReturnsWithin
	}
	return now.Sub(r.At) <= returnWithin
}

func (m *memory) isEmpty() bool {
	return !m.Running && len(m.Pauses)+len(m.FailedAt)+len(m.Replayed)+len(m.StampKeepers)+len(m.StampDroppers)+len(m.Answered)+len(m.Doubted)+len(m.Budgets)+len(m.Marks) == 0
}

// knowsOfMessages reports whether the memory has something to forget once the queue is known to be empty.
func (m *memory) knowsOfMessages() bool {
	isWaiting := func(b *budget) bool { return b.Waiting > 0 }
	return len(m.FailedAt)+len(m.Doubted)+len(m.Marks) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(m.Budgets)), isWaiting)
}

// trace is what is kept of a message during a visit.
type trace struct {
	id message.ID
	// fingerprint is "" if the stamps on the message can be relied on.
	fingerprint string
	// isJob means that the fingerprint is of a framework's id, which no other message has.
	isJob bool
	// isSample is as in replayed.
	isSample bool
	replays  int
	// since is when it first failed.
	since time.Time
	// content is a hash of its message_id and body. replayKey is shared with its copies, if it has been replayed.
	content, replayKey string

	// cause is a hash of it, if the queue has alerts on new causes.
	cause string
	// isMuted means that its cause is, so that its age alerts nobody.
	isMuted bool

	// origin is untrusted. budget names that of the origin, and rule the rule that matches.
	origin, budget, rule string
	// isFirstFailure means that a rule is to send it where it can come back from, and that it seems not to have been there.
	isFirstFailure, isHandMade bool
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
func (m *memory) recall(l *letter.Letter, now time.Time) (rules.Past, trace) {
	f := l.Failure()
	t := trace{id: l.ID(), replays: f.Replays, origin: f.Origin.Queue, budget: m.budgetKey(f.Origin.Queue), isHandMade: f.IsHandMade()}
	t.content = digest("", l.Content().Properties.MessageID, l.Content().Body)
	t.replayKey = replayKey(l)
	t.fingerprint, t.isJob = m.fingerprint(l, now)
	_, replayedAt, _ := convention.Replayed(l.Content())
	sent := m.Replayed[t.fingerprint]
	hasLostStamps := sent.Count > f.Replays
	if hasLostStamps {
		t.replays, replayedAt = sent.Count, sent.At
	}
	consumer := consumerOf(f)
	if hasLostStamps && !t.isJob && len(m.StampDroppers) < mostStampKeepers {
		put(&m.StampDroppers, consumer, now)
	}
	t.isSample = !t.isJob && now.Sub(m.StampKeepers[consumer]) < trustFor && now.Sub(m.StampDroppers[consumer]) > trustFor
	past := rules.Past{Replays: t.replays, Guessed: hasLostStamps && !t.isJob, FailedAt: m.failedAt(l, replayedAt, now)}
	if m.Marks[t.id] == looping {
		past.NoReplay = rules.Looping
	}
	for _, failure := range []time.Time{convention.FirstFailure(l.Content(), f), sent.Since, f.At, past.FailedAt} {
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
	// A consumer may keep the stamps on one failure and drop them on the next, so a message with an id always has
	// a fingerprint. Without one, an equal body is more likely another message's wherever stamps are known to be kept,
	// as they are by the broker. If that is wrong, the origin's budget ends the loop.
	consumer := consumerOf(f)
	keepsStamps := f.Replays > 0 || f.Convention == "x-death" || now.Sub(m.StampKeepers[consumer]) < trustFor
	if content.Properties.MessageID == "" && keepsStamps {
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
// before its last replay: the clock that wrote it is then wrong, or it is of an earlier failure. Failing
// that it is when the watcher first saw the message, so a replay may come late and never comes early.
func (m *memory) failedAt(l *letter.Letter, replayedAt, now time.Time) time.Time {
	id, f := l.ID(), l.Failure()
	if at, known := m.FailedAt[id]; known && !at.After(now) {
		return at
	}
	stated := f.At
	if stated.Nanosecond() == 0 {
		stated = stated.Add(time.Second) // The broker cuts off the fraction, and a replay must not be early.
	}
	if f.DatesLastFailure(l.Content()) && !f.At.After(now) && !stated.Before(replayedAt) {
		return rules.Earlier(stated, now)
	}
	put(&m.FailedAt, id, now)
	return now
}

// noteMoved is for a message that has left the queue. It may come back with the same id.
func (m *memory) noteMoved(t trace, action rules.Action, now time.Time) {
	delete(m.FailedAt, t.id)
	if action != rules.Replay {
		return
	}
	if t.replayKey != "" {
		put(&m.Answered, t.replayKey, now)
	}
	if t.fingerprint != "" {
		put(&m.Replayed, t.fingerprint, replayed{Count: t.replays + 1, At: now, Since: t.since, IsJob: t.isJob, IsSample: t.isSample})
	}
}

// keepOnly forgets the messages that a look at the whole queue has not found.
func (m *memory) keepOnly(found []trace, now time.Time) {
	ids, keys := make(map[message.ID]bool, len(found)), make(map[string]bool, len(found))
	for _, t := range found {
		ids[t.id], keys[t.fingerprint] = true, true
		if len(m.Answered)+len(m.Doubted) > 0 {
			keys[t.replayKey], keys[t.content], keys[t.id.String()] = true, true, true
		}
	}
	maps.DeleteFunc(m.Marks, func(id message.ID, _ mark) bool { return !ids[id] })
	maps.DeleteFunc(m.Doubted, func(key string, _ doubted) bool { return !keys[key] })
	forgetSamples(m.Answered, now, func(key string, at time.Time) (time.Time, bool) { return at, !keys[key] })
	forgetSamples(m.Replayed, now, func(key string, r replayed) (time.Time, bool) { return r.At, r.IsSample && !keys[key] })
	maps.DeleteFunc(m.FailedAt, func(id message.ID, _ time.Time) bool { return !ids[id] })
	maps.DeleteFunc(m.Replayed, func(key string, r replayed) bool { return !keys[key] && !r.isAwaited(now) })
	for _, consumers := range []map[string]time.Time{m.StampKeepers, m.StampDroppers} {
		maps.DeleteFunc(consumers, func(_ string, at time.Time) bool { return now.Sub(at) > trustFor })
	}
}

// forgetSamples keeps a steady flow of failures from growing the memory. describe gives an entry's time, and
// whether it may be forgotten.
func forgetSamples[V any](entries map[string]V, now time.Time, describe func(string, V) (time.Time, bool)) {
	old := map[string]time.Time{}
	for key, value := range entries {
		if at, isSample := describe(key, value); isSample && now.Sub(at) > sampleFor {
			old[key] = at
		}
	}
	kept := maps.Clone(old)
	keepNewest(kept, mostSamples, func(at time.Time) time.Time { return at })
	for key, at := range old {
		if kept[key].IsZero() || now.Sub(at) > returnWithin {
			delete(entries, key)
		}
	}
}

// trim bounds the memory, even of a queue that is never seen whole. It drops the oldest.
func (m *memory) trim(mostDated int) {
	keepNewest(m.Replayed, mostReplayed, func(r replayed) time.Time { return r.At })
	keepNewest(m.Answered, mostReplayed, func(at time.Time) time.Time { return at })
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
