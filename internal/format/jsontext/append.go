package jsontext

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// base64Tag is the one name in an object that stands for a string which is not UTF-8.
const base64Tag = "$base64"

// ordinary marks the bytes that stand for themselves in a string.
var ordinary = func() (set [256]bool) {
	for b := ' '; b <= '~'; b++ {
		set[b] = b != '"' && b != '\\'
	}
	return set
}()

var shortEscapes = map[rune]string{'\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// AppendString writes s in quotes. Control characters are escaped, so that it is safe on a
// terminal, and bytes that are not UTF-8 are replaced.
func AppendString(b []byte, s string) []byte {
	b = append(b, '"')
	for {
		n := 0
		for n < len(s) && ordinary[s[n]] {
			n++
		}
		b = append(b, s[:n]...)
		s = s[n:]
		if s == "" {
			return append(b, '"')
		}
		r, width := utf8.DecodeRuneInString(s)
		s = s[width:]
		switch {
		case r == '"':
			b = append(b, `\"`...)
		case r != '\\' && !unicode.IsControl(r):
			b = utf8.AppendRune(b, r)
		case shortEscapes[r] != "":
			b = append(b, shortEscapes[r]...)
		default:
			b = fmt.Appendf(b, `\u%04x`, r)
		}
	}
}

// AppendExact writes s as a string if it is UTF-8, and else as {"$base64": "..."}.
func AppendExact(b []byte, s string) []byte {
	if utf8.ValidString(s) {
		return AppendString(b, s)
	}
	return append(AppendBase64(AppendName(append(b, '{'), base64Tag), []byte(s)), '}')
}

// AppendBase64 writes data as a string of base64.
func AppendBase64(b, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(b, '"'), data), '"')
}

// AppendInt writes n, in quotes if a reader that keeps numbers as doubles would round it.
func AppendInt(b []byte, n int64) []byte {
	if n > 1e15 || n < -1e15 {
		return append(strconv.AppendInt(append(b, '"'), n, 10), '"')
	}
	return strconv.AppendInt(b, n, 10)
}

// AppendName starts the next field of the object that b ends in.
func AppendName(b []byte, name string) []byte {
	if b[len(b)-1] != '{' {
		b = append(b, ',')
	}
	return append(AppendString(b, name), ':')
}

// QuoteLike writes s in quotes, and spells each character as the string literal model does. Encoders
// differ in that: PHP's writes \/ and \u00e9. So what an edit leaves of a string keeps its bytes.
func QuoteLike(model, s string) string {
	spellings := map[rune]string{}
	for rest := []byte(model); len(rest) > 1; {
		r, width := utf8.DecodeRune(rest)
		if r == '\\' && escapes[rest[1]] != 0 {
			r, width = rune(escapes[rest[1]]), 2
		} else if r == '\\' {
			r, width = new(Cursor).unicodeEscape(rest)
		}
		if width > 0 && rest[0] != '"' {
			spellings[r] = string(rest[:width])
		}
		rest = rest[max(width, 1):]
	}
	quoted := []byte{'"'}
	for _, r := range s {
		if spellings[r] == "" {
			alone := AppendString(nil, string(r))
			spellings[r] = string(alone[1 : len(alone)-1])
		}
		quoted = append(quoted, spellings[r]...)
	}
	return string(append(quoted, '"'))
}
