package run

import (
	"context"
	"encoding/json"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// trailTimeout keeps a broker that has gone from holding up the end of a run.
const trailTimeout = 3 * time.Second

// leaveTrail records where a replay's messages have gone, and how the queues there stand, so that they can be followed.
// Without a trail, a verification goes by the names of the targets.
func (t *transfer) leaveTrail(ctx context.Context) {
	trail := verify.Trail{Failures: map[string]int{}, Absent: t.monitor.absent}
	t.journal.Read(func(s *journal.State) {
		trail.Sent = s.Moved + s.Resent - t.monitor.movedBefore
		if source := t.mover.Site.Source; source != "" && !s.Copies {
			trail.Failures[source] = max(s.Depth-s.Moved-s.Discarded, 0)
		}
	})
	if t.request.Action != plan.Replay || trail.Sent <= 0 {
		return
	}
	// These count what was decided on, which is more than was sent if the run has stopped.
	reach, untraced := t.sums.Reach()
	trail.Untraced = min(untraced, trail.Sent)
	targets, failures := t.monitor.queues()
	for _, q := range failures {
		trail.Failures[q.name] = q.before.Ready
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trailTimeout)
	defer cancel()
	trail.Targets = make([]verify.Backlog, len(targets))
	wait.SideBySide(atOnce, targets, func(i int, q *watched) {
		trail.Targets[i] = q.newBacklog(min(reach[q.name], trail.Sent))
		if q.before.Consumers == 0 {
			return // Nothing is being acknowledged there, so a later sample will do as well.
		}
		// A target without a sample gets its first when it is verified.
		if now, err := verify.Measure(ctx, t.destination, t.mover.Site.Topology, q.name); err == nil {
			trail.Targets[i].Observe(now)
		}
	})
	if encoded, err := json.Marshal(trail); err == nil {
		_ = t.journal.LeaveTrail(encoded) // A journal that cannot be written fails when it is closed.
	}
}
