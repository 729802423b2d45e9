package mask

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/format/payload/php"
	"github.com/acemq/acemq-tui/internal/triage/secret"
	"github.com/acemq/acemq-tui/message"
)

const quotedPlaceholder = `"` + Placeholder + `"`

// pass is the first half of masking one message: it hides what the patterns lead to, and keeps those
// values. recur.go has the second half, which hides them everywhere else.
type pass struct {
	*Mask
	values values
	// matched says which of the masks have hidden something.
	matched []bool
	// unreached says that a text was hidden whole, because a masked field may be somewhere in it.
	unreached bool
	// matchedInBody says that a mask has hidden a field of the body.
	matchedInBody bool
	// inHeader is set while the headers are masked. Those hold errors, which may start like a document.
	inHeader bool
}

func (k *Mask) begin() *pass {
	return &pass{Mask: k, values: values{kinds: k.kinds()}, matched: make([]bool, len(k.names))}
}

// hides reports whether a mask ends at this place, and notes which.
func (p *pass) hides(at place) bool {
	masks := at.masks()
	for _, mask := range masks {
		p.matched[mask] = true
	}
	p.matchedInBody = p.matchedInBody || len(masks) > 0 && !p.inHeader
	return len(masks) > 0
}

func (p *pass) headers(t message.Table) message.Table {
	p.inHeader = true
	defer func() { p.inHeader = false }()
	masked := t.Clone()
	for name, v := range t {
		at := p.inHeaders
		if message.IsDeathHeader(name) {
			at = p.inDeaths
		}
		masked[name] = p.header(v, at.below(jsonpath.Key(name), 0))
	}
	return masked
}

func (p *pass) header(v message.Value, at place) message.Value {
	if p.hides(at) {
		return p.blankHeader(v)
	}
	return rewriteHeader(v,
		func(step jsonpath.Step, length int, item message.Value) message.Value {
			return p.header(item, at.below(step, length))
		},
		func(s string) string {
			p.values.addNamed(s, p.fieldNames)
			return p.embedded(s, at)
		})
}

// rewriteHeader returns a copy with each item of a table or an array, or else any text, replaced.
func rewriteHeader(v message.Value, item func(step jsonpath.Step, length int, v message.Value) message.Value, text func(string) string) message.Value {
	switch v := v.(type) {
	case message.Table:
		table := make(message.Table, len(v))
		for name, value := range v {
			table[name] = item(jsonpath.Key(name), 0, value)
		}
		return table
	case message.Array:
		array := make(message.Array, len(v))
		for i, value := range v {
			array[i] = item(jsonpath.Index(i), len(v), value)
		}
		return array
	case message.String:
		return message.String(text(string(v)))
	case message.Bytes:
		return message.Bytes(text(string(v)))
	}
	return v
}

func (p *pass) blankHeader(v message.Value) message.Value {
	var blank message.Value
	switch v.(type) {
	case message.Table, message.Array, message.String, message.Bytes:
		blank = rewriteHeader(v, func(_ jsonpath.Step, _ int, item message.Value) message.Value { return p.blankHeader(item) }, p.blankText)
	default:
		p.values.addUnlessKeyword(v.String())
		blank = zeroOf(v)
	}
	if !p.values.keepShape {
		return message.String(Placeholder)
	}
	return blank
}

func zeroOf(v message.Value) message.Value {
	return reflect.Zero(reflect.TypeOf(v)).Interface().(message.Value)
}

// blankText keeps an empty text empty, as that may be why the message failed.
func (p *pass) blankText(s string) string {
	p.values.add(s)
	p.values.add(secret.WithoutScheme(s))
	if isDocument(s) {
		p.blank(jsonpath.Root([]byte(s)))
	}
	if s == "" {
		return ""
	}
	return Placeholder
}

// body masks Text and JSON. XML, YAML or TOML with a masked field is shown as JSON. A body is hidden
// whole if it is opaque, or if its text has a masked name where no path leads.
func (p *pass) body(b payload.Body, sent []byte) payload.Body {
	if len(p.inBody) == 0 {
		return b
	}
	b = *b.Readable()
	p.values.addNamed(string(b.Text), p.anywhereNames)
	if masked := p.document(b.JSON, p.inBody); !bytes.Equal(masked, b.JSON) {
		b.JSON, b.Text = masked, masked
	}
	// A body that is one JSON string can have a document inside it that no path reaches.
	isText := !b.IsJSON() || bytes.HasPrefix(bytes.TrimSpace(b.JSON), []byte(`"`))
	if !b.Opaque && (!isText || !p.namedIn(b.Text)) {
		return b
	}
	if b.TextIs == payload.Hex {
		b.Text = sent
	}
	p.values.addNamed(string(b.Text), p.fieldNames)
	p.values.addWords(b.Text)
	// What follows the colon is a parser's complaint, which may quote the body.
	b.Problem, _, _ = strings.Cut(b.Problem, ":")
	b.Text, b.TextIs, b.JSON = []byte(hiddenBody), payload.Whole, nil
	return b
}

// document masks valid JSON, and returns doc itself if no pattern leads into it.
func (p *pass) document(doc []byte, at place) []byte {
	splices := p.walk(nil, jsonpath.Root(doc), at)
	if len(splices) == 0 {
		return doc
	}
	return jsonpath.Apply(doc, splices)
}

func (p *pass) walk(splices []jsonpath.Splice, n jsonpath.Node, at place) []jsonpath.Splice {
	switch {
	case len(at) == 0:
		return splices
	case p.hides(at):
		return append(splices, jsonpath.Splice{Start: n.Start, End: n.End(), Text: p.blank(n)})
	case isString(n):
		return rewriteString(splices, n, func(s string) string { return p.embedded(s, at) })
	}
	length := 0
	if n.IsArray() && at.countsFromEnd() {
		length = len(n.Children())
	}
	for child := range n.All() {
		next := at.below(child.Step, length)
		if isKey(child, "value") {
			next = next.with(at.below(jsonpath.Key(nameOfPair(*jsontext.NewScanner([]byte(n.Raw)))), 0))
		}
		if n.IsArray() && isPair(child) {
			// A list of pairs stands for an object, so attributes.email leads into it.
			next = next.with(at.below(jsonpath.Key(nameOfPair(*jsontext.NewScanner([]byte(child.Raw)))), 0).under("value"))
		}
		splices = p.walk(splices, child, next)
	}
	return splices
}

// nameOfPair is the field that an object such as {"key": "email", "value": "…"} stands for, or "". It
// takes a copy of a scanner that is at the object.
func nameOfPair(object jsontext.Scanner) string {
	if object.Peek() != '{' {
		return ""
	}
	for object.Enter(); object.More(); object.Skip() {
		if key := string(object.Text()); object.Peek() == '"' && (strings.EqualFold(key, "key") || strings.EqualFold(key, "name")) {
			return string(object.Text())
		}
	}
	return ""
}

func isPair(n jsonpath.Node) bool {
	return n.IsObject() && slices.ContainsFunc(n.Children(), func(child jsonpath.Node) bool { return isKey(child, "value") })
}

func isKey(n jsonpath.Node, name string) bool {
	key, _ := n.Step.(jsonpath.Key)
	return strings.EqualFold(string(key), name)
}

func isString(n jsonpath.Node) bool { return strings.HasPrefix(n.Raw, `"`) }

func quote(s string) string { return string(jsontext.AppendString(nil, s)) }

func rewriteString(splices []jsonpath.Splice, n jsonpath.Node, change func(string) string) []jsonpath.Splice {
	before := gjson.Parse(n.Raw).Str
	if after := change(before); after != before {
		return append(splices, jsonpath.Splice{Start: n.Start, End: n.End(), Text: quote(after)})
	}
	return splices
}

// embedded follows the patterns into a text that is itself JSON, or has some in base64. A document that
// they cannot follow, because it is broken or of another format, is hidden if it has a name that they seek.
func (p *pass) embedded(s string, at place) string {
	if isDocument(s) {
		return string(p.document([]byte(s), at))
	}
	if changed, isNested := p.values.rewriteNested(s, func(fields []byte) []byte { return p.document(fields, at) }); isNested {
		return changed
	}
	if content, isOpaque := opaqueDocument(s); isOpaque && at.isNamedIn(content) && !p.inHeader {
		p.values.addNamed(content, p.fieldNames)
		p.unreached = true
		return Placeholder
	}
	return p.values.rewriteEncoded(s, func(decoded string) string {
		p.values.addNamed(decoded, p.anywhereNames)
		return p.embedded(decoded, at)
	})
}

// documentOpening is the start of JSON, of Python's or Ruby's print of a map, or of XML.
var documentOpening = regexp.MustCompile(`^[\s\[]*(\{\s*["':]|<[?\pL]|\[["'])`)

// opaqueDocument returns what a text holds, if that has fields which no path can follow.
func opaqueDocument(s string) (content string, ok bool) {
	const shortest = 16
	if len(s) < shortest {
		return "", false
	}
	if documentOpening.MatchString(s[:shortest]) || php.Starts(s) {
		return s, true
	}
	decoded, err := encodingOf(s, base64.StdEncoding).DecodeString(s)
	return string(decoded), err == nil && !utf8.Valid(decoded) && !bytes.HasPrefix(decoded, []byte(gzipMagic))
}

func isDocument(s string) bool {
	s = strings.TrimSpace(s)
	return (strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")) && payload.CheckJSON([]byte(s)) == nil
}

// isFieldName is true of a name that a programmer chose. Any other key, such as an address in a map of
// contacts, is data.
func isFieldName(key string) bool {
	if key != "" && strings.IndexByte("@#$", key[0]) >= 0 {
		key = key[1:]
	}
	for i := range len(key) {
		c := key[i]
		isLetter := 'a' <= c|' ' && c|' ' <= 'z' || c == '_'
		if !isLetter && (i == 0 || c != '-' && (i < len(key)-1 || c < '0' || c > '9')) {
			return false
		}
	}
	return key != ""
}

// blank keeps the values within a masked node, and returns what stands in its place.
func (p *pass) blank(n jsonpath.Node) string {
	var parts []string
	for child := range n.All() {
		part := child.Raw
		if child.Step != jsonpath.Key(php.ClassField) {
			part = p.blank(child)
		}
		if key, named := child.Step.(jsonpath.Key); named && isFieldName(string(key)) {
			part = quote(string(key)) + ":" + part
		} else if named {
			part = quote(p.blankText(string(key))) + ":" + part
		}
		parts = append(parts, part)
	}
	var shaped string
	switch {
	case n.IsObject():
		shaped = "{" + strings.Join(parts, ",") + "}"
	case n.IsArray():
		shaped = "[" + strings.Join(parts, ",") + "]"
	case isString(n):
		shaped = quote(p.blankText(gjson.Parse(n.Raw).Str))
	case n.Raw == "null":
		shaped = "null"
	case n.Raw == "true" || n.Raw == "false":
		shaped = "false"
	default:
		p.values.add(n.Raw)
		shaped = "0"
	}
	if !p.values.keepShape {
		return quotedPlaceholder
	}
	return shaped
}
