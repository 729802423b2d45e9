package filter

import (
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Hint says why a message that was Lacking could not answer the filter, if that looks like a slip: a
// field's name is close to one that it has, or a field is of another type. It quotes none of its values.
func (f *Filter) Hint(l *letter.Letter) string {
	node, err := parse(f.source)
	if err != nil {
		return ""
	}
	h := &hinter{compiler: compiler{calendar: calendarAt(time.Time{}), source: []rune(f.source)}, scope: scope{letter: l}}
	ast.Walk(&node, h)
	return h.hint
}

type hinter struct {
	compiler
	scope scope
	hint  string
}

func (h *hinter) value(node ast.Node) value { return h.term(node).eval.in(h.scope) }

// Visit meets a node's parts before the node, so the first hint is about the innermost.
func (h *hinter) Visit(node *ast.Node) {
	if h.hint != "" {
		return
	}
	switch n := (*node).(type) {
	case *ast.MemberNode:
		h.hint = h.misspelt(n)
	case *ast.BinaryNode:
		h.hint = h.mistyped(n.Operator, n.Left, n.Right)
		if h.hint == "" {
			h.hint = h.mistyped(n.Operator, n.Right, n.Left)
		}
	}
}

func (h *hinter) misspelt(n *ast.MemberNode) string {
	name, isNamed := h.value(n.Property).(string)
	if !isNamed || h.value(n) != nil {
		return ""
	}
	var fields []string
	switch of := h.value(n.Node).(type) {
	case object:
		for key := range gjson.Parse(string(of)).ForEach {
			fields = append(fields, key.Str)
		}
	case message.Table:
		fields = of.Names()
	}
	meant, found := suggest.Closest(name, fields)
	if !found {
		return ""
	}
	return fmt.Sprintf("did you mean %s?", &ast.MemberNode{Node: n.Node, Property: &ast.StringNode{Value: meant}})
}

var (
	comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in"}
	textTests   = []string{"contains", "startsWith", "endsWith", "matches"}
)

func (h *hinter) mistyped(operator string, field, other ast.Node) string {
	_, isField := field.(*ast.MemberNode)
	isTextTest := slices.Contains(textTests, operator)
	if !isField || !isTextTest && !slices.Contains(comparisons, operator) {
		return ""
	}
	literal := h.term(other).literal
	if items, isList := literal.(list); isList && len(items) > 0 {
		literal = items[0]
	}
	if absent(literal) {
		return ""
	}
	switch has, wanted := kindName(h.value(field)), kindName(literal); {
	case has == wanted || has == "absent" || has == "null":
		return ""
	case has == "number" && isTextTest:
		return fmt.Sprintf("%s is a number, so write string(%[1]s) %s", field, operator)
	case has == "number":
		return fmt.Sprintf("%s is a number, so write the value without quotes", field)
	case has == "bool":
		return fmt.Sprintf("%s is true or false, so write that without quotes", field)
	case has == "text" && wanted == "number":
		return fmt.Sprintf("%s is text, so put the value in quotes, or write float(%[1]s)", field)
	case has == "text":
		return fmt.Sprintf("%s is text, so put the value in quotes", field)
	default:
		return fmt.Sprintf("%s is an %s, so name something inside it", field, has)
	}
}
