package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/remedy"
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

// policyKind is a user's policy or an operator's, as rabbitmqctl and the API call them.
type policyKind struct{ word, path string }

var (
	userPolicy     = policyKind{"policy", "policies"}
	operatorPolicy = policyKind{"operator_policy", "operator-policies"}
)

func (v *vhostCheck) set(kind policyKind, p topology.Policy) step {
	policy := protect.PolicyOf(p)
	overAPI := v.api.send(http.MethodPut, encode(policy), kind.path, v.name, p.Name)
	if kind == operatorPolicy {
		return step{onNode: policy.OperatorCommand(v.name), overAPI: overAPI}
	}
	return step{onNode: policy.Command(v.name), overAPI: overAPI, imports: &Definitions{Policies: []policyDefinition{{v.name, policy}}}}
}

// override changes the settings of one queue and of no other.
func (v *vhostCheck) override(q topology.Queue, changes topology.Settings) step {
	return v.set(userPolicy, topology.Override(q, v.Policies, "doctor-"+q.Name, changes))
}

// amend takes keys out of a policy. One with nothing left is cleared, unless that would let
// another policy through to its queues.
func (v *vhostCheck) amend(kind policyKind, p topology.Policy, keys ...string) step {
	hidesAnother := kind == userPolicy &&
		slices.ContainsFunc(v.Policies, func(other topology.Policy) bool { return other.Name != p.Name && other.Priority <= p.Priority })
	if len(keys) == len(p.Definition) && !hidesAnother {
		return step{onNode: ctl("clear_"+kind.word, []string{"-p", v.name}, p.Name), overAPI: v.api.delete("", kind.path, v.name, p.Name)}
	}
	p.Definition = p.Definition.Changed(without(keys...), "")
	return v.set(kind, p)
}

// forExchanges keeps what a policy gives to exchanges, for when it is narrowed to queues.
func (v *vhostCheck) forExchanges(p topology.Policy) step {
	kept := topology.Settings{}
	for key, value := range p.Definition {
		if key == "alternate-exchange" || strings.HasPrefix(key, "federation-") {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return step{}
	}
	p.Name += "-exchanges"
	p.ApplyTo = "exchanges"
	p.Definition = kept
	return v.set(userPolicy, p)
}

func (v *vhostCheck) mirroring() (findings []Finding) {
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
				Advice: remedy.Plain("Move the queues that need replicas to quorum queues. Then take the mirroring out of the policy."),
			}.fixedBy(fix))
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Problem, b.Problem) })
	return findings
}
