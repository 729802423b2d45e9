// Package payload decodes message bodies for reading, and encodes edited ones again.
//
// A format is chosen by what the message declares or by magic bytes, never by trying: MessagePack
// and protobuf read almost anything without an error.
package payload

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/acemq/acemq-tui/message"
)

const (
	// MaxSize is the most that a body may expand to.
	MaxSize = 64 << 20
	// maxDepth is the deepest nesting that is decoded.
	maxDepth = 512
	// maxHex is how many bytes are shown of a body that cannot be read.
	maxHex = 4096
)

var (
	errTooLarge = fmt.Errorf("it expands past the limit of %d MiB", MaxSize>>20)
	errTooDeep  = fmt.Errorf("it is nested past the limit of %d levels", maxDepth)
)

// Options names the schemas for formats that do not describe themselves.
type Options struct {
	// Proto lists .proto files or descriptor sets, and ProtoMessage the message to read bodies as.
	Proto        []string
	ProtoMessage string
	// AvroSchema is the path of an Avro schema file.
	AvroSchema string
}

// Decoder decodes bodies. It is safe for concurrent use, and the zero value has no schemas.
type Decoder struct {
	proto protoreflect.MessageDescriptor
	avro  *avro.Schema
}

// NewDecoder loads the schemas.
func NewDecoder(o Options) (*Decoder, error) {
	var d Decoder
	var err error
	if len(o.Proto) > 0 || o.ProtoMessage != "" {
		if d.proto, err = loadProto(o.Proto, o.ProtoMessage); err != nil {
			return nil, err
		}
	}
	if o.AvroSchema != "" {
		if d.avro, err = loadAvro(o.AvroSchema); err != nil {
			return nil, err
		}
	}
	return &d, nil
}

// Body is a decoded body.
type Body struct {
	// Format names what was found, outermost first, such as "gzip, json".
	Format string
	// Text is the body as text: exactly the bytes of a plain text or JSON body, and JSON for a
	// binary format. It is untrusted.
	Text []byte
	// JSON is the body's structure for field look-ups, or nil if it has none.
	JSON []byte
	// Problem says why a body could not be decoded. Text is then hex.
	Problem string
	// Opaque marks a body whose fields are not at the paths that their sender knows them by: hex,
	// protobuf without a schema, or a batch.
	Opaque bool
}

// format is one way of writing a body.
type format struct {
	name   string
	claims func(*Decoder, *source) bool
	// read fills in Format only if it found another format inside.
	read func(*Decoder, *source) (Body, error)
	// extension is that of a text format's files.
	extension string
	// fixed says why a body in this format cannot be edited, if it cannot.
	fixed string
}

// formats are asked in order. Those with magic of their own come first, as their content type is
// often that of what they hold.
var formats = []*format{
	&claimCheckFormat,
	&encryptedFormat,
	&jmsFormat,
	&amqp10Format,
	&springBatchFormat,
	&phpFormat,
	&msgpackFormat,
	&cborFormat,
	&xmlFormat,
	&yamlFormat,
	&tomlFormat,
	&protobufFormat,
	&avroFormat,
	&jsonFormat,
	&textFormat,
}

// Decode never fails: a body that cannot be read comes back as hex with a Problem.
func (d *Decoder) Decode(m *message.Message) Body {
	s, f, err := d.identify(m)
	if err != nil {
		return unreadable(s, err)
	}
	body, err := f.read(d, s)
	if err != nil {
		return unreadable(s, fmt.Errorf("cannot read it as %s: %w", f.name, err))
	}
	body.Format = s.describe(f.name, body.Format)
	return body
}

// identify takes off the wrappings and finds the format of what is inside. It always returns the source.
func (d *Decoder) identify(m *message.Message) (*source, *format, error) {
	s := newSource(m)
	if err := s.unwrap(); err != nil {
		return s, nil, err
	}
	if len(s.data) == 0 {
		return s, &textFormat, nil
	}
	for _, f := range formats {
		if !f.claims(d, s) {
			continue
		}
		if f.extension != "" {
			return s, f, s.toUTF8()
		}
		return s, f, nil
	}
	return s, nil, s.unrecognised()
}

func unreadable(s *source, why error) Body {
	return Body{Format: s.describe("hex", ""), Text: dump(s.data), Problem: why.Error(), Opaque: true}
}

func dump(data []byte) []byte {
	text := []byte(hex.Dump(data[:min(len(data), maxHex)]))
	if len(data) > maxHex {
		text = fmt.Appendf(text, "... %d more bytes\n", len(data)-maxHex)
	}
	return text
}

func (s *source) describe(outer, inner string) string {
	if len(s.layers) == 0 && inner == "" {
		return outer
	}
	var names []string
	for _, l := range s.layers {
		names = append(names, l.name)
	}
	return strings.TrimSuffix(strings.Join(append(names, outer, inner), ", "), ", ")
}
