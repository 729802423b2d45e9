package run

import (
	"context"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// PartsWithMessages returns a part for each queue that may have messages. The others are left untouched.
func (rn *Runner) PartsWithMessages(ctx context.Context, queues []source.Queue) []plan.Part {
	measured, empty := make([]plan.Part, len(queues)), make([]bool, len(queues))
	for first, end := 0, 0; first < len(queues); first = end {
		for end < len(queues) && queues[end].Vhost == queues[first].Vhost {
			end++
		}
		rn.enter(queues[first].Vhost)
		wait.SideBySide(atOnce, queues[first:end], func(i int, q source.Queue) { measured[first+i], empty[first+i] = rn.measure(ctx, q) })
	}
	parts := []plan.Part{}
	for i, part := range measured {
		if !empty[i] {
			parts = append(parts, part)
		}
	}
	return parts
}

// measure takes a queue for empty only if the listing and the queue itself agree. Whatever goes wrong
// here, the look will meet too, and report.
func (rn *Runner) measure(ctx context.Context, q source.Queue) (part plan.Part, empty bool) {
	part = plan.Part{Place: q.Place, Depth: q.Depth, Bytes: q.Bytes, Unlimited: q.Unlimited, LiveGuard: q.LiveGuard}
	if q.Down && q.Type == topology.Classic {
		// The broker would take a minute to say so. A quorum queue may have a new leader by its turn.
		part.Skipped, part.Unseen = true, "it is down, until its node is running again"
		return part, false
	}
	runner, err := rn.In(q.Vhost)
	if err != nil || q.Down || q.Type == "" || q.Type == topology.Stream {
		return part, false
	}
	now, err := runner.Vhost.Depth(ctx, q.Queue)
	if err != nil {
		return part, false
	}
	part.Depth = now.Ready + min(q.Held, max(q.Depth-now.Ready, 0))
	if q.Depth > 0 {
		part.Bytes = q.Bytes * int64(part.Depth) / int64(q.Depth)
	}
	// A consumer may be a colleague's look, which holds all that the queue has.
	if q.Depth > 0 || now.Ready > 0 || now.Consumers > 0 {
		return part, false
	}
	if q.Type != topology.Quorum {
		return part, true
	}
	// It may be empty because it dropped what a killed look had saved.
	here, err := runner.Vhost.Identity(ctx)
	return part, err == nil && !hold.HasLeftovers(runner.Journals, here, q.Queue)
}
