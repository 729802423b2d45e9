package protect

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// LapseKind is the way in which a protection no longer does what it was made for.
type LapseKind string

const (
	// Undone means that the queue has a delivery limit again.
	Undone LapseKind = "undone"
	// Contested means that another policy of the same priority would bring the limit back.
	Contested LapseKind = "contested"
	// Stale means that the policy which the protection copied has changed, or is gone.
	Stale LapseKind = "stale"
)

// Lapse is what is wrong with a queue's protection. Protecting the queue again mends it.
type Lapse struct {
	Kind LapseKind
	// Problem is a clause about the queue, which it calls "it". The names in it are untrusted.
	Problem string
}

// Lapsed says whether a queue's protection has been undone or is in doubt, or whether the policy that it
// copied has changed. policies are the vhost's own, as in topology.Inventory. A policy that was deleted leaves
// no trace on the broker, so wasProtected is for a caller who knows that the limit was lifted before.
func Lapsed(q topology.Queue, policies []topology.Policy, wasProtected bool) (Lapse, bool) {
	if q.Type != topology.Quorum || q.DeliveryLimit.IsUnknown() {
		return Lapse{}, false
	}
	own := topology.NamedPolicy(policies, topology.ProtectionName(q.Name))
	inForce := topology.NamedPolicy(policies, q.Policy)
	if limit, limited := q.DeliveryLimit.Get(); limited {
		if own.Name == "" && !wasProtected && q.WouldLimit(inForce) {
			return Lapse{}, false
		}
		return Lapse{Undone, fmt.Sprintf("its protection is undone, as %s. Its delivery limit is %d again, and delivery counts rose meanwhile, so one look with any tool can drop messages",
			whyUndone(q, own, inForce), limit)}, true
	}
	successors := topology.Successors(q, policies, inForce.Name)
	for _, rival := range successors {
		if rival.Priority == inForce.Priority && q.WouldLimit(rival) {
			return Lapse{Contested, fmt.Sprintf("its protection is in doubt: the policy %q has the same priority as %q, the broker chooses between them arbitrarily, and that one brings the delivery limit back",
				rival.Name, inForce.Name)}, true
		}
	}
	if own.Name == "" || own.Name != inForce.Name {
		return Lapse{}, false
	}
	if len(successors) == 0 {
		successors = []topology.Policy{{}}
	}
	if slices.ContainsFunc(successors, func(p topology.Policy) bool { return len(differences(q, own, p)) == 0 }) {
		return Lapse{}, false
	}
	original := successors[0]
	cause := fmt.Sprintf("it differs from the policy %q, which it shadows", original.Name)
	if original.Name == "" {
		cause = "the policy that it copied is gone"
	}
	return Lapse{Stale, fmt.Sprintf("its protection %q is out of date: %s. The queue %s",
		own.Name, cause, strings.Join(differences(q, own, original), ", and "))}, true
}

func whyUndone(q topology.Queue, own, inForce topology.Policy) string {
	switch {
	case !q.WouldLimit(inForce):
		return fmt.Sprintf("the queue has not taken up the policy %q, which happens if it had no leader when that was set", inForce.Name)
	case q.SetByOperator(limitKey):
		return fmt.Sprintf("the operator policy %q sets a limit", q.OperatorPolicy)
	case q.SetByArgument(limitKey):
		return "it has been declared again with x-delivery-limit"
	case own.Name == "":
		return "the policy that lifted the limit has been removed or changed"
	case q.Policy != own.Name:
		return fmt.Sprintf("the policy %q has displaced %q", q.Policy, own.Name)
	}
	return fmt.Sprintf("the policy %q does not lift the limit on this broker", own.Name)
}

// differences words each setting in which a protection departs from a fresh copy of the original.
func differences(q topology.Queue, own, original topology.Policy) (all []string) {
	overflow := q.Arguments.Text("x-overflow")
	has, due := own.Definition.Changed(q.Unlimiting(), overflow), original.Definition.Changed(q.Unlimiting(), overflow)
	keys := slices.Concat(slices.Collect(maps.Keys(has)), slices.Collect(maps.Keys(due)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch {
		case bytes.Equal(has[key], due[key]):
		case due[key] == nil:
			all = append(all, fmt.Sprintf("still has %s %s", key, has[key]))
		case has[key] == nil:
			all = append(all, fmt.Sprintf("lacks %s %s", key, due[key]))
		default:
			all = append(all, fmt.Sprintf("has %s %s in place of %s", key, has[key], due[key]))
		}
	}
	return all
}
