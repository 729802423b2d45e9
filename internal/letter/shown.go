package letter

import (
	"time"

	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/message"
)

// Shown is the letter as it may be displayed and grouped: the same ID, with the masked headers and
// body fields hidden, and their values too wherever they recur. Never send or archive it.
func (l *Letter) Shown() *Letter {
	k := l.reader.Mask
	if k == nil {
		return l
	}
	if l.shown != nil {
		return l.shown
	}
	s := k.Show(l.Message, l.Content(), *l.Decoded())
	f := l.reader.Conventions.Explain(s.Evidence)
	// The stack goes first, as a value that it names may also stand in the error without its name.
	for _, text := range []*string{&f.Stack, &f.Error, &f.ErrorType, &f.Origin.RoutingKey} {
		*text = s.Text(*text)
	}
	l.shown = &Letter{
		Message: s.Envelope, reader: l.reader, masked: s,
		id: known(l.ID()), content: known(s.Content), body: known(s.Body), failure: known(f),
	}
	l.shown.shown = l.shown
	return l.shown
}

// Hide takes the message's masked values out of a text that was made from the real message.
func (l *Letter) Hide(text string) string {
	if masked := l.Shown().masked; masked != nil {
		return masked.Text(text)
	}
	return text
}

// Sample is the message as it may be handed to others.
func (l *Letter) Sample(s *mask.Sampler) *message.Message {
	return s.Sample(l.Message, l.Content(), failureHeaders(l.Failure()))
}

// failureHeaders records a failure in headers that are read back as the same one.
func failureHeaders(f *convention.Failure) message.Table {
	headers := message.Table{}
	for name, text := range map[string]string{
		"x-error-message": f.Error, "x-error-type": f.ErrorType, "x-error-stack": f.Stack, "x-failed-queue": f.Origin.Queue,
	} {
		if text != "" {
			headers[name] = message.String(text)
		}
	}
	if !f.At.IsZero() {
		headers["x-failed-at"] = message.String(f.At.Format(time.RFC3339))
	}
	return headers
}
