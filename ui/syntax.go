package ui

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
)

// A line or a colour costs far more memory than its text, so a document has a limit on both.
const (
	maxLines = 200_000
	maxSpans = 1_000_000
)

// Document is Plain.Lines for a text of any number of lines. It says so if it leaves some out.
func Document(source string) []Line { return document(source, func(line Line) Line { return line }) }

func document(source string, colour func(Line) Line) []Line {
	end, count := 0, 0
	for line := range strings.Lines(source) {
		if count == maxLines {
			break
		}
		end += len(line)
		count++
	}
	lines := Plain.Lines(source[:end])
	for i, line := range lines {
		lines[i] = colour(line)
	}
	if end < len(source) {
		lines = append(lines, Warn.Textf("! Only the first %s lines are shown.", text.Number(maxLines)))
	}
	return lines
}

// JSON colours JSON that is already laid out. It takes a cut or broken text too. The end of a huge
// one stays plain.
func JSON(source string) []Line {
	room := maxSpans
	return document(source, func(plain Line) Line {
		coloured := colourJSON(plain[0].text, room)
		room -= len(coloured)
		return coloured
	})
}

func colourJSON(rest string, room int) (line Line) {
	const punctuation = " {}[],:"
	for rest != "" {
		if len(line) >= room {
			return append(line, Plain.span(rest))
		}
		n, style := len(rest)-len(strings.TrimLeft(rest, punctuation)), Dim
		if rest[0] == '"' {
			n, style = stringEnd(rest), quoted
			if strings.HasPrefix(rest[n:], ":") {
				style = fieldName
			}
		} else if n == 0 {
			n, style = strings.IndexAny(rest, punctuation+`"`), literal
			if n < 0 {
				n = len(rest)
			}
		}
		line = append(line, style.span(rest[:n]))
		rest = rest[n:]
	}
	return line
}

func stringEnd(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(s)
}

// Diff colours the lines that start with "-" or "+".
func Diff(source string) []Line {
	return document(source, func(line Line) Line {
		if s := &line[0]; strings.HasPrefix(s.text, "-") {
			s.style = Bad
		} else if strings.HasPrefix(s.text, "+") {
			s.style = Good
		}
		return line
	})
}
