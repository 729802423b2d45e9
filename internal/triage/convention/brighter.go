package convention

import (
	"strings"

	"github.com/acemq/acemq-tui/message"
)

const brighterCount = "HandledCount"

// Brighter publishes a deferred message again with a higher HandledCount, and rejects it at the
// subscription's limit. Its early versions acknowledge it there.
var brighter = framework{
	name: "brighter",
	recognise: func(m *message.Message) bool {
		return m.Headers.Has(brighterCount) && strings.HasPrefix(m.Headers.Text("MessageType"), "MT_")
	},
	explain: func(m *message.Message, f *Failure) {
		earlier, _ := countIn(m.Headers[brighterCount])
		f.Attempts = int(earlier) + 1
	},
	prepare: func(p *Prepared, _ Replay) error {
		if zero(p.Message.Headers, brighterCount) {
			p.rewrote("reset " + brighterCount + " to 0")
		}
		return nil
	},
}
