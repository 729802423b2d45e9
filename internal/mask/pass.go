package mask

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/jsontext"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

const quotedPlaceholder = `"` + Placeholder + `"`

// pass is the first half of masking one message: it hides what the patterns lead to, and keeps those
// values. recur.go has the second half, which hides them everywhere else.
type pass struct {
	*Mask
	// keepShape replaces each masked value by one of its own type, field by field, so that a consumer
	// can still read the message. Otherwise the Placeholder stands for the whole of it.
	keepShape bool
	values    values
	// matched says which of the masks have hidden something.
	matched []bool
}

func (k *Mask) begin() *pass { return &pass{Mask: k, matched: make([]bool, len(k.names))} }

// hides reports whether a mask ends at this place, and notes which.
func (p *pass) hides(at place) bool {
	masks := at.masks()
	for _, mask := range masks {
		p.matched[mask] = true
	}
	return len(masks) > 0
}

func (p *pass) headers(t message.Table) message.Table {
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
	if !p.keepShape {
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
	b.Text, b.JSON = []byte(hiddenBody), nil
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
			next = append(next, at.below(nameOfPair(n), 0)...)
		}
		splices = p.walk(splices, child, next)
	}
	return splices
}

// nameOfPair is the field that an object such as {"key": "email", "value": "…"} stands for.
func nameOfPair(pair jsonpath.Node) jsonpath.Key {
	for child := range pair.All() {
		if isKey(child, "key") || isKey(child, "name") {
			return jsonpath.Key(gjson.Parse(child.Raw).Str)
		}
	}
	return "value"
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

// embedded follows the patterns into a text that is itself JSON, or has some in base64.
func (p *pass) embedded(s string, at place) string {
	if isDocument(s) {
		return string(p.document([]byte(s), at))
	}
	return p.values.rewriteEncoded(s, func(decoded string) string {
		p.values.addNamed(decoded, p.anywhereNames)
		return p.embedded(decoded, at)
	})
}

func isDocument(s string) bool {
	s = strings.TrimSpace(s)
	return (strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")) && payload.CheckJSON([]byte(s)) == nil
}

// fieldName is a name that a programmer chose. Any other key, such as an address in a map of
// contacts, is data.
var fieldName = regexp.MustCompile(`^[@#$]?[A-Za-z_][A-Za-z_-]*[0-9]?$`)

// blank keeps the values within a masked node, and returns what stands in its place.
func (p *pass) blank(n jsonpath.Node) string {
	var parts []string
	for child := range n.All() {
		part := p.blank(child)
		if key, named := child.Step.(jsonpath.Key); named && fieldName.MatchString(string(key)) {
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
	if !p.keepShape {
		return quotedPlaceholder
	}
	return shaped
}
