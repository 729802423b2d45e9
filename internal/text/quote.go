package text

import (
	"fmt"
	"regexp"
	"strings"
)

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
func Markdown(s string) string { return strings.ReplaceAll(MarkdownSpan(s), "|", `\|`) }

// MarkdownBlock returns s as a fenced block, which nothing in s can close.
func MarkdownBlock(language, s string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(s, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + language + "\n" + Block(s) + "\n" + fence
}

// MarkdownSpan is Markdown for outside a table, where the escape of a | would show.
func MarkdownSpan(s string) string {
	if s == "" {
		return ""
	}
	s = Line(s)
	fence, pad := "`", ""
	for _, run := range backticks.FindAllString(s, -1) {
		pad = " "
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + pad + s + pad + fence
}
