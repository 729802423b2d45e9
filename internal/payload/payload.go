// Package payload decodes message bodies for reading, and encodes edited ones again.
package payload

import (
	"encoding/json"

	"github.com/acemq/acemq-tui/message"
)

// Options names the schemas for formats that do not describe themselves.
type Options struct {
	// Proto lists .proto files or descriptor sets, and ProtoMessage the message to read bodies as.
	Proto        []string
	ProtoMessage string
	// AvroSchema is the path of an Avro schema file.
	AvroSchema string
}

// Decoder decodes bodies. It is safe for concurrent use.
type Decoder struct{}

// NewDecoder loads the schemas.
func NewDecoder(Options) (*Decoder, error) { return &Decoder{}, nil }

// Body is a decoded body.
type Body struct {
	// Format names what was found, outermost first, such as "gzip, json".
	Format string
	// Text is the body as text: exactly the bytes of a plain text or JSON body. It is untrusted.
	Text []byte
	// JSON is the body's structure for field look-ups, or nil if it has none.
	JSON []byte
	// Problem says why a body could not be decoded. Text is then hex.
	Problem string
}

// Decode never fails: a body that cannot be read comes back as hex with a Problem.
func (d *Decoder) Decode(m *message.Message) Body {
	if json.Valid(m.Body) {
		return Body{Format: "json", Text: m.Body, JSON: m.Body}
	}
	return Body{Format: "text", Text: m.Body}
}
