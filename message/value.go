package message

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"time"
)

// Value is a header value. The types in this file are all that there are, one for each AMQP field
// type, so a value goes back on the wire as it came.
type Value interface {
	// Kind names the AMQP type, such as "int32".
	Kind() string
	// String is the value for people to read. It is untrusted text.
	String() string

	appendWire(b []byte) []byte
}

// The AMQP field types.
type (
	Bool    bool
	Int8    int8
	Uint8   uint8
	Int16   int16
	Uint16  uint16
	Int32   int32
	Uint32  uint32
	Int64   int64
	Float32 float32
	Float64 float64
	// Decimal is Value divided by ten to the power of Scale.
	Decimal struct {
		Scale uint8
		Value int32
	}
	// String is a long string. It need not be UTF-8.
	String string
	Bytes  []byte
	// Timestamp is in seconds since 1970, though some publishers write milliseconds.
	Timestamp int64
	Array     []Value
	Void      struct{}
)

func (Bool) Kind() string      { return "bool" }
func (Int8) Kind() string      { return "int8" }
func (Uint8) Kind() string     { return "uint8" }
func (Int16) Kind() string     { return "int16" }
func (Uint16) Kind() string    { return "uint16" }
func (Int32) Kind() string     { return "int32" }
func (Uint32) Kind() string    { return "uint32" }
func (Int64) Kind() string     { return "int64" }
func (Float32) Kind() string   { return "float32" }
func (Float64) Kind() string   { return "float64" }
func (Decimal) Kind() string   { return "decimal" }
func (String) Kind() string    { return "string" }
func (Bytes) Kind() string     { return "bytes" }
func (Timestamp) Kind() string { return "timestamp" }
func (Array) Kind() string     { return "array" }
func (Table) Kind() string     { return "table" }
func (Void) Kind() string      { return "void" }

func (v Bool) String() string      { return strconv.FormatBool(bool(v)) }
func (v Int8) String() string      { return strconv.Itoa(int(v)) }
func (v Uint8) String() string     { return strconv.Itoa(int(v)) }
func (v Int16) String() string     { return strconv.Itoa(int(v)) }
func (v Uint16) String() string    { return strconv.Itoa(int(v)) }
func (v Int32) String() string     { return strconv.Itoa(int(v)) }
func (v Uint32) String() string    { return strconv.FormatUint(uint64(v), 10) }
func (v Int64) String() string     { return strconv.FormatInt(int64(v), 10) }
func (v Float32) String() string   { return strconv.FormatFloat(float64(v), 'g', -1, 32) }
func (v Float64) String() string   { return strconv.FormatFloat(float64(v), 'g', -1, 64) }
func (v String) String() string    { return string(v) }
func (v Bytes) String() string     { return "0x" + hex.EncodeToString(v) }
func (v Timestamp) String() string { return v.Time().Format(time.RFC3339) }
func (Void) String() string        { return "null" }

func (v Decimal) String() string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
	return new(big.Rat).SetFrac(big.NewInt(int64(v.Value)), unit).FloatString(int(v.Scale))
}

func (v Array) String() string { return string(appendReadable(nil, v)) }

// appendReadable writes nested values into one buffer, so that the work does not grow with their depth.
func appendReadable(b []byte, v Value) []byte {
	switch v := v.(type) {
	case Array:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendReadable(b, item)
		}
		return append(b, ']')
	case Table:
		b = append(b, '{')
		for i, name := range v.Names() {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendReadable(append(b, name+": "...), v[name])
		}
		return append(b, '}')
	}
	return append(b, v.String()...)
}

// Time is the timestamp in UTC.
func (v Timestamp) Time() time.Time { return time.Unix(int64(v), 0).UTC() }

// Integer returns the value of an integer of any width.
func Integer(v Value) (int64, bool) {
	switch v := v.(type) {
	case Int8:
		return int64(v), true
	case Uint8:
		return int64(v), true
	case Int16:
		return int64(v), true
	case Uint16:
		return int64(v), true
	case Int32:
		return int64(v), true
	case Uint32:
		return int64(v), true
	case Int64:
		return int64(v), true
	}
	return 0, false
}

// Scalar returns a value as the Go type that the AMQP libraries encode as the same field type. It is nil for a Void,
// and for a Decimal, a Table and an Array, for which each library has its own.
func Scalar(value Value) any {
	switch v := value.(type) {
	case String:
		return string(v)
	case Bool:
		return bool(v)
	case Int8:
		return int8(v)
	case Uint8:
		return uint8(v)
	case Int16:
		return int16(v)
	case Uint16:
		return uint16(v)
	case Int32:
		return int32(v)
	case Uint32:
		return uint32(v)
	case Int64:
		return int64(v)
	case Float32:
		return float32(v)
	case Float64:
		return float64(v)
	case Bytes:
		return []byte(v)
	case Timestamp:
		return v.Time()
	}
	return nil
}
