package watch

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// limitedError is for a limit that the survey has not shown.
type limitedError struct{ limit topology.Fact[int] }

func (limitedError) Error() string { return "the queue has a delivery limit" }

func gapKindOf(err error) GapKind {
	var unseen limitedError
	var refused *hold.LimitError
	switch {
	case errors.As(err, &unseen), errors.As(err, &refused):
		return Limited
	case errors.Is(err, statefile.ErrLocked), errors.Is(err, journal.ErrRunning):
		return Held
	case problem.Refused(err):
		return Refused
	}
	return Failed
}

func (s *vhostState) explain(q *queue, err error) string {
	if unseen, ok := errors.AsType[limitedError](err); ok {
		return s.limitAdvice(q, unseen.limit)
	}
	if refused, ok := errors.AsType[*hold.LimitError](err); ok && !s.maySpend(q) {
		return s.limitAdvice(q, topology.Known(refused.Limit))
	}
	if refusal, ok := errors.AsType[*hazard.Refusal](err); ok && len(q.duty.Rules) > 0 {
		return rules.Refused(refusal.Why, refusal.Hazard)
	}
	return present.Error(err)
}

func (s *vhostState) noteGap(q *queue, kind GapKind, why string) {
	q.gap = &Gap{Place: q.Place, Kind: kind, Why: why}
	s.watcher.notices.warn("a queue is not covered", "vhost", q.Vhost, "queue", q.Queue, "kind", string(kind), "why", why)
}

func (s *vhostState) limitAdvice(q *queue, limit topology.Fact[int]) string {
	accept := "pass --allow " + string(hazard.SpendDelivery)
	if len(q.duty.Rules) > 0 {
		accept += ", or add to its rule: " + rules.Allowing(hazard.SpendDelivery)
	}
	n, known := limit.Get()
	if !known {
		return "skipped, as its delivery limit is unknown, and a look could bring its messages closer to being dropped. To accept that, " + accept
	}
	danger := fmt.Sprintf("skipped, as it drops a message after %d deliveries, and a look can spend one", n)
	if !s.mayProtect {
		return danger + ". To accept that, " + accept + ". To protect the queue takes the management API and the policymaker tag"
	}
	return fmt.Sprintf("%s. Lift the delivery limit with: %s. Or, to accept the risk, %s", danger, s.app.Addressed(hold.ProtectCommand(s.app.NamedVhost(), q.Queue)), accept)
}
