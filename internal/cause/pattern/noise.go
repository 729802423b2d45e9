package pattern

import "strings"

var (
	// appendices start the part of an error that repeats the request or the row, down to its end.
	appendices = []string{
		"[SQL: ", "[parameters: ", "(Background on this error", "Exception data:", "Headers:", "Content:", "On instance", "HTTP response headers:",
		"DETAIL: ", "Detail: Key ", "Detail: Failing row", "Detail: Process ", "Where: ", "CONTEXT: ", "LINE ", "Require stack:",
		"ClientConnectionId:", "debug_error_string", "Call getNextException", "Did you mean?",
	}
	// inlineAppendices do the same from the middle of a line.
	inlineAppendices = []string{" (SQL: ", " (Connection: ", ", full error: ", " DETAIL: ", " Detail: Key ", " Detail: Failing row"}
	// asides are single lines that say nothing of the cause.
	asides = []string{"For further information visit ", "Position: ", "RequestId:", "Time:", "→ "}
)

// withoutNoise drops the lines and endings that libraries add to an error for the sake of debugging
// one message: its SQL and parameters, an excerpt of the source, the place in the input.
func withoutNoise(text string) string {
	text = withoutJacksonSource(text)
	for _, marker := range inlineAppendices {
		text, _, _ = strings.Cut(text, marker)
	}
	first, rest, several := strings.Cut(text, "\n")
	if !several {
		return text
	}
	var kept strings.Builder
	kept.WriteString(first + "\n")
	inSchema := false
	for line := range strings.Lines(rest) {
		trimmed := strings.TrimSpace(line)
		if hasAnyPrefix(trimmed, appendices) {
			break
		}
		isExcerpt := strings.HasPrefix(line, " ") && (inSchema || isNumberedSource(trimmed))
		if !isExcerpt && !hasAnyPrefix(trimmed, asides) && strings.Trim(trimmed, "^~") != "" {
			kept.WriteString(line)
		}
		inSchema = inSchema || strings.HasPrefix(line, "Failed validating ")
	}
	return kept.String()
}

// isNumberedSource spots the lines of code that Prisma shows around a failed call.
func isNumberedSource(line string) bool {
	digits := span(line, isDigit)
	return digits > 0 && (digits == len(line) || line[digits] == ' ' && strings.ContainsAny(line, "(){}=;"))
}

// withoutJacksonSource drops " at [Source: ...; line: 1, column: 9]", which can quote the whole body.
// The reference chain after it stays, since it names the field.
func withoutJacksonSource(text string) string {
	head, source, found := strings.Cut(text, " at [Source: ")
	if !found {
		return text
	}
	const chain = " (through reference chain: "
	head = strings.TrimSpace(head)
	if i := strings.LastIndex(source, chain); i >= 0 {
		return head + source[i:]
	}
	return head
}
