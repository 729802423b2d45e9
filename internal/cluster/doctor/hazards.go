package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// vhostCheck is the vhost, as the checks read it.
type vhostCheck struct {
	*topology.Inventory
	// named is the name too, if a command has to give it, and otherwise empty.
	name, named string
	api         api
	queues      map[string]*topology.Entry
	// rungs names the work queues that have an AceMQ rung, each true if one leads to AceMQ's exchange.
	rungs map[string]bool
	// version and protectedBefore are as in Broker.
	version         string
	protectedBefore map[string]bool
}

// queueCheck is one queue under examination.
type queueCheck struct {
	*topology.Entry
	vhost    *vhostCheck
	problems []problem
}

type problem struct {
	severity Severity
	text     string
	advice   remedy.Sentence
	cure
}

func (c *queueCheck) note(severity Severity, text, advice string, r cure) {
	c.advise(severity, text, remedy.Plain(advice), r)
}

func (c *queueCheck) advise(severity Severity, text string, advice remedy.Sentence, r cure) {
	c.problems = append(c.problems, problem{severity, text, advice, r})
}

func hazards(ctx context.Context, b Broker, inventory *topology.Inventory) ([]Finding, error) {
	v := &vhostCheck{
		Inventory: inventory, name: b.Cluster.Vhost(), named: b.NamedVhost, api: api{b.Cluster.APIAddress(), b.ManagementUser},
		queues: map[string]*topology.Entry{}, rungs: map[string]bool{}, version: b.Version, protectedBefore: b.ProtectedBefore,
	}
	if err := readEnforcedLimits(ctx, inventory); err != nil {
		return nil, err
	}
	for i := range inventory.Queues {
		q := &inventory.Queues[i]
		v.queues[q.Name] = q
		if work, ok := rungOf(q.Name); ok {
			v.rungs[work] = v.rungs[work] || q.DeadLetterExchange == acemqRetry
		}
	}
	findings := v.mirroring()
	for _, q := range v.queues {
		if q.Down {
			findings = append(findings, Finding{
				Severity: Error, Queue: q.Name, Problem: "it is down, so nothing can be read from it or sent to it",
				Advice: remedy.Plain("Start its nodes. This shows which are not running."), Fix: "rabbitmqctl cluster_status",
			})
		}
		if q.Type == topology.Stream {
			continue
		}
		c := &queueCheck{Entry: q, vhost: v}
		c.checkLoop()
		if conforms := c.checkAceMQ(); conforms {
			if err := c.checkRoute(ctx); err != nil {
				return nil, err
			}
			c.checkLimits()
			c.checkExpiry()
			c.checkDurability()
		}
		findings = append(findings, c.findings()...)
	}
	return findings, nil
}

// checkRoute finds dead letters that reach no queue.
func (c *queueCheck) checkRoute(ctx context.Context) error {
	route, exchange := c.DeadLettersTo, c.DeadLetterExchange
	if !c.DeadLetters || route.Unknown {
		return nil
	}
	unrouted, err := c.vhost.UnroutedKeys(ctx, c.Entry)
	others := slices.DeleteFunc(slices.Clone(route.Queues), func(name string) bool { return name == c.Name })
	var text string
	switch {
	case route.Missing:
		text = fmt.Sprintf("its dead-letter exchange %q does not exist", exchange)
	case len(route.Queues) == 0 && c.DeadLetterKey != "":
		text = fmt.Sprintf("its dead-letter exchange %q routes the key %q nowhere", exchange, c.DeadLetterKey)
	case len(route.Queues) == 0, len(unrouted) > 0 && (len(others) == 0 || exchange == ""):
		text = fmt.Sprintf("its dead-letter exchange %q routes its messages nowhere", exchange)
	case len(unrouted) > 0:
		c.note(Error, fmt.Sprintf("its dead-letter exchange %q routes the keys %q nowhere, so dead letters with those %s", exchange, unrouted, c.fateOfUnrouted()),
			fmt.Sprintf("Bind %q with them too.", others[0]), cure{declare: c.vhost.leadTo(others[0], exchange, unrouted...)})
		return err
	default:
		return err
	}
	target := c.deadLetterTarget()
	r := cure{declare: c.vhost.leadTo(target, exchange, cmp.Or(c.DeadLetterKey, target))}
	r.general.advice = always("Route each one's dead letters to a queue.")
	if c.DeadLetterKey == "" {
		r.policy = settings(deadLetterKey, target)
	}
	if c.KeepsUnrouted() {
		text += ", so its dead letters " + c.fateOfUnrouted()
	} else {
		text += ", so every dead letter is dropped"
	}
	c.note(Error, text, fmt.Sprintf("Route them to %q.", target), r)
	return err
}

func (c *queueCheck) fateOfUnrouted() string {
	if c.KeepsUnrouted() {
		return "pile up inside it, where no consumer can reach them: it dead-letters at least once, and " + remedy.Command("queues").String() + " shows how many"
	}
	return "are dropped"
}

// deadLetterTarget names the queue that the dead letters were most likely meant for.
func (c *queueCheck) deadLetterTarget() string {
	key := c.DeadLetterKey
	_, work := convention.Classify(c.Name)
	switch role, _ := convention.Classify(key); {
	case key != "" && key != c.Name && (c.DeadLetterExchange == "" || role != convention.Work):
		return key
	case c.Role == convention.Retry && work != c.Name && c.vhost.queues[work] != nil:
		return work
	case c.Role.HoldsFailures():
		return c.Name + ".parked"
	}
	return c.Name + ".dlq"
}

// checkLimits finds the limits past which a queue with no dead-letter exchange drops messages.
func (c *queueCheck) checkLimits() {
	if c.DeliveryLimit.IsUnknown() && c.Role.HoldsFailures() {
		c.advise(Warning, fmt.Sprintf("it keeps failed messages, but whether a look can drop them is unknown: its type is %q", c.Type),
			remedy.Say("Find its delivery limit, and state it with %s before a look.", remedy.Assume),
			cure{other: step{
				onNode:  ctl("list_queues", []string{"-p", c.vhost.name}, "name", "type", "arguments", "policy"),
				overAPI: c.vhost.api.get("", "queues", c.vhost.name, c.Name),
			}})
	}
	limit, limited := c.DeliveryLimit.Get()
	if c.checkProtection() {
		limited = false // The lapse says more.
	}
	switch {
	case c.DeadLetters:
	case !c.Role.HoldsFailures():
		if limited {
			c.catch(fmt.Sprintf("it has a delivery limit of %d and no dead-letter exchange, so a message that keeps failing is dropped", limit))
		}
	default:
		if limited {
			c.noteDeliveryLimit(limit)
		}
		if c.TTL > 0 {
			c.lift(fmt.Sprintf("it keeps failed messages but has a TTL, and drops each after %s", topology.WordTTL(c.TTL)), messageTTL)
		}
		if c.DropsHead() {
			c.lift("it keeps failed messages but has a drop-head length limit, and drops the oldest when full", maxLength, maxLengthBytes)
		}
	}
}

// lift takes a limit off by policy or, where no policy can, catches what the limit drops.
func (c *queueCheck) lift(problem string, keys ...string) {
	if slices.ContainsFunc(keys, c.beyondPolicy) {
		c.catch(problem)
		return
	}
	if keys[0] == deliveryLimit {
		advice := func(queues []string) remedy.Sentence {
			return remedy.Say("Lift the limit with %s, or with this.", remedy.Protect(c.vhost.named, queues...))
		}
		c.adviseEach(Warning, problem, advice, cure{policy: c.Unlimiting(), protectable: true})
		return
	}
	c.note(Warning, problem, "Lift the limit.", cure{policy: without(keys...)})
}

// beyondPolicy reports whether a limit is set where a user's policy cannot raise it.
func (c *queueCheck) beyondPolicy(key string) bool {
	return c.SetByArgument(key) || c.SetByOperator(key)
}

// catch gives the queue a dead-letter queue of its own.
func (c *queueCheck) catch(text string) {
	target := c.Name + ".dlq"
	if c.Role.HoldsFailures() {
		target = c.Name + ".parked"
	}
	changes := settings(deadLetterKey, target)
	maps.Copy(changes, settings(deadLetterExchange, ""))
	c.note(Warning, text, fmt.Sprintf("Have them dead-lettered to %q.", target), cure{
		policy: changes, declare: c.vhost.leadTo(target, ""), general: inGeneral{advice: always("Have each dead-letter them to a queue of its own.")},
	})
}

func (c *queueCheck) checkExpiry() {
	generated := c.Exclusive || convention.Ephemeral(c.Name)
	emptiesFirst := c.TTL > 0 && c.TTL < c.Expires
	if c.Expires == 0 || !c.DeadLetters && !c.Role.HoldsFailures() || emptiesFirst && (generated || c.Role == convention.Retry) {
		return
	}
	text := fmt.Sprintf("it has x-expires: after %s unused it is deleted, and its messages are dropped, not dead-lettered", c.Expires)
	switch operator := topology.NamedPolicy(c.vhost.OperatorPolicies, c.OperatorPolicy); {
	case operator.Definition[expires] != nil:
		c.note(Warning, text, "Take expires out of the operator policy, for all its queues.", cure{other: c.vhost.amend(operatorPolicy, operator, expires)})
	case !c.beyondPolicy(expires):
		c.note(Warning, text, "Lift the expiry.", cure{policy: without(expires)})
	case generated:
		c.note(Warning, text, "Take x-expires out of the application. Until then, a shorter TTL dead-letters what is waiting.",
			cure{policy: settings(messageTTL, c.Expires.Milliseconds()/2)})
	default:
		c.note(Warning, text, "Take x-expires out of the application. "+redeclareAdvice, cure{redeclare: c.asDurable()})
	}
}

func (c *queueCheck) checkDurability() {
	const text = "it is transient and not exclusive: a restart drops its messages, and 4.x is withdrawing such queues"
	switch {
	case c.Durable || c.Exclusive:
	case convention.Ephemeral(c.Name):
		c.note(Warning, text, "Have the application declare it exclusive or durable. Until then, keep such queues allowed on each node.",
			cure{other: step{onNode: "echo 'deprecated_features.permit.transient_nonexcl_queues = true' >>/etc/rabbitmq/rabbitmq.conf"}})
	default:
		c.note(Warning, text, "Have the application declare it durable. "+redeclareAdvice, cure{redeclare: c.asDurable()})
	}
}

// asDurable is the queue as it should be declared. It is the same for every finding, so that one
// fix does not undo another.
func (c *queueCheck) asDurable() *queueDefinition {
	q := c.vhost.queue(c.Name, c.Type, c.Arguments)
	q.AutoDelete = c.AutoDelete
	if c.DeadLetters || c.Role.HoldsFailures() {
		delete(q.Arguments, "x-"+expires)
	}
	return &q
}
