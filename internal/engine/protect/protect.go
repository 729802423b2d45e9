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
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
)

const limitKey = "delivery-limit"

// Lifting is what protecting one queue would do.
type Lifting struct {
	Queue string `json:"queue"`
	// Limit is nil if the queue has none now, and Policy is nil if there is nothing to do.
	Limit  *int    `json:"delivery_limit"`
	Policy *Policy `json:"policy"`
	// Mends says what is wrong with an earlier protection, if anything is.
	Mends string `json:"mends,omitempty"`
	// Shadows is the policy that would apply to the queue otherwise.
	Shadows string   `json:"shadows,omitempty"`
	Notes   []string `json:"notes"`
}

// Aim says what the plan is for, in words that begin with a verb. label names the queue.
func (p Lifting) Aim(label string) string {
	if p.Limit == nil {
		return "bring the protection of " + label + " up to date"
	}
	return fmt.Sprintf("lift the delivery limit of %d from %s", *p.Limit, label)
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

// Decide works out the policy for a queue, among the vhost's policies. An earlier protection that has lapsed is
// made afresh. Where no policy can lift the limit, it refuses and says what can.
func Decide(q topology.Queue, policies []topology.Policy) (Lifting, error) {
	plan := Lifting{Queue: q.Name, Notes: []string{}}
	limit, limited := q.DeliveryLimit.Get()
	lapse, lapsed := Lapsed(q, policies, false)
	switch {
	case q.DeliveryLimit.IsAbsent() && !lapsed:
		return plan, nil
	case q.DeliveryLimit.IsUnknown():
		return plan, problem.Refusef("the delivery limit of %q, whose type is %q, cannot be read, so nothing could show that it was lifted", q.Name, q.Type)
	case q.SetByArgument(limitKey):
		return plan, refuse(q.Name,
			remedy.Say("the argument x-delivery-limit sets the limit, and no policy can lift that. Declare another queue with %s, have the dead letters sent there, and move the messages there:", unlimitedArgument(q)),
			remedy.Say("%s", remedy.Command("park", q.Name).With(remedy.All).With(remedy.ToQueue, "NEW").With(remedy.Allow, string(hazard.SpendDelivery))))
	case q.SetByOperator(limitKey):
		return plan, refuse(q.Name, remedy.Say("the operator policy %q sets the delivery limit, and no user's policy can lift that. "+
			"Ask the broker's administrator to take delivery-limit out of it, or to narrow its pattern", q.OperatorPolicy))
	}
	p, copied := Remedy(q, policies)
	if taken := topology.NamedPolicy(policies, p.Name); taken.Name != "" && taken.Pattern != p.Pattern {
		return plan, problem.Refusef("a policy named %q exists for other queues, and would be replaced: rename it first", p.Name)
	}
	plan.Policy, plan.Mends = new(PolicyOf(p)), lapse.Problem
	if limited {
		plan.Limit = &limit
	}
	if lapsed {
		plan.note("%s", lapse.Problem)
	}

	const noticed = "doctor and watch notice that, and protect then makes a new copy"
	kept := slices.DeleteFunc(slices.Sorted(maps.Keys(copied.Definition)), func(key string) bool { return key == limitKey })
	switch {
	case copied.Name == "":
		plan.note("it shadows no policy today. Only one policy applies to a queue, so a later one will not reach this queue; %s", noticed)
	case copied.Name == p.Name:
		plan.note("the policy %q is for this queue alone, so it is amended, and shadows nothing new", p.Name)
	case len(kept) == 0:
		plan.Shadows = copied.Name
		plan.note("it shadows the policy %q, so a change to that will not reach this queue; %s", copied.Name, noticed)
	default:
		plan.Shadows = copied.Name
		plan.note("it shadows the policy %q and repeats its %s. The copy stays as it is if that policy is changed or removed; %s", copied.Name, strings.Join(kept, ", "), noticed)
	}
	if limited {
		plan.note("delivery counts go on rising, so removing this policy later can drop messages: any that has been looked at more than %d times goes at its next return. Empty the queue first", limit)
	}
	if limited && q.Consumers > 0 {
		plan.note("the queue has %s. A message that they keep returning will then go round for ever", text.Count(q.Consumers, "consumer"))
	}
	return plan, nil
}

// Remedy returns the policy that lifts a queue's limit, and the one whose other settings it repeats.
//
// It always outranks the policy in force, even an earlier version of itself. The broker tells a queue of its
// policy only when that changes, so setting the same one again would not reach a queue that has missed it.
func Remedy(q topology.Queue, policies []topology.Policy) (lifting, copied topology.Policy) {
	name := topology.ProtectionName(q.Name)
	inForce := topology.NamedPolicy(policies, q.Policy)
	copied = inForce
	if inForce.Name == name {
		copied = topology.Policy{}
		if successors := topology.Successors(q, policies, name); len(successors) > 0 {
			copied = successors[0]
		}
	}
	q.Policy = copied.Name
	lifting = topology.Override(q, policies, name, q.Unlimiting())
	lifting.Priority = max(lifting.Priority, inForce.Priority+1)
	return lifting, copied
}

func (p *Lifting) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func unlimitedArgument(q topology.Queue) string {
	if q.LimitsByDefault {
		return "x-delivery-limit -1"
	}
	return "no such argument"
}

// Prepare reads a queue's settings, and decides. It changes nothing.
func Prepare(ctx context.Context, v *vhost.Client, queue string) (Lifting, error) {
	view, err := v.Topology(ctx)
	if err != nil {
		return Lifting{}, fmt.Errorf("protect %s: a policy is set through the management API: %w", queue, err)
	}
	q, err := view.Queue(ctx, queue)
	if errors.Is(err, management.ErrNotFound) {
		return Lifting{}, fmt.Errorf("no queue named %q in vhost %q%s", queue, v.Settings.Vhost, view.DidYouMean(ctx, queue))
	}
	if err == nil {
		q, err = view.Enforced(ctx, q)
	}
	if err != nil {
		return Lifting{}, err
	}
	policies, err := view.Policies(ctx)
	if err != nil {
		return Lifting{}, err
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
	may, err := v.MaySetPolicies(ctx)
	switch {
	case err != nil:
		return plan, err
	case !may:
		return plan, refuse(queue, remedy.Say("lifting a delivery limit needs the policymaker tag, which user %q lacks. A look that is refused over the limit names the hazard "+
			"that lets it go on. Someone who has the tag can run the same command, or paste this on a node:", v.Settings.ManagementUser),
			remedy.Plain(plan.Policy.Command(v.Settings.Vhost)))
	case q.Down:
		return plan, refuse(queue, remedy.Plain("a queue that has no leader would go on with its old settings under a policy that is set now. Start the nodes of its replicas first"))
	}
	return plan, nil
}

// Apply sets the plan's policy, and returns once the queue has shown that it applies no limit.
func Apply(ctx context.Context, v *vhost.Client, plan Lifting) error {
	body, err := json.Marshal(plan.Policy)
	if err != nil {
		return err
	}
	if err = v.SetPolicy(ctx, plan.Policy.Name, body); err != nil {
		err = fmt.Errorf("protect %s: %w", plan.Queue, err)
	} else if err = awaitUnlimited(ctx, v, plan.Queue); err != nil {
		err = problem.Partial(fmt.Errorf("the policy %q is set, but %w", plan.Policy.Name, err))
	}
	if err != nil && ctx.Err() != nil {
		return errStopped
	}
	return err
}

// errStopped names no queue, so that it is said once for all of them.
var errStopped = problem.Partial(errors.New("stopped on request, before the broker had shown that each limit is gone. " +
	"A policy that was set stays: protect the queues again to be sure of them"))

// awaitUnlimited does not take the policy's word for it: a queue that has no leader when a policy is set never
// hears of it, though the API shows it as applied. From RabbitMQ 4.1 the queue reports the limit that it goes by.
// Where it makes no report, the best evidence is that it had a leader before the policy was set, and still has.
func awaitUnlimited(ctx context.Context, v *vhost.Client, queue string) error {
	for late := range wait.Poll(ctx, 200*time.Millisecond, topology.LimitLag) {
		view, err := v.Topology(ctx)
		var q topology.Queue
		if err == nil {
			q, err = view.Queue(ctx, queue)
		}
		awaitsReport := q.ReportedLimit.IsUnknown() && q.LimitsByDefault && !q.Counted && !late
		switch {
		case err != nil:
			return fmt.Errorf("whether the limit of %q is gone could not be checked: %w", queue, err)
		case q.Down:
			return fmt.Errorf("%q has no leader, and may go on with its limit: protect it again once it has one", queue)
		case q.DeliveryLimit.IsAbsent() && !q.ReportedLimit.IsKnown() && !awaitsReport:
			return nil
		case late && q.DeliveryLimit.IsAbsent():
			return fmt.Errorf("%q reports that it still applies its delivery limit: protect it again", queue)
		case late:
			return remedy.Errorf("%q still has a delivery limit, under the policy %q: %s shows its settings", queue, q.Policy, remedy.Command("doctor"))
		}
	}
	return ctx.Err()
}
