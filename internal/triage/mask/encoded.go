package mask

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/php"
)

// mostUnpacked bounds what the compressed fields of one message are unpacked to. Any further one is hidden whole.
const mostUnpacked = 16 << 20

const gzipMagic = "\x1f\x8b\x08"

// encodedPart is base64 within a longer text, known by how it begins: JSON, as in a JWT, or gzip.
var encodedPart = regexp.MustCompile(`(?:eyJ|H4sI)[\w+/-]{5,}={0,2}`)

// rewriteEncoded changes the text that s is the base64 of, or else each that a part of s is.
func (v *values) rewriteEncoded(s string, change func(decoded string) string) string {
	if startsAsEncodedText(s) && !strings.ContainsAny(s, " .:") {
		if changed, ok := v.rewriteBase64(s, encodingOf(s, base64.StdEncoding), change); ok {
			return changed
		}
	}
	if len(s) >= longText && v.kinds != 0 && len(v.search(s)) == 0 || !strings.Contains(s, "eyJ") && !strings.Contains(s, "H4sI") {
		return s
	}
	return encodedPart.ReplaceAllStringFunc(s, func(part string) string {
		changed, _ := v.rewriteBase64(part, encodingOf(part, base64.RawURLEncoding), change)
		return changed
	})
}

// startsAsEncodedText rules out nearly every id and word at the cost of decoding six bytes.
func startsAsEncodedText(s string) bool {
	const shortest = 8
	if len(s) < shortest {
		return false
	}
	var start [shortest]byte
	for i := range start {
		// Either alphabet is read as the standard one.
		switch start[i] = s[i]; s[i] {
		case '-':
			start[i] = '+'
		case '_':
			start[i] = '/'
		}
	}
	var decoded [shortest]byte
	n, err := base64.StdEncoding.Decode(decoded[:], start[:])
	for text := decoded[:n]; len(text) > 0 && utf8.FullRune(text); {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			return strings.HasPrefix(s, "H4sI")
		}
		text = text[size:]
	}
	return err == nil
}

// encodingOf tells which base64 s is in. Where any would read it, it is the usual one for its place.
func encodingOf(s string, usual *base64.Encoding) *base64.Encoding {
	switch padded, forURL := strings.HasSuffix(s, "="), strings.ContainsAny(s, "-_"); {
	case forURL && padded:
		return base64.URLEncoding
	case forURL:
		return base64.RawURLEncoding
	case padded || len(s)%4 == 0 && strings.ContainsAny(s, "+/"):
		return base64.StdEncoding
	case strings.ContainsAny(s, "+/"):
		return base64.RawStdEncoding
	case len(s)%4 != 0 && !strings.Contains(s, "\n"):
		return base64.RawURLEncoding
	}
	return usual
}

// rewriteBase64 returns s and false unless s is the base64 of a text, or of a text in gzip.
func (v *values) rewriteBase64(s string, encoding *base64.Encoding, change func(string) string) (_ string, ok bool) {
	content, err := encoding.DecodeString(s)
	if err != nil {
		return s, false
	}
	isPacked := bytes.HasPrefix(content, []byte(gzipMagic))
	if isPacked {
		if content, ok = v.unpack(content); !ok {
			return Placeholder, true
		}
	}
	if !utf8.Valid(content) {
		return s, false
	}
	changed := []byte(change(string(content)))
	switch {
	case bytes.Equal(changed, content):
		return s, true
	case isPacked:
		changed = pack(changed)
	}
	return encoding.EncodeToString(changed), true
}

// unpack fails on gzip that is damaged or over the budget, in which anything may be.
func (v *values) unpack(packed []byte) (content []byte, ok bool) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(r, int64(mostUnpacked-v.unpacked)+1))
	v.unpacked += len(content)
	return content, err == nil && v.unpacked <= mostUnpacked
}

func pack(content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(content) // A buffer takes all that it is given.
	_ = w.Close()
	return packed.Bytes()
}

// rewriteNested changes the fields of a text that is serialised PHP. Its references can stand for far more
// than its size, so it counts as unpacked. Past that limit, or if the change cannot be written, it is hidden whole.
func (v *values) rewriteNested(s string, change func(fields []byte) []byte) (_ string, isNested bool) {
	if v.unpacked > mostUnpacked && php.Starts(s) {
		return Placeholder, true
	}
	nested := payload.Nested(s)
	if nested == nil {
		return s, false
	}
	v.unpacked += len(nested.Text)
	fields := change(nested.Text)
	if bytes.Equal(fields, nested.Text) {
		return s, true
	}
	written, err := nested.Encode(fields)
	if err != nil {
		return Placeholder, true
	}
	return string(written), true
}
