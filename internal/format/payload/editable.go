package payload

import (
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

const typesWouldChange = "JSON does not keep its types, so writing it back could change fields that were not edited"

// Editable is the text of a body, with what it takes to wrap a changed text in the same way.
type Editable struct {
	// Text is byte for byte what was inside the wrappings. It may be broken: that is what edits are for.
	// Of serialised PHP, which records the length of each string, it is the fields as JSON.
	Text []byte
	// Format is "json", "text", "xml", "yaml" or "toml", and Extension that of its files.
	Format, Extension string
	// JSON is whether a consumer expects JSON, and so whether a changed text must be valid as such.
	JSON bool

	layers []layer
}

// Open returns the body for an edit of its whole text. It refuses a body that could not be written
// back faithfully, or could be read only in part, and says why.
//
// JSON that is embedded in a JSON string or in undeclared base64 stays as it is. That encoding is
// often the very fault, and an edit of the whole text is the way to take it off.
func (d *Decoder) Open(m *message.Message) (*Editable, error) {
	s, f, err := d.identify(m)
	if err != nil {
		return nil, fmt.Errorf("the body cannot be edited: %w", err)
	}
	return s.editable(f)
}

// OpenFields is Open for an edit of fields, which are at the paths that Decode shows. So it reaches
// into embedded JSON, and Encode embeds the result again.
func (d *Decoder) OpenFields(m *message.Message) (*Editable, error) {
	s, f, err := d.identify(m)
	if err != nil {
		return nil, fmt.Errorf("the body cannot be edited: %w", err)
	}
	body, err := s.editable(s.seeThrough(f))
	if err != nil || !body.JSON {
		return body, err
	}
	if err := s.checkValues(body.Text); err != nil {
		return nil, remedy.Errorf("the body's fields cannot be edited: %w: %s", err, remedy.Use(remedy.Transform))
	}
	return body, nil
}

func (s *source) editable(f *format) (*Editable, error) {
	if f.fixed != "" {
		return nil, fmt.Errorf("the body is %s and cannot be edited: %s", f.name, f.fixed)
	}
	if f == &phpFormat {
		fields, err := openPHP(string(s.data), s.sent())
		if err != nil {
			return nil, fmt.Errorf("the body cannot be edited, as it cannot be read as php: %w", err)
		}
		fields.layers = slices.Concat(s.layers, fields.layers)
		return fields, nil
	}
	if f == &textFormat && looksLikeJSON(s.data) {
		f = &jsonFormat
	}
	return &Editable{Text: s.data, Format: f.name, Extension: f.extension, JSON: f == &jsonFormat, layers: s.layers}, nil
}

// Encode returns the body that holds text in place of Text.
func (e *Editable) Encode(text []byte) ([]byte, error) {
	if e.JSON {
		if err := CheckWrittenJSON(text); err != nil {
			return nil, fmt.Errorf("the edited body is not valid JSON: %w", err)
		}
	}
	for _, l := range slices.Backward(e.layers) {
		var err error
		if text, err = l.wrap(text); err != nil {
			return nil, fmt.Errorf("write the edited body as %s: %w", l.name, err)
		}
	}
	return text, nil
}
