package filter

import (
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/acemq/acemq-tui/message"
)

// kindNames are all that kind( ) gives.
var kindNames = []string{"text", "number", "bool", "null", "array", "object", "absent"}

// kindOf compiles kind(x), the one function that tells a field of another type from one that is not there.
func (c *compiler) kindOf(arg ast.Node) term {
	t := apply(text, func(v value) value { return kindName(v) }, c.term(arg))
	t.oneOf = kindNames
	return t
}

func kindName(v value) string {
	switch v.(type) {
	case nil:
		return "absent"
	case null:
		return "null"
	case bool:
		return "bool"
	case string, time.Time, time.Duration:
		return "text"
	case list, array:
		return "array"
	case object, message.Table:
		return "object"
	}
	return "number"
}

// checkPossible refuses a comparison with a text that the term never gives, such as kind(x) == "string".
func (c *compiler) checkPossible(node ast.Node, t, other term) {
	if s, ok := other.literal.(string); ok && t.oneOf != nil && !slices.Contains(t.oneOf, s) {
		c.fail("%s is never %q: it is one of %s", node, s, strings.Join(t.oneOf, ", "))
	}
}
