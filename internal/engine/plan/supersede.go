package plan

import (
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

// This file decides which of the compared messages are sent at all.

// supersede chooses one message for each value. One that lacks the value of OrderBy sorts last, but is not the latest for that.
func (c *Comparison) supersede() error {
	chosen := map[valueAt]*candidate{}
	competes := func(m *candidate) bool { return !m.outdone && m.same != filter.Digest{} }
	for _, m := range c.candidates {
		at := valueAt{m.target, m.same}
		other := chosen[at]
		if !m.selected || !competes(m) || other != nil && (c.LatestBy == "" || m.rank == nil && other.rank != nil) {
			continue
		}
		// A rule replays in order, but an operator may have tried the newest first.
		if other != nil && other.replays > m.replays && c.OrderBy == "" && !c.isRules && !m.arrived.After(other.sentAt) {
			return problem.Refusef("some of the messages have been replayed and have come back to the tail, so their places do not tell which is the latest: %s",
				remedy.Add(remedy.OrderBy))
		}
		chosen[at] = m
	}
	passed := map[*candidate]bool{}
	for _, m := range c.candidates {
		winner := chosen[valueAt{m.target, m.same}]
		// One that is not selected is none the less a copy, or out of date. But it may be later than the latest.
		if passed[m] = m == winner; competes(m) && winner != m && (m.selected || c.LatestBy == "" || !passed[winner]) {
			m.by = winner
		}
	}
	return nil
}

func (c *Comparison) countUnlike() (n int) {
	for _, m := range c.candidates {
		if m.selected && m.by != nil && m.body != m.by.body {
			n++
		}
	}
	return n
}

// applyLimit unselects all but the first turns and what those supersede. Applied sooner, a limit would part a message from its copies.
func (c *Comparison) applyLimit() {
	if c.limit == 0 {
		return
	}
	turns := 0
	for _, m := range c.candidates {
		if m.hasTurn() {
			turns++
			m.selected = turns <= c.limit
		}
	}
	for _, m := range c.candidates {
		if m.outdone || m.by != nil && !m.by.selected {
			m.selected, m.by = false, nil
		}
	}
}
