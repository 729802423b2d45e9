package convention

import (
	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// Laravel's RabbitMQ driver rejects a job that has failed for good, and records no error on it. The
// header laravel.attempts counts the attempts before this one.
var laravel = framework{
	name:      "laravel",
	recognise: func(m *message.Message) bool { return m.Headers.Table("laravel").Has("attempts") },
	explain: func(m *message.Message, f *Failure) {
		earlier, _ := m.Headers.Table("laravel").Int("attempts")
		f.Attempts = int(earlier) + 1
	},
	jobID:   func(m *message.Message) string { return gjson.GetBytes(m.Body, "uuid").Str },
	prepare: prepareLaravel,
}

// The worker fails a job without running it if its attempts are used up, or its time.
func prepareLaravel(p *Prepared, r Replay) error {
	if counts := p.Message.Headers.Table("laravel").Clone(); zero(counts, "attempts") {
		p.Message.Headers["laravel"] = counts
		p.rewrote("reset laravel.attempts to 0")
	}
	for _, field := range [...]string{"retryUntil", "timeoutAt"} { // The second is the older name.
		if until := gjson.GetBytes(p.Message.Body, field).Int(); until > 0 && until < r.At.Unix() {
			p.risks(hazard.Swallowed, "the Laravel job's %s has passed, so the worker will fail it without running it: %s to run it",
				field, remedy.Add(remedy.Set).Of(field+":=null"))
		}
	}
	return nil
}
