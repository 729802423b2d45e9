package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

func (q *queue) alertsOn(event rules.Event) (alerts []*rules.Alert) {
	for _, a := range q.assignment.Alerts {
		if a.On == event {
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// subject is how those of all conditions begin. They are stored, so a change of their form would repeat alerts.
func (s *vhostState) subject(event rules.Event, queue string) string {
	return fmt.Sprintf("%s %q %q", event, s.vhost, queue)
}

// condition is one that an alert of the file asks for. The detail tells it from the others in the queue.
func (s *vhostState) condition(a *rules.Alert, queue, detail string) alert.Condition {
	return alert.Condition{Receiver: a.Receiver(), Subject: s.subject(a.On, queue) + " " + detail}
}

// clearWhere clears the conditions of an alert in a queue, by their details.
func (s *vhostState) clearWhere(a *rules.Alert, queue string, isGone func(detail string) bool) {
	all := s.condition(a, queue, "")
	s.ledger.ClearWhere(func(c alert.Condition, _ alert.Place) bool {
		detail, isHere := strings.CutPrefix(c.Subject, all.Subject)
		return isHere && c.Receiver == all.Receiver && isGone(detail)
	})
}

// finding words an alert. The trouble and the sentence have been made safe, and the latter gets the queue's name in front.
func (s *vhostState) finding(event rules.Event, queue string, count int, trouble, sentence string) alert.Finding {
	place := alert.Place{Vhost: alert.Name(s.vhost), Queue: alert.Name(queue), Count: count}
	return alert.Finding{Trouble: trouble, Alert: alert.Alert{
		Text: fmt.Sprintf("%s in vhost %s: %s", place.Queue, place.Vhost, sentence), Event: string(event), Cluster: text.Line(s.broker.Cluster), Place: place,
	}}
}

func (s *vhostState) refreshAlerts(ctx context.Context) {
	if s.watcher.Mode == DryRun || len(s.watcher.rules.Alerts) == 0 {
		return
	}
	if err := s.ledger.Refresh(ctx); err != nil {
		s.watcher.notices.fail("which alerts were sent cannot be read", "error", err.Error())
	}
}

func (s *vhostState) commitAlerts(ctx context.Context) {
	if s.watcher.Mode == DryRun {
		return
	}
	if err := s.ledger.Commit(ctx); err != nil {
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
// retry may be back in a moment. A muted cause raises no alert on age, but its messages are still there, so it clears none either.
func (s *vhostState) alertOnDepthAndAge(q *queue, before backlog) {
	after, unmuted := q.backlog(), backlog{q.depth(), q.oldestUnmuted}
	for _, a := range slices.Concat(q.alertsOn(rules.DeeperThan), q.alertsOn(rules.OlderThan)) {
		condition := s.condition(a, q.Queue, fmt.Sprintf("%d %d", a.Count, a.Age))
		isKnown := q.gap == nil || q.gap.Kind != Held && (a.On == rules.DeeperThan || q.depth() == 0)
		switch {
		case after.trips(a) && a.On == rules.DeeperThan:
			sentence := fmt.Sprintf("%s, which is more than %s", text.Count(after.depth, "message"), text.Number(a.Count))
			s.ledger.Raise(condition, s.finding(a.On, q.Queue, after.depth, "more than "+text.Count(a.Count, "message"), sentence))
		case unmuted.trips(a):
			sentence := fmt.Sprintf("its oldest message first failed %s ago, and is older than %s", time.Since(unmuted.oldest).Round(time.Second), a.Age)
			s.ledger.Raise(condition, s.finding(a.On, q.Queue, after.depth, "messages older than "+a.Age.String(), sentence))
		case isKnown && !q.isAway && !before.trips(a) && !after.trips(a) && !q.hasReplaysOut():
			s.ledger.Clear(condition)
		default:
			s.ledger.Uphold(condition)
		}
	}
}

// clearAlertsOfDeleted also finds the queues that were deleted while no watcher ran.
func (s *vhostState) clearAlertsOfDeleted(survey *topology.Inventory) {
	if !s.app.Cluster.HasAPI() {
		return
	}
	exists := map[string]bool{}
	for i := range survey.Queues {
		exists[alert.Name(survey.Queues[i].Name)] = true
	}
	s.ledger.ClearWhere(func(_ alert.Condition, p alert.Place) bool { return p.Queue != "" && !exists[p.Queue] })
}

// pauseDetail is that of a pause's condition. A loop has that of the zero key.
func pauseDetail(l batchKey) string { return fmt.Sprintf("%q", l) }

func (v *visit) alertOnPause(l batchKey, why string, left int) {
	trouble := "the rule " + alert.Name(l.Rule) + " is paused"
	sentence := trouble
	if l.Target != "" {
		sentence += " for " + alert.Name(l.Target)
	}
	v.raisePaused(pauseDetail(l), l, left, trouble, sentence+", and will try again by itself: "+alert.Untrusted(why))
}

// alertOnLoop goes to those who hear of pauses, since here too a rule has stopped doing what it was written for.
func (v *visit) alertOnLoop(l batchKey, count int) {
	sentence := fmt.Sprintf("the rule %s has stopped replaying %s, which kept coming back from %s with no stamp, and with another id or body",
		alert.Name(l.Rule), text.Count(count, "message"), alert.Name(cmp.Or(l.Target, "their target")))
	v.raisePaused(pauseDetail(batchKey{}), l, count, "messages that the rule "+alert.Name(l.Rule)+" has stopped replaying", sentence)
}

func (v *visit) raisePaused(detail string, l batchKey, count int, trouble, sentence string) {
	for _, a := range v.queue.alertsOn(rules.Paused) {
		f := v.finding(a.On, v.queue.Queue, count, trouble, sentence)
		f.Alert.Rule, f.Alert.Target = alert.Name(l.Rule), alert.Name(l.Target)
		v.ledger.Raise(v.condition(a, v.queue.Queue, detail), f)
	}
}

// reviewPauseAlerts clears those of the pauses that have ended. The pause of a rule that is not in this file is left to
// whichever watcher has that rule.
func (v *visit) reviewPauseAlerts() {
	q := v.queue
	isOwn := map[string]bool{}
	for _, p := range v.memory.Pauses {
		isOwn[pauseDetail(p.batchKey)] = slices.ContainsFunc(q.assignment.Rules, func(r *rules.Rule) bool { return r.Name == p.Rule })
	}
	if slices.Contains(slices.Collect(maps.Values(v.memory.Marks)), looping) {
		isOwn[pauseDetail(batchKey{})] = true
	}
	for _, a := range q.alertsOn(rules.Paused) {
		v.clearWhere(a, q.Queue, func(detail string) bool {
			_, lasts := isOwn[detail]
			return !lasts
		})
		for detail, own := range isOwn {
			if own {
				v.ledger.Uphold(v.condition(a, q.Queue, detail))
			}
		}
	}
}
