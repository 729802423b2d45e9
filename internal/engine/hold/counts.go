package hold

import "github.com/acemq/acemq-tui/internal/cluster/topology"

// Few reports whether a message with this delivery count has so few deliveries left that it must be
// saved and renewed: a quarter of the limit, and at least two, which are kept for looks that are killed.
func Few(limit topology.Fact[int], deliveries int) bool {
	most, limited := limit.Get()
	return limited && most-deliveries <= max(2, most/4)
}

// Spent reports whether the queue would drop a message with this delivery count if it were returned.
func Spent(limit topology.Fact[int], deliveries int) bool {
	most, limited := limit.Get()
	return limited && deliveries >= most
}

// KnownCounts is what this machine remembers of a queue's delivery counts. A count can be seen only by taking
// the message, which spends a delivery, so the last look is the only evidence that a guard has.
//
// It is stored before a look takes anything, as if that look were killed at once, and corrected as the
// look goes on. So it errs high whenever the look does not reach its end.
type KnownCounts struct {
	// Deliveries is the highest count that a message in the queue may have.
	Deliveries int `json:"deliveries"`
	// Failure says why the last look could not renew or could not read on, if that is likely to happen again.
	Failure string `json:"failure,omitempty"`
	// Blind means that the last look failed before it had seen any count.
	Blind bool `json:"blind,omitempty"`
	// Unreturnable means that a look met messages that no return keeps, and stopped before it had seen all that may be like them.
	Unreturnable bool `json:"doomed,omitempty"`
}

// Observed adds up the delivery counts that one look has seen.
type Observed struct {
	// Taken is the number of messages seen, and Spent how many of them had no delivery left.
	Taken, Spent int
	// Highest is the highest count among those that would survive a return. The others need not be remembered:
	// they are dropped or renewed, or their count was a previous queue's and starts again.
	Highest int
	// Covered means that the look has seen every message that was ever delivered before. Returned
	// messages come first, so that is so once it has met a fresh message or the queue's end.
	Covered bool
	// Fresh means that the look has met a message that was never delivered before.
	Fresh bool
	// GivenBack means that the look has returned messages that it had seen, to take them over another protocol.
	GivenBack bool
	// Waiting is the highest count that those may have now, until all of them have been taken again.
	Waiting int
	// NearLimit, Exhausted and Unreturnable count only messages whose count can be believed: those with few deliveries
	// left, those with none, and those that even the best way of returning would drop.
	NearLimit, Exhausted, Unreturnable int
}

// Add counts one message.
func (t *Observed) Add(limit topology.Fact[int], deliveries int, redelivered bool) {
	t.Taken++
	if Spent(limit, deliveries) {
		t.Spent++
	} else {
		t.Highest = max(t.Highest, deliveries)
	}
	if !redelivered {
		t.Covered, t.Fresh = true, true
	}
}

// Believe adds to Add, for a count that is known to be the one that this queue goes by.
func (t *Observed) Believe(limit topology.Fact[int], deliveries int, way Way) {
	if Few(limit, deliveries) {
		t.NearLimit++
	}
	if Spent(limit, deliveries) {
		t.Exhausted++
	}
	if way.Drops(limit, deliveries) {
		t.Unreturnable++
	}
}

// During is what to remember while a look is under way: what it would leave if it were killed now.
func (w KnownCounts) During(seen Observed) KnownCounts {
	highest := max(seen.Highest, seen.Waiting)
	if seen.Covered {
		return KnownCounts{Deliveries: highest + 1}
	}
	return KnownCounts{Deliveries: max(w.Deliveries, highest) + 1, Unreturnable: w.Unreturnable}
}

// After is what a look leaves. returned is what it gave back, as opposed to removed or
// renewed, and way is how. failure is "" unless the look failed in a way that is likely to happen again.
func (w KnownCounts) After(seen, returned Observed, way Way, failure string) KnownCounts {
	after := KnownCounts{Failure: failure, Blind: failure != "" && seen.Taken == 0}
	if returned.Taken > 0 {
		after.Deliveries = returned.Highest
		if !way.Nack {
			after.Deliveries++
		}
	}
	after.Deliveries = max(after.Deliveries, seen.Waiting)
	if !seen.Covered {
		after.Deliveries = max(after.Deliveries, w.Deliveries)
		after.Unreturnable = w.Unreturnable || seen.Unreturnable > 0
	}
	return after
}

// AfterLoss is what a look leaves if its connection broke. Messages that were on their way have
// then been returned unseen.
func (w KnownCounts) AfterLoss(seen Observed, failure string) KnownCounts {
	after := w.During(seen)
	after.Failure = failure
	after.Blind = failure != "" && seen.Taken == 0
	return after
}
