package jsontext

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// Scanner steps through JSON without checking it, for work that is done on every body of a scan. It
// reads each byte once and allocates nothing, where gjson reads a value again at each level. On text
// that is not JSON its results mean nothing, but it comes to an end.
type Scanner struct {
	data []byte
	at   int
}

// NewScanner starts at the first value in data.
func NewScanner(data []byte) *Scanner { return &Scanner{data: data} }

// Peek returns the first byte of the next value, key or closing bracket, and 0 at the end. In valid
// JSON the commas and colons say nothing that the brackets do not.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b > ' ' && b != ',' && b != ':' {
			return b
		}
	}
	return 0
}

// Offset is how far the scanner has read. After Peek, it is where the next value starts.
func (s *Scanner) Offset() int { return s.at }

// Enter steps over an opening bracket.
func (s *Scanner) Enter() { s.at++ }

// More reports whether the object or array has another member, and otherwise steps out of it.
func (s *Scanner) More() bool {
	if b := s.Peek(); b != '}' && b != ']' && b != 0 {
		return true
	}
	s.at++
	return false
}

// Text reads a string. The result may be a part of the body.
func (s *Scanner) Text() []byte {
	if s.Peek() == 0 {
		return nil
	}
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
func (s *Scanner) literal() []byte {
	start := s.at
	for s.at++; ; {
		quote := bytes.IndexByte(s.data[s.at:], '"')
		if quote < 0 {
			s.at = len(s.data)
			break
		}
		backslashes := 0
		for backslashes < quote && s.data[s.at+quote-1-backslashes] == '\\' {
			backslashes++
		}
		s.at += quote + 1
		if backslashes%2 == 0 {
			break
		}
	}
	return s.data[start:s.at]
}

// Word reads a number, true, false or null.
func (s *Scanner) Word() []byte {
	start := s.at
	for s.at++; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b <= ' ' || b == ',' || b == '}' || b == ']' {
			break
		}
	}
	return s.data[start:s.at]
}

// Skip passes over a value.
func (s *Scanner) Skip() {
	for depth := 0; ; {
		switch s.Peek() {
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
			s.Word()
		}
		if depth <= 0 {
			return
		}
	}
}
