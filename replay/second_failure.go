package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/convention"
)

// secondFailure works out where a message would go if q rejected it again. Without a dead-letter
// routing key the broker routes it on both its key and its BCC, which may differ from before.
func (r *router) secondFailure(ctx context.Context, rt *route, q *queue, origin convention.Origin) error {
	rt.failures = q.siblings
	if r.Topology == nil {
		rt.warnings = append(rt.warnings, fmt.Sprintf("without the management API, the limits of %q and where a second failure would go are unchecked", q.Name))
		return nil
	}
	if !q.DeadLetters {
		return nil
	}
	keys := []string{rt.key}
	if rt.bcc != "" {
		keys = append(keys, rt.bcc)
	}
	after, err := r.deadLetterQueues(ctx, q, keys...)
	if err != nil {
		return err
	}
	rt.failures = slices.Concat(after, q.siblings)
	before := after
	if origin.HasRoute {
		if before, err = r.deadLetterQueues(ctx, q, origin.RoutingKey); err != nil {
			return err
		}
	}
	extra := slices.DeleteFunc(slices.Clone(after), func(name string) bool { return slices.Contains(before, name) })
	switch {
	case len(after) == 0 && len(before) > 0:
		rt.hazard = fmt.Sprintf("a second failure in %q would reach no queue and be lost, where before it reached %s", q.Name, list(before))
	case len(after) == 0:
		rt.warnings = append(rt.warnings, fmt.Sprintf("a failure in %q would be lost: its dead-letter exchange %q leads to no queue", q.Name, q.DeadLetterExchange))
	case len(extra) > 0 && (len(before) > 0 || q.Name == origin.Queue):
		rt.hazard = fmt.Sprintf("a second failure in %q would also reach %s, which the first did not", q.Name, list(extra))
	}
	return nil
}

// deadLetterQueues returns where q dead-letters a message that has these keys.
func (r *router) deadLetterQueues(ctx context.Context, q *queue, keys ...string) ([]string, error) {
	if !q.DeadLetters {
		return nil, nil
	}
	if q.DeadLetterKey != "" {
		keys = []string{q.DeadLetterKey}
	}
	reach, err := r.Topology.Route(ctx, q.DeadLetterExchange, keys, nil)
	return slices.Clone(reach.Queues), err
}
