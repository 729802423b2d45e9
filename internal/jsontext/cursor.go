// Package jsontext reads and writes JSON in one pass, without rounding a number or repairing a
// string as encoding/json does: an archived message must come back byte for byte.
package jsontext

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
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

// End returns the first error, or one for text after the value that was read.
func (c *Cursor) End() error {
	if c.Peek(); c.pos < len(c.data) {
		c.expected("nothing more")
	}
	return c.err
}

func (c *Cursor) expected(what string) {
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
	if c.depth++; c.depth > maxDepth {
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

// Text reads a string.
func (c *Cursor) Text() string { return string(c.quoted()) }

// Base64 reads a string of base64.
func (c *Cursor) Base64() []byte {
	b, err := base64.StdEncoding.AppendDecode([]byte{}, c.quoted())
	c.Fail(err)
	return b
}

// Exact reads what AppendExact wrote. The result is the caller's own.
func (c *Cursor) Exact() (b []byte) {
	if c.Peek() != '{' {
		s, _ := c.span()
		return c.unescape(s)
	}
	c.Object(func(name []byte) {
		if string(name) != base64Tag || b != nil {
			c.Fail(fmt.Errorf(`expected a string or {%q: "..."}, found an object with %.30q`, base64Tag, name))
		}
		b = c.Base64()
	})
	if b == nil {
		c.Fail(errors.New("expected a string, found {}"))
	}
	return b
}

// quoted reads a string. The result may share the cursor's data.
func (c *Cursor) quoted() []byte {
	s, escaped := c.span()
	if escaped {
		return c.unescape(s)
	}
	return s
}

// span reads a string and returns what stands between its quotes.
func (c *Cursor) span() (s []byte, escaped bool) {
	if !c.take('"') {
		c.expected("a string")
		return nil, false
	}
	data, ascii := c.data, true
	for i := c.pos; ; i++ {
		for i < len(data) && ordinary[data[i]] {
			i++
		}
		switch {
		case i >= len(data):
			c.Fail(ErrIncomplete)
			return nil, false
		case data[i] == '"':
			s, c.pos = data[c.pos:i], i+1
			if !ascii && !utf8.Valid(s) {
				c.Fail(errors.New("a string is not UTF-8: save the file as UTF-8"))
			}
			return s, escaped
		case data[i] == '\\':
			escaped = true
			i++
		case data[i] < ' ':
			c.Fail(fmt.Errorf("a string is not closed, or holds an unescaped %q", data[i]))
			return nil, false
		default:
			ascii = false
		}
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (c *Cursor) unescape(s []byte) []byte {
	// No escape is shorter than what it stands for.
	out := make([]byte, 0, len(s))
	for {
		i := bytes.IndexByte(s, '\\')
		if i < 0 {
			return append(out, s...)
		}
		out, s = append(out, s[:i]...), s[i:]
		if b := escapes[s[1]]; b != 0 {
			out, s = append(out, b), s[2:]
			continue
		}
		r, width := c.unicodeEscape(s)
		if width == 0 {
			return nil
		}
		out, s = utf8.AppendRune(out, r), s[width:]
	}
}

// unicodeEscape reads a leading \uXXXX, or a surrogate pair of them. Width is 0 after an error.
func (c *Cursor) unicodeEscape(s []byte) (r rune, width int) {
	if r = codeUnit(s); r >= 0 && !utf16.IsSurrogate(r) {
		return r, 6
	} else if r >= 0 {
		if r = utf16.DecodeRune(r, codeUnit(s[6:])); r != utf8.RuneError {
			return r, 12
		}
	}
	c.Fail(fmt.Errorf("%.6q is not a valid escape", s))
	return 0, 0
}

// codeUnit reads a leading \uXXXX, or returns -1.
func codeUnit(s []byte) rune {
	if len(s) >= 6 && s[0] == '\\' && s[1] == 'u' {
		if n, err := strconv.ParseUint(string(s[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}
