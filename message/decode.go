package message

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"time"
)

var errDamaged = errors.New("packed message is damaged")

// UnmarshalBinary reads what AppendBinary wrote. It keeps no reference to data.
func (m *Message) UnmarshalBinary(data []byte) error {
	*m = Message{}
	r := reader{rest: data}
	for _, s := range m.shortStrings() {
		*s = r.short()
	}
	m.Properties.DeliveryMode, m.Properties.Priority = r.u8(), r.u8()
	if at := time.Unix(int64(r.u64()), 0); !at.IsZero() {
		m.Properties.Timestamp = at.UTC()
	}
	m.Headers = r.table()
	m.Queue, m.KeptBy = r.short(), r.short()
	m.Offset = int64(r.u64())
	m.InStream = r.u8() == 1
	m.Redelivered = r.u8() == 1
	m.ExpirationSuspended = r.u8() == 1
	m.MadePersistent = r.u8() == 1
	m.Undone = r.u8() == 1
	m.Converted = r.u8() == 1
	if native := r.long(); len(native) > 0 {
		m.Native = bytes.Clone(native)
	}
	for _, s := range m.Properties.strings() {
		*s = r.short()
	}
	if r.u8() == 1 {
		m.WrittenAt = time.UnixMilli(int64(r.u64()))
	}
	m.Body = bytes.Clone(r.rest)
	if r.damaged {
		return errDamaged
	}
	return nil
}

// reader yields zeros once it has run out, so that callers check for damage only at the end.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return make([]byte, 8)
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) u8() uint8    { return r.take(1)[0] }
func (r *reader) u16() uint16  { return wire.Uint16(r.take(2)) }
func (r *reader) u32() uint32  { return wire.Uint32(r.take(4)) }
func (r *reader) u64() uint64  { return wire.Uint64(r.take(8)) }
func (r *reader) long() []byte { return r.take(uint64(r.u32())) }

func (r *reader) short() string {
	n, width := binary.Uvarint(r.rest)
	r.take(uint64(max(width, 1)))
	return string(r.take(n))
}

// within calls item until the length-prefixed part that comes next is used up.
func (r *reader) within(item func()) {
	size := int(r.u32())
	for end := len(r.rest) - size; len(r.rest) > end && !r.damaged; {
		item()
	}
}

func (r *reader) table() Table {
	t := Table{}
	r.within(func() {
		name := r.short()
		t[name] = r.value()
	})
	return t
}

func (r *reader) value() Value {
	switch r.u8() {
	case 't':
		return Bool(r.u8() == 1)
	case 'b':
		return Int8(r.u8())
	case 'B':
		return Uint8(r.u8())
	case 's':
		return Int16(r.u16())
	case 'u':
		return Uint16(r.u16())
	case 'I':
		return Int32(r.u32())
	case 'i':
		return Uint32(r.u32())
	case 'l':
		return Int64(r.u64())
	case 'f':
		return Float32(math.Float32frombits(r.u32()))
	case 'd':
		return Float64(math.Float64frombits(r.u64()))
	case 'D':
		return Decimal{Scale: r.u8(), Value: int32(r.u32())}
	case 'S':
		return String(r.long())
	case 'x':
		return Bytes(bytes.Clone(r.long()))
	case 'T':
		return Timestamp(r.u64())
	case 'A':
		a := Array{}
		r.within(func() { a = append(a, r.value()) })
		return a
	case 'F':
		return r.table()
	case 'V':
	default:
		r.damaged = true
	}
	return Void{}
}
