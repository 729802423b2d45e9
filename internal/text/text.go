// Package text turns untrusted strings and numbers into text that is safe, and easy to read, on a
// terminal, in a shell command or in Markdown.
package text

import (
	"fmt"
	"regexp"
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
		if count++; count == n {
			last = i
		} else if count > n {
			return s[:last] + "…"
		}
	}
	return s
}

// Number writes 1204311 as 1,204,311.
func Number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes "1 message" or "1,200 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Shell joins arguments into a command line that a POSIX shell reads back as they are.
func Shell(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		switch {
		case bareWord.MatchString(arg):
			words[i] = arg
		case Line(arg) == arg:
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		default:
			words[i] = dollarQuote(arg)
		}
	}
	return strings.Join(words, " ")
}

func dollarQuote(arg string) string {
	b := []byte("$'")
	for _, c := range []byte(arg) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			b = fmt.Appendf(b, `\%03o`, c)
		} else {
			b = append(b, c)
		}
	}
	return string(b) + "'"
}

var backticks = regexp.MustCompile("`+")

// Markdown returns s as a code span, in which nothing is markup. It is safe in a table's cell too.
func Markdown(s string) string {
	if s == "" {
		return ""
	}
	s = strings.ReplaceAll(Line(s), "|", `\|`)
	fence, pad := "`", ""
	for _, run := range backticks.FindAllString(s, -1) {
		if pad = " "; len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + pad + s + pad + fence
}
