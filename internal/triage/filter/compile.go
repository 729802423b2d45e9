package filter

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// kind is the type of a term, as an error names it.
type kind string

const (
	unknown  kind = "" // until a message is seen
	boolean  kind = "true or false"
	number   kind = "a number"
	text     kind = "text"
	instant  kind = "a time"
	duration kind = "a duration"
	sequence kind = "a list"
	table    kind = "a table"
)

// scope is the message under test and, inside any( ) and its like, the current item.
type scope struct {
	letter *letter.Letter
	item   value
	// unread is set once the expression has asked for a part of a body that is past the decoding
	// budget. Its answer is then a guess: body.x == nil would hold of a body that has an x.
	unread *bool
	// edited, if set, is the JSON that stands in for the letter's body.
	edited string
}

type evaluator func(scope) value

// of evaluates a whole expression. It gives nil where the answer would be a guess.
func (eval evaluator) of(l *letter.Letter) value { return eval.in(scope{letter: l}) }

func (eval evaluator) in(s scope) value {
	s.unread = new(bool)
	if v := eval(s); !*s.unread {
		return v
	}
	return nil
}

// term is a compiled part of an expression.
type term struct {
	kind kind
	eval evaluator
	// literal is the value, if it is the same for all messages.
	literal value
	// neverEmpty marks text that is lacking where it would be empty.
	neverEmpty bool
	// oneOf lists the only texts that the term can give, if they are few.
	oneOf []string
}

func constant(k kind, v value) term {
	return term{kind: k, literal: v, eval: func(scope) value { return v }}
}

func apply(k kind, f func(value) value, a term) term {
	return term{kind: k, eval: func(s scope) value { return f(a.eval(s)) }}
}

func combine(k kind, f func(a, b value) value, a, b term) term {
	return term{kind: k, eval: func(s scope) value { return f(a.eval(s), b.eval(s)) }}
}

// compiler keeps the first error and carries on, so that its callers check only once.
type compiler struct {
	calendar
	source []rune
	// writes means that the answer goes into a message.
	writes bool
	err    error
}

func compile(source string, at time.Time, as func(*compiler, ast.Node) term) (term, error) {
	var t term
	node, err := parse(source)
	if err == nil {
		c := compiler{calendar: calendarAt(at), source: []rune(source)}
		t = as(&c, node)
		err = c.err
	}
	if err == nil {
		return t, nil
	}
	if hint := advice(source); hint != "" {
		err = fmt.Errorf("%w; %s", err, hint)
	}
	return term{}, fmt.Errorf("expression `%s`: %w", abridged(source), err)
}

// abridged keeps a long expression, such as a pasted list of ids, from burying the reason why it is refused.
func abridged(source string) string {
	const longest = 200
	if runes := []rune(source); len(runes) > longest {
		return string(runes[:longest*3/4]) + " … " + string(runes[len(runes)-longest/4:])
	}
	return source
}

func (c *compiler) fail(format string, args ...any) term {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
	return constant(unknown, nil)
}

func (c *compiler) condition(node ast.Node) term {
	t := c.term(node)
	if t.kind != boolean && t.kind != unknown {
		return c.fail("%s is %s, not a condition: compare it with something, and put what is negated in brackets", node, t.kind)
	}
	return t
}

// typed compiles a node that must be of kind k.
func (c *compiler) typed(node ast.Node, k kind) term {
	t := c.term(node)
	if t.kind != k && t.kind != unknown {
		return c.fail("%s is %s where %s is needed", node, t.kind, k)
	}
	return t
}

func (c *compiler) term(node ast.Node) term {
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(unknown, null{})
	case *ast.BoolNode:
		return constant(boolean, n.Value)
	case *ast.StringNode:
		return constant(text, n.Value)
	case *ast.IntegerNode:
		return constant(number, int64(n.Value))
	case *ast.FloatNode:
		digits := string(c.source[n.Location().From:n.Location().To])
		return constant(number, parseNumber(strings.ReplaceAll(digits, "_", "")))
	case *ast.ArrayNode:
		return c.list(n.Nodes)
	case *ast.IdentifierNode:
		return c.name(n.Value)
	case *ast.PointerNode:
		if n.Name == "" {
			return term{eval: func(s scope) value { return s.item }}
		}
	case *ast.ChainNode:
		return c.term(n.Node)
	case *ast.PredicateNode:
		return c.condition(n.Node)
	case *ast.MemberNode:
		return c.member(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return choose(c.condition(n.Cond), c.term(n.Exp1), c.term(n.Exp2))
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n.Callee.String(), n.Arguments)
	}
	return c.fail("%s is not part of the filter language", node)
}

func (c *compiler) name(name string) term {
	if name == "age" {
		return field(duration, func(l *letter.Letter) value { return subtract(c.now(), failedAt(l)) })
	}
	if name == "body" && c.writes {
		return term{eval: func(s scope) value { return fromJSON(gjson.Parse(s.edited)) }}
	}
	if t, ok := names[name]; ok {
		return t
	}
	if name == "null" {
		return constant(unknown, null{})
	}
	if meant, ok := suggest.Closest(name, append(Names(), "true", "false", "nil")); ok {
		return c.fail("unknown name %s: did you mean %s?", name, meant)
	}
	return c.fail("unknown name %[1]s: write %[1]q for text, body.%[1]s for a field or headers[%[1]q] for a header (the names are %s)",
		name, strings.Join(Names(), ", "))
}

func (c *compiler) member(n *ast.MemberNode) term {
	of := c.term(n.Node)
	if of.kind != unknown && of.kind != table && of.kind != sequence {
		return c.fail("%s is %s and has no fields", n.Node, of.kind)
	}
	return combine(unknown, member, of, c.term(n.Property))
}

func (c *compiler) list(nodes []ast.Node) term {
	terms, fixed := make([]term, len(nodes)), true
	for i, node := range nodes {
		terms[i] = c.term(node)
		fixed = fixed && terms[i].literal != nil
	}
	eval := func(s scope) value {
		all := make(list, len(terms))
		for i, t := range terms {
			all[i] = t.eval(s)
		}
		return all
	}
	if fixed {
		return constant(sequence, eval(scope{}))
	}
	return term{kind: sequence, eval: eval}
}

func choose(condition, then, otherwise term) term {
	return term{eval: func(s scope) value {
		switch condition.eval(s) {
		case true:
			return then.eval(s)
		case false:
			return otherwise.eval(s)
		}
		return nil
	}}
}
