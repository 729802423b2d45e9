package convention

import (
	"time"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// Celery records nothing about a failure: a task reaches a dead-letter queue only by rejection.
var celery = framework{
	name: "celery",
	recognise: func(m *message.Message) bool {
		return m.Headers.Has("task") && m.Headers.Has("id") && m.Headers.Has("lang")
	},
	explain: func(m *message.Message, f *Failure) {
		retries, _ := m.Headers.Int("retries")
		f.Attempts = int(retries) + 1
	},
	jobID:   func(m *message.Message) string { return m.Headers.Text("id") },
	prepare: prepareCelery,
}

func prepareCelery(p *Prepared, r Replay) error {
	h := p.Message.Headers
	if retries, _ := h.Int("retries"); retries > 0 {
		h["retries"] = message.Int32(0)
		p.rewrote("reset retries to 0")
	}
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05"} {
		if expires, err := time.Parse(layout, h.Text("expires")); err == nil && expires.Before(r.At) {
			p.risks(hazard.Swallowed, "the Celery task has expired, so the worker will revoke it: %s to run it", remedy.Add(remedy.RemoveHeader).Of("expires"))
		}
	}
	return nil
}
