package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

const (
	// mostCauses bounds those that one look keeps apart, and mostCauseAlerts the new ones that it follows one by one.
	mostCauses      = 1000
	mostCauseAlerts = 10
)

// newCauses counts the causes that no rule's filter speaks of, by a hash of each.
type newCauses struct{ byHash map[string]*newCause }

type newCause struct {
	hash, text, group string
	count             int
}

// add takes a letter as it may be shown, and returns the hash of its cause. One that a filter or a mark covers is not counted.
func (c *newCauses) add(l *letter.Letter, isMatched bool) string {
	why := cause.Of(l)
	identity := why
	if cause.Unexplained(l) {
		// "rejected" says nothing, so it is news again for each queue that starts to reject.
		identity += "\x00" + l.Failure().Origin.Queue
	}
	hash := fmt.Sprintf("%.12x", sha256.Sum256([]byte(identity)))
	if isMatched {
		return hash
	}
	if c.byHash[hash] == nil && len(c.byHash) < mostCauses {
		put(&c.byHash, hash, &newCause{hash: hash, text: alert.Untrusted(why), group: cause.IDOf(l, nil)})
	}
	if found := c.byHash[hash]; found != nil {
		found.count++
	}
	return hash
}

// causeFinding decides what is told of a cause in the queue. Its Novelty says when the cause counts as new.
func (v *visit) causeFinding(c *newCause) alert.Finding {
	sentence := fmt.Sprintf("a new cause, in %s: %s", text.Count(c.count, "message"), c.text)
	f := v.finding(rules.NewCause, v.queue.Queue, c.count, "messages with the cause "+c.text, sentence)
	f.Alert.Cause, f.Alert.Group, f.Novelty = c.text, c.group, string(rules.NewCause)+" "+c.hash
	return f
}

// alertOnCauses tells of the largest new causes one by one, and of any others in a single alert.
func (v *visit) alertOnCauses(ctx context.Context) {
	q := v.queue
	largestFirst := slices.SortedFunc(maps.Values(v.causes.byHash), func(a, b *newCause) int { return cmp.Or(b.count-a.count, cmp.Compare(a.hash, b.hash)) })
	for _, a := range q.alertsOn(rules.NewCause) {
		v.alertOnRegressions(a)
		fresh := 0
		var others []*newCause
		for _, c := range largestFirst {
			f := v.causeFinding(c)
			novelty := alert.Condition{Receiver: a.Receiver(), Subject: f.Novelty}
			isNew := !v.ledger.Knows(novelty)
			if isNew && fresh == mostCauseAlerts {
				v.ledger.Remember(novelty)
				others = append(others, c)
				continue
			}
			if isNew {
				fresh++
			}
			v.ledger.Raise(v.condition(a, q.Queue, c.hash), f)
		}
		if len(others) > 0 {
			sentence := text.Count(len(others), "more new cause") + "; acemq-tui groups lists them"
			v.ledger.Raise(v.condition(a, q.Queue, others[0].hash), v.finding(a.On, q.Queue, len(others), "", sentence))
		}
	}
	v.commitAlerts(ctx)
}

// causesIn returns the hashes of the causes in some rows.
func (v *visit) causesIn(rows []int) map[string]bool {
	hashes := map[string]bool{}
	for _, row := range rows {
		if row < len(v.traces) {
			hashes[v.traces[row].cause] = true
		}
	}
	return hashes
}

// clearCausesBut is for a queue that has been seen whole, and has only these causes.
func (s *vhostState) clearCausesBut(q *queue, present map[string]bool) {
	for _, a := range q.alertsOn(rules.NewCause) {
		s.clearWhere(a, q.Queue, func(hash string) bool { return !present[hash] })
		for hash := range present {
			s.ledger.Uphold(s.condition(a, q.Queue, hash)) // A rule may have been written for it since.
		}
	}
}

// clearCausesThatLeft is for those whose messages the rules have moved. It comes a pass after that visit, and not in it,
// or a single pass would announce a cause and resolve it in one breath.
func (s *vhostState) clearCausesThatLeft(q *queue) {
	if q.causesLeft != nil && q.held == 0 && !q.isAway && !q.hasReplaysOut() {
		s.clearCausesBut(q, q.causesLeft)
		q.causesLeft = nil
	}
}
