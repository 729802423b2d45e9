// Package pattern turns the text of an error into what all errors of its kind have in common: the
// same text, with <*> for each value that differs from one message to the next.
//
// It sees one message at a time, so it goes by the form of a value, by the words around it, and by
// whether the message's body has it. Where those leave doubt it keeps the text. A cause that is split
// in two costs the operator a second replay, but two causes that are merged send messages that
// will fail again.
//
// It runs on every message of a scan, and so is a scanner and not a list of regular expressions.
package pattern

import (
	"bytes"
	"slices"
	"strings"
)

// Placeholder is the same for all values, since a hex id can by chance look like a number.
const Placeholder = "<*>"

const (
	// maxInput and maxOutput bound the work for one error. The input's limit is the larger, since an
	// echoed payload can stand before the words that matter.
	maxInput  = 256 << 10
	maxOutput = 4 << 10
	// maxNesting is how deep quotations and payloads are looked into.
	maxNesting = 4
)

// Of returns the pattern of an error's text, on one line.
func Of(text string, data Data) string { return Read(text, data).Pattern }

// Reading is the pattern of a text, and what was met in making it.
type Reading struct {
	Pattern string
	// HasStatus means that the text has the status of a server's answer.
	HasStatus bool
	// HidName means that a plain name was masked. Unless one was, OfCall gives the same pattern.
	HidName bool
}

// Read is Of, with what it met on the way.
func Read(text string, data Data) Reading { return read(text, data, nil) }

// OfCall is Of for an error of a call to a service. It keeps the words that may name that service,
// though they are in quotes or the body has them too.
func OfCall(text string, data Data, called Service) string { return read(text, data, &called).Pattern }

func read(text string, data Data, called *Service) Reading {
	m := masker{out: make([]byte, 0, min(len(text), 256)), data: data, values: data.in(text), called: called}
	m.text(withoutNoise(text[:min(len(text), maxInput)]))
	return Reading{strings.ToValidUTF8(string(bytes.TrimSpace(m.out)), ""), m.afterStatus, m.hidName}
}

// OfName returns the pattern of a field's path, which loses only its indexes and ids.
func OfName(name string) string {
	var m masker
	m.name(name, true)
	return strings.ToValidUTF8(string(m.out), "")
}

// masker writes the pattern of a text while it reads it from left to right.
type masker struct {
	out []byte
	// recent has the roles of the last words, nearest first. They say what the next value is.
	recent [3]role
	// afterStatus means that an HTTP status has been met, so that a payload is a server's answer.
	afterStatus bool
	nesting     int
	data        Data
	// values are those of the data that occur in the text, longest first.
	values []string
	// called is what is known of the service, if the text is about a call that failed.
	called  *Service
	hidName bool
}

// cursor is a place in a text.
type cursor struct {
	text string
	at   int
	// unclosed has the quotation marks that are known not to be closed anywhere after this place.
	unclosed string
}

func (c *cursor) rest() string { return c.text[c.at:] }

// previous is the byte before the cursor. The start of the text counts as a space.
func (c *cursor) previous() byte {
	if c.at == 0 {
		return ' '
	}
	return c.text[c.at-1]
}

// afterColon reports whether the cursor stands after ": ".
func (c *cursor) afterColon() bool { return strings.HasSuffix(c.text[:c.at], ": ") }

func (m *masker) text(text string) {
	if m.nesting == maxNesting {
		m.variable()
		return
	}
	m.nesting++
	for c := (cursor{text: text}); c.at < len(text) && len(m.out) < maxOutput; {
		c.at += m.token(&c)
	}
	m.nesting--
}

// token writes whatever starts at the cursor, and returns its length in the text. So do the
// methods that it calls, which return 0 and write nothing if the text is not of their form.
func (m *masker) token(c *cursor) (length int) {
	if length = m.bodyValue(c); length > 0 {
		return length
	}
	rest := c.rest()
	switch b := rest[0]; {
	case isSpace(b):
		if len(m.out) > 0 && m.out[len(m.out)-1] != ' ' {
			m.out = append(m.out, ' ')
		}
		return 1
	case b == '{' || b == '[' || b == '(':
		length = m.payload(c)
	case b == '=' && m.afterVariable() && c.previous() != ' ' && (len(rest) == 1 || startsWithAny(rest[1:], "=,;) \n")):
		return 1 // The padding of base64.
	case b == '>' && c.previous() == '-' && m.endsWith(Placeholder):
		return 1 // The arrow between the two ends of a connection.
	case b == ':' && c.previous() == ' ' && strings.HasPrefix(rest, "::") && bareIPv6Length(rest) > 0:
		return len("::") // The zeros that an IPv6 address starts with.
	case b == '<':
		length = m.markup(c)
	case b == '/' && m.recent[0].is(formatting):
		length = m.regularExpression(c)
	case b == '/' || b == '\\' || b == '~' || b == '.':
		length = m.path(c)
	case inWord(b):
		length = m.address(c)
		if length == 0 {
			length = m.word(c)
		}
	case b >= 0x80:
		length = m.quotation(c)
		if length == 0 {
			length = m.address(c)
		}
	default:
		length = m.quotation(c)
	}
	if length > 0 {
		return length
	}
	if b := rest[0]; b == '.' && startsWithAny(rest[1:], " \n\r") || b == ';' {
		m.recent = [3]role{} // A new sentence owes nothing to the last.
	}
	m.out = append(m.out, rest[0])
	return 1
}

func (m *masker) keep(text string) { m.out = append(m.out, text...) }

// variable writes a placeholder. Neighbours merge, so that a date, an address or a list of any
// length is one placeholder.
func (m *masker) variable() {
	for _, sign := range [...]string{"$", "€", "£", "¥"} {
		m.out = bytes.TrimSuffix(m.out, []byte(sign))
	}
	if joined := bytes.TrimRight(m.out, " .,:/"); bytes.HasSuffix(joined, []byte(Placeholder)) {
		m.out = joined
		return
	}
	m.keep(Placeholder)
}

// afterVariable reports whether the last thing written, but for a space, is a placeholder.
func (m *masker) afterVariable() bool {
	return bytes.HasSuffix(bytes.TrimSuffix(m.out, []byte(" ")), []byte(Placeholder))
}

func (m *masker) endsWith(text string) bool { return bytes.HasSuffix(m.out, []byte(text)) }

// hasSaid reports whether any of the phrases has been written so far.
func (m *masker) hasSaid(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(m.out, []byte(phrase)) })
}

func (m *masker) remember(r role) { m.recent = [3]role{r, m.recent[0], m.recent[1]} }

func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }
func isLower(b byte) bool  { return b >= 'a' && b <= 'z' }
func isLetter(b byte) bool { return isLower(b) || isUpper(b) }
func isSpace(b byte) bool  { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func inWord(b byte) bool { return isLetter(b) || isDigit(b) || b == '-' || b == '_' || b == '+' }

func isHexDigit(b byte) bool { return isDigit(b) || b|0x20 >= 'a' && b|0x20 <= 'f' }

// span is the length of the run of bytes at the start of s that pass a test.
func span(s string, test func(byte) bool) int {
	for i := range len(s) {
		if !test(s[i]) {
			return i
		}
	}
	return len(s)
}

// consistsOf reports whether s is not empty, and all its bytes pass a test.
func consistsOf(s string, test func(byte) bool) bool { return s != "" && span(s, test) == len(s) }

func startsWithAny(s, set string) bool { return s != "" && strings.IndexByte(set, s[0]) >= 0 }

func hasAnyPrefix(s string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
