package payload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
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
	// base64 is whether the message declares that encoding, until it has been undone.
	base64 bool
	// cut is whether data is only the start of what a wrapping held.
	cut bool
	// mostExpanded is how much of a compressed body is unpacked.
	mostExpanded int
}

// layer is a wrapping that was taken off, and the way to put it back.
type layer struct {
	name string
	wrap func([]byte) ([]byte, error)
}

func newSource(m *message.Message) *source {
	s := &source{message: m, data: m.Body, mostExpanded: MaxSize}
	contentType := cmp.Or(m.Headers.Text("rbs2-content-type"), m.Properties.ContentType)
	mediaType, parameters, _ := strings.Cut(strings.ToLower(contentType), ";")
	s.mediaType = strings.TrimSpace(mediaType)
	s.subtype = strings.TrimPrefix(s.mediaType[strings.LastIndexAny(s.mediaType, "/+")+1:], "x-")

	// Publishers put a compression, base64, a charset or several of them in the content encoding.
	encoding := cmp.Or(m.Headers.Text("rbs2-content-encoding"), m.Properties.ContentEncoding)
	for word := range strings.FieldsFuncSeq(strings.ToLower(encoding), func(r rune) bool { return r == ',' || r == ':' || r == ' ' }) {
		switch {
		case isCompression(word):
			s.compression = word
		case word == "base64":
			s.base64 = true
		case isCharset(word):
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

// sent is the size of the body as it was sent.
func (s *source) sent() int { return len(s.message.Body) }

// declares reports whether the content type has one of these subtypes, whatever its "x-" or its
// top-level type, or ends in one as application/cloudevents+json does.
func (s *source) declares(subtypes ...string) bool { return slices.Contains(subtypes, s.subtype) }

// declaresNothing reports whether the content type leaves the format open, which avro/binary does not.
func (s *source) declaresNothing() bool {
	return s.declares("", "octet-stream", "binary") && !s.declaresAvro()
}

// undeclared reports whether neither the content type nor the bytes say what the body is, so that
// a schema which the operator gave may.
func (s *source) undeclared() bool {
	return s.declaresNothing() && !isProse(s.data) && !looksLikeJSON(s.data) && !s.startsAsUTF16()
}

func (s *source) startsWith(magic string) bool {
	return len(s.data) >= len(magic) && string(s.data[:len(magic)]) == magic
}

func (s *source) peel(name string, inside []byte, wrap func([]byte) ([]byte, error)) {
	s.data = inside
	s.layers = append(s.layers, layer{name, wrap})
}

func (s *source) peelPrefix(name, prefix string) {
	s.peel(name, s.data[len(prefix):], func(b []byte) ([]byte, error) { return append([]byte(prefix), b...), nil })
}

// peelReader is peel for a wrapping that may expand. Past limit, it leaves the source cut.
func (s *source) peelReader(name string, r io.Reader, limit int, wrap func([]byte) ([]byte, error)) error {
	inside, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	s.cut = len(inside) > limit
	if s.cut {
		err = budget.TooLarge(limit)
	}
	if err == nil || s.cut {
		s.peel(name, inside, wrap)
	}
	return err
}

func (s *source) unwrap() error {
	for len(s.layers) <= budget.Layers {
		switch {
		case s.startsWith(claimCheckInline):
			s.peelPrefix("claim check", claimCheckInline)
		case s.base64 && s.peelBase64():
			s.base64 = false
		case s.peelJSONFrame():
		default:
			if found, err := s.decompress(); !found || err != nil {
				return err
			}
		}
	}
	return budget.Exceeded(fmt.Sprintf("it is wrapped past the limit of %d layers", budget.Layers))
}

func (s *source) unrecognised() error {
	if s.mediaType == "" {
		return errors.New("it is not text, and has no content type")
	}
	return fmt.Errorf("it is not text, and there is no decoder for %q", s.mediaType)
}

// firstByte is the first that is not white space, or 0.
func firstByte(data []byte) byte {
	data = bytes.TrimLeft(data, " \t\r\n")
	if len(data) > 0 {
		return data[0]
	}
	return 0
}
