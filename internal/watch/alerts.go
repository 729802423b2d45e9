package watch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

const (
	// mostCauses bounds those that one look keeps apart, and mostCauseAlerts those that get an alert of their own.
	mostCauses      = 1000
	mostCauseAlerts = 10
)

func (q *queue) alertsOn(event rules.Event) (alerts []*rules.Alert) {
	for _, a := range q.assignment.Alerts {
		if a.On == event {
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// condition names the broker by an address, since its own name can differ from node to node.
func (s *vhostState) condition(a *rules.Alert, event rules.Event, subject string) alert.Condition {
	return alert.Condition{Receiver: a.Receiver(), Subject: slices.Min(s.app.Settings.Addresses) + " " + string(event) + " " + subject}
}

func (s *vhostState) conditionOf(a *rules.Alert, subject string) alert.Condition {
	return s.condition(a, a.On, subject)
}

// queueCondition is that of an alert on a queue's depth or age.
func (s *vhostState) queueCondition(a *rules.Alert, q *queue) alert.Condition {
	return s.conditionOf(a, fmt.Sprintf("%q %q %d %d", q.Vhost, q.Queue, a.Count, a.Age))
}

func (s *vhostState) pauseCondition(a *rules.Alert, q *queue, l batchKey) alert.Condition {
	return s.conditionOf(a, fmt.Sprintf("%q %q %q", q.Vhost, q.Queue, l))
}

// newAlert words an alert. The sentence has been made safe, and gets the queue's name in front.
func newAlert(event rules.Event, q *queue, count int, sentence string) *alert.Alert {
	vhost, queue := alert.Name(q.Vhost), alert.Name(q.Queue)
	return &alert.Alert{Text: fmt.Sprintf("%s in vhost %s: %s", queue, vhost, sentence), Event: string(event), Vhost: vhost, Queue: queue, Count: count}
}

func (s *vhostState) commitAlerts() {
	if s.watcher.Mode == DryRun {
		return
	}
	if err := s.watcher.outbox.Commit(); err != nil {
		s.watcher.notices.fail("alerts cannot be recorded, and wait until they can", "error", err.Error())
	}
}

// backlog is what the alerts on depth and age go by.
type backlog struct {
	depth  int
	oldest time.Time
}

func (q *queue) backlog() backlog { return backlog{q.depth(), q.oldest} }

func (c backlog) trips(a *rules.Alert) bool {
	if a.On == rules.DeeperThan {
		return c.depth > a.Count
	}
	return !c.oldest.IsZero() && time.Since(c.oldest) > a.Age
}

// alertOnDepthAndAge raises an alert for what a pass leaves behind, so nobody is woken for what the rules
// have dealt with. It clears one only if the pass did not find it either: messages that are out for a
// retry may be back in a moment.
func (s *vhostState) alertOnDepthAndAge(q *queue, before backlog) {
	after := q.backlog()
	for _, a := range q.assignment.Alerts {
		isKnown := a.On == rules.DeeperThan || q.gap == nil || q.depth() == 0
		switch {
		case a.On != rules.DeeperThan && a.On != rules.OlderThan:
		case after.trips(a) && a.On == rules.DeeperThan:
			sentence := fmt.Sprintf("%s, which is more than %s", text.Count(after.depth, "message"), text.Number(a.Count))
			s.watcher.outbox.Raise(s.queueCondition(a, q), newAlert(a.On, q, after.depth, sentence))
		case after.trips(a):
			sentence := fmt.Sprintf("its oldest message first failed %s ago, and is older than %s", time.Since(after.oldest).Round(time.Second), a.Age)
			s.watcher.outbox.Raise(s.queueCondition(a, q), newAlert(a.On, q, after.depth, sentence))
		case isKnown && !before.trips(a) && !q.hasReplaysOut():
			s.watcher.outbox.Clear(s.queueCondition(a, q))
		}
	}
}

// clearAlerts is for a queue that is no longer watched.
func (s *vhostState) clearAlerts(q *queue) {
	for _, a := range q.assignment.Alerts {
		s.watcher.outbox.Clear(s.queueCondition(a, q))
	}
	for _, p := range q.pauses {
		s.clearPauseAlert(q, p.batchKey)
	}
}

func (v *visit) alertOnPause(l batchKey, why string, left int) {
	sentence := "the rule " + alert.Name(l.Rule) + " is paused"
	if l.Target != "" {
		sentence += " for " + alert.Name(l.Target)
	}
	for _, a := range v.queue.alertsOn(rules.Paused) {
		paused := newAlert(a.On, v.queue, left, sentence+", and will try again by itself: "+alert.Untrusted(why))
		paused.Rule, paused.Target = alert.Name(l.Rule), alert.Name(l.Target)
		v.watcher.outbox.Raise(v.pauseCondition(a, v.queue, l), paused)
	}
}

// alertOnLoop goes to those who hear of pauses, since here too a rule has stopped doing what it was written for.
func (v *visit) alertOnLoop(l batchKey, count int) {
	sentence := fmt.Sprintf("the rule %s has stopped replaying %s, which kept coming back from %s with no stamp, and with another id or body",
		alert.Name(l.Rule), text.Count(count, "message"), alert.Name(cmp.Or(l.Target, "their target")))
	for _, a := range v.queue.alertsOn(rules.Paused) {
		ended := newAlert(a.On, v.queue, count, sentence)
		ended.Rule, ended.Target = alert.Name(l.Rule), alert.Name(l.Target)
		v.watcher.outbox.Raise(v.pauseCondition(a, v.queue, batchKey{}), ended)
	}
}

// clearLoopAlert lets the next loop be told of, once the messages of the last have left the queue.
func (v *visit) clearLoopAlert() {
	if !slices.Contains(slices.Collect(maps.Values(v.memory.Marks)), looping) {
		v.clearPauseAlert(v.queue, batchKey{})
	}
}

func (s *vhostState) clearPauseAlert(q *queue, l batchKey) {
	for _, a := range q.alertsOn(rules.Paused) {
		s.watcher.outbox.Clear(s.pauseCondition(a, q, l))
	}
}

// newCauses counts the causes that no rule's filter speaks of, by a hash of each.
type newCauses struct{ byHash map[string]*newCause }

type newCause struct {
	hash, text, group string
	count             int
}

// add takes a letter as it may be shown.
func (c *newCauses) add(l *letter.Letter) {
	why := cause.Of(l)
	identity := why
	if cause.Unexplained(l) {
		// "rejected" says nothing, so it is news again for each queue that starts to reject.
		identity += "\x00" + l.Failure().Origin.Queue
	}
	hash := fmt.Sprintf("%.12x", sha256.Sum256([]byte(identity)))
	if c.byHash[hash] == nil && len(c.byHash) < mostCauses {
		put(&c.byHash, hash, &newCause{hash: hash, text: alert.Untrusted(why), group: cause.IDOf(l, nil)})
	}
	if found := c.byHash[hash]; found != nil {
		found.count++
	}
}

// alertOnCauses tells of the largest new causes one by one, and of any others in a single alert.
func (v *visit) alertOnCauses() {
	outbox, q := v.watcher.outbox, v.queue
	largestFirst := slices.SortedFunc(maps.Values(v.causes.byHash), func(a, b *newCause) int { return cmp.Or(b.count-a.count, cmp.Compare(a.hash, b.hash)) })
	for _, a := range q.alertsOn(rules.NewCause) {
		var fresh []*newCause
		for _, c := range largestFirst {
			if condition := v.conditionOf(a, c.hash); outbox.Stands(condition) {
				outbox.Raise(condition, nil) // It is remembered for as long as it keeps turning up.
			} else {
				fresh = append(fresh, c)
			}
		}
		for i, c := range fresh {
			var told *alert.Alert
			switch {
			case i < mostCauseAlerts:
				told = newAlert(a.On, q, c.count, fmt.Sprintf("a new cause, in %s: %s", text.Count(c.count, "message"), c.text))
				told.Cause, told.Group = c.text, c.group
			case i == mostCauseAlerts:
				more := len(fresh) - i
				told = newAlert(a.On, q, more, text.Count(more, "more new cause")+"; acemq-tui groups lists them")
			}
			outbox.Raise(v.conditionOf(a, c.hash), told)
		}
	}
	v.commitAlerts()
}
