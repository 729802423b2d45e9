package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// batchKey names the messages of a queue that go in one run: those of one rule and action, and, where the rule
// has a canary or a depth limit, those that failed in one queue.
type batchKey struct {
	Rule   string       `json:"rule"`
	Action rules.Action `json:"action"`
	Target string       `json:"target,omitempty"`
}

func (l batchKey) compare(other batchKey) int {
	// Parks and discards come first, since they are quick and a canary is not.
	isReplay := func(l batchKey) int {
		if l.Action == rules.Replay {
			return 1
		}
		return 0
	}
	return cmp.Or(isReplay(l)-isReplay(other), cmp.Compare(l.Rule, other.Rule), cmp.Compare(l.Target, other.Target))
}

// pause keeps a batch's messages back after its run has failed.
type pause struct {
	batchKey
	// Failures counts the runs in a row that have failed.
	Failures int       `json:"failures"`
	Since    time.Time `json:"since"`
}

// until doubles the pause with each failure. It starts from the rule's first back-off, which says how soon
// its author expects a recovery, and comes to eight minutes at most unless the interval is longer than one.
func (p pause) until(r *rules.Rule, interval time.Duration) time.Time {
	unit := interval
	if len(r.Backoff) > 0 {
		unit = max(unit, min(r.Backoff[0], time.Minute))
	}
	return p.Since.Add(unit << min(max(p.Failures, 1), 3))
}

func (m *memory) pauseOf(l batchKey) (pause, bool) {
	i := slices.IndexFunc(m.Pauses, func(p pause) bool { return p.batchKey == l })
	if i < 0 {
		return pause{}, false
	}
	return m.Pauses[i], true
}

func (m *memory) pause(l batchKey, now time.Time) pause {
	earlier, _ := m.pauseOf(l)
	m.unpause(l)
	p := pause{batchKey: l, Failures: earlier.Failures + 1, Since: now}
	m.Pauses = append(m.Pauses, p)
	return p
}

func (m *memory) unpause(l batchKey) {
	m.Pauses = slices.DeleteFunc(m.Pauses, func(p pause) bool { return p.batchKey == l })
}
