package pattern

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
)

// code writes a number that says which error this is, and not which message had it.
func (m *masker) code(c *cursor, word string) int {
	rest := c.rest()
	if !isDigit(word[len(word)-1]) && !isDigit(word[0]) {
		return 0
	}
	after := rest[len(word):]
	switch {
	case strings.HasPrefix(after, ".") && len(after) > 1 && isDigit(after[1]):
		// The first line of a long SMTP answer has a hyphen after its status: 550-5.1.1.
		basic := word[:strings.IndexByte(word, '-')+1]
		enhanced := mailStatus(rest[len(basic):])
		if enhanced == "" || len(basic) != len("550-") && !m.recent[0].is(code|coding|answering) && len(m.out) > 0 {
			return 0
		}
		word = basic + enhanced
	case m.isStatus(c, word, after):
		m.afterStatus = true
	case c.previous() == '(' && m.recent[0].is(typeName) && c.at > 1 && c.text[c.at-2] != ' ' && isDigit(word[0]):
		word = rest[:span(rest, func(b byte) bool { return isDigit(b) || b == ',' })] // numeric(10,2)
	case servicePorts[word] && (c.previous() == ':' || m.endsWith("port ")):
	case !m.isErrorCode(c, word, after):
		return 0
	}
	m.keep(word)
	m.remember(code)
	return len(word)
}

// servicePorts say which kind of server could not be reached, where its address is masked.
var servicePorts = wordSet("1433 1521 3306 5432 5671 5672 6379 9042 9092 9200 11211 27017")

var mailFailures = wordSet("450 452 454 455 521 530 534 535 550 551 552 553 554")

// mailStatus returns the enhanced status of SMTP that s starts with, such as 5.1.1, or "".
func mailStatus(s string) string {
	status := strings.TrimRight(s[:span(s, func(b byte) bool { return isDigit(b) || b == '.' })], ".")
	if !startsWithAny(status, "245") || strings.IndexByte(status, '.') != 1 || strings.Count(status, ".") != 2 {
		return ""
	}
	return status
}

// isStatus reports whether a word is the status of an HTTP or SMTP answer.
func (m *masker) isStatus(c *cursor, word, after string) bool {
	if len(word) != 3 || !startsWithAny(word, "345") || isQuantity(after) {
		return false
	}
	status, err := strconv.Atoi(word)
	if err != nil {
		return false
	}
	phrase, next := http.StatusText(status), strings.TrimLeft(after, " :()[]-,")
	switch {
	case m.endsWith("HTTP/" + Placeholder + " "), mailStatus(next) != "":
		return true
	case m.recent[0].is(answering) && m.recent[0].is(coding), bytes.HasSuffix(bytes.ToLower(m.out[max(len(m.out)-5, 0):]), []byte("http ")):
		return true
	case status >= 400 && len(bytes.Trim(m.out, "([ ")) == 0:
		return (phrase != "" || mailFailures[word] && after != "") && !hasAnyPrefix(after, aboutAValue)
	case phrase == "":
		return mailFailures[word] && m.recent[0].is(answering) && strings.HasPrefix(after, " ")
	case startsWithPhrase(next, phrase), endsWithPhrase(c.text[:c.at], phrase):
		return true
	case hasAnyPrefix(next, []string{"Client Error", "Server Error", "from ", "response", "status", "error"}):
		return status >= 400 && !m.recent[0].is(introducing)
	}
	// After a URL it is the answer to that request.
	afterRequest := m.recent[0].is(httpMethod) && c.previous() == ' '
	return status >= 400 && (m.recent[0].is(answering) || m.recent[0].is(preposition) && m.recent[1].is(answering) || afterRequest)
}

// startsWithPhrase finds a status's phrase however it is spelt: Not Found, NotFound, NOT_FOUND.
func startsWithPhrase(text, phrase string) bool {
	return strings.HasPrefix(squeezed(text[:min(len(text), len(phrase))]), squeezed(phrase))
}

// endsWithPhrase is for a status in brackets after its phrase. Without them, "not found: 404" could be an id.
func endsWithPhrase(text, phrase string) bool {
	text, bracketed := strings.CutSuffix(text, " (")
	return bracketed && strings.HasSuffix(squeezed(text[max(len(text)-len(phrase), 0):]), squeezed(phrase))
}

var separators = strings.NewReplacer(" ", "", "_", "")

func squeezed(phrase string) string { return strings.ToLower(separators.Replace(phrase)) }

func isQuantity(after string) bool {
	after, spaced := strings.CutPrefix(after, " ")
	word := after[:span(after, isLetter)]
	return spaced && (word == "validation" || roleOf(word).is(unit) || word != "errors" && strings.HasSuffix(word, "s") && roleOf(word[:len(word)-1]).is(counted))
}

// codePrefixes start the error codes of common products, and the ones that applications make up.
var codePrefixes = wordSet("E ERR ERROR ORA PLS TNS DPY NJS SQL HV HHH IDX AADSTS HTTP PGRST")

// grpcStatuses follow their numbers in Node: 5 NOT_FOUND: no such order.
var grpcStatuses = []string{
	" CANCELLED:", " UNKNOWN:", " INVALID_ARGUMENT:", " DEADLINE_EXCEEDED:", " NOT_FOUND:", " ALREADY_EXISTS:", " PERMISSION_DENIED:",
	" RESOURCE_EXHAUSTED:", " FAILED_PRECONDITION:", " ABORTED:", " OUT_OF_RANGE:", " UNIMPLEMENTED:", " INTERNAL:", " UNAVAILABLE:",
	" DATA_LOSS:", " UNAUTHENTICATED:",
}

func (m *masker) isErrorCode(c *cursor, word, after string) bool {
	const longestNumber = 7
	last := m.recent[0]
	prefix := word[:span(word, isUpper)]
	digits := strings.TrimLeft(word[len(prefix):], "-_")
	isNumbered := consistsOf(digits, isDigit) && len(digits) <= longestNumber
	opens := len(bytes.Trim(m.out, "([ ")) == 0
	switch {
	case isQuantity(after):
		return false
	case prefix != "" && isNumbered && len(digits) >= 3 && codePrefixes[prefix] && !last.is(introducing):
		return true
	case len(word) == 10 && (strings.HasPrefix(word, "0x8") || strings.HasPrefix(word, "0xC")):
		return last.is(coding|telling) || c.previous() == '('
	case c.afterColon() && len(word) == 4 && m.hasSaid("SQLSTATE[") && bytes.Count(m.out, []byte(": ")) <= 3:
		return isNumbered && startsWithAny(after, " ") // PDO has the driver's code after the state.
	case last.is(coding) && last.is(telling):
		// A number after "error" is a code unless a colon makes it the start of the error's text.
		return (isNumbered || isSQLState(word)) && (!c.afterColon() || startsWithAny(after, ":") || prefix != "")
	case last.is(coding):
		return isNumbered || isSQLState(word) || len(word) <= 12 && prefix != ""
	case last.is(code) && m.endsWith("] ") && strings.HasPrefix(strings.TrimPrefix(after, " "), ":"):
		return isNumbered // [HTTP 400] 21610: unsubscribed
	case last.is(code) && c.previous() == '(':
		return isSQLState(word) // Error 1062 (23000)
	case opens && c.previous() == '(':
		return isNumbered && prefix == "" && startsWithAny(after, ",") // (1062, "Duplicate entry")
	case opens && len(word) <= 2 && isNumbered && hasAnyPrefix(after, grpcStatuses):
		return true
	case opens && c.previous() == '[':
		return isNumbered && prefix != "" && len(digits) <= 4 && !strings.Contains(word, "-")
	case opens && startsWithAny(after, ":"):
		return isSQLState(word) || prefix == "P" && len(digits) == 4
	}
	return false
}

// sqlStateClasses are the first two characters of the standard's error states, and of PostgreSQL's own.
const sqlStateClasses = "08 0A 21 22 23 25 28 3D 3F 40 42 53 54 55 57 58 HY P0 XX"

func isSQLState(word string) bool {
	return len(word) == 5 && consistsOf(word, func(b byte) bool { return isDigit(b) || isUpper(b) }) &&
		strings.Contains(sqlStateClasses, word[:2]) && startsWithAny(word[2:], "015678PSVT")
}
