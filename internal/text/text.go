// Package text turns untrusted strings and numbers into text that is safe, and easy to read, on a
// terminal, in a shell command or in Markdown. It also reads what people type and save.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes s one line in which every control character, invalid byte and direction override is
// spelt out, so that nothing in it can act on a terminal.
func Line(s string) string { return escape(s, false) }

// Block is Line for text that may keep its line breaks and tabs.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), true) }

func escape(s string, block bool) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7f || block && (c == '\n' || c == '\t') {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if Unsafe(r, size) {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			b.WriteString(s[done:i])
			b.WriteString(quoted[1 : len(quoted)-1])
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}

// Unsafe reports whether a decoded rune of the given size could act on a terminal.
func Unsafe(r rune, size int) bool {
	return r == utf8.RuneError && size == 1 || unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Cut shortens s to at most n characters.
func Cut(s string, n int) string {
	count, last := 0, 0
	for i := range s {
		count++
		if count == n {
			last = i
		} else if count > n {
			return s[:last] + "…"
		}
	}
	return s
}

// Capital is for this program's own words, which are ASCII and never empty.
func Capital[S ~string](s S) string {
	first := min(len(s), 1)
	return strings.ToUpper(string(s[:first])) + string(s[first:])
}
