package doctor

import (
	"encoding/json"
	"maps"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/text"
)

const redeclareAdvice = "Stop its publishers and let it drain; this then declares it anew with its bindings, only if it is empty."

// cure is what stops one loss.
type cure struct {
	declare Definitions
	// policy is the keys to change in the queue's policy. A nil value takes one out.
	policy topology.Settings
	// redeclare replaces the queue, whose arguments nothing can change.
	redeclare *queueDefinition
	// other is what is neither of those.
	other step
	// protectable means that protect does the same.
	protectable bool
	general     inGeneral
}

// findings words the queue's problems. Only one policy applies to a queue, so each fix sets the
// same one, with the changes of them all: they can be run in any order.
func (c *queueCheck) findings() (findings []Finding) {
	changes := topology.Settings{}
	for _, p := range c.problems {
		maps.Copy(changes, p.policy)
	}
	for _, p := range c.problems {
		steps := []step{p.other, c.vhost.exemption(p.declare), c.vhost.declare(p.declare)}
		if p.redeclare != nil {
			steps = append(steps, c.deleteIfEmpty(), c.vhost.declare(c.withBindings(*p.redeclare)))
		}
		if p.policy != nil {
			steps = append(steps, c.vhost.override(c.Queue, changes))
		}
		f := Finding{Severity: p.severity, Queue: c.Name, Problem: p.text, Advice: p.advice, Protectable: p.protectable, general: p.general}
		findings = append(findings, f.fixedBy(chain(steps...)))
	}
	return findings
}

// queue states the type, as the vhost's default may be another.
func (v *vhostCheck) queue(name, queueType string, arguments topology.Settings) queueDefinition {
	all := settings("x-queue-type", queueType)
	maps.Copy(all, arguments)
	return queueDefinition{Vhost: v.name, Name: name, Durable: true, Arguments: all}
}

func (v *vhostCheck) binding(queue string, b topology.Binding) bindingDefinition {
	arguments := topology.Settings{}
	maps.Copy(arguments, b.Arguments)
	return bindingDefinition{v.name, b.Source, queue, "queue", b.Key, arguments}
}

// leadTo declares whatever is missing for the keys to lead from the exchange to the queue.
func (v *vhostCheck) leadTo(queue, exchange string, keys ...string) (d Definitions) {
	if v.queues[queue] == nil {
		d.Queues = append(d.Queues, v.queue(queue, topology.Classic, nil))
	}
	if exchange == "" {
		return d
	}
	if !v.HasExchange(exchange) {
		d.Exchanges = append(d.Exchanges, exchangeDefinition{queueDefinition{v.name, exchange, true, false, topology.Settings{}}, "direct"})
	}
	for _, key := range keys {
		d.Bindings = append(d.Bindings, v.binding(queue, topology.Binding{Source: exchange, Key: key}))
	}
	return d
}

func (c *queueCheck) withBindings(q queueDefinition) Definitions {
	d := Definitions{Queues: []queueDefinition{q}}
	for _, b := range c.Bindings {
		d.Bindings = append(d.Bindings, c.vhost.binding(c.Name, b))
	}
	return d
}

// exemption keeps a broad policy from giving a new queue the very limits that it is declared to escape.
func (v *vhostCheck) exemption(d Definitions) step {
	if len(d.Queues) == 0 {
		return step{}
	}
	// A pattern that cannot be read has already failed the survey.
	q := v.IfDeclared(d.Queues[0].Name)
	if q.Policy == "" || q.TTL == 0 && q.Expires == 0 && !q.Bounded && !q.DeadLetters {
		return step{}
	}
	return v.override(q, without(messageTTL, expires, maxLength, maxLengthBytes, deadLetterExchange, deadLetterKey))
}

// deleteIfEmpty counts first, as the broker's own check overlooks the messages that a client holds.
func (c *queueCheck) deleteIfEmpty() step {
	v, in := c.vhost, []string{"-p", c.vhost.name}
	empty := step{
		onNode: ctl("list_queues", append(in, "-s"), "name", "messages") + ` | grep -Fx -e "$(` + text.Shell("printf", `%s\t0`, c.Name) + `)"`,
		// Without the statistics, which lag, the API asks the queue itself.
		overAPI: v.api.get("disable_stats=true&enable_queue_totals=true&columns=messages", "queues", v.name, c.Name) + ` | grep -Fx '{"messages":0}'`,
	}
	if c.Type == topology.Classic {
		return chain(empty, step{
			onNode: ctl("delete_queue", append(in, "--if-empty"), c.Name), overAPI: v.api.delete("if-empty=true", "queues", v.name, c.Name),
		})
	}
	// A quorum queue refuses that check, and its count is up to five seconds old.
	pause := step{onNode: "sleep 6", overAPI: "sleep 6"}
	return chain(pause, empty, step{onNode: ctl("delete_queue", in, c.Name), overAPI: v.api.delete("", "queues", v.name, c.Name)})
}

// encodable are the types whose encoding cannot fail.
type encodable interface {
	Definitions | exchangeDefinition | queueDefinition | bindingDefinition | protect.Policy | string | int | int64
}

func encode[T encodable](v T) json.RawMessage {
	encoded, _ := json.Marshal(v)
	return encoded
}

func settings[T string | int | int64](key string, value T) topology.Settings {
	return topology.Settings{key: encode(value)}
}

func without(keys ...string) topology.Settings {
	changes := topology.Settings{}
	for _, key := range keys {
		changes[key] = nil
	}
	return changes
}
