package watch

import (
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/message"
)

const (
	// lookAnyway covers a change that no figure shows, such as one message purged and another come.
	lookAnyway = 15 * time.Minute
	// statisticsLag is how long the management API may go on showing a hold that has ended.
	statisticsLag = 12 * time.Second
)

// queue is what this process knows of a watched queue.
type queue struct {
	source.Place
	assignment *rules.Assignment
	// facts are as of the last survey. Without the management API they say only that it has no delivery limit.
	facts topology.Queue
	// lapse is what is wrong with its protection, if anything.
	lapse protect.LapseKind
	// sharesDeadLetters means that another watched queue may get copies of what it gets.
	sharesDeadLetters bool
	// wantsMessages means that its depth is not enough for its assignment.
	wantsMessages bool

	statistics topology.Statistics
	// ready and held are the freshest figures. held are with other clients.
	ready, held int
	// isAway means that its node is down, so that it only seems to be empty.
	isAway bool
	// changed calls for a visit, whatever the depth.
	changed bool

	// The rest is what the last visit left.
	visited time.Time
	// expected is how many messages it left ready.
	expected int
	// review is when something falls due, or zero.
	review time.Time
	// oldest is the first failure of the oldest message. It is zero if there is none, or none was seen.
	oldest time.Time
	// oldestUnmuted leaves out the messages whose causes are muted.
	oldestUnmuted time.Time
	// replayed is when a run last sent messages out for a retry.
	replayed time.Time
	pauses   []pause
	// causesLeft has the hashes of the causes that it left in the queue. It is nil once the alerts have been told.
	causesLeft map[string]bool
	// stuck has the reason for each message that was due and that a plan kept back, until stuckUntil.
	stuck      map[message.ID]string
	stuckUntil time.Time
	gap        *Gap
	// failures counts the visits in a row that have failed. The next is not before review.
	failures int
}

// showsSwap reports whether messages have been replaced by as many others. A change of depth does not
// count: the queue itself has told of that already, and the statistics are only catching up.
func showsSwap(earlier, s topology.Statistics) bool {
	if s.Ready == nil || earlier.Ready == nil || *s.Ready != *earlier.Ready || s.Unacked != earlier.Unacked || *s.Ready == 0 {
		return false
	}
	// A new queue's size is reported later than its depth, and until then reads as 0.
	isResized := earlier.Bytes > 0 && s.Bytes != earlier.Bytes
	return isResized || s.Acks > earlier.Acks
}

func (q *queue) depth() int { return q.ready + q.held }

// hasReplaysOut reports whether the queue may be short of messages that are about to fail again.
func (q *queue) hasReplaysOut() bool { return time.Since(q.replayed) < 10*time.Second }

// mayBeLimited holds for a limit that is unknown too.
func (q *queue) mayBeLimited() bool { return !q.facts.DeliveryLimit.IsAbsent() }

// dropsAtDepth reports whether the queue is so full that an arrival pushes another message out, and changes no figure.
func (q *queue) dropsAtDepth() bool {
	isAtLength := q.facts.MaxLength > 0 && int64(q.expected) >= q.facts.MaxLength
	isNearSize := q.facts.MaxBytes > 0 && int64(q.statistics.Bytes) > q.facts.MaxBytes/2
	return q.facts.DropsHead() && (isAtLength || isNearSize)
}

// observe takes in the statistics, and reports whether they agree with what is known.
func (q *queue) observe(s topology.Statistics) (agree bool) {
	q.changed = q.changed || showsSwap(q.statistics, s)
	q.statistics = s
	return s.Ready != nil && *s.Ready == q.ready
}

// setDepth takes how many messages are ready now, and works out from the statistics how many are held.
func (q *queue) setDepth(ready int, now time.Time) {
	q.ready = ready
	if s := q.statistics; s.Ready != nil && now.Sub(q.visited) > statisticsLag {
		// What the statistics show as held may be ready again by now, and must not count twice.
		q.held = min(s.Unacked, max(*s.Ready+s.Unacked-ready, 0))
	}
}

// needsVisit keeps the watcher out of other clients' way: it takes a queue's messages only if the queue
// has changed, or something is due.
func (q *queue) needsVisit(now time.Time) bool {
	if q.failures > 0 && q.review.After(now) {
		return false
	}
	isDue := !q.review.IsZero() && !q.review.After(now)
	isReleased := q.gap != nil && q.gap.Kind == Held && q.held == 0
	return q.changed || isDue || isReleased || q.ready != q.expected || q.ready > 0 && now.Sub(q.visited) > lookAnyway
}
