package convention

import (
	"net/url"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// setQueue names the origin, unless queue is empty. A route known for another queue is forgotten.
func (o *Origin) setQueue(queue, evidence string) {
	if queue == "" {
		return
	}
	if queue != o.Queue {
		*o = Origin{Queue: queue}
	}
	o.Evidence = evidence
}

func (o *Origin) setRoute(exchange, key string) {
	o.Exchange, o.RoutingKey, o.HasRoute = exchange, key, true
}

func (o *Origin) fromHeader(h message.Table, name string) {
	o.setQueue(h.Text(name), "header "+name)
}

// fromAddress takes the queue from a header such as rabbitmq://host/vhost/queue?durable=true.
func (o *Origin) fromAddress(h message.Table, name string) {
	address, _, _ := strings.Cut(h.Text(name), "?")
	if queue, err := url.PathUnescape(address[strings.LastIndexByte(address, '/')+1:]); err == nil {
		o.setQueue(queue, "header "+name)
	}
}

// byName begins the evidence for an origin that only the name of the failure queue gives.
const byName = "the name "

// IsByName reports whether only the name of the failure queue gives the origin.
func (o *Origin) IsByName() bool { return strings.HasPrefix(o.Evidence, byName) }

// fromSuffix takes the origin from the name of the failure queue. The route that the message was
// delivered by comes first, since that still names the failure queue after a park or an import.
func (o *Origin) fromSuffix(m *message.Message, suffixes ...string) {
	key := m.RoutingKey
	if m.Exchange != "" && !strings.HasSuffix(strings.ToLower(m.Exchange), "dlx") {
		key = "" // An application's own key, such as car.parked, names no queue.
	}
	for _, name := range [...]string{key, m.Exchange, m.Queue} {
		for _, suffix := range suffixes {
			if queue, ok := strings.CutSuffix(name, suffix); ok && queue != "" {
				o.setQueue(queue, byName+name)
				return
			}
		}
	}
}

// explainDefaultExchange takes the origin from a recorded route through the default exchange, which
// delivers to the queue that the key names. That is better evidence than the failure queue's name.
func explainDefaultExchange(m *message.Message, f *Failure) {
	o := &f.Origin
	if o.Queue != "" && !o.IsByName() || !o.HasRoute || o.Exchange != "" {
		return
	}
	// Elsewhere an empty exchange can mean that none was recorded.
	isRecorded := f.Convention == handMade || f.Convention == spring.name && springRecordsExchange(m.Headers)
	wentToOneQueue := o.RoutingKey != "" && !m.Headers.Has(message.HeaderCC)
	if isRecorded && wentToOneQueue && o.RoutingKey != m.Queue && roleOf(o.RoutingKey) == Work {
		o.Queue, o.Evidence = o.RoutingKey, "the key that it was sent with, through the default exchange"
	}
}
