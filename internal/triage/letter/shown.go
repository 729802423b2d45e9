package letter

import (
	"time"

	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// Shown is the letter as it may be grouped and displayed: the same ID, with the secrets and the masked
// headers and body fields hidden, and their values too wherever they recur. Never send or archive it.
//
// Its Exceptions are always those of the default level, because causes are made of them. So a cause has
// no secret in it, and its id is the same with --show-secrets and in a report.
func (l *Letter) Shown() *Letter {
	if l.original != nil || l.reader.Mask == nil {
		return l
	}
	if l.shown == nil {
		l.shown = l.under(l.reader.Mask)
		if l.reader.Mask.Level() != mask.Secrets {
			l.shown.chain = known(l.At(mask.Secrets).Exceptions())
		}
	}
	return l.shown
}

// WithShownFailure is a letter whose Failure and Exceptions are those of Shown. Nothing else in it need be
// masked, which spares most of the work for a message that is only to be counted.
func (l *Letter) WithShownFailure() *Letter {
	if k := l.reader.Mask; l.original == nil && l.shown == nil && k.Level() == mask.Secrets {
		if f := l.Failure(); k.Spares(l.subject(), f.Stack, f.Error, f.ErrorType, f.Origin.RoutingKey) {
			return l
		}
	}
	return l.Shown()
}

func (l *Letter) subject() mask.Subject {
	f := l.Failure()
	return mask.Subject{Envelope: l.Message, Content: l.Content(), Stack: f.Stack, Error: f.Error, Decoder: l.reader.Decoder, Decoded: l.Decoded}
}

// Whole is Shown for a display of the one message, in which the exceptions are at the reader's level too.
func (l *Letter) Whole() *Letter { return l.At(l.reader.Mask.Level()) }

// At is the letter with the profile's masks and the built-in ones of this level.
func (l *Letter) At(level mask.Level) *Letter {
	if l.original != nil {
		l = l.original
	}
	if level == mask.Secrets && l.reader.Mask.Level() == level {
		return l.Shown()
	}
	return l.under(l.reader.Mask.At(level))
}

// ForOthers is the same letter, to be Shown in what is passed on, such as a report.
func (l *Letter) ForOthers() *Letter {
	if l.reader.Mask.Level() == mask.Revealed {
		return l
	}
	reader, same := *l.reader, *l
	reader.Mask = reader.Mask.At(mask.ForOthers)
	same.reader, same.shown = &reader, nil
	return &same
}

// under returns l itself if it has nothing to hide at its reader's level.
func (l *Letter) under(k *mask.Mask) *Letter {
	f := *l.Failure()
	if k.HidesNothing() {
		return &Letter{Message: l.Message, reader: l.reader, original: l, content: known(l.Content()), failure: known(f)}
	}
	subject := l.subject()
	var s *mask.Shown
	if k != l.reader.Mask || k.Level() != mask.Secrets {
		s = k.Show(subject)
	} else if s = k.ShowUnlessSpared(subject); s == nil {
		return l
	}
	if s.Evidence != l.Message {
		f = l.reader.Conventions.Explain(s.Evidence)
	}
	// The stack goes first, as a value that it names may also stand in the error without its name.
	for _, text := range [...]*string{&f.Stack, &f.Error, &f.ErrorType, &f.Origin.RoutingKey} {
		*text = s.Text(*text)
	}
	shown := &Letter{Message: s.Envelope, reader: l.reader, original: l, masked: s, content: known(s.Content), failure: known(f)}
	if was := l.Failure(); f.Stack == was.Stack && f.Error == was.Error && f.ErrorType == was.ErrorType {
		shown.chain = l.chain // Parsing a trace costs more than masking it.
	}
	return shown
}

// ShownID is the message_id as a plan, a journal or a receipt may have it. A journal gets it so because
// its receipt is printed when the message, which says what is to be hidden, is gone.
func (l *Letter) ShownID() string {
	if l.Content().Properties.MessageID == "" {
		return ""
	}
	return l.Shown().Content().Properties.MessageID
}

// Hide takes the message's masked values out of a text that was made from the real message.
func (l *Letter) Hide(text string) string {
	if masked := l.Shown().masked; masked != nil {
		return masked.Text(text)
	}
	return l.reader.Mask.Text(text)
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
