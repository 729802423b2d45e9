// Package letter joins a message with what can be learnt from it, so that filters, causes, edits
// and screens decode each message once between them, and only if one of them asks.
package letter

import (
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/message"
)

// Reader holds the conventions and schemas that messages are read with.
type Reader struct {
	Conventions *convention.Set
	Decoder     *payload.Decoder
	// Mask may be nil.
	Mask *mask.Mask
}

// Read wraps a message. It does no work yet.
func (r *Reader) Read(m *message.Message) *Letter { return &Letter{Message: m, reader: r} }

// Letter is a message being read. It is not safe for concurrent use.
type Letter struct {
	*message.Message
	reader *Reader

	id      lazy[message.ID]
	failure lazy[convention.Failure]
	content lazy[*message.Message]
	body    lazy[payload.Body]
}

// ID is the message's ID.
func (l *Letter) ID() message.ID { return *l.id.get(l.Message.ID) }

// Failure says why and where the message failed.
func (l *Letter) Failure() *convention.Failure {
	return l.failure.get(func() convention.Failure { return l.reader.Conventions.Explain(l.Message) })
}

// Content is the message that the consumer saw: what filters look into, edits change and a replay sends.
func (l *Letter) Content() *message.Message {
	return *l.content.get(func() *message.Message { return l.reader.Conventions.Unwrap(l.Message) })
}

// Decoded is the body of Content, decoded.
func (l *Letter) Decoded() *payload.Body {
	return l.body.get(func() payload.Body { return l.reader.Decoder.Decode(l.Content()) })
}

// Shown is the letter as it may be displayed and grouped: the same ID, with the masked headers and
// body fields hidden. Never send or archive it.
func (l *Letter) Shown() *Letter {
	k := l.reader.Mask
	if k == nil {
		return l
	}
	outer, inner := *l.Message, *l.Content()
	outer.Headers, inner.Headers = k.Headers(outer.Headers), k.Headers(inner.Headers)
	return &Letter{
		Message: &outer, reader: l.reader,
		id: known(l.ID()), content: known(&inner), body: known(k.Body(*l.Decoded())),
	}
}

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
