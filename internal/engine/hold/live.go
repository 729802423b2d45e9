package hold

import (
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// isLive reports whether an application is consuming a queue that is not for failed messages.
func (h *Holder) isLive(ctx context.Context, f Facts) bool {
	if f.Depth.Consumers == 0 || h.roleOf(ctx, f).HoldsFailures() {
		return false
	}
	// The consumers of a look that has just ended are counted for a moment longer.
	for range wait.Poll(ctx, 20*time.Millisecond, 100*time.Millisecond) {
		if depth, err := h.Vhost.Broker.Depth(ctx, f.Name); err == nil && depth.Consumers == 0 {
			return false
		}
	}
	consumers := f.cluster.Consumers(ctx, f.Name).OrZero() // One that is not listed is taken for an application's.
	return len(consumers) == 0 || len(applications(consumers)) > 0
}

// roleOf goes by the name alone where the management API cannot show the queue's place among the others.
func (h *Holder) roleOf(ctx context.Context, f Facts) convention.Role {
	byName := h.Naming.RoleByName(f.Name)
	if byName.HoldsFailures() {
		return byName
	}
	inventory, err := h.Naming.Survey(ctx, f.cluster)
	if err != nil {
		return byName
	}
	if i := slices.IndexFunc(inventory.Queues, func(q topology.Entry) bool { return q.Name == f.Name }); i >= 0 {
		return inventory.Queues[i].Role
	}
	return byName
}

// agrees asks the operator about a queue, if they can be asked. A yes stands, so a run that reconnects does not ask again.
func (h *Holder) agrees(ctx context.Context, queue string, refusal *hazard.Refusal) bool {
	if h.Ask == nil {
		return false
	}
	if _, before := h.agreed.Load(queue); before {
		return true
	}
	if !h.Ask(ctx, refusal) {
		return false
	}
	h.agreed.Store(queue, true)
	return true
}
