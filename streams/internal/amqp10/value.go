package amqp10

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/acemq/acemq-tui/message"
)

// maxDepth is the deepest nesting that an AMQP 0-9-1 client will read back.
const maxDepth = 32

// The format codes that mean something beyond their width.
const (
	codeDescribed = 0x00
	codeNull      = 0x40
	codeList0     = 0x45
	codeTimestamp = 0x83
	codeUUID      = 0x98
	codeBinary8   = 0xa0
	codeBinary32  = 0xb0
	codeList8     = 0xc0
	codeMap8      = 0xc1
	codeList32    = 0xd0
	codeMap32     = 0xd1
	codeArray8    = 0xe0
	codeArray32   = 0xf0
)

var (
	be           = binary.BigEndian
	errMalformed = errors.New("it is not an AMQP 1.0 message")
)

// field is one encoded value: its format code, and its bytes without their length.
type field struct {
	code byte
	data []byte
}

var null = field{code: codeNull}

// reader splits bytes into fields. After a failure it yields nulls, so callers check err once.
type reader struct {
	rest []byte
	err  *error
}

func (r *reader) fail(err error) {
	if r.rest = nil; *r.err == nil {
		*r.err = err
	}
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.fail(errMalformed)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// number reads a length, a count or a code of one or four bytes.
func (r *reader) number(width int) int { return int(unsigned(r.take(width))) }

func unsigned(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

// width is the size of the length and count of a string or a compound.
func width(code byte) int { return 1 + 3*int(code>>4&1) }

func (r *reader) next() field { return r.as(byte(r.number(1))) }

// as reads a value whose code is known. A code's high half gives the value's size.
func (r *reader) as(code byte) field {
	var data []byte
	switch class := code >> 4; {
	case code == codeDescribed:
		r.fail(errors.New("a header of it has a described type, which AMQP 0-9-1 lacks"))
	case class < 4:
		r.fail(errMalformed)
	case class < 0xa:
		data = r.take(1 << (class - 4) / 2)
	default:
		data = r.take(r.number(width(code)))
	}
	if *r.err != nil {
		return null
	}
	return field{code, data}
}

// items walks a list, a map or an array.
type items struct {
	reader
	left int
	// shared is the code of an array's items, which do not repeat it.
	shared  byte
	isArray bool
}

func (r *reader) items(f field) items {
	in := items{reader: reader{f.data, r.err}}
	switch f.code {
	case codeNull, codeList0:
	case codeList8, codeList32, codeMap8, codeMap32:
		in.left = in.number(width(f.code))
	case codeArray8, codeArray32:
		if in.left, in.isArray = in.number(width(f.code)), true; in.left > 0 {
			in.shared = byte(in.number(1))
		}
	default:
		r.fail(errMalformed)
	}
	// An array of nulls takes no room, so its count is bounded apart.
	if in.left < 0 || in.left > len(f.data)+math.MaxUint8 {
		r.fail(errMalformed)
	}
	return in
}

func (in *items) more() bool { return in.left > 0 && *in.err == nil }

// item returns null past the end, which is what a list's omitted fields mean.
func (in *items) item() field {
	if !in.more() {
		return null
	}
	if in.left--; in.isArray {
		return in.as(in.shared)
	}
	return in.next()
}

func (f field) isBinary() bool { return f.code == codeBinary8 || f.code == codeBinary32 }

// isText covers binaries, strings and symbols.
func (f field) isText() bool { return f.code>>4 == 0xa || f.code>>4 == 0xb }

func (f field) text() string {
	if !f.isText() {
		return ""
	}
	return string(f.data)
}

func (f field) isTrue() bool { return f.code == 0x41 || f.code == 0x56 && f.data[0] != 0 }

// value converts a field as the broker does for an AMQP 0-9-1 consumer.
func (r *reader) value(f field, depth int) message.Value {
	if f.isText() {
		return message.String(f.data)
	}
	if depth > maxDepth {
		r.fail(fmt.Errorf("its headers are nested more than %d deep", maxDepth))
	}
	switch f.code {
	case codeList0, codeList8, codeList32, codeArray8, codeArray32:
		array := message.Array{}
		for in := r.items(f); in.more(); {
			array = append(array, r.value(in.item(), depth+1))
		}
		return array
	case codeMap8, codeMap32:
		table := message.Table{}
		for in := r.items(f); in.more(); {
			if key, item := in.item(), in.item(); key.isText() {
				table[key.text()] = r.value(item, depth+1)
			}
		}
		return table
	}
	return r.scalar(f)
}

func (r *reader) scalar(f field) message.Value {
	switch n := unsigned(f.data); f.code {
	case codeNull:
	case 0x41, 0x42, 0x56:
		return message.Bool(f.isTrue())
	case 0x50:
		return message.Uint8(n)
	case 0x51:
		return message.Int8(n)
	case 0x60:
		return message.Uint16(n)
	case 0x61:
		return message.Int16(n)
	case 0x43, 0x52, 0x70:
		return message.Uint32(n)
	case 0x54:
		return message.Int32(int8(n))
	case 0x71:
		return message.Int32(n)
	case 0x55:
		return message.Int64(int8(n))
	case 0x44, 0x53, 0x80, 0x81:
		return message.Int64(n)
	case 0x72:
		return message.Float32(math.Float32frombits(be.Uint32(f.data)))
	case 0x82:
		return message.Float64(math.Float64frombits(n))
	case codeTimestamp:
		return message.Timestamp(int64(n) / 1000)
	case codeUUID:
		r.fail(errors.New("a header of it is a UUID, a type that AMQP 0-9-1 lacks"))
	default:
		r.fail(fmt.Errorf("a header of it has AMQP 1.0 type %#x, which AMQP 0-9-1 lacks", f.code))
	}
	return message.Void{}
}
