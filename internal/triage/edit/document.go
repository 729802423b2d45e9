package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/message"
)

var (
	byteOrderMark = []byte("\ufeff")
	lf, crlf      = []byte("\n"), []byte("\r\n")
)

// Document returns the body's text, byte for byte, for an editor to open, and its file extension with the dot.
func Document(d *payload.Decoder, m *message.Message) (doc []byte, extension string, err error) {
	body, err := d.Open(m)
	if err != nil {
		return nil, "", err
	}
	return body.Text, body.Extension, nil
}

// ParseDocument turns the saved Document into a patch, without what the editor added by itself.
func ParseDocument(d *payload.Decoder, m *message.Message, doc []byte) (Patch, error) {
	body, err := d.Open(m)
	if err != nil {
		return Patch{}, err
	}
	if utf8.Valid(body.Text) && !utf8.Valid(doc) {
		return Patch{}, errors.New("the file is not UTF-8: save it as UTF-8")
	}
	encoded, err := encodeIfChanged(body, withHabitsOf(body.Text, doc))
	return Patch{Body: encoded}, err
}

// withHabitsOf takes out a byte order mark, CRLFs and a final newline, unless the original had them.
func withHabitsOf(original, saved []byte) []byte {
	if !bytes.HasPrefix(original, byteOrderMark) {
		saved = bytes.TrimPrefix(saved, byteOrderMark)
	}
	if !bytes.Contains(original, crlf) {
		saved = bytes.ReplaceAll(saved, crlf, lf)
	}
	if !bytes.HasSuffix(original, lf) {
		if trimmed, ok := bytes.CutSuffix(saved, crlf); ok {
			return trimmed
		}
		return bytes.TrimSuffix(saved, lf)
	}
	return saved
}

type envelope struct {
	Properties Properties    `json:"properties"`
	Headers    message.Table `json:"headers"`
}

// EnvelopeDocument returns the properties and typed headers as JSON, for an editor to open.
func EnvelopeDocument(m *message.Message) ([]byte, error) {
	var doc bytes.Buffer
	encoder := json.NewEncoder(&doc)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	properties := propertiesOf(m.Properties)
	if m.Native == nil {
		maps.DeleteFunc(properties, func(name, _ string) bool { return message.IsNativeProperty(name) })
	}
	err := encoder.Encode(envelope{properties, m.Headers.Clone()})
	return doc.Bytes(), err
}

// ParseEnvelope turns the saved EnvelopeDocument into a patch.
func ParseEnvelope(m *message.Message, doc []byte) (Patch, error) {
	doc = bytes.TrimPrefix(doc, byteOrderMark)
	if err := payload.CheckWrittenJSON(doc); err != nil {
		return Patch{}, fmt.Errorf("the edited headers are not valid JSON: %w", err)
	}
	var edited envelope
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&edited); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Patch{}, fmt.Errorf(`the file has a JSON %s where an object belongs: keep the form {"properties": {…}, "headers": {…}}`, wrong.Value)
		}
		return Patch{}, fmt.Errorf("read the edited headers: %w", err)
	}
	if edited.Properties == nil || edited.Headers == nil {
		return Patch{}, errors.New(`the file must keep both "properties" and "headers"`)
	}
	for name := range edited.Headers {
		if err := checkHeaderName(name); err != nil && !m.Headers.Has(name) {
			return Patch{}, err
		}
	}
	after := m.Clone()
	after.Headers = edited.Headers
	changed := Properties{}
	for name, old := range propertiesOf(m.Properties) {
		// JSON showed each byte that is not UTF-8 as U+FFFD, as this conversion does. That is no edit.
		if value := edited.Properties[name]; value != string([]rune(old)) {
			changed[name] = value
		}
	}
	if err := changed.writeTo(&after.Properties); err != nil {
		return Patch{}, err
	}
	return envelopePatch(m, after)
}
