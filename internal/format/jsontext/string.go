package jsontext

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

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
		i = skipOrdinary(data, i)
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

// skipOrdinary returns the first place from i on whose byte is not ordinary. It takes eight bytes
// at a time, as most of an archive is the inside of strings.
func skipOrdinary(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		// Each term sets the high bit of one kind of byte. A carry or a borrow starts only at such
		// a byte and runs upwards, so the lowest bit that is set is right.
		w := binary.LittleEndian.Uint64(data[i:])
		if found := (w | (w + ones) | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && ordinary[data[i]] {
		i++
	}
	return i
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
		out = append(out, s[:i]...)
		s = s[i:]
		if b := escapes[s[1]]; b != 0 {
			out = append(out, b)
			s = s[2:]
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
	r = codeUnit(s)
	if r >= 0 && !utf16.IsSurrogate(r) {
		return r, 6
	} else if r >= 0 {
		r = utf16.DecodeRune(r, codeUnit(s[6:]))
		if r != utf8.RuneError {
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
