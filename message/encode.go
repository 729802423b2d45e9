package message

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// Values are encoded as AMQP encodes them, with names in order, so equal tables give equal bytes.

var wire = binary.BigEndian

func (v Bool) appendWire(b []byte) []byte   { return appendBool(append(b, 't'), bool(v)) }
func (v Int8) appendWire(b []byte) []byte   { return append(b, 'b', byte(v)) }
func (v Uint8) appendWire(b []byte) []byte  { return append(b, 'B', byte(v)) }
func (v Int16) appendWire(b []byte) []byte  { return wire.AppendUint16(append(b, 's'), uint16(v)) }
func (v Uint16) appendWire(b []byte) []byte { return wire.AppendUint16(append(b, 'u'), uint16(v)) }
func (v Int32) appendWire(b []byte) []byte  { return wire.AppendUint32(append(b, 'I'), uint32(v)) }
func (v Uint32) appendWire(b []byte) []byte { return wire.AppendUint32(append(b, 'i'), uint32(v)) }
func (v Int64) appendWire(b []byte) []byte  { return wire.AppendUint64(append(b, 'l'), uint64(v)) }
func (v String) appendWire(b []byte) []byte { return appendLong(append(b, 'S'), v) }
func (v Bytes) appendWire(b []byte) []byte  { return appendLong(append(b, 'x'), v) }
func (t Table) appendWire(b []byte) []byte  { return t.appendFields(append(b, 'F'), nil) }
func (Void) appendWire(b []byte) []byte     { return append(b, 'V') }

func (v Timestamp) appendWire(b []byte) []byte { return wire.AppendUint64(append(b, 'T'), uint64(v)) }

func (v Float32) appendWire(b []byte) []byte {
	return wire.AppendUint32(append(b, 'f'), math.Float32bits(float32(v)))
}

func (v Float64) appendWire(b []byte) []byte {
	return wire.AppendUint64(append(b, 'd'), math.Float64bits(float64(v)))
}

func (v Decimal) appendWire(b []byte) []byte {
	return wire.AppendUint32(append(b, 'D', v.Scale), uint32(v.Value))
}

func (v Array) appendWire(b []byte) []byte {
	b = append(b, 'A', 0, 0, 0, 0)
	start := len(b)
	for _, item := range v {
		b = item.appendWire(b)
	}
	wire.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}

func (t Table) appendFields(b []byte, skip func(name string) bool) []byte {
	type field struct {
		name  string
		value Value
	}
	// Every message passes through here twice, so the table is read once, with no lookup by name.
	fields := make([]field, 0, 16)
	for name, value := range t {
		if skip == nil || !skip(name) {
			fields = append(fields, field{name, value})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	b = append(b, 0, 0, 0, 0)
	start := len(b)
	for _, f := range fields {
		b = f.value.appendWire(appendShort(b, f.name))
	}
	wire.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendLong[T ~string | ~[]byte](b []byte, s T) []byte {
	return append(wire.AppendUint32(b, uint32(len(s))), s...)
}

// appendShort writes the length as a varint where AMQP has one byte, because a name that comes
// from a file can be longer than AMQP allows.
func appendShort(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// appendEnvelope writes all that a publish carries but the body.
func (m *Message) appendEnvelope(b []byte, skip func(header string) bool) []byte {
	for _, s := range m.shortStrings() {
		b = appendShort(b, *s)
	}
	p := &m.Properties
	b = wire.AppendUint64(append(b, p.DeliveryMode, p.Priority), uint64(p.Timestamp.Unix()))
	return m.Headers.appendFields(b, skip)
}

func (m *Message) shortStrings() [11]*string {
	p := &m.Properties
	return [...]*string{
		&m.Exchange, &m.RoutingKey, &p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.ReplyTo,
		&p.Expiration, &p.MessageID, &p.Type, &p.UserID, &p.AppID,
	}
}

func (p *NativeProperties) strings() [5]*string {
	return [...]*string{&p.Subject, &p.To, &p.ReplyToGroupID, &p.GroupSequence, &p.AbsoluteExpiryTime}
}

// AppendBinary packs the whole message for UnmarshalBinary. The form is for one process to read
// back, not for files that last.
func (m *Message) AppendBinary(b []byte) ([]byte, error) {
	b = appendShort(appendShort(m.appendEnvelope(b, nil), m.Queue), m.KeptBy)
	b = appendBool(appendBool(wire.AppendUint64(b, uint64(m.Offset)), m.InStream), m.Redelivered)
	b = appendBool(appendBool(b, m.ExpirationSuspended), m.MadePersistent)
	b = appendLong(appendBool(appendBool(b, m.Undone), m.Converted), m.Native)
	for _, s := range m.Properties.strings() {
		b = appendShort(b, *s)
	}
	b = appendBool(b, !m.WrittenAt.IsZero())
	if !m.WrittenAt.IsZero() {
		b = wire.AppendUint64(b, uint64(m.WrittenAt.UnixMilli()))
	}
	return append(b, m.Body...), nil
}

// HeaderSize is at least the size of the frame that carries the properties and headers. The broker
// closes a connection on which that frame is larger than agreed.
func (m *Message) HeaderSize() int {
	const frameOverhead = 32 // With the properties of fixed size.
	size := frameOverhead + wireSize(m.Headers)
	for _, s := range m.shortStrings() {
		size += 1 + len(*s)
	}
	return size - len(m.Exchange) - len(m.RoutingKey)
}

func wireSize(v Value) int {
	const tagAndLength = 5
	size := tagAndLength
	switch v := v.(type) {
	case String:
		size += len(v)
	case Bytes:
		size += len(v)
	case Array:
		for _, item := range v {
			size += wireSize(item)
		}
	case Table:
		for name, item := range v {
			size += 1 + len(name) + wireSize(item)
		}
	default:
		size = len(v.appendWire(nil))
	}
	return size
}

// Equal reports whether two values have the same type and content.
func Equal(a, b Value) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return bytes.Equal(a.appendWire(nil), b.appendWire(nil))
}
