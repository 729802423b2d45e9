package convention

import (
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

var wolverine = framework{
	name:      "wolverine",
	recognise: func(m *message.Message) bool { return m.Headers.Has("exception-type") && m.Headers.Has("failed-at") },
	explain:   explainWolverine,
	strip:     []string{"exception-*", "failed-at", "original-destination", "original-partition", "original-offset", "attempts"},
	// A durable inbox marks a dead letter as handled, keeps that mark for KeepAfterMessageHandling, which is five
	// minutes, and clears old marks once a minute. The last minute is for clocks that differ. The message does not
	// say whether its listener is durable.
	remembersFor: 7 * time.Minute,
}

func explainWolverine(m *message.Message, f *Failure) {
	h := m.Headers
	f.Reason = "failed"
	f.ErrorType = h.Text("exception-type")
	f.Error = h.Text("exception-message")
	f.Stack = h.Text("exception-stack")
	f.setMillis(h.Int("failed-at"))
	if attempts, ok := h.Int("attempts"); ok {
		f.Attempts = int(attempts)
	}
	if strings.Contains(h.Text("original-destination"), "://queue/") {
		f.Origin.fromAddress(h, "original-destination")
	}
}
