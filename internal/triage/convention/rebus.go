package convention

import (
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

var rebus = framework{
	name:      "rebus",
	recognise: func(m *message.Message) bool { return m.Headers.Has("rbs2-error-details") },
	explain:   explainRebus,
	strip:     []string{"rbs2-error-details", "rbs2-source-queue"},
}

// The details read "5 unhandled exceptions: <time>: <exception>", with the time in the server's locale.
func explainRebus(m *message.Message, f *Failure) {
	details := m.Headers.Text("rbs2-error-details")
	f.setException(details)
	count, rest, _ := strings.Cut(f.Error, " unhandled exceptions: ")
	if attempts, err := strconv.Atoi(count); err == nil {
		_, f.Error, _ = strings.Cut(rest, ": ")
		f.Attempts = attempts
	}
	f.Reason = "failed"
	f.Origin.fromHeader(m.Headers, "rbs2-source-queue")
}
