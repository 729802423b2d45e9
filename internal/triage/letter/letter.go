// Package letter joins a message with what can be learnt from it, so that filters, causes, edits
// and screens decode each message once between them, and only if one of them asks.
package letter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/exception"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// Reader holds the conventions and schemas that messages are read with.
type Reader struct {
	Conventions *convention.Set
	Decoder     *payload.Decoder
	// Mask is nil where nothing is to be hidden.
	Mask *mask.Mask
	// Vhost is the virtual host that the messages are read in.
	Vhost string
}

// Read wraps a message. It does no work yet.
func (r *Reader) Read(m *message.Message) *Letter { return &Letter{Message: m, reader: r} }

// Reread is Read for a message whose ID is known.
func (r *Reader) Reread(m *message.Message, id message.ID) *Letter {
	return &Letter{Message: m, reader: r, id: known(id)}
}

// Letter is a message being read. It is not safe for concurrent use.
type Letter struct {
	*message.Message
	reader *Reader

	id      lazy[message.ID]
	failure lazy[convention.Failure]
	content lazy[*message.Message]
	body    lazy[payload.Body]
	chain   lazy[exception.Chain]
	shown   *Letter
	// original is set in a letter that is Shown, and masked too unless its mask hides nothing.
	original *Letter
	masked   *mask.Shown
}

// Vhost is the virtual host that the message was read in.
func (l *Letter) Vhost() string { return l.reader.Vhost }

// ID is the message's ID.
func (l *Letter) ID() message.ID {
	if l.original != nil {
		return l.original.ID()
	}
	return *l.id.get(l.Message.ID)
}

// Failure says why and where the message failed.
func (l *Letter) Failure() *convention.Failure {
	return l.failure.get(func() convention.Failure {
		f, content := l.reader.Conventions.ExplainAndUnwrap(l.Message)
		if !l.content.known {
			l.content = known(content)
		}
		return f
	})
}

// Exceptions is the chain of exceptions that the failure records. It is empty if the message was
// only rejected or has expired.
func (l *Letter) Exceptions() exception.Chain {
	return *l.chain.get(func() exception.Chain {
		f := l.Failure()
		report := exception.Recorded{Type: f.ErrorType, Text: f.Error, Stack: f.Stack}
		if f.Error == f.Reason {
			report.Text = "" // The reason only stands in for an error that nobody recorded.
		}
		return exception.Parse(report)
	})
}

// RootError is the root exception with its type and text, or else what stands in for an error, such as "rejected".
func (l *Letter) RootError() string {
	return cmp.Or(l.Exceptions().Root().String(), strings.TrimSpace(l.Failure().Error))
}

// ReportsMore reports whether the error as the consumer wrote it has words that its exceptions and
// its stack do not, so that a full account needs it too.
func (l *Letter) ReportsMore() bool {
	reported, chain := strings.TrimSpace(l.Failure().Error), l.Exceptions()
	repeats := func(e exception.Exception) bool { return strings.Contains(e.String(), reported) }
	return len(chain) > 0 && !slices.ContainsFunc(chain, repeats) && !strings.Contains(l.Stack(), reported)
}

// Stack is the printed trace, whether it was recorded apart from the error or as the error's text.
func (l *Letter) Stack() string {
	f := l.Failure()
	if f.Stack == "" && l.Exceptions().HasFrames() {
		return f.Error
	}
	return f.Stack
}

// Content is the message that the consumer saw: what filters look into, edits change and a replay sends.
func (l *Letter) Content() *message.Message {
	return *l.content.get(func() *message.Message { return l.reader.Conventions.Unwrap(l.Message) })
}

// With is another letter of the same message, whose Content is as given. It shares nothing that l fills in
// later, so another goroutine may have it.
func (l *Letter) With(content *message.Message) *Letter {
	return &Letter{Message: l.Message, reader: l.reader, id: l.id, failure: l.failure, content: known(content)}
}

// Decoded is the body of Content, decoded.
func (l *Letter) Decoded() *payload.Body {
	return l.body.get(func() payload.Body {
		switch {
		case l.masked != nil:
			return l.masked.Body()
		case l.original != nil:
			return *l.original.Decoded()
		}
		return l.reader.Decoder.Decode(l.Content())
	})
}

// Searchable is the body of Content as text, at a fraction of the cost of Decoded. It is never masked.
func (l *Letter) Searchable() []byte { return l.reader.Decoder.Searchable(l.Content()) }

func known[T any](value T) lazy[T] { return lazy[T]{value, true} }

type lazy[T any] struct {
	value T
	known bool
}

func (l *lazy[T]) get(compute func() T) *T {
	if !l.known {
		l.value, l.known = compute(), true
	}
	return &l.value
}
