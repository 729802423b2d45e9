package jms

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"unicode/utf16"
)

const streamMagic = "\xac\xed\x00\x05"

var errShort = errors.New("it is cut short")

// budget is shared by a stream and those nested in it. After the first error every read yields
// zeros, so that callers check only in loops and at the end.
type budget struct {
	err error
	// room is how much may yet be repeated by reference: a few bytes can refer to a large value.
	room int
}

func newBudget(body []byte) *budget { return &budget{room: 1<<20 + 16*len(body)} }

func (b *budget) fail(err error) { b.err = cmp.Or(b.err, err) }

// stream is a Java object stream: objects, with blocks of plain data between them.
type stream struct {
	*budget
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

func open(body []byte, b *budget) *stream {
	s := &stream{budget: b}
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
	units := make([]uint16, 0, len(b))
	for len(b) > 0 {
		unit, size := uint16(b[0]), 1
		switch {
		case unit < 0x80:
		case unit>>5 == 0b110 && len(b) >= 2:
			unit, size = unit&0x1f<<6|uint16(b[1]&0x3f), 2
		case unit>>4 == 0b1110 && len(b) >= 3:
			unit, size = unit<<12|uint16(b[1]&0x3f)<<6|uint16(b[2]&0x3f), 3
		default:
			unit = '\ufffd'
		}
		units, b = append(units, unit), b[size:]
	}
	return string(utf16.Decode(units))
}
