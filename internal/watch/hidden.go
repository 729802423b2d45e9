package watch

import (
	"context"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// quorumReport is how long a quorum queue can take to report that a client holds its messages.
const quorumReport = 6 * time.Second

const heldByOthers = "another client holds some of its messages, which are seen to once they are released"

// confirmEmpty makes sure that the queues in which a single pass found nothing are empty, and not merely held
// by another client. A watcher that keeps running needs no such check, as a later pass finds the messages.
func (s *vhostState) confirmEmpty(ctx context.Context, empty []*queue, began time.Time) error {
	if len(empty) == 0 {
		return nil
	}
	isHeld := map[string]bool{}
	if !s.app.Cluster.HasAPI() {
		for _, q := range empty {
			depth, _ := s.app.Broker.Depth(ctx, q.Queue) // A queue that does not answer has had a visit, and is not here.
			isHeld[q.Queue] = depth.Consumers > 0
		}
	} else if err := s.findHeld(ctx, empty, began, isHeld); err != nil {
		return err
	}
	for _, q := range empty {
		if isHeld[q.Queue] {
			s.noteGap(q, Held, heldByOthers)
			s.report.Gaps = append(s.report.Gaps, *q.gap)
		}
	}
	return nil
}

func (s *vhostState) findHeld(ctx context.Context, empty []*queue, began time.Time, isHeld map[string]bool) error {
	for _, q := range empty {
		if q.facts.Type == topology.Quorum {
			if err := wait.For(ctx, time.Until(began.Add(quorumReport))); err != nil {
				return err
			}
			break
		}
	}
	survey, err := s.app.Survey(ctx)
	if err != nil {
		return err
	}
	for i := range survey.Queues {
		isHeld[survey.Queues[i].Name] = survey.Queues[i].Unacked > 0
	}
	return nil
}
