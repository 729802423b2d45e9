package simbroker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type vhost struct {
	broker    *Broker
	name      string
	queues    map[string]*queue
	exchanges map[string]*exchange
	streams   map[string]*stream
	locks     map[string]*connection
	// policies has the users' and the operators', by their path in the API and then by name.
	policies map[string]map[string]*policy
}

type exchange struct {
	name, kind string
	arguments  amqp.Table
	bindings   []binding
}

type binding struct {
	queue *queue
	key   string
}

func (b *Broker) addVhost(name string) {
	v := &vhost{
		broker: b, name: name, queues: map[string]*queue{}, exchanges: map[string]*exchange{},
		streams: map[string]*stream{}, locks: map[string]*connection{},
		policies: map[string]map[string]*policy{userPolicies: {}, operatorPolicies: {}},
	}
	for name, kind := range map[string]string{"": "direct", "amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic"} {
		v.exchanges[name] = &exchange{name: name, kind: kind, arguments: amqp.Table{}}
	}
	b.vhosts[name] = v
}

// inOrder returns a map's values by their keys, so that a seed gives the same run each time.
func inOrder[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (v *vhost) queue(name string) (*queue, *refusal) {
	if q := v.queues[name]; q != nil {
		return q, nil
	}
	return nil, refuse(amqp.NotFound, "no queue '%s' in vhost '%s'", name, v.name)
}

// define carries out a method of the classes exchange and queue, and returns the arguments of its answer.
func (v *vhost) define(m method, d *decoder) (encoder, *refusal) {
	name := d.name()
	switch m {
	case exchangeDeclare:
		return nil, v.declareExchange(name, d.name(), d.bits()[0], d.table())
	case exchangeDelete:
		delete(v.exchanges, name)
		return nil, nil
	case queueDeclare:
		if bits, arguments := d.bits(), d.table(); !bits[0] {
			if r := v.declareQueue(name, bits[3], arguments); r != nil {
				return nil, r
			}
		}
	}
	q, r := v.queue(name)
	switch {
	case r != nil && m == queueDelete:
		return encoder{}.long(0), nil
	case r != nil:
		return nil, r
	case m == queueDelete:
		return encoder{}.long(uint32(q.delete())), nil
	case m == queuePurge:
		return encoder{}.long(uint32(q.purge(Purged))), nil
	case m == queueBind:
		return nil, v.bind(q, d.name(), d.name())
	}
	return encoder{}.name(name).long(uint32(q.depth())).long(uint32(q.consumerCount())), nil
}

func (v *vhost) declareExchange(name, kind string, passive bool, arguments amqp.Table) *refusal {
	switch x := v.exchanges[name]; {
	case x == nil && passive:
		return refuse(amqp.NotFound, "no exchange '%s' in vhost '%s'", name, v.name)
	case x == nil && !slices.Contains([]string{"direct", "fanout", "topic"}, kind):
		return refuse(amqp.NotImplemented, "the simulator has no exchanges of type '%s'", kind)
	case x == nil:
		v.exchanges[name] = &exchange{name: name, kind: kind, arguments: arguments}
	case !passive && x.kind != kind:
		return refuse(amqp.PreconditionFailed, "inequivalent arg 'type' for exchange '%s' in vhost '%s'", name, v.name)
	}
	return nil
}

func (v *vhost) declareQueue(name string, autoDelete bool, arguments amqp.Table) *refusal {
	if arguments["x-queue-type"] == nil && !v.broker.isOld() {
		arguments["x-queue-type"] = "classic"
	}
	switch q := v.queues[name]; {
	case q == nil:
		q = &queue{vhost: v, name: name, quorum: arguments["x-queue-type"] == "quorum", autoDelete: autoDelete, arguments: arguments}
		v.queues[name] = q
		q.configure()
	case q.autoDelete != autoDelete || fmt.Sprint(q.arguments) != fmt.Sprint(arguments):
		return refuse(amqp.PreconditionFailed, "inequivalent arg for queue '%s' in vhost '%s'", name, v.name)
	}
	return nil
}

func (v *vhost) bind(q *queue, exchange, key string) *refusal {
	x := v.exchanges[exchange]
	if x == nil {
		return refuse(amqp.NotFound, "no exchange '%s' in vhost '%s'", exchange, v.name)
	}
	if b := (binding{q, key}); !slices.Contains(x.bindings, b) {
		x.bindings = append(x.bindings, b)
	}
	return nil
}

// publish reports whether the message has a route, and whether any queue on it refused the message.
func (v *vhost) publish(m *message, by *Client) (routed, refused bool) {
	queues := v.route(m)
	for _, q := range queues {
		if q.enqueue(m) {
			v.broker.events = append(v.broker.events, Event{At: time.Now(), Queue: q.name, Message: &m.Publishing, Subject: m.subject(), Reason: Published, By: by})
		} else {
			refused = true
		}
	}
	return v.appendToStreams(m) || len(queues) > 0, refused
}

func (v *vhost) route(m *message) (queues []*queue) {
	add := func(q *queue) {
		if q != nil && !slices.Contains(queues, q) {
			queues = append(queues, q)
		}
	}
	var tried []*exchange
	for x := v.exchanges[m.exchange]; x != nil && !slices.Contains(tried, x); {
		for _, key := range m.keys {
			if x.name == "" {
				add(v.queues[key])
			}
			for _, b := range x.bindings {
				if x.matches(b.key, key) {
					add(b.queue)
				}
			}
		}
		alternate, hasAlternate := x.arguments["alternate-exchange"].(string)
		if len(queues) > 0 || !hasAlternate {
			break
		}
		tried, x = append(tried, x), v.exchanges[alternate]
	}
	return queues
}

func (x *exchange) matches(bindingKey, key string) bool {
	if x.kind == "topic" {
		return matchesTopic(strings.Split(bindingKey, "."), strings.Split(key, "."))
	}
	return x.kind == "fanout" || bindingKey == key
}

func matchesTopic(pattern, words []string) bool {
	switch {
	case len(pattern) == 0:
		return len(words) == 0
	case pattern[0] == "#":
		return matchesTopic(pattern[1:], words) || len(words) > 0 && matchesTopic(pattern, words[1:])
	}
	return len(words) > 0 && (pattern[0] == "*" || pattern[0] == words[0]) && matchesTopic(pattern[1:], words[1:])
}
