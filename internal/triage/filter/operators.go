package filter

import (
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/acemq/acemq-tui/message"
)

func (c *compiler) unary(n *ast.UnaryNode) term {
	switch n.Operator {
	case "-":
		return combine(unknown, multiply, c.term(n.Node), constant(number, int64(-1)))
	case "+":
		return c.term(n.Node)
	}
	return apply(boolean, not, c.condition(n.Node))
}

func (c *compiler) binary(n *ast.BinaryNode) term {
	switch n.Operator {
	case "&&", "and":
		return junction(false, c.condition(n.Left), c.condition(n.Right))
	case "||", "or":
		return junction(true, c.condition(n.Left), c.condition(n.Right))
	case "==":
		return c.equality(c.comparable(n))
	case "!=":
		return apply(boolean, not, c.equality(c.comparable(n)))
	case "<":
		return c.ordering(n, func(sign int) bool { return sign < 0 })
	case "<=":
		return c.ordering(n, func(sign int) bool { return sign <= 0 })
	case ">":
		return c.ordering(n, func(sign int) bool { return sign > 0 })
	case ">=":
		return c.ordering(n, func(sign int) bool { return sign >= 0 })
	case "in":
		return c.membership(n)
	case "contains":
		return c.contains(n)
	case "startsWith":
		return combine(boolean, onText(strings.HasPrefix), c.typed(n.Left, text), c.typed(n.Right, text))
	case "endsWith":
		return combine(boolean, onText(strings.HasSuffix), c.typed(n.Left, text), c.typed(n.Right, text))
	case "matches":
		return c.matches(n)
	case "??":
		return combine(unknown, orElse, c.term(n.Left), c.term(n.Right))
	}
	return c.arithmetic(n)
}

func not(v value) value {
	if b, ok := v.(bool); ok {
		return !b
	}
	return nil
}

func absent(v value) bool { return v == nil || v == null{} }

func orElse(v, fallback value) value {
	if absent(v) {
		return fallback
	}
	return v
}

// junction is && or ||. Either side settles it by being decisive, whatever the other lacks.
func junction(decisive bool, a, b term) term {
	return term{kind: boolean, eval: func(s scope) value {
		x := a.eval(s)
		if x == decisive {
			return decisive
		}
		if y := b.eval(s); y == decisive || x == !decisive && y == !decisive {
			return y
		}
		return nil
	}}
}

// comparable compiles both sides of a comparison, and refuses one that no message could satisfy.
func (c *compiler) comparable(n *ast.BinaryNode) (a, b term) {
	a, b = c.term(n.Left), c.term(n.Right)
	a, b = c.readAs(b.kind, a), c.readAs(a.kind, b)
	c.checkPossible(n.Left, a, b)
	c.checkPossible(n.Right, b, a)
	if a.kind == b.kind || a.kind == unknown || b.kind == unknown {
		return a, b
	}
	c.fail("%s is %s and %s is %s: write %s", n.Left, a.kind, n.Right, b.kind, examples[a.kind])
	return a, b
}

var examples = map[kind]string{
	boolean:  "true or false without quotes",
	number:   "a number without quotes",
	text:     "text in quotes",
	instant:  `a time as date("2026-01-31 14:00")`,
	duration: `a duration as duration("2h")`,
	sequence: "a list as [1, 2]",
	table:    `headers["name"] for one header`,
}

// readAs lets quoted text stand for the time or duration that it is compared with.
func (c *compiler) readAs(k kind, t term) term {
	switch {
	case t.kind == text && t.literal != nil && k == instant:
		return c.convert(conversions["date"], t)
	case t.kind == text && t.literal != nil && k == duration:
		return c.convert(conversions["duration"], t)
	}
	return t
}

func (c calendar) equality(a, b term) term {
	if a.literal != nil {
		a, b = b, a
	}
	if b.literal == (null{}) || b.literal == "" && a.neverEmpty {
		return apply(boolean, func(v value) value { return absent(v) }, a)
	}
	return combine(boolean, c.equal, a, b)
}

func (c *compiler) ordering(n *ast.BinaryNode, holds func(sign int) bool) term {
	a, b := c.comparable(n)
	return combine(boolean, func(x, y value) value {
		if sign, ok := c.order(x, y); ok {
			return holds(sign)
		}
		return nil
	}, a, b)
}

func (c *compiler) membership(n *ast.BinaryNode) term {
	if span, ok := n.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		return junction(false,
			c.binary(&ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left}),
			c.binary(&ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right}))
	}
	item, whole := c.term(n.Left), c.term(n.Right)
	if whole.kind != unknown && whole.kind != sequence && whole.kind != table {
		return c.fail(`in needs a list such as ["a", "b"]; to search text, write %s contains %s`, n.Right, n.Left)
	}
	return combine(boolean, c.within, item, whole)
}

// within reports whether whole has the item, or a field of that name.
func (c calendar) within(item, whole value) value {
	if item == nil {
		return nil
	}
	switch whole.(type) {
	case object, message.Table:
		return member(whole, item) != nil
	}
	all, ok := items(whole)
	if !ok {
		return nil
	}
	var verdict value
	if len(all) == 0 {
		verdict = false
	}
	for _, candidate := range all {
		switch c.equal(item, candidate) {
		case true:
			return true
		case false:
			verdict = false
		}
	}
	return verdict
}

func (c *compiler) contains(n *ast.BinaryNode) term {
	whole, inText := c.term(n.Left), onText(strings.Contains)
	if whole.kind != unknown && whole.kind != sequence && whole.kind != table {
		return combine(boolean, inText, c.typed(n.Left, text), c.typed(n.Right, text))
	}
	if name, ok := n.Left.(*ast.IdentifierNode); ok && name.Value == "body" {
		return c.fail("to search the body, write text contains %[1]s; to test for a field, %[1]s in body", n.Right)
	}
	return combine(boolean, func(whole, part value) value {
		if _, ok := whole.(string); ok {
			return inText(whole, part)
		}
		return c.within(part, whole)
	}, whole, c.term(n.Right))
}

func onText(test func(a, b string) bool) func(a, b value) value {
	return func(a, b value) value {
		x, ok := a.(string)
		if y, also := b.(string); ok && also {
			return test(x, y)
		}
		return nil
	}
}

func (c *compiler) matches(n *ast.BinaryNode) term {
	subject := c.typed(n.Left, text)
	source, ok := c.term(n.Right).literal.(string)
	if !ok {
		return c.fail("matches needs a regular expression in quotes")
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return c.fail("%w", err)
	}
	return apply(boolean, fromText(pattern.MatchString), subject)
}
