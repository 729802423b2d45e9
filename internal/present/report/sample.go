package report

import (
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/exception"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// A ticket takes some 64,000 characters, and a sample is there to be recognised, not to be replayed.
const (
	longestBody   = 1500
	longestTrace  = 1500
	longestHeader = 120
	mostHeaders   = 15
)

// sample is an excerpt of one message. Its texts are masked, but not yet safe.
type sample struct {
	id               message.ID
	messageID, queue string
	trace, headers   string
	// body is empty if leftOut says why.
	body, language, leftOut string
}

// newSample takes a letter that is Shown.
func newSample(l *letter.Letter, hasOwnMasks bool) sample {
	s := sample{id: l.ID(), messageID: l.Content().Properties.MessageID, queue: l.Queue, trace: excerpt(trace(l), longestTrace), headers: headers(l)}
	switch body := l.Decoded(); {
	case len(l.Content().Body) == 0:
		s.leftOut = "The body is empty."
	case hasOwnMasks && !mask.HasFields(*body):
		s.leftOut = "The body is left out, because it has no fields in which the masks could find personal data."
	case body.IsJSON():
		indented, _ := payload.Indent(body.Text[:min(len(body.Text), 4*longestBody)], 100) // A start this short is within any budget.
		s.body, s.language = excerpt(string(indented), longestBody), "json"
	default:
		s.body = excerpt(string(body.Text), longestBody)
	}
	return s
}

func excerpt(s string, length int) string {
	return strings.Clone(text.Cut(strings.TrimSpace(s), length))
}

func trace(l *letter.Letter) string {
	if chain := l.Exceptions(); chain.HasFrames() {
		return exception.Join(chain.Folded())
	}
	return strings.TrimSpace(l.Failure().Error + "\n" + l.Failure().Stack)
}

// headers leaves out those that the trace and the cause already give.
func headers(l *letter.Letter) string {
	all, f := l.Content().Headers, l.Failure()
	var lines []string
	for _, name := range all.Names() {
		value := all[name].String()
		if !message.IsDeathHeader(name) && !message.PerDelivery(name) && value != f.Error && value != f.Stack && len(lines) < mostHeaders {
			lines = append(lines, text.Line(fmt.Sprintf("%s: %s", text.Cut(name, longestHeader), text.Cut(value, longestHeader))))
		}
	}
	return strings.Join(lines, "\n")
}
