package watch

import (
	"time"

	"github.com/acemq/acemq-tui/message"
)

// A consumer can answer a replay with a message that has no stamp, another id and another body. Nothing on
// that message tells it from a new failure, so its tries cannot be counted. What does tell is cause and
// effect: new failures go on arriving while the watcher sends nothing, and answers to its replays do not.
//
// So each origin has a budget of rounds, where a round is a run that follows the arrival of first failures.
// Once that is spent, the watcher holds the origin's replays back and listens:
//
//   - If many more arrive than its replays could account for, they are new, and the budget is filled again.
//   - If the queue falls quiet, it sends one more round. The last of a flow of real failures ends there.
//   - If that round is answered and followed by quiet again, and so is the next, it is a loop. The messages
//     that are waiting have then used up their replays.
//
// A consumer may also answer each replay with several messages, and then every round makes matters worse. So
// rounds that keep growing spend the whole budget, and a round that tests them is only a sample of what waits.

// terms are how far an origin is trusted.
type terms struct {
	rounds int
	// within is how long after a replay an arrival may be the answer to it.
	within time.Duration
}

var (
	// keptTerms are for failures that the broker or a known framework sets aside, both of which keep our stamps.
	keptTerms = terms{rounds: 20, within: 10 * time.Minute}
	// handMadeTerms are for those that the consumer's own code publishes.
	handMadeTerms = terms{rounds: 5, within: time.Hour}
)

const (
	// mostTrials is how many rounds may follow a quiet hold.
	mostTrials = 2
	// mostAnswers is how many messages a consumer is thought able to make of one.
	mostAnswers = 4
	// mostGrowth is how many times the size of the first round must come back for failures to be growing.
	mostGrowth = 4
	// sampleSize is how many messages test whether growing failures are answers.
	sampleSize = 3
	// longestHold is how long arrivals can go on after the last replay, and still be its answers.
	longestHold = 30 * time.Minute
)

// budget is what is known of one origin's recent replays and first failures. Its zero value has seen none.
type budget struct {
	// Spent counts rounds, and Trials those that followed a quiet hold.
	Spent  int `json:"spent,omitempty"`
	Trials int `json:"trials,omitempty"`
	// First and Latest are the sizes of two rounds.
	First  int `json:"first,omitempty"`
	Latest int `json:"latest,omitempty"`
	// Sampled means that the latest round was a sample.
	Sampled bool `json:"sampled,omitempty"`
	// Out counts the replays that no arrival has been set against, and Arrivals all the first failures.
	Out      int `json:"out,omitempty"`
	Arrivals int `json:"arrivals,omitempty"`

	// Waiting is how many first failures the last visit left, and Head the first of them.
	Waiting int        `json:"waiting,omitempty"`
	Head    message.ID `json:"head,omitzero"`

	// Sent is when the latest replays went. Since then Answers first failures have come, the last of them at Heard.
	Sent    time.Time `json:"sent"`
	Answers int       `json:"answers,omitempty"`
	Heard   time.Time `json:"heard,omitzero"`
	// Lag is the longest time that an arrival has come after the round or the arrival before it.
	Lag time.Duration `json:"lag,omitempty"`

	Backlog originDepth `json:"backlog,omitzero"`
}

// originDepth follows the depth of the origin's own queue. A slow consumer that multiplies messages answers at a
// steady pace, just as new failures come, and the growth is all in that queue. It outlasts a refill of the budget.
type originDepth struct {
	// Replays counts all that have been sent.
	Replays int `json:"replays"`
	// Least is the lowest depth that has been seen, and Most the highest since the latest round.
	Least int `json:"least"`
	Most  int `json:"most"`
}

// unanswered is how many replays the consumer may have had before it, going by the depth.
func (d originDepth) unanswered() int { return min(d.Most-d.Least, d.Replays) }

// firstFailures are the messages of one origin that a rule would replay, and that seem never to have been replayed.
type firstFailures struct {
	count int
	head  message.ID
	// surfaced is how many of the queue's messages have only come within reach since the last look, from beyond the
	// hold cap or from another client. It is negative if more have gone out of reach.
	surfaced int
	// hasHead means that the budget's Head is still among them.
	hasHead  bool
	handMade bool
	// depth is that of the origin's own queue, or 0 if it is unknown.
	depth int
}

func (f firstFailures) terms() terms {
	if f.handMade {
		return handMadeTerms
	}
	return keptTerms
}

// ruling is what a budget says of an origin's replays. The zero ruling lets them go.
type ruling struct {
	holdUntil time.Time
	// sample is how many first failures go in spite of the hold.
	sample int
	isLoop bool
}

// rule takes in what a look has found, and says whether replays may go.
func (b *budget) rule(found firstFailures, interval time.Duration, now time.Time) ruling {
	t := found.terms()
	b.observe(found, max(t.within, 3*interval), now)
	if b.isGrowing() && b.Latest > b.First {
		b.Spent = max(b.Spent, t.rounds)
	}
	if answeredBy := b.Sent.Add(2 * max(b.Lag, interval)); b.Sampled && b.Answers == 0 && now.Before(answeredBy) {
		return ruling{holdUntil: answeredBy}
	}
	if b.Spent < t.rounds || b.Answers == 0 || found.count == 0 {
		return ruling{}
	}
	quietAt := b.Heard.Add(max(3*b.Lag, 4*interval) << max(b.Trials, 0))
	switch {
	case b.hearsNewFailures(interval) && b.Answers > b.Out:
		*b = budget{Out: -found.count, Backlog: b.Backlog} // Those that are waiting are new, so nothing is expected of their replays.
	case b.hearsNewFailures(interval), b.Heard.Sub(b.Sent) > longestHold+2*b.Lag:
		b.Spent, b.Trials, b.First, b.Lag = 0, 0, 0, 0
	case now.Before(quietAt):
		return ruling{holdUntil: quietAt}
	case b.Trials >= mostTrials:
		*b = budget{}
		return ruling{isLoop: true}
	case b.isGrowing():
		return ruling{holdUntil: now.Add(interval), sample: sampleSize}
	}
	return ruling{}
}

// isGrowing reports whether more has come back than the latest round sent, and by too much for the ups and
// downs of a steady flow.
func (b *budget) isGrowing() bool {
	return b.Answers > b.Latest && (b.Sampled || b.Answers >= mostGrowth*max(b.First, sampleSize))
}

// hearsNewFailures reports whether what has arrived since the last replay is too much, and has gone on for too
// long, to be the answer to it.
//
// A slow consumer may have all of Out still to answer. But Out is large after a burst of replays that all succeeded
// too, and waiting for more than that would hold new failures back for hours. So Out counts in full only once there
// have been enough arrivals for all of it to have come back many times.
func (b *budget) hearsNewFailures(interval time.Duration) bool {
	couldAnswer := max(min(b.Out, b.Latest+b.Arrivals/keptTerms.rounds), b.Backlog.unanswered())
	return b.Answers > mostAnswers*couldAnswer+2 && b.Heard.Sub(b.Sent) > 2*max(b.Lag, interval)
}

func (b *budget) observe(found firstFailures, within time.Duration, now time.Time) {
	arrivals := max(found.count-b.Waiting-found.surfaced, 0)
	switch {
	case b.Sent.IsZero():
	case b.Sent.After(now), now.Sub(b.Heard) > within && (b.Waiting == 0 || arrivals > 0):
		*b = budget{}
	case b.Waiting > 0 && !found.hasHead:
		// Another host or a person has been replaying, so what arrives now may be the answer to that.
		b.Sent, b.Heard, b.Answers = now, now, min(found.count, 1)
	case arrivals > 0:
		b.Lag = max(b.Lag, min(now.Sub(b.Heard), within))
		b.Answers += arrivals
		b.Arrivals += arrivals
		b.Heard = now
	}
	b.Waiting, b.Head = found.count, found.head
	if found.count > 0 {
		b.Backlog.Least, b.Backlog.Most = min(b.Backlog.Least, found.depth), max(b.Backlog.Most, found.depth)
	}
}

// spend records that a visit has replayed so many messages, and which first failures it found and left.
func (b *budget) spend(sent int, found, left firstFailures, now time.Time) {
	t := found.terms()
	b.Waiting, b.Head = left.count, left.head
	if sent == 0 {
		return
	}
	if b.First == 0 {
		b.First = sent
	}
	if b.Backlog.Replays == 0 {
		b.Backlog.Least = found.depth
	}
	b.Backlog.Replays += sent
	b.Backlog.Most = found.depth
	b.Sampled = b.Spent >= t.rounds && b.isGrowing() && left.count > 0
	switch {
	case b.Answers == 0:
	case b.Spent >= t.rounds:
		b.Trials++
	default:
		// A round that has grown costs more, so that a consumer that multiplies messages by fits and starts is found soon too.
		b.Spent += max(min(sent/b.First, (t.rounds+2)/3), 1)
	}
	b.Out = max(b.Out-b.Answers, min(b.Out, 0)) + sent
	b.Sent, b.Heard, b.Latest, b.Answers = now, now, sent, 0
}

// isOver reports whether nothing that arrives from now on can be an answer.
func (b *budget) isOver(now time.Time) bool {
	return b.Waiting == 0 && now.Sub(b.Sent) > handMadeTerms.within
}
