package payload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// source is a body on its way to being read: what is left of it, and what has been taken off.
type source struct {
	message *message.Message
	data    []byte
	layers  []layer
	// mediaType is in lower case and without parameters. subtype is its last word, without "x-".
	mediaType, subtype string
	charset            string
	// compression is the one that the message declares, until it has been undone.
	compression string
}

// layer is a wrapping that was taken off, and the way to put it back.
type layer struct {
	name string
	wrap func([]byte) ([]byte, error)
}

func newSource(m *message.Message) *source {
	s := &source{message: m, data: m.Body}
	contentType := cmp.Or(m.Headers.Text("rbs2-content-type"), m.Properties.ContentType)
	mediaType, parameters, _ := strings.Cut(strings.ToLower(contentType), ";")
	s.mediaType = strings.TrimSpace(mediaType)
	s.subtype = strings.TrimPrefix(s.mediaType[strings.LastIndexAny(s.mediaType, "/+")+1:], "x-")

	// Publishers put a compression, a charset or both in the content encoding.
	encoding := cmp.Or(m.Headers.Text("rbs2-content-encoding"), m.Properties.ContentEncoding)
	for word := range strings.FieldsFuncSeq(strings.ToLower(encoding), func(r rune) bool { return r == ',' || r == ':' || r == ' ' }) {
		if isCompression(word) {
			s.compression = word
		} else if isCharset(word) {
			s.charset = word
		}
	}
	if _, charset, ok := strings.Cut(parameters, "charset="); ok {
		charset, _, _ = strings.Cut(charset, ";")
		s.charset = strings.Trim(charset, `" `)
	}
	s.compression = cmp.Or(celeryCompressions[m.Headers.Text("compression")], s.compression)
	return s
}

// declares reports whether the content type has one of these subtypes, whatever its "x-" or its
// top-level type, or ends in one as application/cloudevents+json does.
func (s *source) declares(subtypes ...string) bool { return slices.Contains(subtypes, s.subtype) }

// undeclared reports whether neither the content type nor the bytes say what the body is, so that
// a schema which the operator gave may.
func (s *source) undeclared() bool {
	return s.declares("", "octet-stream", "binary") && !isProse(s.data) && !looksLikeJSON(s.data)
}

func (s *source) startsWith(magic string) bool {
	return len(s.data) >= len(magic) && string(s.data[:len(magic)]) == magic
}

func (s *source) peel(name string, inside []byte, wrap func([]byte) ([]byte, error)) {
	s.data, s.layers = inside, append(s.layers, layer{name, wrap})
}

func (s *source) peelPrefix(name, prefix string) {
	s.peel(name, s.data[len(prefix):], func(b []byte) ([]byte, error) { return append([]byte(prefix), b...), nil })
}

func (s *source) unwrap() error {
	const maxLayers = 4
	for len(s.layers) <= maxLayers {
		if s.startsWith(claimCheckInline) {
			s.peelPrefix("claim check", claimCheckInline)
		} else if found, err := s.decompress(); !found || err != nil {
			return err
		}
	}
	return fmt.Errorf("it is wrapped past the limit of %d layers", maxLayers)
}

func (s *source) unrecognised() error {
	if s.mediaType == "" {
		return errors.New("it is not text, and has no content type")
	}
	return fmt.Errorf("it is not text, and there is no decoder for %q", s.mediaType)
}

// firstByte is the first that is not white space, or 0.
func firstByte(data []byte) byte {
	if data = bytes.TrimLeft(data, " \t\r\n"); len(data) > 0 {
		return data[0]
	}
	return 0
}
