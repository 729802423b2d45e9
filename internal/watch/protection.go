package watch

import (
	"context"
	"maps"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// checkProtections tells of each watched queue whose protection has lapsed. Nobody asks for that alert, since
// nobody expects it, so it goes to every webhook that hears anything of the queue.
func (s *vhostState) checkProtections(ctx context.Context, survey *topology.Inventory) {
	unlimited := map[string]bool{}
	for i := range survey.Queues {
		listed := &survey.Queues[i]
		q := s.queues[listed.Name]
		if q == nil || listed.Type != topology.Quorum {
			continue
		}
		wasUnlimited := s.common.Unlimited[q.Queue]
		if wasUnlimited || listed.DeliveryLimit.IsAbsent() {
			unlimited[q.Queue] = true
		}
		if listed.DeliveryLimit.IsUnknown() {
			continue
		}
		lapse, lapsed := protect.Lapsed(listed.Queue, survey.Policies, wasUnlimited)
		q.lapse = lapse.Kind
		if lapsed {
			s.alertOnLapse(q, lapse)
			continue
		}
		for _, a := range q.assignment.Listeners {
			s.ledger.Clear(s.lapseCondition(a, q))
		}
	}
	if maps.Equal(unlimited, s.common.Unlimited) {
		return
	}
	if err := s.updateCommon(ctx, func(m *commonMemory) { m.Unlimited = unlimited }); err != nil {
		s.watcher.notices.fail("which queues are protected cannot be recorded", "vhost", s.vhost, "error", err.Error())
	}
}

func (s *vhostState) alertOnLapse(q *queue, lapse protect.Lapse) {
	cure := s.app.Wording().Remedy(remedy.Protect(s.app.NamedVhost(), q.Queue))
	s.watcher.notices.warn("a queue's protection has lapsed", "vhost", q.Vhost, "queue", q.Queue, "kind", string(lapse.Kind), "why", lapse.Problem, "mend_with", cure)
	for _, a := range q.assignment.Listeners {
		sentence := alert.Untrusted(lapse.Problem) + ". Mend it with acemq-tui protect"
		s.ledger.Raise(s.lapseCondition(a, q), s.finding(rules.Unprotected, q.Queue, q.depth(), "a protection that is "+string(lapse.Kind), sentence))
	}
}

func (s *vhostState) lapseCondition(a *rules.Alert, q *queue) alert.Condition {
	return alert.Condition{Receiver: a.Receiver(), Subject: s.subject(rules.Unprotected, q.Queue)}
}
