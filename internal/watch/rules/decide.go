package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// driftCheck is how often a message is decided again under a filter that can turn at any moment.
const driftCheck = time.Minute

// Past is what is known of a message beyond its content.
type Past struct {
	// Replays counts those that its stamps do not show, if that is more than they do.
	Replays int
	// Guessed means that the message has lost its stamps, and was only taken for one that was replayed.
	Guessed bool
	// NoReplay, if set, is why it gets no replay, however few it has had.
	NoReplay Reason
	// FailedAt is when it last failed.
	FailedAt time.Time
	// Undone means that a person has put it back, by undoing a park or a discard.
	Undone bool
	// Parked means that it is in a queue that messages are parked in.
	Parked bool
}

// Reason is why a message that a rule matches is not moved now.
type Reason string

// The reasons.
const (
	Waiting       Reason = "its back-off is not over"
	Exhausted     Reason = "its replays are used up"
	Undone        Reason = "an undo has put it back"
	AlreadyParked Reason = "it is in a parking queue already"
	CameBack      Reason = "it has come back from its parking queue"
	CountGuessed  Reason = "its consumer drops the stamps, and a count that is only remembered is no ground for a discard"
	Copy          Reason = "it is a copy of another message, which is replayed in its place"
	Looping       Reason = "each replay to its queue was answered by a failure that cannot be recognised, so its tries cannot be counted"
)

// Verdict is the decision on one message at one moment.
type Verdict struct {
	// Rule is the first that matches, or nil.
	Rule *Rule
	// Action is what to do now. If that is Leave, and not by the rule's own action, Reason says why.
	Action Action
	Reason Reason
	// Due is when a Waiting message is to be replayed.
	Due time.Time
	// Replays is how many a message has had that is to get another.
	Replays int
	// Review is when time alone can change the verdict, or zero if it cannot.
	Review time.Time
}

// Decide applies the rules of a message's queue, in their order.
func Decide(rules []*Rule, l *letter.Letter, past Past, now time.Time) Verdict {
	var review time.Time
	for _, r := range rules {
		review = Earlier(review, r.nextTurn(l, now))
		if r.where == nil || r.where.Test(l) == filter.Match {
			v := r.decide(l, past, now)
			v.Rule, v.Review = r, Earlier(review, v.Due)
			return v
		}
	}
	return Verdict{Action: Leave, Review: review}
}

func (r *Rule) decide(l *letter.Letter, past Past, now time.Time) Verdict {
	if replays := r.replaysOf(l, past); r.Action == Replay && replays < len(r.Backoff) && past.NoReplay == "" {
		due := past.FailedAt.Add(r.Backoff[replays])
		if safe := convention.NotBefore(l.Failure()); safe.After(due) && !r.force && !r.Allow.Has(hazard.Swallowed) {
			due = safe
		}
		if due.After(now) {
			return Verdict{Action: Leave, Reason: Waiting, Due: due, Replays: replays}
		}
		return Verdict{Action: Replay, Replays: replays}
	}
	action, exhausted := r.Action, r.Action == Replay
	if exhausted {
		action = r.Then
	}
	switch {
	case action != Park && exhausted && past.NoReplay != "":
		return Verdict{Action: Leave, Reason: past.NoReplay}
	case action == Leave && exhausted:
		return Verdict{Action: Leave, Reason: Exhausted}
	case action == Leave:
		return Verdict{Action: Leave}
	case past.Undone:
		return Verdict{Action: Leave, Reason: Undone}
	case action == Park && past.Parked:
		// Two rules could otherwise pass a message between their parking queues for ever, as a park counts nothing.
		return Verdict{Action: Leave, Reason: AlreadyParked}
	case action == Park && r.hasLeftParking(l):
		return Verdict{Action: Leave, Reason: CameBack}
	case action == Discard && exhausted && past.Guessed:
		return Verdict{Action: Leave, Reason: CountGuessed}
	}
	return Verdict{Action: action}
}

// replaysOf counts a message's replays, whoever made them, so that no one's replay starts the count again.
func (r *Rule) replaysOf(l *letter.Letter, past Past) int {
	return max(past.Replays, convention.ReplaysTo(r.target.QueueFor(l.Failure().Origin.Queue), l.Content(), l.Failure()))
}

// hasLeftParking reports whether a message has expired or failed in the queue that the rule would park it
// in. That queue leads back here, so each park would start another round.
func (r *Rule) hasLeftParking(l *letter.Letter) bool {
	parking := cmp.Or(r.ParkQueue, convention.ParkingQueue(l.Queue))
	diedThere := func(d message.Death) bool { return d.Queue == parking }
	return l.Failure().Origin.Queue == parking || slices.ContainsFunc(l.Deaths(), diedThere)
}

// nextTurn is when the rule's filter may next say something else of the same message, or zero.
func (r *Rule) nextTurn(l *letter.Letter, now time.Time) (turn time.Time) {
	if r.clock.Drifts {
		turn = now.Add(driftCheck)
	}
	for _, age := range r.clock.Ages {
		if failed := l.Failure().At; !failed.IsZero() && !failed.Add(age).Before(now) {
			turn = Earlier(turn, failed.Add(age))
		}
	}
	return turn
}

// Earlier returns the earlier of two times, where zero is never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// TargetOf names the queue or the exchange that the rule replays a message to. It is "" if the message does
// not say where it failed.
func (r *Rule) TargetOf(l *letter.Letter) string {
	origin := l.Failure().Origin.Queue
	return cmp.Or(r.target.QueueFor(origin), r.target.Exchange, r.target.JMS, origin)
}
