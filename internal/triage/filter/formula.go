package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Formula is an expression whose answer is written into a message. It is safe for concurrent use.
type Formula struct {
	eval evaluator
	// root and compiler are kept to find out why a message has no answer.
	root     ast.Node
	compiler compiler
}

// CompileFormula checks an expression of any type. at is as in CompileAt, or zero. Its fraction of a second is
// dropped, as many consumers cannot read a time with nine decimals.
func CompileFormula(source string, at time.Time) (*Formula, error) {
	f := &Formula{}
	t, err := compile(source, at.Truncate(time.Second), func(c *compiler, root ast.Node) term {
		c.writes = true
		f.root, f.compiler = root, *c
		return c.term(root)
	})
	f.eval = t.eval
	return f, err
}

// JSON returns the answer for a message whose body is by now the valid JSON in body. An error says why there
// is none, and quotes no value.
func (f *Formula) JSON(l *letter.Letter, body []byte) (string, error) {
	s := scope{letter: l, unread: new(bool), edited: view(body)}
	answer := f.eval(s)
	if *s.unread {
		return "", errors.New("the body is too large to be read whole")
	}
	if answer == nil {
		h := hinter{compiler: f.compiler, scope: s}
		return "", errors.New(h.whyLacking(f.root))
	}
	written, err := appendJSON(nil, answer)
	return string(written), err
}

// appendJSON keeps the digits of a number, and the bytes of an object or an array, that were only copied.
func appendJSON(out []byte, v value) (_ []byte, err error) {
	switch v := v.(type) {
	case nil:
		return nil, errors.New("an item of the list has no value")
	case string:
		if !utf8.ValidString(v) {
			return nil, errors.New("the text is not UTF-8")
		}
		return jsontext.AppendString(out, v), nil
	case time.Time:
		return jsontext.AppendString(out, v.UTC().Format(time.RFC3339Nano)), nil
	case time.Duration:
		return jsontext.AppendString(out, v.String()), nil
	case decimal:
		if json.Valid([]byte(v.digits)) {
			return append(out, v.digits...), nil
		} else if math.IsInf(v.nearest, 0) {
			return nil, errors.New("the number is too large")
		}
	case list:
		out = append(out, '[')
		for i := 0; i < len(v) && err == nil; i++ {
			out, err = appendJSON(append(out, commaBefore(i)...), v[i])
		}
		return append(out, ']'), err
	case message.Table:
		out = append(out, '{')
		for i, name := range v.Names() {
			out = jsontext.AppendString(append(out, commaBefore(i)...), name)
			if out, err = appendJSON(append(out, ':'), fromHeader(v[name])); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	}
	return append(out, show(v)...), nil
}

func commaBefore(i int) string { return ","[:min(i, 1)] }

// whyLacking follows a node that has no value down to the part that is to blame.
func (h *hinter) whyLacking(node ast.Node) string {
	var kinds []string
	for _, operand := range h.operands(node) {
		v := h.value(operand)
		if v == nil {
			return h.whyLacking(operand)
		}
		if h.term(operand).literal == nil {
			kinds = append(kinds, fmt.Sprintf("%s is %s", operand, kindPhrases[kindName(v)]))
		}
	}
	if field, ok := node.(*ast.MemberNode); ok {
		if hint := h.misspelt(field); hint != "" {
			return fmt.Sprintf("there is no %s (%s)", node, hint)
		}
		return fmt.Sprintf("there is no %s", node)
	}
	if _, isName := node.(*ast.IdentifierNode); isName {
		return fmt.Sprintf("the message has no %s", node)
	}
	if n, ok := node.(*ast.BinaryNode); ok && (n.Operator == "/" || n.Operator == "%") && h.equal(h.value(n.Right), int64(0)) == true {
		return fmt.Sprintf("%s divides by zero", node)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s has no answer, where %s", node, strings.Join(kinds, " and ")), ", where ")
}

var kindPhrases = map[string]string{
	"text": "text", "number": "a number", "bool": "true or false", "null": "null", "array": "an array", "object": "an object",
}

// operands are the parts of a node that must have a value for it to have one.
func (h *hinter) operands(node ast.Node) []ast.Node {
	switch n := node.(type) {
	case *ast.ChainNode:
		return []ast.Node{n.Node}
	case *ast.MemberNode:
		return []ast.Node{n.Node, n.Property}
	case *ast.UnaryNode:
		return []ast.Node{n.Node}
	case *ast.BinaryNode:
		switch n.Operator {
		case "??":
			return []ast.Node{n.Right}
		case "in":
			return []ast.Node{n.Left}
		}
		return []ast.Node{n.Left, n.Right}
	case *ast.ConditionalNode:
		if h.value(n.Cond) == true {
			return []ast.Node{n.Exp1}
		}
		return []ast.Node{n.Cond, n.Exp2}
	case *ast.BuiltinNode:
		if quantifiers[n.Name] != nil {
			return n.Arguments[:1]
		}
		return n.Arguments
	case *ast.CallNode:
		return n.Arguments
	}
	return nil
}
