package payload

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

const byteOrderMark = "\ufeff"

// The byte order marks of UTF-16.
const (
	littleEndianMark = "\xff\xfe"
	bigEndianMark    = "\xfe\xff"
)

var textFormat = format{
	name:      "text",
	extension: ".txt",
	claims: func(_ *Decoder, s *source) bool {
		return strings.HasPrefix(s.mediaType, "text/") || !isUTF8(s.charset) || isText(s.data) || s.startsAsUTF16()
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		if !utf8.Valid(s.data) {
			return Body{}, notUTF8(s.data)
		}
		return s.plain(s.data, "")
	},
}

// plain reads UTF-8 text, which has fields too if it is a JSON object or array. The format is
// name if it is not.
func (s *source) plain(text []byte, name string) (Body, error) {
	if looksLikeJSON(text) {
		return Body{Format: "json", Text: text, JSON: text}, s.checkValues(text)
	}
	if err := undeclaredJSONProblem(text); err != nil {
		return Body{Format: "json", Text: text}, err
	}
	return Body{Format: name, Text: text}, nil
}

// notUTF8 names the place of the first byte that is not UTF-8.
func notUTF8(text []byte) error {
	offset := 0
	for offset < len(text) {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return problemAt(text, offset, errors.New("it is not UTF-8, and declares no other charset"))
}

// mostlyText reports whether a broken body reads better as text than as hex: whether at most about
// a tenth of its start is control characters or not UTF-8.
func mostlyText(data []byte) bool {
	start := string(data[:min(len(data), maxHex)])
	odd := 0
	for _, r := range start {
		if r == utf8.RuneError || r < ' ' && !unicode.IsSpace(r) {
			odd++
		}
	}
	return odd <= 1+len(start)/10
}

// startsAsUTF16 reports whether there is a byte order mark, and then an ASCII character. The mark
// alone would claim one binary body in 32,000.
func (s *source) startsAsUTF16() bool {
	if len(s.data) < 4 || len(s.data)%2 != 0 {
		return false
	}
	isASCII := func(high, low byte) bool { return high == 0 && low > 0 && low < utf8.RuneSelf }
	return s.startsWith(littleEndianMark) && isASCII(s.data[3], s.data[2]) || s.startsWith(bigEndianMark) && isASCII(s.data[2], s.data[3])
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
	// Neither mark can start UTF-8, so it outvotes a library's habit of declaring that. UTF-32's starts alike.
	if isUTF8(s.charset) && (s.startsWith(littleEndianMark) || s.startsWith(bigEndianMark)) && !s.startsWith(littleEndianMark+"\x00\x00") {
		s.charset = "utf-16"
	}
	if !isUTF8(s.charset) {
		if s.charset == "utf-16" && (s.startsWith(bigEndianMark) || s.startsWith("\x00")) {
			s.charset = "utf-16be"
		}
		charset, err := htmlindex.Get(s.charset)
		if err != nil {
			return fmt.Errorf("its charset %q is unknown", s.charset)
		}
		// No charset takes more than three times the room as UTF-8.
		text := charset.NewDecoder().Reader(bytes.NewReader(s.data))
		if err := s.peelReader(s.charset, text, max(MaxSize, 3*s.sent()), reencoder(charset, s.data)); err != nil {
			return fmt.Errorf(CannotRead+"%s: %w", s.charset, err)
		}
	}
	if s.startsWith(byteOrderMark) {
		s.peelPrefix("bom", byteOrderMark)
	}
	return nil
}

// reencoder refuses a body that does not survive the round trip: a decoder replaces bytes that are
// wrong for its charset, and an edit must leave them alone.
func reencoder(charset encoding.Encoding, original []byte) func([]byte) ([]byte, error) {
	return func(edited []byte) ([]byte, error) {
		text, _ := charset.NewDecoder().Bytes(original) // It has been decoded before.
		if again, _ := charset.NewEncoder().Bytes(text); !bytes.Equal(again, original) {
			return nil, errors.New("the body has bytes that are wrong for its charset, and they would change")
		}
		return charset.NewEncoder().Bytes(edited)
	}
}
