package convention

import (
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// mostLikely is the most headers that a hint names.
const mostLikely = 3

// noOrigin is the evidence for a message on which nothing is known to name the origin.
func noOrigin(m *message.Message) string {
	evidence := "nothing on the message names the queue where it failed"
	if m.InStream {
		return evidence
	}
	_, work := Classify(m.Queue)
	if work == m.Queue {
		work = ""
	}
	if work != "" {
		evidence += "; the name of this queue suggests " + work
	}
	likely := likelyHeaders(m.Headers, func(name words, text string) bool {
		return text == work || name.has("queue", "origin", "source", "from", "consumer", "endpoint") && !strings.Contains(text, " ")
	})
	if likely == "" {
		return evidence + "; if your code records it, say where under [[conventions]] in the configuration"
	}
	return evidence + "; if the header " + likely + " holds it, set origin_header under [[conventions]] in the configuration"
}

// Hint says how to have the error read, for a message on which none was found but a header looks as
// if it held one. Otherwise it returns "". The message is Unwrap's result.
func Hint(content *message.Message, f *Failure) string {
	if f.Error != f.Reason {
		return ""
	}
	likely := likelyHeaders(content.Headers, func(name words, text string) bool {
		return name.has("reason", "cause", "why", "problem", "fault", "issue", "error", "err", "exception", "failure") || readsLikeAnError(text)
	})
	if likely == "" {
		return ""
	}
	return "no error text was found; if the header " + likely + " holds it, set error_header under [[conventions]] in the configuration"
}

func readsLikeAnError(text string) bool {
	text = text[:min(len(text), 200)]
	return strings.Contains(text, " ") &&
		appendWords(nil, text).has("error", "exception", "failed", "cannot", "unable", "invalid", "refused", "declined", "denied", "timeout", "timed", "missing", "not")
}

// likelyHeaders lists the first few of the application's text headers that pass a test.
func likelyHeaders(h message.Table, likely func(name words, text string) bool) string {
	var names []string
	for name, v := range h {
		text := textOf(v)
		if text != "" && !message.IsDeathHeader(name) && !strings.HasPrefix(name, "acemq-") && likely(appendWords(nil, name), text) {
			names = append(names, strconv.Quote(name))
		}
	}
	slices.Sort(names)
	return strings.Join(names[:min(len(names), mostLikely)], " or ")
}
