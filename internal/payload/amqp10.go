package payload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// amqp10Format is what the broker hands over for a body that an AMQP 1.0 client sent as anything
// but one run of bytes: its sections, still encoded.
var amqp10Format = format{
	name:  "amqp 1.0",
	fixed: typesWouldChange,
	claims: func(_ *Decoder, s *source) bool {
		return s.message.Properties.Type == "amqp-1.0" && s.startsWith("\x00")
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		r := amqp10Reader{rest: s.data, room: len(s.data) + 1<<16}
		var sections []any
		for len(r.rest) > 0 && r.err == nil {
			sections = append(sections, r.value(0))
		}
		switch {
		case r.err != nil:
			return Body{}, r.err
		case len(sections) == 1:
			return carried(sections[0], "value")
		}
		return carried(sections, "sections")
	},
}

// amqp10Reader yields zeros after its first error.
type amqp10Reader struct {
	rest []byte
	err  error
	// room is how many more values may be read. The nulls of an array take no bytes.
	room int
}

func (r *amqp10Reader) fail(err error) { r.err, r.rest = cmp.Or(r.err, err), nil }

func (r *amqp10Reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail(io.ErrUnexpectedEOF)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *amqp10Reader) uint(width uint64) (n uint64) {
	for _, b := range r.take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *amqp10Reader) value(depth int) any { return r.typed(r.constructor(depth), depth) }

// constructor returns a type code, and passes over the descriptors that say what the value means.
func (r *amqp10Reader) constructor(depth int) uint64 {
	if depth > maxDepth {
		r.fail(errTooDeep)
	}
	code := r.uint(1)
	for ; code == 0 && r.err == nil; code = r.uint(1) {
		r.value(depth + 1)
	}
	return code
}

// amqp10Widths gives, by the high half of a type code, the width of the value or of its length.
var amqp10Widths = [16]uint64{5: 1, 6: 2, 7: 4, 8: 8, 9: 16, 10: 1, 11: 4, 12: 1, 13: 4, 14: 1, 15: 4}

func (r *amqp10Reader) typed(code uint64, depth int) any {
	if r.room--; r.room < 0 {
		r.fail(errors.New("it claims far more values than it has bytes"))
	}
	switch width := amqp10Widths[code>>4]; code {
	case 0x40:
	case 0x41, 0x42:
		return code == 0x41
	case 0x56:
		return r.uint(width) != 0
	case 0x43, 0x44, 0x50, 0x52, 0x53, 0x60, 0x70, 0x80:
		return r.uint(width)
	case 0x51, 0x54, 0x55, 0x61, 0x71, 0x81:
		unused := 64 - 8*width
		return int64(r.uint(width)<<unused) >> unused
	case 0x72:
		return math.Float32frombits(uint32(r.uint(width)))
	case 0x82:
		return math.Float64frombits(r.uint(width))
	case 0x73:
		return string(rune(r.uint(width)))
	case 0x83:
		return time.UnixMilli(int64(r.uint(width))).UTC()
	case 0x74, 0x84, 0x94: // Decimals, as their bytes.
		return r.take(width)
	case 0x98:
		var uuid [16]byte
		copy(uuid[:], r.take(width))
		return uuid
	case 0xa0, 0xb0:
		return r.take(r.uint(width))
	case 0xa1, 0xb1, 0xa3, 0xb3:
		return string(r.take(r.uint(width)))
	case 0x45, 0xc0, 0xd0:
		return r.items(r.count(width), func() any { return r.value(depth + 1) })
	case 0xc1, 0xd1:
		return paired(r.items(r.count(width), func() any { return r.value(depth + 1) }))
	case 0xe0, 0xf0:
		n, itemCode := r.count(width), r.constructor(depth+1)
		return r.items(n, func() any { return r.typed(itemCode, depth+1) })
	default:
		r.fail(fmt.Errorf("the type code %#x is unknown", code))
	}
	return nil
}

func (r *amqp10Reader) count(width uint64) uint64 {
	r.take(width) // The size in bytes.
	return r.uint(width)
}

func (r *amqp10Reader) items(n uint64, read func() any) (all []any) {
	for ; n > 0 && r.err == nil; n-- {
		all = append(all, read())
	}
	return all
}
