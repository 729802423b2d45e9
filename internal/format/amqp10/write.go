package amqp10

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/message"
)

var wire = binary.BigEndian

// compound is a list or a map that is being written.
type compound struct {
	items []byte
	count int
}

// add takes encoded values.
func (c *compound) add(values ...[]byte) {
	for _, v := range values {
		c.items = append(c.items, v...)
		c.count++
	}
}

// as returns the encoding under codeList32 or codeMap32.
func (c *compound) as(code byte) []byte {
	const countWidth = 4
	b := wire.AppendUint32(append(make([]byte, 0, 1+2*countWidth+len(c.items)), code), uint32(countWidth+len(c.items)))
	return append(wire.AppendUint32(b, uint32(c.count)), c.items...)
}

func appendSection(b []byte, descriptor byte, content []byte) []byte {
	return append(append(b, codeDescribed, 0x53, descriptor), content...)
}

// appendVariable writes a binary, a string or a symbol, given the code of its short form.
func appendVariable[T ~string | ~[]byte](b []byte, code byte, content T) []byte {
	if len(content) <= math.MaxUint8 {
		return append(append(b, code, byte(len(content))), content...)
	}
	return append(wire.AppendUint32(append(b, code|0x10), uint32(len(content))), content...)
}

func variable[T ~string | ~[]byte](code byte, content T) []byte {
	return appendVariable(nil, code, content)
}

func timestamp(milliseconds int64) []byte {
	return wire.AppendUint64([]byte{codeTimestamp}, uint64(milliseconds))
}

func boolean(v bool) []byte {
	if v {
		return []byte{0x41}
	}
	return []byte{0x42}
}

// parseUUID returns the encoding of a UUID that is written after prefix.
func parseUUID(text, prefix string) (encoded []byte, ok bool) {
	const length = 36
	text, ok = strings.CutPrefix(text, prefix)
	if !ok || len(text) != length {
		return nil, false
	}
	encoded, err := hex.AppendDecode([]byte{codeUUID}, []byte(strings.ReplaceAll(text, "-", "")))
	return encoded, err == nil && len(encoded) == 1+16
}

var errDecimal = errors.New("AMQP 1.0 cannot carry a decimal header")

// encodeValue writes a header's value as the broker would convert it.
func encodeValue(v message.Value) (encoded []byte, err error) {
	var items compound
	add := func(item message.Value) {
		encoded, itemErr := encodeValue(item)
		items.add(encoded)
		err = errors.Join(err, itemErr)
	}
	switch v := v.(type) {
	case message.Bool:
		return boolean(bool(v)), nil
	case message.Uint8:
		return []byte{codeUbyte, byte(v)}, nil
	case message.Int8:
		return []byte{0x51, byte(v)}, nil
	case message.Uint16:
		return wire.AppendUint16([]byte{0x60}, uint16(v)), nil
	case message.Int16:
		return wire.AppendUint16([]byte{0x61}, uint16(v)), nil
	case message.Uint32:
		return wire.AppendUint32([]byte{codeUint}, uint32(v)), nil
	case message.Int32:
		return wire.AppendUint32([]byte{0x71}, uint32(v)), nil
	case message.Int64:
		return wire.AppendUint64([]byte{0x81}, uint64(v)), nil
	case message.Float32:
		return wire.AppendUint32([]byte{0x72}, math.Float32bits(float32(v))), nil
	case message.Float64:
		return wire.AppendUint64([]byte{0x82}, math.Float64bits(float64(v))), nil
	case message.Timestamp:
		return timestamp(int64(v) * 1000), nil
	case message.Bytes:
		return variable(codeBinary8, v), nil
	case message.String:
		if !utf8.ValidString(string(v)) {
			return variable(codeBinary8, v), nil
		}
		return variable(codeString8, v), nil
	case message.Decimal:
		return nil, errDecimal
	case message.Array:
		for _, item := range v {
			add(item)
		}
		return items.as(codeList32), err
	case message.Table:
		for _, name := range v.Names() {
			items.add(variable(codeSymbol8, name))
			add(v[name])
		}
		return items.as(codeMap32), err
	}
	return null.raw, nil
}

// WrapTransfer returns the body of a frame with a transfer's payload made into one data section, which a client library
// then hands over as it is. Any other frame is returned unchanged.
func WrapTransfer(frameBody []byte) []byte {
	const transfer = 0x14
	r := NewReader(frameBody)
	performative := r.Next()
	if r.Err() != nil || performative.descriptor != transfer {
		return frameBody
	}
	const overhead = 8
	wrapped := append(make([]byte, 0, len(frameBody)+overhead), performative.raw...)
	return appendVariable(appendSection(wrapped, sectionData, nil), codeBinary8, r.rest)
}
