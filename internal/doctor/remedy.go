package doctor

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
)

const redeclareAdvice = "Stop its publishers and let it drain; this then declares it anew with its bindings, only if it is empty."

// remedy is what stops one loss.
type remedy struct {
	declare definitions
	// policy is the keys to change in the queue's policy. A nil value takes one out.
	policy topology.Settings
	// redeclare replaces the queue, whose arguments nothing can change.
	redeclare *queueDefinition
	command   string
	// protectable means that protect does the same.
	protectable bool
}

// definitions is a file for rabbitmqctl import_definitions, the only way in which that declares anything.
type definitions struct {
	Exchanges []exchangeDefinition `json:"exchanges,omitempty"`
	Queues    []queueDefinition    `json:"queues,omitempty"`
	Bindings  []bindingDefinition  `json:"bindings,omitempty"`
}

type queueDefinition struct {
	Vhost      string            `json:"vhost"`
	Name       string            `json:"name"`
	Durable    bool              `json:"durable"`
	AutoDelete bool              `json:"auto_delete"`
	Arguments  topology.Settings `json:"arguments"`
}

type exchangeDefinition struct {
	queueDefinition
	Type string `json:"type"`
}

type bindingDefinition struct {
	Vhost       string            `json:"vhost"`
	Source      string            `json:"source"`
	Destination string            `json:"destination"`
	Type        string            `json:"destination_type"`
	Key         string            `json:"routing_key"`
	Arguments   topology.Settings `json:"arguments"`
}

// findings words the queue's problems. Only one policy applies to a queue, so each fix sets the
// same one, with the changes of them all: they can be run in any order.
func (c *chart) findings() (findings []Finding) {
	changes := topology.Settings{}
	for _, p := range c.problems {
		maps.Copy(changes, p.policy)
	}
	for _, p := range c.problems {
		steps := []string{p.command, c.vhost.shield(p.declare), p.declare.command()}
		if p.redeclare != nil {
			steps = append(steps, c.deleteIfEmpty(), c.withBindings(*p.redeclare).command())
		}
		if p.policy != nil {
			steps = append(steps, c.vhost.override(c.Queue, changes))
		}
		findings = append(findings, Finding{
			Severity: p.severity, Queue: c.Name, Problem: p.text, Advice: p.advice, Fix: chain(steps...), Protectable: p.protectable,
		})
	}
	return findings
}

// ctl words a rabbitmqctl command, whatever its operands start with.
func ctl(verb string, options []string, operands ...string) string {
	if slices.ContainsFunc(operands, func(s string) bool { return strings.HasPrefix(s, "-") }) {
		options = slices.Concat(options, []string{"--"})
	}
	return text.Shell(slices.Concat([]string{"rabbitmqctl", verb}, options, operands)...)
}

func chain(steps ...string) string {
	return strings.Join(slices.DeleteFunc(steps, func(step string) bool { return step == "" }), " && ")
}

// queue states the type, as the vhost's default may be another.
func (v *examined) queue(name, queueType string, arguments topology.Settings) queueDefinition {
	all := settings("x-queue-type", queueType)
	maps.Copy(all, arguments)
	return queueDefinition{Vhost: v.name, Name: name, Durable: true, Arguments: all}
}

func (v *examined) binding(queue string, b topology.Binding) bindingDefinition {
	arguments := topology.Settings{}
	maps.Copy(arguments, b.Arguments)
	return bindingDefinition{v.name, b.Source, queue, "queue", b.Key, arguments}
}

// leadTo declares whatever is missing for the keys to lead from the exchange to the queue.
func (v *examined) leadTo(queue, exchange string, keys ...string) (d definitions) {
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

func (c *chart) withBindings(q queueDefinition) definitions {
	d := definitions{Queues: []queueDefinition{q}}
	for _, b := range c.Bindings {
		d.Bindings = append(d.Bindings, c.vhost.binding(c.Name, b))
	}
	return d
}

// shield keeps a broad policy from giving a new queue the very limits that it is declared to escape.
func (v *examined) shield(d definitions) string {
	if len(d.Queues) == 0 {
		return ""
	}
	// A pattern that cannot be read has already failed the survey.
	q, _ := v.IfDeclared(d.Queues[0].Name)
	if q.Policy == "" || q.TTL == 0 && q.Expires == 0 && !q.Bounded && !q.DeadLetters {
		return ""
	}
	return v.override(q, without(messageTTL, expires, maxLength, maxLengthBytes, deadLetterExchange, deadLetterKey))
}

// command goes through a file, as rabbitmqctl 3.13 waits for ever on standard input, and a
// readable one, as packages run rabbitmqctl as a user of its own.
func (d definitions) command() string {
	if len(d.Exchanges)+len(d.Queues)+len(d.Bindings) == 0 {
		return ""
	}
	return `f=$(mktemp) && ` + text.Shell("printf", "%s", string(encode(d))) + ` >"$f" && chmod 644 "$f" && rabbitmqctl import_definitions "$f"`
}

// deleteIfEmpty counts first, as --if-empty overlooks the messages that a client holds.
func (c *chart) deleteIfEmpty() string {
	in := []string{"-p", c.vhost.name}
	empty := ctl("list_queues", append(in, "-s"), "name", "messages") + ` | grep -Fx -e "$(` + text.Shell("printf", `%s\t0`, c.Name) + `)"`
	if c.Type == topology.Classic {
		return chain(empty, ctl("delete_queue", append(in, "--if-empty"), c.Name))
	}
	// A quorum queue refuses --if-empty, and its count is up to five seconds old.
	return chain("sleep 6", empty, ctl("delete_queue", in, c.Name))
}

func encode[T definitions | topology.Settings | string | int | int64](v T) json.RawMessage {
	encoded, _ := json.Marshal(v) // None of these types can fail.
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
