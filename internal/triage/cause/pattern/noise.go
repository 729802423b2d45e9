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
	inlineAppendices = []string{" (SQL: ", " (Connection: ", ", full error: ", " DETAIL: ", " Detail: Key ", " Detail: Failing row", ", next: ", ", inst: "}
	// asides are single lines that say nothing of the cause.
	asides = []string{"For further information visit ", "Position: ", "RequestId:", "Time:", "→ "}
)

// withoutNoise drops the lines and endings that libraries add to an error for the sake of debugging
// one message: its SQL and parameters, an excerpt of the source, the place in the input.
func withoutNoise(text string) string {
	text = withoutStatement(withoutExcerpt(withoutJacksonSource(text)))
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
		rest = rest[len(line):]
		if hasAnyPrefix(trimmed, appendices) {
			break
		}
		isExcerpt := strings.HasPrefix(line, " ") && (inSchema || isNumberedSource(trimmed)) || strings.HasPrefix(strings.TrimLeft(rest, " ~"), "^")
		if !isExcerpt && !hasAnyPrefix(trimmed, asides) && strings.Trim(trimmed, "^~") != "" {
			kept.WriteString(withoutPydanticInput(line))
		}
		inSchema = inSchema || strings.HasPrefix(line, "Failed validating ")
	}
	return withoutRepeats(kept.String())
}

// withoutExcerpt drops the piece of the body that the JSON parsers of Node and Ruby quote. It is cut
// at any byte and its own quotes are not escaped, so no rule for quotations could find its end.
func withoutExcerpt(text string) string {
	const node, ruby = " is not valid JSON", "unexpected token at "
	if head, _, found := strings.Cut(text, "Unexpected token '"); found && strings.HasSuffix(text, node) {
		return head + "Unexpected token " + Placeholder + node
	}
	if head, _, found := strings.Cut(text, ruby+"'"); found {
		return head + ruby + Placeholder
	}
	return text
}

// withoutStatement drops the SQL that Knex puts before the driver's error. Its columns and rows vary with the message.
func withoutStatement(text string) string {
	if !hasAnyPrefix(text, []string{"insert into ", "update ", "select ", "delete from "}) {
		return text
	}
	i := strings.LastIndex(text, " - ")
	if i < 0 || !strings.ContainsAny(text[:i], "\"`") {
		return text
	}
	return text[i+len(" - "):]
}

// withoutPydanticInput drops "[type=missing, input_value={'id': 7, ...}, input_type=dict]", for the same reason.
func withoutPydanticInput(line string) string {
	if head, details, found := strings.Cut(line, " [type="); found && strings.Contains(details, "input_value=") {
		return head + "\n"
	}
	return line
}

// withoutRepeats keeps one of the findings that differ only in an index, as a validator's do for
// each item of a list. Otherwise the length of the list would split the cause. A finding is a line
// with those that are indented under it.
func withoutRepeats(text string) string {
	if strings.ContainsAny(text, "{}") {
		return text // A payload needs all its lines.
	}
	var kept, finding strings.Builder
	seen := map[string]bool{}
	finish := func() {
		key := withoutIndexes(strings.TrimSpace(finding.String()))
		if !seen[key] {
			kept.WriteString(finding.String())
		}
		seen[key] = true
		finding.Reset()
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "  ") {
			finish()
		}
		finding.WriteString(line)
	}
	finish()
	return kept.String()
}

// withoutIndexes turns items.3.sku and Items[3].Sku into the same text for every item.
func withoutIndexes(text string) string {
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		isIndex := isDigit(text[i]) && len(out) > 0 && strings.IndexByte(".[ ", out[len(out)-1]) >= 0
		if !isIndex {
			out = append(out, text[i])
		}
	}
	return string(out)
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
