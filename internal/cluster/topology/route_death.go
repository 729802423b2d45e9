package topology

import (
	"context"

	"github.com/acemq/acemq-tui/message"
)

// Death is a message at the moment when a queue dead-letters it.
type Death struct {
	// Reason is the broker's word, such as "rejected".
	Reason string
	// Exchange and Keys are those by which the message came to the queue, with any CC and BCC keys.
	Exchange string
	Keys     []string
	Headers  message.Table
	// KeepsFirst leaves x-first-death headers that the message already has as they are. A broker does
	// so for a history that it wrote itself. For one that a client published, 3.13 does and 4 does not.
	KeepsFirst bool
}

// DeadLetter works out where q sends a message that dies in it. The broker adds its death headers
// before it routes, and a headers exchange can be bound on them.
func (m *Map) DeadLetter(ctx context.Context, q Queue, d Death) (Route, error) {
	if !q.DeadLetters {
		return Route{}, nil
	}
	keys := d.Keys
	if q.DeadLetterKey != "" {
		keys = []string{q.DeadLetterKey}
	}
	return m.walk(ctx, q.DeadLetterExchange, keys, func(x *exchangeRules) []Binding {
		if x.kind != "headers" {
			return x.match(keys, nil)
		}
		return x.match(keys, d.headersIn(q.Name))
	})
}

// headersIn returns the headers that the message is routed on after it died in queue.
func (d Death) headersIn(queue string) message.Table {
	headers := d.Headers.Clone()
	prefixes := []string{"x-last-death-"}
	if !d.KeepsFirst || !headers.Has("x-first-death-queue") {
		prefixes = append(prefixes, "x-first-death-")
	}
	for _, prefix := range prefixes {
		headers[prefix+"queue"] = message.String(queue)
		headers[prefix+"reason"] = message.String(d.Reason)
		headers[prefix+"exchange"] = message.String(d.Exchange)
	}
	return headers
}
