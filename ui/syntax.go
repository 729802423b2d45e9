package ui

import "strings"

// JSON colours JSON that is already laid out. It takes a cut or broken text too.
func JSON(source string) []Line {
	lines := Plain.Lines(source)
	for i, line := range lines {
		lines[i] = colourJSON(line[0].text)
	}
	return lines
}

func colourJSON(rest string) (line Line) {
	const punctuation = " {}[],:"
	for rest != "" {
		n, style := len(rest)-len(strings.TrimLeft(rest, punctuation)), Dim
		if rest[0] == '"' {
			if n, style = stringEnd(rest), quoted; strings.HasPrefix(rest[n:], ":") {
				style = fieldName
			}
		} else if n == 0 {
			if n, style = strings.IndexAny(rest, punctuation+`"`), literal; n < 0 {
				n = len(rest)
			}
		}
		line, rest = append(line, style.span(rest[:n])), rest[n:]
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
	lines := Plain.Lines(source)
	for _, line := range lines {
		if s := &line[0]; strings.HasPrefix(s.text, "-") {
			s.style = Bad
		} else if strings.HasPrefix(s.text, "+") {
			s.style = Good
		}
	}
	return lines
}
