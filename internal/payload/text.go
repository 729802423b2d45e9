package payload

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

const byteOrderMark = "\ufeff"

var errNotUTF8 = errors.New("it is not UTF-8, and declares no other charset")

var textFormat = format{
	name:      "text",
	extension: ".txt",
	claims: func(_ *Decoder, s *source) bool {
		return strings.HasPrefix(s.mediaType, "text/") || !isUTF8(s.charset) || isText(s.data)
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		if !utf8.Valid(s.data) {
			return Body{}, errNotUTF8
		}
		return plain(s.data, ""), nil
	},
}

// plain reads UTF-8 text, which has fields too if it is a JSON object or array. The format is
// name if it is not.
func plain(text []byte, name string) Body {
	if looksLikeJSON(text) {
		return Body{Format: "json", Text: text, JSON: text}
	}
	return Body{Format: name, Text: text}
}

// isText allows the control characters that logs and terminals use.
func isText(data []byte) bool {
	return utf8.Valid(data) && !slices.ContainsFunc(data, func(c byte) bool { return c < '\a' || c > '\r' && c < ' ' && c != 0x1b })
}

// isProse tells text from a binary record of strings, which starts with a small tag or length.
func isProse(data []byte) bool { return (len(data) == 0 || data[0] >= ' ') && isText(data) }

func isUTF8(charset string) bool { return charset == "" || charset == "utf-8" || charset == "utf8" }

func isCharset(name string) bool {
	if isUTF8(name) {
		return true
	}
	_, err := htmlindex.Get(name)
	return err == nil
}

// toUTF8 takes off the declared charset and a byte order mark.
func (s *source) toUTF8() error {
	if s.charset == "" && s.startsWith("<?xml") {
		if found := xmlEncoding.FindSubmatch(s.data); found != nil && !utf8.Valid(s.data) {
			s.charset = strings.ToLower(string(found[1]))
		}
	}
	if !isUTF8(s.charset) {
		if s.charset == "utf-16" && !s.startsWith("\xff\xfe") && (s.startsWith("\xfe\xff") || s.startsWith("\x00")) {
			s.charset = "utf-16be"
		}
		charset, err := htmlindex.Get(s.charset)
		if err != nil {
			return fmt.Errorf("its charset %q is unknown", s.charset)
		}
		text, err := charset.NewDecoder().Bytes(s.data)
		if err != nil {
			return fmt.Errorf("cannot read it as %s: %w", s.charset, err)
		}
		s.peel(s.charset, text, reencoder(charset, s.data, text))
	}
	if s.startsWith(byteOrderMark) {
		s.peelPrefix("bom", byteOrderMark)
	}
	return nil
}

// reencoder refuses a body that does not survive the round trip: a decoder replaces bytes that are
// wrong for its charset, and an edit must leave them alone.
func reencoder(charset encoding.Encoding, original, text []byte) func([]byte) ([]byte, error) {
	return func(edited []byte) ([]byte, error) {
		if again, _ := charset.NewEncoder().Bytes(text); !bytes.Equal(again, original) {
			return nil, errors.New("the body has bytes that are wrong for its charset, and they would change")
		}
		return charset.NewEncoder().Bytes(edited)
	}
}
