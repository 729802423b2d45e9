package watch

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/hold"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/statefile"
	"github.com/acemq/acemq-tui/internal/topology"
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
		return s.limitAdvice(q.Queue, unseen.limit)
	}
	if refused, ok := errors.AsType[*hold.LimitError](err); ok {
		return s.limitAdvice(q.Queue, topology.Known(refused.Limit))
	}
	return present.Error(err)
}

func (s *vhostState) noteGap(q *queue, kind GapKind, why string) {
	q.gap = &Gap{Place: q.Place, Kind: kind, Why: why}
	s.watcher.notices.warn("a queue is not covered", "vhost", q.Vhost, "queue", q.Queue, "kind", string(kind), "why", why)
}

func (s *vhostState) limitAdvice(queue string, limit topology.Fact[int]) string {
	n, known := limit.Get()
	if !known {
		return "skipped, as its delivery limit is unknown, and each look could bring its messages closer to being dropped"
	}
	return fmt.Sprintf("skipped, as each look would spend one of its messages' %d deliveries. Lift the delivery limit with: %s", n, s.app.Addressed(hold.ProtectCommand(s.app.NamedVhost(), queue)))
}
