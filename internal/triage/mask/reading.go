package mask

import (
	"encoding/hex"
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// There is no end to the ways in which an error can spell a value, since each library that it passes
// through escapes it once more. So the text and the value are both reduced to plainer forms, and
// compared in those. Each form can say where its bytes came from.

// fold is lower case with every byte in its place, so that a match in it is a match in s.
func fold(s string) string {
	b := []byte(s)
	for i, r := range s {
		if 'A' <= r && r <= 'Z' {
			b[i] += 'a' - 'A'
		} else if r < utf8.RuneSelf {
			continue
		} else if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(b[i:], lower)
		}
	}
	return string(b)
}

// escape is one character as a URL, a string literal or HTML has it, however often it was escaped.
var escape = regexp.MustCompile(`^(?:%(?:25)*[[:xdigit:]]{2}` +
	`|\\{1,16}(?:x[[:xdigit:]]{2}|u[dD][89abAB][[:xdigit:]]{2}\\{1,16}u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|[nrt"'/])` +
	`|&(?:amp;)*#?[[:alnum:]]{1,10};|\+)`)

const escapeStarts = `%\&+`

// unescape undoes the escapes in s. origins has the place in s of each byte of plain, and then len(s).
// It is nil if s has no escape.
func unescape(s string) (plain string, origins []int32) {
	if !strings.ContainsAny(s, escapeStarts) {
		return s, nil
	}
	var out strings.Builder
	for i := 0; i < len(s); {
		written, meant := s[i:i+1], s[i:i+1]
		if strings.Contains(escapeStarts, written) {
			if found := escape.FindString(s[i:min(len(s), i+64)]); found != "" {
				written, meant = found, meaning(found)
			}
		}
		out.WriteString(meant)
		for range len(meant) {
			origins = append(origins, int32(i))
		}
		i += len(written)
	}
	if out.String() == s {
		return s, nil
	}
	return out.String(), append(origins, int32(len(s)))
}

var backslashes = regexp.MustCompile(`\\+`)

// meaning is what an escape stands for.
func meaning(escaped string) string {
	switch {
	case escaped == "+":
		return " "
	case escaped[0] == '&':
		for strings.HasPrefix(escaped, "&amp;") && escaped != "&amp;" {
			escaped = "&" + strings.TrimPrefix(escaped, "&amp;")
		}
		return html.UnescapeString(escaped)
	case escaped[0] == '%' || strings.Contains(escaped, `\x`):
		b, _ := hex.DecodeString(escaped[len(escaped)-2:]) // The pattern has checked the digits.
		return string(b)
	case strings.HasSuffix(escaped, "'"):
		return "'"
	}
	return gjson.Parse(`"` + backslashes.ReplaceAllLiteralString(escaped, `\`) + `"`).Str
}

// bare is a folded text without its spaces and punctuation, in which a card number is the same with
// dashes or without, and O'Neil the same as in SQL.
func bare(folded string) string {
	b := make([]byte, 0, len(folded))
	for i := range len(folded) {
		if staysBare(folded[i]) {
			b = append(b, folded[i])
		}
	}
	return string(b)
}

// bareOrigins has the place in folded of each byte of bare(folded).
func bareOrigins(folded string) (origins []int32) {
	for i := range len(folded) {
		if staysBare(folded[i]) {
			origins = append(origins, int32(i))
		}
	}
	return origins
}

func staysBare(c byte) bool {
	return c >= utf8.RuneSelf || 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
}

func isWholeWord(s string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:start])
	after, _ := utf8.DecodeRuneInString(s[end:])
	return !isWordPart(before) && !isWordPart(after)
}

// isWordPart is false of the scripts that are written without spaces, where any place may end a word.
func isWordPart(r rune) bool {
	const firstSuchScript = 0x0e00
	return r < firstSuchScript && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
