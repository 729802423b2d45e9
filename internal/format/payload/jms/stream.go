package jms

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

const streamMagic = "\xac\xed\x00\x05"

var errShort = errors.New("it is cut short")

// progress is shared by a stream and those nested in it. After the first error every read yields
// zeros, so that callers check only in loops and at the end.
type progress struct {
	err    error
	values *budget.Counter
	// room is how much may yet be repeated by reference: a few bytes can refer to a large value.
	room int
}

func newProgress(body []byte, values *budget.Counter) *progress {
	return &progress{values: values, room: budget.Repeated(len(body))}
}

// fail records err, if it is the first. It may be nil.
func (p *progress) fail(err error) { p.err = cmp.Or(p.err, err) }

// count spends the budget for one value.
func (p *progress) count() {
	if p.err == nil {
		p.err = p.values.Add(1)
	}
}

// stream is a Java object stream: objects, with blocks of plain data between them.
type stream struct {
	*progress
	rest []byte
	// raw reads the stream itself, and data the content of its blocks, joined.
	raw, data input
	// inBlock is how much of the current block is unread.
	inBlock uint64
	handles []handle
	depth   int
	// repeated is how many bytes references have stood for so far.
	repeated int
}

func open(body []byte, p *progress) *stream {
	s := &stream{progress: p}
	s.raw, s.data = s.take, s.takeData
	var ok bool
	if s.rest, ok = bytes.CutPrefix(body, []byte(streamMagic)); !ok {
		s.fail(errors.New("it has no Java stream header"))
	}
	return s
}

func (s *stream) more() bool { return len(s.rest) > 0 && s.err == nil }

func (s *stream) take(n uint64) []byte {
	if n > uint64(len(s.rest)) || s.err != nil {
		s.fail(errShort)
		return nil
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// takeData joins blocks, as a value may straddle them.
func (s *stream) takeData(n uint64) []byte {
	var joined []byte
	for n > 0 && s.err == nil {
		if s.inBlock == 0 {
			s.inBlock = s.blockSize(s.raw.uint(1))
		}
		part := min(n, s.inBlock)
		joined = append(joined, s.take(part)...)
		n, s.inBlock = n-part, s.inBlock-part
	}
	return joined
}

func (s *stream) blockSize(code uint64) uint64 {
	switch code {
	case codeBlock:
		return s.raw.uint(1)
	case codeLongBlock:
		return s.raw.uint(4)
	}
	s.fail(errors.New("an object stands where data should"))
	return 0
}

// input returns the next n bytes, or fewer after an error.
type input func(n uint64) []byte

func (in input) uint(size uint64) (n uint64) {
	for _, b := range in(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (in input) bool() bool    { return in.uint(1) != 0 }
func (in input) sized() []byte { return in(in.uint(4)) }
func (in input) utf() string   { return modifiedUTF8(in(in.uint(2))) }

// primitive reads a value by its Java type code. It returns nil for any other code.
func (in input) primitive(code byte) any {
	switch code {
	case 'Z':
		return in.bool()
	case 'B':
		return int64(int8(in.uint(1)))
	case 'S':
		return int64(int16(in.uint(2)))
	case 'I':
		return int64(int32(in.uint(4)))
	case 'J':
		return int64(in.uint(8))
	case 'F':
		return math.Float32frombits(uint32(in.uint(4)))
	case 'D':
		return math.Float64frombits(in.uint(8))
	case 'C':
		return string(rune(in.uint(2)))
	}
	return nil
}

// modifiedUTF8 reads Java's own form, which encodes each UTF-16 unit by itself and NUL in two bytes.
func modifiedUTF8(b []byte) string {
	if utf8.Valid(b) {
		return string(b)
	}
	var text strings.Builder
	for len(b) > 0 {
		r, size := codeUnit(b)
		b = b[size:]
		if utf16.IsSurrogate(r) && len(b) > 0 {
			low, size := codeUnit(b)
			r = utf16.DecodeRune(r, low)
			if r != utf8.RuneError {
				b = b[size:]
			}
		}
		text.WriteRune(r)
	}
	return text.String()
}

func codeUnit(b []byte) (unit rune, size int) {
	switch first := rune(b[0]); {
	case first < 0x80:
		return first, 1
	case first>>5 == 0b110 && len(b) >= 2:
		return first&0x1f<<6 | rune(b[1]&0x3f), 2
	case first>>4 == 0b1110 && len(b) >= 3:
		return first&0x0f<<12 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f), 3
	}
	return utf8.RuneError, 1
}
