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
	"github.com/acemq/acemq-tui/internal/remedy"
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
	case errors.As(err, new(turnError)), errors.Is(err, statefile.ErrLocked), errors.Is(err, journal.ErrRunning):
		return Held
	case problem.Refused(err):
		return Refused
	}
	return Failed
}

func (s *vhostState) explain(q *queue, err error) string {
	if unseen, ok := errors.AsType[limitedError](err); ok {
		return s.word(q, s.limitAdvice(q, unseen.limit))
	}
	if refused, ok := errors.AsType[*hold.LimitError](err); ok && !s.maySpend(q) {
		return s.word(q, s.limitAdvice(q, topology.Known(refused.Limit)))
	}
	return s.word(q, present.Error(err))
}

// word writes the remedies of a sentence about a queue as keys of its rules, if it has any.
func (s *vhostState) word(q *queue, sentence remedy.Sentence) string {
	wording := s.app.Wording()
	if len(q.assignment.Rules) > 0 {
		wording.Own = rules.Word
	}
	return wording.Sentence(sentence)
}

func (s *vhostState) noteGap(q *queue, kind GapKind, why string) {
	q.gap = &Gap{Place: q.Place, Kind: kind, Why: why}
	s.watcher.notices.warn("a queue is not covered", "vhost", q.Vhost, "queue", q.Queue, "kind", string(kind), "why", why)
}

func (s *vhostState) limitAdvice(q *queue, limit topology.Fact[int]) remedy.Sentence {
	accept := hazard.SpendDelivery.Accept()
	n, known := limit.Get()
	if !known {
		return remedy.Say("skipped, as its delivery limit is unknown, and a look could bring its messages closer to being dropped. To accept that, %s", accept)
	}
	danger := fmt.Sprintf("skipped, as it drops a message after %d deliveries, and a look can spend one", n)
	if !s.mayProtect {
		return remedy.Say("%s. To accept that, %s. To protect the queue takes the management API and the policymaker tag", danger, accept)
	}
	return remedy.Say("%s. Lift the delivery limit with: %s. Or, to accept the risk, %s", danger, remedy.Protect(s.app.NamedVhost(), q.Queue), accept)
}
