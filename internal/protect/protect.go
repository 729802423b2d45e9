// Package protect lifts a quorum queue's delivery limit, by a policy for that queue alone. Without a
// limit no look can drop a message, and none needs a renewal.
package protect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/internal/vhost"
	"github.com/acemq/acemq-tui/internal/wait"
)

const limitKey = "delivery-limit"

// Plan is what protecting one queue would do.
type Plan struct {
	Queue string `json:"queue"`
	// Limit and Policy are nil if the queue has no limit, and there is nothing to do.
	Limit  *int    `json:"delivery_limit"`
	Policy *Policy `json:"policy"`
	// Shadows is the policy that applies to the queue now, and no longer would.
	Shadows string   `json:"shadows,omitempty"`
	Notes   []string `json:"notes"`
}

// Policy is a policy as the management API takes it.
type Policy struct {
	Name       string            `json:"name"`
	Pattern    string            `json:"pattern"`
	ApplyTo    string            `json:"apply-to"`
	Priority   int               `json:"priority"`
	Definition topology.Settings `json:"definition"`
}

// DefinitionText is the definition in JSON.
func (p Policy) DefinitionText() string {
	definition, _ := json.Marshal(p.Definition) // It was read from JSON.
	return string(definition)
}

// Command sets the policy, when it is run on a node.
func (p Policy) Command(vhost string) string { return p.command("set_policy", vhost) }

// OperatorCommand sets it as an operator policy.
func (p Policy) OperatorCommand(vhost string) string { return p.command("set_operator_policy", vhost) }

func (p Policy) command(verb, vhost string) string {
	return text.Shell("rabbitmqctl", verb, "-p", vhost, "--apply-to", p.ApplyTo, "--priority="+strconv.Itoa(p.Priority), "--", p.Name, p.Pattern, p.DefinitionText())
}

// PolicyOf gives a policy of the broker's the form in which it is set.
func PolicyOf(p topology.Policy) Policy {
	return Policy{p.Name, p.Pattern, p.ApplyTo, p.Priority, p.Definition}
}

// Decide works out the policy for a queue, among the vhost's policies. Where no policy can lift the
// limit, it refuses and says what can.
func Decide(q topology.Queue, policies []topology.Policy) (Plan, error) {
	plan := Plan{Queue: q.Name, Notes: []string{}}
	limit, _ := q.DeliveryLimit.Get()
	switch {
	case q.DeliveryLimit.IsAbsent():
		return plan, nil
	case q.DeliveryLimit.IsUnknown():
		return plan, problem.Refusef("the delivery limit of %q, whose type is %q, cannot be read, so nothing could show that it was lifted", q.Name, q.Type)
	case q.SetByArgument(limitKey):
		return plan, problem.Refusef("%q was declared with the argument x-delivery-limit, which no policy can lift. Declare another queue with %s, move the messages there with %s, and have the dead letters sent there",
			q.Name, unlimitedArgument(q), text.Shell("acemq-tui", "park", q.Name, "--all", "--to-queue", "NEW", "--spend-delivery"))
	case q.SetByOperator(limitKey):
		return plan, problem.Refusef("the operator policy %q sets the delivery limit of %q, and no user's policy can lift that. Ask the broker's administrator to take delivery-limit out of it, or to narrow its pattern",
			q.OperatorPolicy, q.Name)
	}
	p := topology.Override(q, policies, topology.ProtectionName(q.Name), q.Unlimiting())
	if taken := topology.NamedPolicy(policies, p.Name); taken.Name != "" && taken.Pattern != p.Pattern {
		return plan, problem.Refusef("a policy named %q exists for other queues, and would be replaced: rename it first", p.Name)
	}
	plan.Limit, plan.Policy = &limit, new(PolicyOf(p))

	inForce := topology.NamedPolicy(policies, q.Policy)
	kept := slices.DeleteFunc(slices.Sorted(maps.Keys(inForce.Definition)), func(key string) bool { return key == limitKey })
	switch {
	case q.Policy == "":
		plan.note("it shadows no policy today. Only one policy applies to a queue, so a later one reaches this queue only with a priority above %d, and then brings the limit back", p.Priority)
	case q.Policy == p.Name:
		plan.note("the policy %q is for this queue alone, so it is amended, and shadows nothing new", p.Name)
	case len(kept) == 0:
		plan.Shadows = q.Policy
		plan.note("it shadows the policy %q, so later changes to that will not reach this queue", q.Policy)
	default:
		plan.Shadows = q.Policy
		plan.note("it shadows the policy %q and repeats its %s. Later changes to that policy will not reach this queue", q.Policy, strings.Join(kept, ", "))
	}
	plan.note("delivery counts go on rising, so removing this policy later can drop messages: any that has been looked at more than %d times goes at its next return. Empty the queue first", limit)
	if q.Consumers > 0 {
		plan.note("the queue has %s. A message that they keep returning will then go round for ever", text.Count(q.Consumers, "consumer"))
	}
	return plan, nil
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func unlimitedArgument(q topology.Queue) string {
	if q.LimitsByDefault {
		return "x-delivery-limit -1"
	}
	return "no such argument"
}

// Prepare reads a queue's settings, and decides. It changes nothing.
func Prepare(ctx context.Context, v *vhost.Client, queue string) (Plan, error) {
	view, err := v.Topology(ctx)
	if err != nil {
		return Plan{}, fmt.Errorf("protect %s: a policy is set through the management API: %w", queue, err)
	}
	q, err := view.Queue(ctx, queue)
	if errors.Is(err, management.ErrNotFound) {
		return Plan{}, fmt.Errorf("no queue named %q in vhost %q%s", queue, v.Settings.Vhost, view.DidYouMean(ctx, queue))
	}
	if err != nil {
		return Plan{}, err
	}
	policies, err := view.Policies(ctx)
	if err != nil {
		return Plan{}, err
	}
	// The API's count lags, and so can still include the look that has led the operator here.
	if q.Consumers > 0 {
		if depth, err := v.Broker.Depth(ctx, queue); err == nil {
			q.Consumers = depth.Consumers
		}
	}
	plan, err := Decide(q, policies)
	if err != nil || plan.Policy == nil {
		return plan, err
	}
	if may, err := v.MaySetPolicies(ctx); err != nil || may {
		return plan, err
	}
	return plan, problem.Refusef("lifting the delivery limit of %q needs the policymaker tag, which user %q lacks. Someone who has it can run this command, or on a node: %s",
		queue, v.Settings.ManagementUser, plan.Policy.Command(v.Settings.Vhost))
}

// Apply sets the plan's policy, and returns once the broker shows the limit to be gone.
func Apply(ctx context.Context, v *vhost.Client, plan Plan) error {
	body, err := json.Marshal(plan.Policy)
	if err != nil {
		return err
	}
	if err := v.Management.SetPolicy(ctx, plan.Policy.Name, body); err != nil {
		return fmt.Errorf("protect %s: %w", plan.Queue, err)
	}
	if err := awaitUnlimited(ctx, v, plan.Queue); err != nil {
		return problem.Partial(fmt.Errorf("the policy %q is set, but %w", plan.Policy.Name, err))
	}
	return nil
}

func awaitUnlimited(ctx context.Context, v *vhost.Client, queue string) error {
	for deadline := time.Now().Add(10 * time.Second); ; {
		view, err := v.Topology(ctx)
		var q topology.Queue
		if err == nil {
			q, err = view.Queue(ctx, queue)
		}
		switch {
		case err != nil:
			return fmt.Errorf("whether the limit of %q is gone could not be checked: %w", queue, err)
		case q.DeliveryLimit.IsAbsent():
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%q still has a delivery limit, under the policy %q: acemq-tui doctor shows its settings", queue, q.Policy)
		}
		if err := wait.For(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
