// Package payload decodes message bodies for reading, and encodes edited ones again.
//
// A format is chosen by what the message declares or by magic bytes, never by trying: MessagePack
// and protobuf read almost anything without an error.
//
// The work for one body is bounded: package budget has the limits.
package payload

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
	"github.com/acemq/acemq-tui/message"
)

const (
	// MaxSize is the most that a body may expand to.
	MaxSize = budget.Expanded
	// maxHex is how many bytes are shown of a body that cannot be read.
	maxHex = 4096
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
	avro  *avroSchema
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
	// TextIs says how much of the body Text has.
	TextIs Extent
	// JSON is the body's structure for field look-ups, or nil if it has none. It is never a part of it.
	JSON []byte
	// Problem says why a body could not be decoded. JSON is then nil, and Opaque is set. Only what
	// follows its first colon may quote the body.
	Problem string
	// Partial marks a body whose Problem is that it is past the budget. It may be sound, so nothing
	// is known of its fields, not even that one is missing.
	Partial bool
	// Opaque marks a body whose fields are not at the paths that their sender knows them by: one
	// with a Problem, hex, protobuf without a schema, or a batch.
	Opaque bool

	// sent is the size of the body as it was sent.
	sent int
	// forMachines marks a Text that a person can hardly read, as serialised PHP is.
	forMachines bool
}

// Extent is how much of a body its Text has.
type Extent uint8

// The extents.
const (
	// Whole is all of the body, though it may be broken.
	Whole Extent = iota
	// Start is the first part of a body that is past the budget.
	Start
	// Hex is a dump of the first bytes.
	Hex
)

// format is one way of writing a body.
type format struct {
	name   string
	claims func(*Decoder, *source) bool
	// read fills in Format only if it found another format inside. With an error, it may return a
	// Text that is better to show than the body's bytes.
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
	&javaFormat,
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

// Decode never fails: a body that cannot be read comes back with a Problem, as text or as hex.
func (d *Decoder) Decode(m *message.Message) Body {
	s, f, err := d.identify(m)
	if err != nil {
		return s.undecoded(s.rawText(), err)
	}
	f = s.seeThrough(f)
	body, err := f.read(d, s)
	if err != nil {
		tried := f.name
		if body.Format == jsonFormat.name { // f was read well, and it is the JSON in it that was not.
			tried = body.Format
		}
		return s.undecoded(s.salvage(f, body), fmt.Errorf(CannotRead+"%s: %w", tried, err))
	}
	body.Format = s.describe(f.name, body.Format)
	body.sent = s.sent()
	return body
}

// Searchable returns the body as something to search for words, at a fraction of the cost of Decode:
// text is not parsed, and only the start of a compressed body is unpacked.
func (d *Decoder) Searchable(m *message.Message) []byte {
	if bytes.HasPrefix(m.Body, []byte(`{"`)) {
		return m.Body
	}
	s := newSource(m)
	s.mostExpanded = budget.Sample
	s, f, err := d.identifySource(s)
	if err != nil || f.extension != "" {
		return s.data
	}
	if body, _ := f.read(d, s); body.JSON != nil {
		return body.JSON
	}
	return s.data
}

// identify takes off the wrappings and finds the format of what is inside. It always returns the source.
func (d *Decoder) identify(m *message.Message) (*source, *format, error) {
	return d.identifySource(newSource(m))
}

func (d *Decoder) identifySource(s *source) (*source, *format, error) {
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
		if f.extension == "" {
			return s, f, nil
		}
		err := s.toUTF8()
		if f == &textFormat && xmlFormat.claims(d, s) { // Its charset had hidden its first line.
			f = &xmlFormat
		}
		return s, f, err
	}
	return s, nil, s.unrecognised()
}

// seeThrough returns the format to read fields in, which is JSON if that is embedded in f.
func (s *source) seeThrough(f *format) *format {
	if (f == &jsonFormat || f == &textFormat) && s.peelEmbedded() {
		return &jsonFormat
	}
	return f
}

// salvage finds something to show of a body that f could not read, and returned as read.
func (s *source) salvage(f *format, read Body) Body {
	switch {
	case read.Text != nil:
		return Body{Format: s.describe(f.name, read.Format), Text: read.Text, TextIs: read.TextIs}
	case f.extension != "" && mostlyText(s.data):
		return Body{Format: s.describe(f.name, ""), Text: s.data}
	}
	return s.hex()
}

// rawText finds something to show of a body whose format was not found.
func (s *source) rawText() Body {
	if s.cut && mostlyText(s.data) {
		return Body{Format: s.describe("text", ""), Text: sample(s.data), TextIs: Start}
	}
	return s.hex()
}

func (s *source) hex() Body {
	return Body{Format: s.describe("hex", ""), Text: dump(s.data), TextIs: Hex}
}

// undecoded completes a body that has something to show and no fields.
func (s *source) undecoded(shown Body, why error) Body {
	shown.Problem = why.Error()
	shown.Partial = budget.IsExceeded(why)
	shown.Opaque = true
	shown.sent = s.sent()
	if shown.TextIs == Start {
		shown.Problem = joinNotices(shown.Problem, "only its start is shown")
	}
	return shown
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

// CannotRead begins a Problem that goes on with the name of a format. A list has no room for it.
const CannotRead = "cannot read it as "
