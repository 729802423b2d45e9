package topology

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// NamedPolicy returns the policy with this name, or the zero Policy.
func NamedPolicy(policies []Policy, name string) Policy {
	if i := slices.IndexFunc(policies, func(p Policy) bool { return p.Name == name }); i >= 0 {
		return policies[i]
	}
	return Policy{}
}

// LiftingPriority is the least priority of a policy that lifts a delivery limit. Delivery counts go on
// rising under such a policy, so whatever displaces it leaves messages that one return drops. It is far
// above the priorities that people choose, because the broker settles a tie arbitrarily.
const LiftingPriority = 1_000_000

// ProtectionName is the name of the policy that protect makes for a queue.
func ProtectionName(queue string) string { return "acemq-protect-" + queue }

// Override returns the policy that changes the settings of one queue and of no other. Only one
// policy applies to a queue, so this one outranks that in force and repeats the rest of it. If the
// one in force is already for this queue alone, it is amended and keeps its name. A protection is
// never amended for another purpose, so that it can always be compared with the policy that it copied.
func Override(q Queue, policies []Policy, name string, changes Settings) Policy {
	p := NamedPolicy(policies, q.Policy)
	only := "^" + regexp.QuoteMeta(q.Name) + "$"
	if p.Pattern != only || p.Name == ProtectionName(q.Name) {
		p = Policy{Name: name, Pattern: only, ApplyTo: "queues", Priority: p.Priority + 1, Definition: p.Definition}
	}
	if _, lifts := changes[deliveryLimitKey]; lifts {
		// Even an amended policy must change, since the broker tells a queue only of one that has.
		p.Priority = max(NamedPolicy(policies, q.Policy).Priority+1, LiftingPriority)
	}
	p.Definition = p.Definition.Changed(changes, q.Arguments.Text("x-overflow"))
	return p
}

// Successors returns the policies that would apply to a queue without the named one. There are several
// if they have the same priority, and the broker then chooses arbitrarily.
func Successors(q Queue, policies []Policy, without string) (best []Policy) {
	for _, p := range policies {
		if p.compiled == nil {
			p.compile()
		}
		matches, err := p.matches(&q)
		matches = matches || err != nil // A policy that may apply is counted.
		switch {
		case !matches, p.Name == without:
		case len(best) == 0, p.Priority > best[0].Priority:
			best = []Policy{p}
		case p.Priority == best[0].Priority:
			best = append(best, p)
		}
	}
	return best
}

// WouldLimit reports whether the queue would have a delivery limit under this policy.
func (q Queue) WouldLimit(p Policy) bool {
	limit := combineLimits(q.LimitsByDefault, q.Arguments["x-"+deliveryLimitKey], p.Definition[deliveryLimitKey], q.OperatorDefinition[deliveryLimitKey])
	return q.Type == Quorum && !limit.IsAbsent()
}

// Changed applies changes to a policy's definition; a nil value takes a key out. A policy cannot be
// empty, so one that would be restates the overflow that its queues have anyway.
func (s Settings) Changed(changes Settings, overflow string) Settings {
	result := Settings{}
	maps.Copy(result, s)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_ string, value json.RawMessage) bool { return value == nil })
	if len(result) == 0 {
		result["overflow"] = json.RawMessage(strconv.Quote(cmp.Or(overflow, "drop-head")))
	}
	return result
}

// Unlimiting is the change to its policy that lifts the queue's delivery limit.
func (q Queue) Unlimiting() Settings {
	if q.LimitsByDefault {
		return Settings{deliveryLimitKey: json.RawMessage("-1")}
	}
	return Settings{deliveryLimitKey: nil}
}

// SetByArgument reports whether an argument sets a limit, which no policy can then raise. The key is
// a policy's, such as "max-length".
func (q Queue) SetByArgument(key string) bool { return q.setsLimit(key, q.Arguments["x-"+key]) }

// SetByOperator reports whether an operator policy sets a limit, which a user's policy cannot raise.
func (q Queue) SetByOperator(key string) bool { return q.setsLimit(key, q.OperatorDefinition[key]) }

func (q Queue) setsLimit(key string, value json.RawMessage) bool {
	n, _ := integer(value)
	meansUnlimited := key == deliveryLimitKey && q.LimitsByDefault && n < 0
	return value != nil && !meansUnlimited
}
