package convention

import "github.com/acemq/acemq-tui/message"

// Watermill's default unmarshaler fails on any header that is not a string.
var watermill = framework{
	name: "watermill",
	recognise: func(m *message.Message) bool {
		return m.Headers.Has("_watermill_message_uuid") || m.Headers.Has("reason_poisoned")
	},
	explain:     explainWatermill,
	strip:       []string{"reason_poisoned", "topic_poisoned", "handler_poisoned", "subscriber_poisoned"},
	deaths:      deathsDropped,
	stringsOnly: true,
}

func explainWatermill(m *message.Message, f *Failure) {
	f.Error = m.Headers.Text("reason_poisoned")
	if f.Error == "" {
		return
	}
	f.Reason = "poisoned"
	// Only the queue configuration publishes through the default exchange, and only there is a topic a queue.
	if m.Exchange == "" {
		f.Origin.fromHeader(m.Headers, "topic_poisoned")
	} else if f.Origin.Queue == "" {
		f.Origin.Evidence = "Watermill records the topic, " + m.Headers.Text("topic_poisoned") + ", but not which of its queues failed"
	}
}
