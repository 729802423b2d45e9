package pattern

import (
	"net/http"
	"strconv"
	"strings"
)

// quotationMarks pairs each opening mark with those that can close it. Ruby closes a backquote with an apostrophe.
var quotationMarks = []struct {
	opening string
	closing []string
}{
	{`"`, []string{`"`}}, {"'", []string{"'"}}, {"`", []string{"`", "'"}},
	{"“", []string{"”"}}, {"‘", []string{"’"}}, {"„", []string{"“"}}, {"«", []string{"»"}}, {"»", []string{"«"}}, {"「", []string{"」"}},
}

// quotation writes quoted text, which is a name, an error of its own, or data. Data loses its
// quotes too, so that a list of any length is one placeholder.
func (m *masker) quotation(c *cursor) int {
	rest := c.rest()
	opening, inside, closing := cutQuotation(c)
	if closing == "" {
		return 0
	}
	length := len(opening) + len(inside) + len(closing)
	after := rest[length:]
	around := m.recent
	switch {
	case m.isQuotedValue(c, inside, after):
		m.quotedData(rest[:length], inside)
	case m.isQuotedFormat(inside):
		m.keep(rest[:length])
	case hasAnyPrefix(after, aboutAValue) && !m.recent[0].is(schemaNaming):
		m.variable()
	case m.isQuotedError(c, inside, after):
		m.keep(opening)
		m.text(inside)
		m.keep(closing)
	case m.isQuotedName(c, inside, after):
		m.keep(opening)
		m.name(inside, m.recent[0].is(schemaNaming) || hasAnyPrefix(after, onlyAboutAName) || isQualified(c, after))
		m.keep(closing)
	default:
		m.quotedData(rest[:length], inside)
	}
	// The word before a list speaks for all its items, and the word before a URL for what follows it.
	m.recent = around
	if !hasAnyPrefix(after, []string{",", " (", " and ", " or ", ".`", `."`}) {
		m.remember(0)
	}
	if strings.Contains(inside, "://") {
		m.remember(httpMethod)
	} else if strings.HasSuffix(c.text[:c.at], "Command '[") {
		m.remember(introducing) // After the program come its arguments.
	}
	return length
}

// quotedData masks a quotation, unless it may name the service that failed and no word says that it is data.
func (m *masker) quotedData(quotation, inside string) {
	isData := m.recent[0].is(introducing|keyed) || m.hasSaid("password", "Password", "secret", "Secret", "credential", "passphrase")
	if !isData && m.keepsAsService(inside) {
		m.keep(quotation)
	} else {
		m.variable()
	}
}

// cutQuotation finds the quotation at the cursor. The closing mark is "" if there is none.
func cutQuotation(c *cursor) (opening, inside, closing string) {
	rest := c.rest()
	afterPrefix := c.at > 0 && isLiteralPrefix(c.text[c.at-1:c.at]) && (c.at == 1 || !inWord(c.text[c.at-2]))
	if previous := c.previous(); (isLetter(previous) || isDigit(previous)) && !afterPrefix {
		return "", "", "" // An apostrophe, or the end of something.
	}
	for _, marks := range quotationMarks {
		body, opens := strings.CutPrefix(rest, marks.opening)
		if !opens || strings.Contains(c.unclosed, marks.opening) {
			continue
		}
		if isQuotedPayload(rest) {
			return "", "", ""
		}
		for i := 0; i < len(body); i++ {
			if body[i] == '\\' && startsWithAny(body[i+1:], `"'\`) {
				i++
				continue
			}
			for _, mark := range marks.closing {
				if after, closes := strings.CutPrefix(body[i:], mark); closes && (after == "" || !isLetter(after[0]) && !isDigit(after[0])) {
					return marks.opening, body[:i], mark
				}
			}
		}
		c.unclosed += marks.opening
	}
	return "", "", ""
}

// isQuotedPayload spots a payload that was put in quotes without escaping its own: "{"id":7}".
func isQuotedPayload(s string) bool {
	inside := strings.TrimLeft(s[1:], "{[")
	opensAgain := len(inside) > 1 && inside[0] == s[0] && inWord(inside[1])
	return len(inside) < len(s)-1 && (opensAgain || strings.HasPrefix(inside, "<EOL>"))
}

// longestFormat bounds what is kept as it stands.
const longestFormat = 200

// isQuotedFormat reports whether a quotation is a regular expression or the layout of a date. The
// program has those, so their digits are the same for every message.
func (m *masker) isQuotedFormat(inside string) bool {
	if m.endsWith("parsing time " + Placeholder + " as ") {
		return len(inside) <= longestFormat
	}
	hasSyntax := strings.HasPrefix(inside, "^") || strings.HasPrefix(inside, "%") || strings.Contains(inside, `\d`) ||
		strings.Contains(inside, "]+") || strings.Contains(inside, "]{") || strings.Contains(inside, "yyyy")
	return m.recent[0].is(formatting) && hasSyntax && len(inside) <= longestFormat
}

// regularExpression writes one that stands between slashes, as in JavaScript and Ruby.
func (m *masker) regularExpression(c *cursor) int {
	line, _, _ := strings.Cut(c.rest()[:min(len(c.rest()), longestFormat)], "\n")
	for end := 1; end < len(line); end++ {
		switch {
		case line[end] == '\\':
			end++
		case line[end] == '/' && strings.ContainsAny(line[:end], `^$[\+*`):
			m.keep(line[:end+1])
			m.remember(0)
			return end + 1
		}
	}
	return m.path(c)
}

// isQuotedError reports whether a quotation is text to be read like the error around it: another
// error's sentence, a server's answer, or a URL.
func (m *masker) isQuotedError(c *cursor, inside, after string) bool {
	last, words := m.recent[0], strings.Count(inside, " ")+1
	opens := strings.Trim(string(m.out[:min(len(m.out), 4)]), "([ ") == ""
	switch {
	case strings.HasPrefix(inside, "http") && strings.Contains(inside, "://") && !last.is(literal):
		return true
	case last.is(telling | code):
		return words > 1 || len(after) < 2 || after[0] != ' ' || !isLower(after[1]) // Not the subject of a sentence.
	case m.afterStatus && c.afterColon() && !last.is(literal|party), startsWithStatus(inside):
		return true
	case last.is(introducing):
		return false
	}
	return words >= 5 || opens && words >= 2 && len(m.out) > 0
}

func startsWithStatus(text string) bool {
	number, phrase, _ := strings.Cut(text, " ")
	status, err := strconv.Atoi(number)
	return err == nil && phrase != "" && strings.EqualFold(phrase, http.StatusText(status))
}

// isQuotedName reports whether a quotation is a name in the program or its schema. The words around
// it decide, and where they say nothing its form does.
func (m *masker) isQuotedName(c *cursor, inside, after string) bool {
	const longest = 200
	last := m.recent[0]
	switch {
	case inside == "" || len(inside) > longest || strings.Contains(inside, "@") && inside[0] != '@':
		return false
	case startsWithAny(inside, "{["):
		return last.is(naming) && len(inside) <= len("[]=") // A token that a parser expected, or Ruby's index method.
	case last.is(schemaNaming), hasAnyPrefix(after, onlyAboutAName), isAttachedIndex(c), isQualified(c, after), isClassName(inside):
		return true
	case c.afterColon() && (last.is(value) || m.hasSaid("invalid input", "invalid value", "[Errno ")) && !hasAnyPrefix(after, aboutAName):
		return false // invalid literal for int() with base 10: 'n_a'
	case last.is(coding):
		return true
	case last.is(introducing) && !last.is(naming):
		return c.afterColon() && last.is(capitalised) && hasAnyPrefix(after, aboutAName) || m.endsWith("import name ")
	case hasAnyPrefix(after, aboutAName), last.is(complaining) && len(inside) > 1 && !c.afterColon():
		return true
	case last.is(typeName) && !last.is(naming):
		return roleOf(inside) != 0 && !c.afterColon() // could not convert string to float: 'n_a'
	case last.is(naming):
		return !strings.Contains(inside, "/") || strings.Count(inside, "/") == 1 && !hasFileExtension(inside)
	case len(inside)+2 == len(c.text):
		return true // All of the text, as in Python's KeyError.
	}
	return looksLikeCode(inside) || c.rest()[0] == '`' && !strings.Contains(inside, " ") && len(inside) > 1
}

// isAttachedIndex reports whether the quotation is a field in brackets after a name: Order["total"].
func isAttachedIndex(c *cursor) bool {
	return c.previous() == '[' && c.at > 1 && (inWord(c.text[c.at-2]) || c.text[c.at-2] == ']')
}

// isClassName spots a class with its package, such as com.shop.Order. It takes two dots, since j.Doe is a person.
func isClassName(text string) bool {
	class, _ := lastLabel(text)
	isDotted := strings.Count(text, ".") >= 2 && consistsOf(text, func(b byte) bool { return isLetter(b) || b == '.' || b == '$' })
	return isDotted && len(class) > 1 && isUpper(class[0]) && isLower(class[1])
}

// looksLikeCode reports whether text is a word of the trade, or has the form of an identifier that a
// programmer made up.
func looksLikeCode(text string) bool {
	if roleOf(text)&^(unit|calendar|filler) != 0 || consistsOf(text, isLetter) && isOrdinaryForm(strings.ToLower(text)) {
		return true
	}
	if !isLetter(text[0]) && !startsWithAny(text, "_$") || strings.Contains(text, "/") {
		return false
	}
	if strings.Contains(text, " ") {
		return strings.Contains(text, "(") && strings.HasSuffix(text, ")") // A method's signature.
	}
	if strings.ContainsAny(text, `_.\(`) || strings.Contains(text, "::") {
		return true
	}
	for i := 1; i+1 < len(text); i++ {
		if isLower(text[i-1]) && isUpper(text[i]) && isLower(text[i+1]) && i > 2 {
			return true
		}
	}
	return false
}

// isQualified reports whether the quotation is a part of a name such as "SHOP"."ORDERS"."TOTAL".
func isQualified(c *cursor, after string) bool {
	mark := c.rest()[:1]
	return strings.HasPrefix(after, "."+mark) || strings.HasSuffix(c.text[:c.at], mark+".")
}

// name writes a name. Unless it is certain to be one, it can still have values in it, such as the
// index in items[3].sku or the id in a cache key.
func (m *masker) name(name string, certain bool) {
	isIdentifier := isLetter(name[0]) && consistsOf(name, func(b byte) bool { return inWord(b) || b == '.' }) && !hasIndex(name)
	switch {
	case m.recent[0].is(coding):
		m.text(name)
	case certain && isIdentifier && !consistsOf(name, isHexOrDash), isNumberedWord(name), certain && strings.HasPrefix(name, "./"):
		m.keep(name)
	default:
		m.recent = [3]role{}
		if certain && name[0] == '/' {
			m.remember(schemaNaming)
		}
		m.text(name)
	}
}

// hasIndex reports whether a dotted path has a number for a step, as items.3.sku does.
func hasIndex(path string) bool {
	for step := range strings.SplitSeq(path, ".") {
		if consistsOf(step, isDigit) {
			return true
		}
	}
	return false
}
