package streams

import (
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"

	"github.com/acemq/acemq-tui/message"
)

// entry is a message in the form in which the broker stores one that is published over AMQP 0-9-1, so
// that readers cannot tell the two apart.
//
// The stream client only carries it. Its own encoder cannot set the header section, and always writes a group sequence, in
// a short form on which the Node client crashes at every start.
type entry struct {
	*library.AMQP10
	whole *amqp.Message
}

func (e entry) MarshalBinary() ([]byte, error) { return e.whole.MarshalBinary() }

func newEntry(m *message.Message) entry {
	const persistent = 2
	p := m.Properties
	whole := &amqp.Message{
		Header:      &amqp.MessageHeader{Durable: p.DeliveryMode == persistent, Priority: p.Priority},
		Annotations: amqp.Annotations{"x-exchange": m.Exchange, "x-routing-key": m.RoutingKey},
		Properties: &amqp.MessageProperties{
			UserID: []byte(p.UserID), ReplyTo: unlessZero(p.ReplyTo), ContentType: unlessZero(p.ContentType),
			ContentEncoding: unlessZero(p.ContentEncoding), CreationTime: unlessZero(p.Timestamp), GroupID: unlessZero(p.AppID),
		},
		ApplicationProperties: map[string]any{},
		Data:                  [][]byte{m.Body},
	}
	if p.MessageID != "" {
		whole.Properties.MessageID = p.MessageID
	}
	if p.CorrelationID != "" {
		whole.Properties.CorrelationID = p.CorrelationID
	}
	if p.Type != "" {
		whole.Annotations["x-basic-type"] = p.Type
	}
	if milliseconds, err := strconv.ParseUint(p.Expiration, 10, 32); err == nil {
		whole.Header.TTL = time.Duration(milliseconds) * time.Millisecond
	}
	for name, value := range m.Headers {
		_, isTable := value.(message.Table)
		_, isArray := value.(message.Array)
		if strings.HasPrefix(name, "x-") {
			whole.Annotations[name] = entryValue(value)
		} else if !isTable && !isArray { // An application property cannot be either.
			whole.ApplicationProperties[name] = entryValue(value)
		}
	}
	return entry{library.NewMessage(m.Body), whole}
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// entryValue gives the Go type that the library encodes as the same AMQP type.
func entryValue(value message.Value) any {
	switch v := value.(type) {
	case message.Decimal:
		return v.String()
	case message.Array:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = entryValue(item)
		}
		return items
	case message.Table:
		fields := make(map[string]any, len(v))
		for name, field := range v {
			fields[name] = entryValue(field)
		}
		return fields
	}
	return message.Scalar(value)
}
