package clue

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// scanner steps through JSON that the decoder has found valid. Every body of a group goes through
// it, so it reads each byte once and allocates nothing, where gjson reads a value again at each level.
type scanner struct {
	data []byte
	at   int
}

// peek returns the first byte of the next value, key or closing bracket, and 0 at the end. In valid
// JSON the commas and colons say nothing that the brackets do not.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b > ' ' && b != ',' && b != ':' {
			return b
		}
	}
	return 0
}

// enter steps over an opening bracket.
func (s *scanner) enter() { s.at++ }

// more reports whether the object or array has another member, and otherwise steps out of it.
func (s *scanner) more() bool {
	if b := s.peek(); b != '}' && b != ']' && b != 0 {
		return true
	}
	s.at++
	return false
}

// text reads a string. The result may be a part of the body.
func (s *scanner) text() []byte {
	literal := s.literal()
	if len(literal) < len(`""`) {
		return nil
	}
	if bytes.IndexByte(literal, '\\') >= 0 {
		return []byte(gjson.ParseBytes(literal).Str) // As a filter reads it.
	}
	return literal[1 : len(literal)-1]
}

// literal reads a string, with its quotes and escapes.
func (s *scanner) literal() []byte {
	start := s.at
	for s.at++; ; {
		quote := bytes.IndexByte(s.data[s.at:], '"')
		if quote < 0 {
			s.at = len(s.data)
			break
		}
		backslashes := 0
		for s.data[s.at+quote-1-backslashes] == '\\' {
			backslashes++
		}
		s.at += quote + 1
		if backslashes%2 == 0 {
			break
		}
	}
	return s.data[start:s.at]
}

// word reads a number, true, false or null.
func (s *scanner) word() []byte {
	start := s.at
	for s.at++; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b <= ' ' || b == ',' || b == '}' || b == ']' {
			break
		}
	}
	return s.data[start:s.at]
}

// skip passes over a value.
func (s *scanner) skip() {
	for depth := 0; ; {
		switch s.peek() {
		case 0:
			return
		case '{', '[':
			depth++
			s.at++
		case '}', ']':
			depth--
			s.at++
		case '"':
			s.literal()
		default:
			s.word()
		}
		if depth <= 0 {
			return
		}
	}
}
