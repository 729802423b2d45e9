package jms

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The exchanges that RabbitMQ's JMS client declares for durable destinations.
const (
	queueExchange = "jms.durable.queues"
	topicExchange = "jms.durable.topic"
)

// Destination is a JMS queue or topic, and the AMQP route to it.
type Destination struct {
	Name, Exchange, RoutingKey string
	Topic                      bool
	// AMQP is whether its consumers expect plain bodies, and not the JMS client's serialised form.
	AMQP bool
}

// ParseDestination reads queue://NAME or topic://NAME, with the optional parameters amqp,
// exchangeName and routingKey. Either of the last two implies amqp=true.
func ParseDestination(s string) (Destination, error) {
	fail := func(format string, args ...any) (Destination, error) {
		return Destination{}, fmt.Errorf("JMS destination %q: %s", s, fmt.Sprintf(format, args...))
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(s), "://")
	name, query, _ := strings.Cut(rest, "?")
	if scheme != "queue" && scheme != "topic" || name == "" {
		return fail("write it as queue://NAME or topic://NAME")
	}
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return fail("%v", err)
	}
	d := Destination{Name: name, RoutingKey: name, Topic: scheme == "topic"}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch value := parameters.Get(key); key {
		case "amqp":
			if d.AMQP, err = strconv.ParseBool(value); err != nil {
				return fail("amqp is true or false, not %q", value)
			}
		case "exchangeName":
			d.Exchange, d.AMQP = value, true
		case "routingKey":
			d.RoutingKey, d.AMQP = value, true
		default:
			return fail("unknown parameter %q: there are amqp, exchangeName and routingKey", key)
		}
	}
	switch {
	case d.AMQP:
	case d.Topic:
		d.Exchange = topicExchange
	default:
		d.Exchange = queueExchange
	}
	return d, nil
}
