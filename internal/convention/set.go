package convention

import "github.com/acemq/acemq-tui/message"

// Set is the conventions in use, in the order that they are tried. It is safe for concurrent use.
type Set struct{}

// Explain reads the failure off a message.
func (s *Set) Explain(m *message.Message) Failure {
	f := Failure{}
	if deaths := m.Deaths(); len(deaths) > 0 {
		f.Convention, f.Reason, f.Error, f.Origin.Queue = "x-death", deaths[0].Reason, deaths[0].Reason, deaths[0].Queue
	}
	return f
}

// Unwrap returns the message that the consumer saw. That is m itself, unless the framework wraps
// failed messages in an envelope of its own.
func (s *Set) Unwrap(m *message.Message) *message.Message { return m }
