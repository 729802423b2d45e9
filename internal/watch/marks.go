package watch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// marks is what the operators have said of the causes in a vhost, as of this pass.
type marks struct {
	causes *story.Causes
	// states has the causes that are muted, fixed or regressed.
	states map[string]cause.State
}

// heedsMarks reports whether any alert goes by the messages of a queue.
func (s *vhostState) heedsMarks() bool {
	return slices.ContainsFunc(s.watcher.rules.Alerts, (*rules.Alert).NeedsMessages)
}

// readMarks has the queues visited again if a mark has changed what their messages mean, or a mute has run out.
func (s *vhostState) readMarks() {
	causes, err := s.app.CausesAt(s.broker)
	if err != nil {
		s.watcher.notices.warn("not every mark of a cause can be read", "error", err.Error())
	}
	states := map[string]cause.State{}
	for _, id := range causes.Marked() {
		if state := causes.Tell(cause.Group{ID: id}, story.Glance, time.Now()).State; state != cause.Known {
			states[id] = state
		}
	}
	if !maps.Equal(states, s.marks.states) {
		for _, q := range s.queues {
			q.changed = q.changed || q.wantsMessages && q.depth() > 0
		}
	}
	s.marks = marks{causes, states}
}

// heedMark returns the state of a message's cause if that is muted, fixed or regressed, and otherwise "". It counts
// the messages of a cause that was fixed.
func (v *visit) heedMark(l *letter.Letter) cause.State {
	if len(v.marks.states) == 0 {
		return ""
	}
	state := v.marks.states[cause.AcrossID(l.Shown())]
	if state == cause.Fixed || state == cause.Regressed {
		if v.fixed == nil {
			v.fixed, v.fixedHashes = cause.NewTally(nil), map[string]string{}
		}
		if id := v.fixed.CauseOf(v.fixed.Add(l)); v.fixedHashes[id] == "" {
			v.fixedHashes[id] = v.causes.add(l.Shown(), true)
		}
	}
	return state
}

// alertOnRegressions tells once of each fix that has not held, even if a rule deals with its messages.
func (v *visit) alertOnRegressions(a *rules.Alert) {
	if v.fixed == nil {
		return
	}
	for _, g := range v.fixed.Causes() {
		told := v.marks.causes.Tell(g, story.Glance, v.now)
		if told.State != cause.Regressed {
			continue
		}
		why, fixedAt := alert.Untrusted(g.Cause), told.FixedAt.UTC().Format("2006-01-02 15:04:05 UTC")
		sentence := fmt.Sprintf("a cause that was marked as fixed at %s has regressed, and is in %s: %s", fixedAt, text.Count(g.Count, "message"), why)
		f := v.finding(rules.NewCause, v.queue.Queue, g.Count, fmt.Sprintf("messages with the cause %s, regressed since %s", why, fixedAt), sentence)
		f.Alert.Cause, f.Alert.Group, f.Novelty = why, g.ID, fmt.Sprintf("regressed %s %d", g.ID, told.FixedAt.UnixNano())
		v.ledger.Raise(v.condition(a, v.queue.Queue, v.fixedHashes[g.ID]), f)
	}
}
