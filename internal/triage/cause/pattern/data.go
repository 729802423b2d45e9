package pattern

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unsafe"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
)

// Data is the body of the message that an error is about, as JSON, XML or plain text. It may be nil.
//
// Nothing in the form of MUG-RED or jose_n says that it varies. But if the body has it as a value,
// the error only repeats it, and the next message's error will have another.
type Data []byte

const (
	// These bound the work for one message.
	maxData, maxSearched, mostValues = 64 << 10, 4 << 10, 32
	shortestValue, longestValue      = 2, 200
)

// values yields the body's texts, each with the name of its field where that is known. They are parts of the body.
func (d Data) values() iter.Seq2[string, string] {
	return func(yield func(field, value string) bool) {
		body := bytes.TrimSpace(d[:min(len(d), maxData)])
		switch text := view(body); {
		case startsWithAny(text, `{["`):
			jsonValues(body, yield)
		case startsWithAny(text, "<"):
			for element := range strings.SplitSeq(text[1:], "<") {
				tag, content, _ := strings.Cut(element, ">")
				if !yield(tag, strings.TrimSpace(content)) {
					return
				}
			}
		default:
			yield("", text)
		}
	}
}

func jsonValues(body []byte, yield func(field, value string) bool) (more bool) {
	field := ""
	for scanner := jsontext.NewScanner(body); scanner.Peek() != 0; {
		if scanner.Peek() != '"' {
			scanner.Enter()
			continue
		}
		text := scanner.Text()
		rest := view(body[scanner.Offset():])
		switch {
		case strings.HasPrefix(rest[span(rest, isSpace):], ":"):
			field = view(text)
		case bytes.HasPrefix(text, []byte(`{"`)): // A document in a string, as many envelopes have.
			if !jsonValues(text, yield) {
				return false
			}
		case !yield(field, view(text)):
			return false
		}
	}
	return true
}

// view saves a copy of each value. Nothing writes to a body once it is read.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// programFields hold words of the program, and not data: which code is to run, what it is to call, and
// why it failed before. "No handler for refund" and "no handler for cancel" need two fixes.
var programFields = wordSet(`type @type $type event eventtype eventname messagetype kind action command op operation method task taskname job
	actorname displayname class handler queue queuename service provider gateway field column table
	error errors errorcode errortype errormessage exception traceback`)

func isData(field string) bool { return !programFields[plainKey(field)] }

// in returns the values that occur in a text, longest first. Numbers are left out: they are masked
// anyway, unless they are a status or a code.
func (d Data) in(text string) (found []string) {
	text = text[:min(len(text), maxSearched)]
	for field, value := range d.values() {
		if len(value) < shortestValue || len(value) > longestValue || !strings.Contains(text, value) {
			continue
		}
		if !consistsOf(value, isDigit) && isData(field) && !slices.Contains(found, value) {
			found = append(found, value)
		}
		if len(found) == mostValues {
			break
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

var (
	// customerFields say whose message it is. A customer can have a host or a path of its own.
	customerFields = wordSet("tenant customer merchant shop store account org organization organisation company workspace subdomain user")
	// recordFields describe a person or a purchase, and so never say which service to call.
	recordFields = wordSet("id name first last full login recipient sender owner author title city country currency locale sku product item coupon")
)

// hasCustomer reports whether the body gives a word as the name of a tenant or a customer.
func (d Data) hasCustomer(word string) bool { return d.hasUnder(word, customerFields) }

// hasUnder reports whether a word is the value of one of the fields, or of such a field's id or name.
func (d Data) hasUnder(word string, fields map[string]bool) bool {
	for field, value := range d.values() {
		if !strings.EqualFold(value, word) {
			continue
		}
		key := plainKey(field)
		for _, ending := range [...]string{"", "id", "name", "slug", "code", "key"} {
			if stem, ends := strings.CutSuffix(key, ending); ends && (fields[stem] || stem == "" && fields[plainKey(d.objectOf(value))]) {
				return true
			}
		}
	}
	return false
}

// objectOf is the key of the JSON object that opens last before a value: the tenant of "tenant":{"name":"acme"}.
func (d Data) objectOf(value string) string {
	before, _, _ := strings.Cut(view(d[:min(len(d), maxData)]), `"`+value+`"`)
	before = strings.TrimRight(before[:max(strings.LastIndexByte(before, '{'), 0)], "\": \t\r\n")
	return before[strings.LastIndexByte(before, '"')+1:]
}

// keepsAsService reports whether a word that would be masked stays, since it may say which service
// failed. Where the host is known only its own words do. Elsewhere any plain name may, unless the
// body shows it to be a customer's or a record's.
func (m *masker) keepsAsService(word string) bool {
	switch {
	case !isPlainName(word):
		return false
	case m.called == nil:
		m.hidName = true
		return false
	case m.called.IsDistinct() && !slices.Contains(strings.Split(m.called.Name, "."), word) && word != m.called.Route:
		return false
	}
	return !m.data.hasCustomer(word) && !m.data.hasUnder(word, recordFields)
}

// hasHost reports whether the message itself says where to connect: by a host, a URL or an e-mail address.
func (d Data) hasHost(host string) bool {
	for field, value := range d.values() {
		before, after, found := strings.Cut(value, host)
		isWhole := found && (before == "" || hasAnySuffix(before, []string{"//", "@"})) && (after == "" || startsWithAny(after, ":/?"))
		if isWhole && strings.Contains(host, ".") && isData(field) {
			return true
		}
	}
	return false
}

// bodyValue writes a value of the body that stands in the text as whole words, without quotes.
func (m *masker) bodyValue(c *cursor) int {
	if len(m.values) == 0 || inWord(c.previous()) || c.previous() >= 0x80 {
		return 0
	}
	rest := c.rest()
	for _, found := range m.values {
		after, starts := strings.CutPrefix(rest, found)
		if !starts || after != "" && (inWord(after[0]) || after[0] >= 0x80) || m.isProse(c, found, after) || m.keepsAsService(found) {
			continue
		}
		m.variable()
		m.remember(value)
		return len(found)
	}
	return 0
}

// isProse reports whether a word would be in the error whatever the body had, as "failed" would be in
// "charge failed" beside a status of failed.
func (m *masker) isProse(c *cursor, word, after string) bool {
	isPartOfName := c.previous() == '.' || len(after) > 1 && after[0] == '.' && isLetter(after[1]) || strings.HasPrefix(after, "://")
	switch {
	case isPartOfName && !strings.Contains(word, "."), m.recent[0].is(schemaNaming), hasAnyPrefix(after, onlyAboutAName):
		return true
	case len(word) == len(c.text) && len(m.out) == 0:
		return true // All of the error, which the consumer has noted in the body.
	case consistsOf(word, isUpper) && len(word) <= 3:
		return roleOf(word).is(httpMethod | answering | term)
	case roleOf(word)&^(unit|calendar) != 0:
		return !m.endsWith("convert ") && !m.endsWith("parse ")
	}
	return outcomes[strings.ToLower(word)] && !m.recent[0].is(naming|complaining) && !m.endsWith("from ")
}

// outcomes are as common in an error's own words as they are in a status.
var outcomes = wordSet(`rejected declined refused denied expired blocked locked closed disabled suspended exceeded unavailable unauthorized
	forbidden aborted deleted valid available active`)

// isQuotedValue reports whether a quotation is a value of the body. One that the words around it show
// to be a name stays, and so does a common name of a field where it is all of the text, as in a KeyError.
func (m *masker) isQuotedValue(c *cursor, inside, after string) bool {
	if !slices.Contains(m.values, inside) || m.recent[0].is(schemaNaming) || hasAnyPrefix(after, onlyAboutAName) || isAttachedIndex(c) {
		return false
	}
	return len(inside)+len(`''`) < len(c.text) || roleOf(inside)&^(unit|calendar) == 0
}
