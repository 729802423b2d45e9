package message

import (
	"strings"
	"time"
)

// The reasons for a death. The first two mean that a consumer failed.
const (
	Rejected      = "rejected"
	DeliveryLimit = "delivery_limit"
	Expired       = "expired"
	MaxLen        = "maxlen"
)

// Death is one entry of x-death: every death in one queue for one reason. Its time, exchange and
// keys are those of the first of them.
type Death struct {
	Queue    string
	Reason   string
	Count    int
	Time     time.Time
	Exchange string
	// RoutingKeys has the routing key first, then any CC keys.
	RoutingKeys []string
}

// Deaths returns the death history, newest first. Entries that are not tables are passed over.
func (m *Message) Deaths() []Death {
	entries := m.Headers.Array(HeaderDeath)
	deaths := make([]Death, 0, len(entries))
	for _, entry := range entries {
		t, ok := entry.(Table)
		if !ok {
			continue
		}
		count, _ := t.Int("count")
		d := Death{Queue: t.Text("queue"), Reason: t.Text("reason"), Count: int(max(count, 1)), Exchange: t.Text("exchange")}
		if at, ok := t["time"].(Timestamp); ok {
			d.Time = at.Time()
		}
		for _, key := range t.Array("routing-keys") {
			d.RoutingKeys = append(d.RoutingKeys, key.String())
		}
		deaths = append(deaths, d)
	}
	return deaths
}

// IsDeathHeader reports whether the broker writes this header when it dead-letters a message.
func IsDeathHeader(name string) bool {
	return name == HeaderDeath || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}
