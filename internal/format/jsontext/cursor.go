// Package jsontext reads and writes JSON in one pass, without rounding a number or repairing a
// string as encoding/json does: an archived message must come back byte for byte.
package jsontext

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/text"
)

const maxDepth = 200

// ErrIncomplete means that the data ends inside a value.
var ErrIncomplete = errors.New("the JSON is cut short")

// Cursor walks through JSON text. After the first error it stays where it is and yields zeros, so
// callers check Err once, at the end.
type Cursor struct {
	data  []byte
	pos   int
	depth int
	err   error
}

// NewCursor starts at the first value in data.
func NewCursor(data []byte) *Cursor { return &Cursor{data: data} }

// Err is the first error.
func (c *Cursor) Err() error { return c.err }

// Offset is how far the cursor has read.
func (c *Cursor) Offset() int { return c.pos }

// Fail records err, if it is the first.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Blame puts a field's name in front of the error, if there is one. Call it once the field's value
// has been read.
func (c *Cursor) Blame(name []byte) {
	if c.err != nil && !errors.Is(c.err, ErrIncomplete) {
		c.err = fmt.Errorf("%.60s: %w", text.Line(string(name)), c.err)
	}
}

// End returns the first error, or one for text after the value that was read.
func (c *Cursor) End() error {
	c.Peek()
	if c.pos < len(c.data) {
		c.expected("nothing more")
	}
	return c.err
}

func (c *Cursor) expected(what string) {
	if slip := Slip(c.data, c.pos); slip != "" && utf8.FullRune(c.data[c.pos:]) {
		c.Fail(errors.New(slip))
	}
	if rest := c.data[c.pos:]; len(rest) > 0 {
		c.Fail(fmt.Errorf("expected %s, found %.20q", what, rest[:min(len(rest), 80)]))
	}
	c.Fail(ErrIncomplete)
}

// Peek returns the first byte of the next token, or 0 at the end and after an error.
func (c *Cursor) Peek() byte {
	for ; c.err == nil && c.pos < len(c.data); c.pos++ {
		if b := c.data[c.pos]; b > ' ' || b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

func (c *Cursor) take(b byte) bool {
	found := c.Peek() == b
	if found {
		c.pos++
	}
	return found
}

// Object calls field for each name. It must read the value.
func (c *Cursor) Object(field func(name []byte)) {
	c.list('{', '}', "an object", func() {
		if name := c.quoted(); c.take(':') {
			field(name)
		} else {
			c.expected("a colon")
		}
	})
}

// Array calls item for each item. It must read the value.
func (c *Cursor) Array(item func()) { c.list('[', ']', "an array", item) }

func (c *Cursor) list(first, last byte, what string, item func()) {
	if !c.take(first) {
		c.expected(what)
	}
	c.depth++
	if c.depth > maxDepth {
		c.Fail(fmt.Errorf("nested more than %d deep", maxDepth))
	}
	for n := 0; c.err == nil && !c.take(last); n++ {
		if n == 0 || c.take(',') {
			item()
		} else {
			c.expected("a comma or " + string(last))
		}
	}
	c.depth--
}

// Word reads a number, true, false or null, as it is written. The caller checks which.
func (c *Cursor) Word() string {
	c.Peek()
	start := c.pos
	for ; c.err == nil && c.pos < len(c.data); c.pos++ {
		if b := c.data[c.pos]; (b < '0' || b > '9') && (b < 'a' || b > 'z') && b != '-' && b != '+' && b != '.' && b != 'E' {
			break
		}
	}
	if c.pos == start || c.pos == len(c.data) {
		c.expected("a number, true or false")
	}
	return string(c.data[start:c.pos])
}

// Scalar reads a string or a word.
func (c *Cursor) Scalar() string {
	if c.Peek() == '"' {
		return c.Text()
	}
	return c.Word()
}

// Int reads a whole number from low to high, quoted or not.
func (c *Cursor) Int(low, high int64) int64 {
	s := c.Scalar()
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n < low || n > high {
		c.Fail(fmt.Errorf("%.30q is not a whole number from %d to %d", s, low, high))
	}
	return n
}

// Bool reads true or false.
func (c *Cursor) Bool() bool {
	s := c.Word()
	if s != "true" && s != "false" {
		c.Fail(fmt.Errorf("%.30q is not true or false", s))
	}
	return s == "true"
}

// Raw passes over a value and returns its text.
func (c *Cursor) Raw() []byte {
	first := c.Peek()
	start := c.pos
	switch first {
	case '{':
		c.Object(func([]byte) { c.Raw() })
	case '[':
		c.Array(func() { c.Raw() })
	case '"':
		c.span()
	default:
		c.Word()
	}
	return c.data[start:c.pos]
}
