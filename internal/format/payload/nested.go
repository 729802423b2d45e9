package payload

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/format/payload/php"
)

// Nested opens a string of a body or a header that is itself a serialised value, as the data.command
// of a Laravel job is. Text has its fields as JSON. It is nil for any other string, and quick to say so.
func Nested(s string) *Editable {
	if !php.Starts(s) {
		return nil
	}
	fields, _ := openPHP(s, len(s)) // One that is damaged stays a string.
	return fields
}

// NestedIn is Nested for a value of a JSON document.
func NestedIn(n jsonpath.Node) *Editable {
	if !strings.HasPrefix(n.Raw, `"`) || !php.Starts(n.Raw[1:]) {
		return nil
	}
	return Nested(gjson.Parse(n.Raw).Str)
}

// FieldsOf returns the root of the fields that are nested in n, or else n itself.
func FieldsOf(n jsonpath.Node) jsonpath.Node {
	if nested := NestedIn(n); nested != nil {
		return jsonpath.Root(nested.Text)
	}
	return n
}

// SpliceInto turns changes to Text into the change to n, the string in which it is nested.
func (e *Editable) SpliceInto(n jsonpath.Node, changes []jsonpath.Splice) ([]jsonpath.Splice, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	written, err := e.Encode(jsonpath.Apply(e.Text, changes))
	if err != nil {
		return nil, err
	}
	return []jsonpath.Splice{{Start: n.Start, End: n.End(), Text: jsontext.QuoteLike(n.Raw, string(written))}}, nil
}
