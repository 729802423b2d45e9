package payload

import (
	"github.com/acemq/acemq-tui/internal/format/payload/jms"
	"github.com/acemq/acemq-tui/message"
)

const javaIsNeverWritten = "Java's serialised form is read but never written"

// IsJMS reports whether the body is in the serialised form of RabbitMQ's JMS client. Only a JMS
// consumer can read such a body, and it takes the message's properties from it, not from the headers.
func IsJMS(m *message.Message) bool { return jms.Is(m.Body) }

var jmsFormat = format{
	name:   "jms",
	fixed:  javaIsNeverWritten,
	claims: func(_ *Decoder, s *source) bool { return jms.Is(s.data) },
	read: func(_ *Decoder, s *source) (Body, error) {
		m, err := jms.Decode(s.data, s.treeCounter())
		if err != nil {
			return Body{}, err
		}
		return s.carried(m.Payload, m.Kind)
	},
}
