package pattern

import (
	"bytes"
	"slices"
	"strings"
)

// A payload is structured data inside an error: JSON, a Python dict, a Ruby hash, an object's
// toString, a row. Most are the message echoed back, and are masked whole. Some are the error
// itself, such as a server's answer or a validator's findings, and then a few of their fields are
// all that tells one cause from another.

// payload writes what stands in the brackets at the cursor, if that is data.
func (m *masker) payload(c *cursor) int {
	if !m.opensPayload(c) {
		return 0
	}
	rest := c.rest()
	payload := rest[:bracketLength(rest)]
	fields := errorFields(payload, m.afterStatus, m.announcesError())
	if len(fields) == 0 {
		m.variable()
		m.remember(value)
		return len(payload)
	}
	m.keep("{")
	for i, f := range m.written(fields) {
		if i > 0 {
			m.keep(", ")
		}
		m.keep(f)
	}
	m.keep("}")
	m.remember(0)
	return len(payload)
}

func (m *masker) opensPayload(c *cursor) bool {
	rest, last := c.rest(), m.recent[0]
	inside := strings.TrimLeft(rest[1:], " \r\n\t")
	afterName := inside[span(inside, inWord):]
	isRecord := len(afterName) < len(inside) && strings.HasPrefix(afterName, "=")
	introduced := last.is(introducing) && !last.is(naming|typeName) && (c.previous() == ' ' || m.endsWith("map"))
	switch rest[0] {
	case '{':
		return !strings.HasPrefix(afterName, "}") || inside == afterName // Not the {id} of a template.
	case '[':
		return startsWithAny(inside, "{") || isRecord || c.previous() == '=' || introduced
	}
	// A round bracket after a word is more often an aside than data.
	afterRow := slices.ContainsFunc([]string{"value is ", "values ", "VALUES ", "contains ", "value ", "string "}, func(words string) bool {
		return m.endsWith(words)
	})
	afterRow = afterRow && !hasAnyPrefix(inside, []string{"token ", "through reference chain"}) // Jackson's asides
	// A statement has as many rows and parameters as its batch has.
	isNextRow := (m.endsWith(Placeholder+",") || m.endsWith(Placeholder+", ")) && m.hasSaid("values ", "VALUES ")
	isParameters := hasAnyPrefix(inside, []string{"?,", "?)", "$1", "%s", "%(", ":1", "@p"})
	return c.previous() == '=' || afterRow || isNextRow || isParameters || isRecord && inWord(c.previous())
}

// announcesError reports whether a payload is all of the text, or follows a word such as "failed".
func (m *masker) announcesError() bool {
	isTheMessage := bytes.HasSuffix(bytes.TrimRight(m.out, ": "), []byte("essage"))
	return len(bytes.Trim(m.out, `"'([ `)) == 0 || m.opensRepr() || m.recent[0].is(telling|coding) && !isTheMessage
}

// opensRepr reports whether all so far is a class and a bracket, as Python's repr of an exception starts.
func (m *masker) opensRepr() bool {
	const longest = 80
	class, opens := bytes.CutSuffix(m.out, []byte("("))
	return opens && len(class) <= longest && consistsOf(string(class), isLetter) && isUpper(class[0])
}

// bracketLength measures up to the bracket that closes the first, or up to the "..." of a payload
// that was cut short, or else all of the text.
func bracketLength(s string) int {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		case '\\':
			i++
		case '"', '\'':
			if !inWord(s[i-1]) {
				i += max(stringLength(s[i:])-1, 0)
			}
		}
	}
	if cut := strings.LastIndex(s, "..."); cut >= 0 {
		return len(s) - len(strings.TrimPrefix(s[cut+len("..."):], ")")) // Guzzle writes "(truncated...)".
	}
	return len(s)
}

// stringLength measures the string literal that s starts with, or returns 0 if it does not end soon.
func stringLength(s string) int {
	const longest = 4096
	for i := 1; i < min(len(s), longest); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return i + 1
		}
	}
	return 0
}

// field is a key of a payload with its value, where that is a scalar or a list of them.
type field struct {
	key, value string
	purpose    purpose
	isList     bool
}

// purpose is what a field of an error is for.
type purpose uint8

const (
	unrelated purpose = iota
	// classifies is a code or a type, locates names the field at fault, and explains is a sentence.
	classifies
	locates
	explains
	// echoes holds the data that was refused.
	echoes
)

var purposes = func() map[string]purpose {
	all := map[string]purpose{}
	for p, keys := range map[purpose]string{
		classifies: "code errorcode statuscode status type errortype errno sqlstate codename keyword declinecode grpcstatus kind rule",
		locates:    "field path loc param property propertypath instancepath datapath missingproperty pointer constraint column",
		explains:   "error errors errormessage errordescription exception message msg detail details description title reason interpolatedmessage",
		echoes:     "input payload request value rejectedvalue invalidvalue target keyvalue",
	} {
		for key := range strings.FieldsSeq(keys) {
			all[key] = p
		}
	}
	return all
}()

func plainKey(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// errorFields returns the fields that describe an error, or none if the payload is just data.
// An order can have a type, a status and a description too, so those alone prove nothing.
func errorFields(payload string, isAnswer, announced bool) []field {
	fields := slices.DeleteFunc(readFields(payload), func(f field) bool {
		isRequestPath := plainKey(f.key) == "path" && strings.HasPrefix(f.value, "/")
		return f.purpose == unrelated && !f.isComplaint() || isRequestPath
	})
	has := func(keys ...string) bool {
		return slices.ContainsFunc(fields, func(f field) bool { return slices.Contains(keys, plainKey(f.key)) })
	}
	isError := has("error", "errors", "errorcode", "errortype", "errormessage", "statuscode", "propertypath") ||
		has("code") && has("message", "msg", "detail", "details", "description") || has("type") && has("reason") && !strings.HasPrefix(payload, "{")
	mayBeError := has("code", "message", "msg", "detail", "details") || slices.ContainsFunc(fields, field.isComplaint)
	if isError || isAnswer || announced && mayBeError {
		return fields
	}
	return nil
}

// isComplaint spots the list of sentences that validators give each field at fault: {"total": ["is required"]}.
func (f field) isComplaint() bool {
	return f.isList && slices.ContainsFunc(listItems(f.value), func(item string) bool { return strings.Contains(item, " ") })
}

// readFields finds "key: value" and "key=value" at any depth, whether or not they are in quotes.
func readFields(payload string) (fields []field) {
	const mostFields, longest = 64, 16 << 10
	rest := payload[:min(len(payload), longest)]
	if i := strings.IndexByte(rest, '"'); i > 0 && rest[i-1] == '\\' {
		rest = strings.NewReplacer(`\"`, `"`, `\n`, " ", `\\`, `\`).Replace(rest) // JSON inside a string
	}
	for rest != "" && len(fields) < mostFields {
		var key string
		key, rest = cutScalar(rest, inWord)
		separator := span(rest, func(b byte) bool { return b == ' ' || b == ':' || b == '=' || b == '>' })
		if key == "" || !strings.ContainsAny(rest[:separator], ":=") {
			continue
		}
		rest = rest[separator:]
		f := field{key: key, purpose: purposes[plainKey(key)]}
		inside := strings.TrimLeft(rest[min(len(rest), 1):], " \r\n\t")
		switch nested := startsWithAny(rest, "{[(") && !startsWithLabel(rest); {
		case nested && f.purpose == echoes:
			rest = rest[bracketLength(rest):]
		case nested && rest[0] != '{' && !startsWithAny(inside, "{]"):
			length := bracketLength(rest)
			f.value = strings.Trim(rest[:length], "[]() \r\n\t")
			f.isList = true
			rest = rest[length:]
		case !nested:
			f.value, rest = cutScalar(rest, func(b byte) bool { return b != ',' && b != '}' && b != '\n' && b != '{' })
			f.value = trimUnopened(f.value, rest)
		}
		if f.value != "" && f.purpose != echoes && f.value != "null" && f.value != "None" {
			fields = append(fields, f)
		}
	}
	return fields
}

// startsWithLabel tells a sentence such as "[order-7]: version conflict" from a list.
func startsWithLabel(s string) bool {
	return s[0] == '[' && strings.HasPrefix(s[1+span(s[1:], inWord):], "]: ")
}

// cutScalar cuts a string literal, or else a run of bytes that pass a test, or else one byte.
func cutScalar(s string, bare func(byte) bool) (scalar, rest string) {
	if startsWithAny(s, `"'`) {
		if length := stringLength(s); length > 0 {
			return s[1 : length-1], s[length:]
		}
	}
	length := span(s, bare)
	return s[:length], s[min(max(length, 1), len(s)):]
}

// trimUnopened takes the payload's own closing bracket off its last value.
func trimUnopened(value, rest string) string {
	if rest == "" && strings.Count(value, ")")+strings.Count(value, "]") > strings.Count(value, "(")+strings.Count(value, "[") {
		return value[:len(value)-1]
	}
	return value
}

// written returns the pattern of each field, sorted and without repeats, since a set of findings
// comes in any order.
func (m *masker) written(fields []field) []string {
	const most = 12
	written := make([]string, len(fields))
	for i, f := range fields {
		inner := masker{nesting: m.nesting, data: m.data, values: m.values}
		inner.name(f.key, false)
		inner.keep("=")
		inner.recent = [3]role{}
		value := strings.ReplaceAll(f.value, `\"`, `"`)
		if f.isList {
			value = strings.Join(listItems(value), " ")
		}
		switch f.purpose {
		case classifies:
			inner.values = nil
			inner.remember(coding | answering)
		case locates:
			inner.values = nil
			inner.remember(schemaNaming)
		default:
			inner.remember(answering)
		}
		inner.text(value)
		written[i] = string(inner.out)
	}
	slices.Sort(written)
	written = slices.Compact(written)
	return written[:min(len(written), most)]
}

// listItems returns the strings of a list without their quotes, or the list as it is if it has none.
// A number at its start is kept, as that is where a tuple has its code.
func listItems(list string) (items []string) {
	if digits := span(list, isDigit); digits > 0 {
		items = append(items, list[:digits])
	}
	for rest := list; ; {
		i := strings.IndexAny(rest, `"'`)
		if i < 0 {
			break
		}
		var item string
		item, rest = cutScalar(rest[i:], isDigit)
		if item != "" {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return []string{list}
	}
	return items
}

// markup writes an XML or HTML document, or the way that Ruby shows an object.
func (m *masker) markup(c *cursor) int {
	rest := c.rest()
	if c.previous() == '#' {
		class := rest[:1+span(rest[1:], func(b byte) bool { return isLetter(b) || b == ':' || b == '_' })]
		if end := strings.IndexByte(rest, '>'); end >= len(class) && !strings.HasSuffix(class, "Error:") {
			m.keep(strings.TrimRight(class, ":") + ">") // #<Order id: 7, name: "x">
			return end + 1
		}
		return 0
	}
	if m.recent[0].is(introducing) && m.recent[1].is(complaining) && strings.HasPrefix(rest, "< ") {
		m.variable() // Unexpected token < in JSON
		return 1
	}
	name := rest[1 : 1+span(rest[1:], func(b byte) bool { return inWord(b) || b == ':' })]
	const farthest = 8 << 10
	isElement := name != "" && startsWithAny(rest[1+len(name):], "> ") && strings.Contains(rest[:min(len(rest), farthest)], "</"+name+">")
	if !isElement && !hasAnyPrefix(rest, []string{"<?xml", "<!DOCTYPE", "<!doctype", "<html"}) {
		return 0
	}
	m.variable()
	for _, tag := range [...]string{"<title>", "<Code>", "<code>", "<faultstring>", "<error>", "<Message>", "<message>"} {
		if _, content, found := strings.Cut(rest, tag); found && (m.afterStatus || tag != "<title>" || strings.Contains(rest, "<html")) {
			content, _, _ = strings.Cut(content, "<")
			m.keep(" ")
			m.text(content)
			break
		}
	}
	return strings.LastIndexByte(rest, '>') + 1
}
