package php

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// Parse reads one serialised value, which must be all of data. It counts the values against limit.
// Its errors give an offset, and never quote the data.
func Parse(data string, limit *budget.Counter) (*Value, error) {
	p := parser{data: data, limit: limit}
	v := p.value()
	if p.err == nil && p.at < len(data) {
		p.fail("the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return v, nil
}

// parser stays where it is after its first error.
type parser struct {
	data      string
	at, depth int
	limit     *budget.Counter
	err       error
	// numbered has the values in the order in which PHP numbers them for back-references, from 1:
	// all but keys and R: itself.
	numbered []*Value
	// certain is how many of those precede the first Custom that hides values of its own, and so
	// have the number that PHP gives them. It is 0 while all have.
	certain int
}

func (p *parser) fail(expected string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s at byte %d", expected, p.at)
	}
}

func (p *parser) expect(literal string) {
	if p.err != nil || !strings.HasPrefix(p.data[p.at:], literal) {
		p.fail("'" + literal + "'")
		return
	}
	p.at += len(literal)
}

// word reads what stands between a colon and the byte end.
func (p *parser) word(end byte) string {
	p.expect(":")
	n := strings.IndexByte(p.data[p.at:], end)
	if p.err != nil || n < 0 {
		p.fail("'" + string(end) + "'")
		return ""
	}
	p.at += n
	return p.data[p.at-n : p.at]
}

// length reads a count of bytes or members. Only the spelling that PHP writes is taken, as any other
// would not be written back the same.
func (p *parser) length() int {
	digits := p.word(':')
	n, err := strconv.Atoi(digits)
	if err != nil || digits[0] < '0' || digits[0] == '0' && len(digits) > 1 || n > len(p.data)-p.at {
		p.fail("a length that fits the data")
		return 0
	}
	return n
}

// sized reads a length, and that many bytes between two marks.
func (p *parser) sized(opening, closing string) string {
	n := p.length()
	p.expect(opening)
	if p.err != nil || n > len(p.data)-p.at {
		p.fail("more data")
		return ""
	}
	p.at += n
	text := p.data[p.at-n : p.at]
	p.expect(closing)
	return text
}

func (p *parser) kind() Kind {
	if p.err != nil || p.at == len(p.data) {
		p.fail("a value")
		return Null
	}
	p.at++
	return Kind(p.data[p.at-1])
}

func (p *parser) value() *Value {
	v := &Value{Kind: p.kind()}
	if p.err == nil {
		p.err = p.limit.Add(1)
	}
	earlier := len(p.numbered)
	if v.Kind != SameVariable {
		p.numbered = append(p.numbered, v)
		v.number = len(p.numbered)
	}
	switch v.Kind {
	case Null:
		p.expect(";")
	case Bool, Int, Float:
		v.Text = p.number(v.Kind)
	case String, Enum:
		v.Text = p.sized(`:"`, `";`)
	case Array:
		p.nested(func() { v.Members = p.members() })
	case Object:
		v.Class = p.sized(`:"`, `"`)
		p.nested(func() { v.Members = p.members() })
	case Custom:
		v.Class = p.sized(`:"`, `"`)
		v.Text = p.sized(":{", "}")
		p.nested(func() { p.custom(v) })
	case SameObject, SameVariable:
		v.Text = p.number(Int)
		v.Target = p.target(v.Text, earlier)
	default:
		p.at--
		p.fail("a value")
	}
	return v
}

func (p *parser) number(kind Kind) string {
	text := p.word(';')
	var valid bool
	switch kind {
	case Bool:
		valid = text == "0" || text == "1"
	case Int:
		_, err := strconv.ParseInt(text, 10, 64)
		valid = err == nil
	default:
		_, err := strconv.ParseFloat(text, 64)
		valid = err == nil
	}
	if !valid {
		p.fail("a number")
	}
	p.expect(";")
	return text
}

func (p *parser) target(digits string, earlier int) *Value {
	n, _ := strconv.Atoi(digits) // It has been checked.
	switch {
	case p.certain > 0 && n > p.certain:
		return nil
	case n < 1 || n > earlier:
		p.fail("a reference to an earlier value")
		return nil
	}
	return p.numbered[n-1].Resolve()
}

func (p *parser) nested(read func()) {
	if p.err == nil && p.depth == budget.Depth {
		p.err = budget.TooDeep(budget.Depth)
	}
	if p.err == nil {
		p.depth++
		read()
		p.depth--
	}
}

func (p *parser) members() []Member {
	n := p.length()
	p.expect(":{")
	members := make([]Member, 0, min(n, 16))
	for len(members) < n && p.err == nil {
		var m Member
		switch p.kind() {
		case Int:
			m.Key, m.IsIndex = p.number(Int), true
		case String:
			m.Key = p.sized(`:"`, `";`)
		default:
			p.fail("a key")
		}
		m.Value = p.value()
		members = append(members, m)
	}
	p.expect("}")
	return members
}

// custom looks into a Custom's data. Nearly every class writes it with one more call of serialize,
// whose values PHP numbers along with all the others. Data of another form may hold any number of
// values, as ArrayObject's "x:i:0;a:0:{};m:a:0:{}" does, so later numbers cannot be told.
func (p *parser) custom(v *Value) {
	inner := *p
	inner.data, inner.at = v.Text, 0
	value := inner.value()
	switch {
	case budget.IsExceeded(inner.err):
		p.err = inner.err
	case inner.err == nil && inner.at == len(v.Text):
		v.Inner, v.Text = value, ""
		p.numbered, p.certain = inner.numbered, inner.certain
	case p.certain == 0 && mayHoldValues(v.Text):
		p.certain = len(p.numbered)
	}
}

func mayHoldValues(data string) bool {
	return strings.Contains(data, ";") || strings.Contains(data, ":{}")
}
