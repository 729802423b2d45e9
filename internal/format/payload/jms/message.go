// Package jms reads what RabbitMQ's JMS client writes, and other serialised Java objects. It walks
// Java's serialisation format as data, and instantiates nothing.
package jms

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

const clientPackage = "com.rabbitmq.jms.client."

// Message is a JMS message. A value in it is nil, a bool, int64, float32, float64, string, []byte,
// []any or map[string]any.
type Message struct {
	// Kind is "text", "bytes", "map", "stream", "object", or "null" for a message without a body.
	Kind string
	// System has the client's rmq.jms.message.* properties, and Properties the sender's.
	System, Properties map[string]any
	// Payload is a string, []byte, map[string]any, []any or any value, by Kind, or nil.
	Payload any
}

// Is reports whether a body is in the client's serialised form.
func Is(body []byte) bool {
	// The class name follows the magic, a short or long block header, and its own length.
	const latest = len(streamMagic) + 5 + 2 + len(clientPackage)
	return IsSerialised(body) && bytes.Contains(body[:min(len(body), latest)], []byte(clientPackage))
}

// Decode reads a body for which Is holds.
func Decode(body []byte, values *budget.Counter) (*Message, error) {
	s := open(body, newProgress(body, values))
	class := s.data.utf()
	s.data.utf() // The internal id, which a system property repeats.
	m := &Message{System: s.fields(), Properties: s.fields()}
	m.Kind = strings.ToLower(strings.TrimSuffix(class[strings.LastIndex(class, ".")+1:], "Message"))
	m.Kind = strings.TrimPrefix(m.Kind, "rmq")
	switch m.Kind {
	case "text":
		if !s.data.bool() {
			m.Payload = string(s.data.sized())
		}
	case "bytes":
		m.Payload = s.rest
	case "map":
		m.Payload = s.fields()
	case "stream":
		items := []any{}
		for inner := open(s.data.sized(), s.progress); inner.more(); {
			items = append(items, inner.value())
		}
		m.Payload = items
	case "object":
		if !s.data.bool() {
			m.Payload = open(s.data.sized(), s.progress).object()
		}
	case "null":
	default:
		s.fail(fmt.Errorf("the message class %q is unknown", class))
	}
	if s.err != nil {
		return nil, s.err
	}
	return m, nil
}

func (s *stream) fields() map[string]any {
	fields := map[string]any{}
	for n := s.data.uint(4); n > 0 && s.err == nil; n-- {
		name := s.data.utf()
		fields[name] = s.value()
	}
	return fields
}

// value reads one of the client's own tagged values.
func (s *stream) value() any {
	// The client's tags 1 to 7 and 9 are Java's primitives, here by their type codes.
	const primitives = " ZBSIJFD C"
	s.count()
	switch tag := s.data.uint(1); tag {
	case 0xff:
	case 1, 2, 3, 4, 5, 6, 7, 9:
		return s.data.primitive(primitives[tag])
	case 8:
		return s.data.utf()
	case 10:
		return s.data.sized()
	case 127:
		return s.object()
	default:
		s.fail(fmt.Errorf("the value tag %d is unknown", tag))
	}
	return nil
}
