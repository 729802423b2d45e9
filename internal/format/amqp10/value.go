package amqp10

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// The format codes that are named outside Scalar.
const (
	codeDescribed = 0x00
	codeNull      = 0x40
	codeList0     = 0x45
	codeUbyte     = 0x50
	codeUint      = 0x70
	codeTimestamp = 0x83
	codeUUID      = 0x98
	codeBinary8   = 0xa0
	codeString8   = 0xa1
	codeSymbol8   = 0xa3
	codeBinary32  = 0xb0
	codeList8     = 0xc0
	codeMap8      = 0xc1
	codeList32    = 0xd0
	codeMap32     = 0xd1
	codeArray8    = 0xe0
	codeArray32   = 0xf0
)

// Value is one encoded value. It shares its bytes with the Reader's input.
type Value struct {
	// data is without the length in front of it.
	data []byte
	// raw is the whole encoding. An array's items have none.
	raw  []byte
	code byte
	// descriptor is the code of a described value's outermost descriptor, such as a section's.
	descriptor byte
	described  bool
}

var null = Value{code: codeNull, raw: []byte{codeNull}}

// IsList reports whether the value is a list or an array.
func (v Value) IsList() bool {
	return v.code == codeList0 || v.code == codeList8 || v.code == codeList32 || v.code == codeArray8 || v.code == codeArray32
}

// IsMap reports whether the value is a map.
func (v Value) IsMap() bool { return v.code == codeMap8 || v.code == codeMap32 }

// Scalar returns a value that is no list or map as the Go type of the same name and width. A
// character or a symbol is a string, a UUID is a [16]byte, and a decimal is its bytes.
func (v Value) Scalar() (any, error) {
	switch n := unsigned(v.data[:min(len(v.data), 8)]); v.code {
	case codeNull:
		return nil, nil
	case 0x41, 0x42, 0x56:
		return v.isTrue(), nil
	case codeUbyte:
		return uint8(n), nil
	case 0x51:
		return int8(n), nil
	case 0x60:
		return uint16(n), nil
	case 0x61:
		return int16(n), nil
	case 0x43, 0x52, codeUint:
		return uint32(n), nil
	case 0x54:
		return int32(int8(n)), nil
	case 0x71:
		return int32(n), nil
	case 0x44, 0x53, 0x80:
		return n, nil
	case 0x55:
		return int64(int8(n)), nil
	case 0x81:
		return int64(n), nil
	case 0x72:
		return math.Float32frombits(uint32(n)), nil
	case 0x82:
		return math.Float64frombits(n), nil
	case 0x73:
		return string(rune(n)), nil
	case codeTimestamp:
		return time.UnixMilli(int64(n)).UTC(), nil
	case codeUUID:
		return [16]byte(v.data), nil
	case codeBinary8, codeBinary32, 0x74, 0x84, 0x94:
		return v.data, nil
	case 0xa1, 0xb1, 0xa3, 0xb3:
		return string(v.data), nil
	}
	return nil, fmt.Errorf("the type code %#x is unknown", v.code)
}

// lengthWidth is the size of the length and of the count of a string, a list or a map.
func (v Value) lengthWidth() int { return 1 + 3*int(v.code>>4&1) }

// sectionNames are the descriptors that a client may write in place of the sections' codes, in their order.
var sectionNames = []string{
	"amqp:header:list", "amqp:delivery-annotations:map", "amqp:message-annotations:map", "amqp:properties:list",
	"amqp:application-properties:map", "amqp:data:binary", "amqp:amqp-sequence:list", "amqp:amqp-value:*", "amqp:footer:map",
}

// descriptorCode is 0 for a large number, and for a name that is no section's.
func (v Value) descriptorCode() byte {
	if i := slices.Index(sectionNames, v.text()); i >= 0 {
		return sectionHeader + byte(i)
	}
	if v.isText() || unsigned(v.data) > math.MaxUint8 {
		return 0
	}
	return byte(unsigned(v.data))
}

func (v Value) isBinary() bool { return v.code == codeBinary8 || v.code == codeBinary32 }

func (v Value) isString() bool { return v.code&^0x10 == codeString8 }
func (v Value) isSymbol() bool { return v.code&^0x10 == codeSymbol8 }
func (v Value) isNull() bool   { return v.code == codeNull }

// isOpaque covers a character and the decimals, which the broker passes on unread and leaves out of a message's AMQP 0-9-1 form.
func (v Value) isOpaque() bool {
	return v.code == 0x73 || v.code == 0x74 || v.code == 0x84 || v.code == 0x94
}

// isText covers binaries, strings and symbols.
func (v Value) isText() bool { return v.code>>4 == 0xa || v.code>>4 == 0xb }

func (v Value) text() string {
	if !v.isText() {
		return ""
	}
	return string(v.data)
}

func (v Value) isTrue() bool { return v.code == 0x41 || v.code == 0x56 && v.data[0] != 0 }

func unsigned(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}
