package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/topology"
)

// The keys of a policy. With x- before it, each is an argument.
const (
	deliveryLimit      = "delivery-limit"
	messageTTL         = "message-ttl"
	maxLength          = "max-length"
	maxLengthBytes     = "max-length-bytes"
	expires            = "expires"
	deadLetterExchange = "dead-letter-exchange"
	deadLetterKey      = "dead-letter-routing-key"
)

// policyKind is the word for it in rabbitmqctl's commands.
type policyKind string

const (
	userPolicy     policyKind = "policy"
	operatorPolicy policyKind = "operator_policy"
)

func (v *examined) set(kind policyKind, p topology.Policy) string {
	options := []string{"-p", v.name, "--apply-to", p.ApplyTo, "--priority=" + strconv.Itoa(p.Priority)}
	return ctl("set_"+string(kind), options, p.Name, p.Pattern, string(encode(p.Definition)))
}

// override changes the settings of one queue and of no other.
func (v *examined) override(q topology.Queue, changes topology.Settings) string {
	return v.set(userPolicy, topology.Override(q, v.Policies, "doctor-"+q.Name, changes))
}

// amend takes keys out of a policy. One with nothing left is cleared, unless that would let
// another policy through to its queues.
func (v *examined) amend(kind policyKind, p topology.Policy, keys ...string) string {
	hidesAnother := kind == userPolicy &&
		slices.ContainsFunc(v.Policies, func(other topology.Policy) bool { return other.Name != p.Name && other.Priority <= p.Priority })
	if len(keys) == len(p.Definition) && !hidesAnother {
		return ctl("clear_"+string(kind), []string{"-p", v.name}, p.Name)
	}
	p.Definition = p.Definition.Changed(without(keys...), "")
	return v.set(kind, p)
}

// forExchanges keeps what a policy gives to exchanges, for when it is narrowed to queues.
func (v *examined) forExchanges(p topology.Policy) string {
	kept := topology.Settings{}
	for key, value := range p.Definition {
		if key == "alternate-exchange" || strings.HasPrefix(key, "federation-") {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return ""
	}
	p.Name, p.ApplyTo, p.Definition = p.Name+"-exchanges", "exchanges", kept
	return v.set(userPolicy, p)
}

func (v *examined) mirroring() (findings []Finding) {
	for kind, policies := range map[policyKind][]topology.Policy{userPolicy: v.Policies, operatorPolicy: v.OperatorPolicies} {
		for _, p := range policies {
			keys := slices.DeleteFunc(slices.Collect(maps.Keys(p.Definition)), func(key string) bool { return !strings.HasPrefix(key, "ha-") })
			if len(keys) == 0 {
				continue
			}
			// The mirroring keys are all that kept the policy off quorum queues and streams.
			everything := p.ApplyTo == "all"
			if everything || p.ApplyTo == "queues" {
				p.ApplyTo = "classic_queues"
			}
			fix := v.amend(kind, p, keys...)
			if everything {
				fix = chain(v.forExchanges(p), fix)
			}
			findings = append(findings, Finding{
				Severity: Warning, Problem: fmt.Sprintf("policy %q mirrors classic queues, which 4.x does not do: after an upgrade they have one copy", p.Name),
				Advice: "Move the queues that need replicas to quorum queues. Then take the mirroring out of the policy.", Fix: fix,
			})
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Problem, b.Problem) })
	return findings
}
