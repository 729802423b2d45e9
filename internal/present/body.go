package present

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
)

// BodyLine is the start of a body on one line. It puts the body's problem first, since the line may end before the
// place that it names.
func BodyLine(body *payload.Body, limit int) string {
	start := string(body.Text[:min(len(body.Text), 4*limit)])
	if body.Problem != "" {
		start = "! " + strings.TrimPrefix(body.Problem, payload.CannotRead) + " · " + start
	}
	return OneLine(start, limit)
}

// OneLine makes one safe line of the start of a text. It has up to twice the limit, for the caller to cut.
func OneLine(s string, limit int) string {
	return text.Line(strings.Join(strings.Fields(text.Cut(s, 2*limit)), " "))
}
