package filter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// Field is something that a message has, and that a filter can name. It keeps none of the message alive.
type Field struct {
	Path string
	// Literal is the value as a filter writes it. It is "" for an object, an array, and a text that is long or masked.
	Literal string
}

// Text is the value without its quotes.
func (f Field) Text() string {
	if unquoted, err := strconv.Unquote(f.Literal); err == nil {
		return unquoted
	}
	return f.Literal
}

// listedNames are those of the names whose values are worth offering.
var listedNames = []string{
	"message_id", "correlation_id", "origin", "reason", "error_type", "root_type", "message_type", "type", "content_type",
	"exchange", "routing_key", "convention", "attempts", "replays", "queue",
}

// Fields lists the usual names that a message has, up to 200 of its body paths, and as many of its headers.
// The first item of an array stands for the others. Pass a letter that is masked.
func Fields(l *letter.Letter) (fields []Field) {
	const most, deepest = 200, 8
	var walk func(jsonpath.Path, jsonpath.Node)
	walk = func(path jsonpath.Path, n jsonpath.Node) {
		for child := range payload.FieldsOf(n).All() {
			if len(fields) == most || len(path) == deepest || n.IsArray() && child.Step != jsonpath.Index(0) {
				return
			}
			fields = append(fields, Field{path.Child(child.Step).String(), literalOf(fromJSON(gjson.Parse(child.Raw)))})
			walk(path.Child(child.Step), child)
		}
	}
	walk(nil, jsonpath.Root(l.Decoded().JSON))
	headers := l.Content().Headers
	for _, name := range headers.Names()[:min(len(headers), most)] {
		fields = append(fields, Field{"headers[" + strconv.Quote(name) + "]", literalOf(fromHeader(headers[name]))})
	}
	for _, name := range listedNames {
		if v := names[name].eval.of(l); v != nil {
			fields = append(fields, Field{name, literalOf(v)})
		}
	}
	return fields
}

// literalOf is "" for a masked text, since a filter sees the real one.
func literalOf(v value) string {
	const longest = 200
	switch v := v.(type) {
	case string:
		if len(v) <= longest && !strings.Contains(v, mask.Placeholder) {
			return strconv.Quote(v)
		}
	case bool, int64, decimal:
		return show(v)
	}
	return ""
}

// Census counts the literals of each field, by its path. Past its bounds it counts only those that it has met.
type Census map[string]Values

// Values counts messages by the literal that they have in one field.
type Values map[string]int

// Add counts the fields of one message.
func (c Census) Add(fields []Field) {
	const mostFields = 1000
	for _, f := range fields {
		if c[f.Path] == nil && len(c) < mostFields {
			c[f.Path] = Values{}
		}
		if values := c[f.Path]; values != nil {
			values.Add(f.Literal)
		}
	}
}

// Add counts one message, unless its literal is "".
func (v Values) Add(literal string) {
	const most = 1000
	if literal != "" && (len(v) < most || v[literal] > 0) {
		v[literal]++
	}
}

// Commonest lists the literals, the commonest first.
func (v Values) Commonest() []string {
	return slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Or(v[b]-v[a], cmp.Compare(a, b)) })
}

// Paths lists the fields that have been met, in order.
func (c Census) Paths() []string { return slices.Sorted(maps.Keys(c)) }

// Merge adds the counts of another census.
func (c Census) Merge(other Census) {
	for path, values := range other {
		if c[path] == nil {
			c[path] = Values{}
		}
		for literal, count := range values {
			c[path][literal] += count
		}
	}
}
