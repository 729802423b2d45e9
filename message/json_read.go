package message

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
)

// UnmarshalJSON reads what MarshalJSON wrote. A number without a tag is an Int64 or a Float64.
func (t *Table) UnmarshalJSON(data []byte) error {
	c := jsontext.NewCursor(data)
	*t = ReadTable(c)
	return c.End()
}

// ReadTable is UnmarshalJSON for a table within a larger text.
func ReadTable(c *jsontext.Cursor) Table {
	return jsonReader{Cursor: c, tagged: true, values: new(int)}.table()
}

// ParsePlainJSON reads an object that has no type tags, such as other programs write. Its numbers
// become Int64 or Float64.
func ParsePlainJSON(data []byte) (Table, error) {
	r := jsonReader{Cursor: jsontext.NewCursor(data), values: new(int)}
	t := r.table()
	return t, r.End()
}

// UnmarshalJSON reads what MarshalJSON wrote. An unknown name is an error.
func (p *Properties) UnmarshalJSON(data []byte) error {
	*p = Properties{}
	r := jsonReader{Cursor: jsontext.NewCursor(data)}
	texts := p.texts()
	r.Object(func(name []byte) {
		switch string(name) {
		case "delivery_mode":
			p.DeliveryMode = uint8(r.Int(0, math.MaxUint8))
		case "priority":
			p.Priority = uint8(r.Int(0, math.MaxUint8))
		case "timestamp":
			p.Timestamp = r.timestamp().Time()
		default:
			for _, text := range texts {
				if text.name == string(name) {
					*text.value = r.text()
					r.Blame(name)
					return
				}
			}
			r.Fail(fmt.Errorf("%.40q is not an AMQP property", name))
			return
		}
		r.Blame(name)
	})
	return r.End()
}

// maxHeaderValues is several times what fits in the frame that carries a message's headers.
const maxHeaderValues = 1_000_000

type jsonReader struct {
	*jsontext.Cursor
	tagged bool
	// values counts the header values read so far.
	values *int
}

func (r jsonReader) table() Table {
	const usualHeaders = 14 // The most that a map of 16 slots holds.
	t, ok := r.object(usualHeaders).(Table)
	if !ok {
		r.Fail(errors.New("expected a table, found a tagged value"))
	}
	return t
}

func (r jsonReader) text() string {
	if r.Peek() == '"' {
		return r.Text()
	}
	return string(r.Exact())
}

func (r jsonReader) value() Value {
	*r.values++
	if *r.values > maxHeaderValues {
		r.Fail(errors.New("there are more than a million values, which no message has"))
	}
	switch r.Peek() {
	case '"':
		return String(r.Text())
	case '{':
		return r.object(0)
	case '[':
		a := Array{}
		r.Array(func() { a = append(a, r.value()) })
		return a
	}
	word := r.Word()
	switch word {
	case "null":
		return Void{}
	case "true", "false":
		return Bool(word == "true")
	}
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return Int64(n)
	}
	f, err := strconv.ParseFloat(word, 64)
	if err != nil {
		r.Fail(fmt.Errorf("%.30q is not a JSON value", word))
	}
	return Float64(f)
}

// object reads a table, with room for size fields, or a tagged value.
func (r jsonReader) object(size int) Value {
	var t Table
	var tagged Value
	fields := 0
	r.Object(func(name []byte) {
		fields++
		if r.tagged && len(name) > 0 && name[0] == '$' {
			if encoded, ok := bytes.CutPrefix(name, []byte(encodedName)); ok {
				var err error
				name, err = base64.StdEncoding.AppendDecode(nil, encoded)
				r.Fail(err)
			} else if name = name[1:]; !bytes.HasPrefix(name, []byte("$")) {
				tagged = r.taggedValue(name)
				return
			}
		}
		if t == nil {
			t = make(Table, size)
		}
		t[string(name)] = r.value()
		if len(t) < fields && tagged == nil {
			r.Fail(fmt.Errorf("%.40q appears twice", name))
		}
	})
	switch {
	case fields == 0:
		return Table{}
	case tagged == nil:
		return t
	case fields > 1:
		r.Fail(errors.New("a type tag must be alone in its object"))
	}
	return tagged
}

func (r jsonReader) taggedValue(kind []byte) Value {
	switch string(kind) {
	case "int8":
		return Int8(r.Int(math.MinInt8, math.MaxInt8))
	case "uint8":
		return Uint8(r.Int(0, math.MaxUint8))
	case "int16":
		return Int16(r.Int(math.MinInt16, math.MaxInt16))
	case "uint16":
		return Uint16(r.Int(0, math.MaxUint16))
	case "int32":
		return Int32(r.Int(math.MinInt32, math.MaxInt32))
	case "uint32":
		return Uint32(r.Int(0, math.MaxUint32))
	case "int64":
		return Int64(r.Int(math.MinInt64, math.MaxInt64))
	case "float32":
		return Float32(math.Float32frombits(uint32(r.floatBits(32))))
	case "float64":
		return Float64(math.Float64frombits(r.floatBits(64)))
	case "decimal":
		return r.decimal()
	case "timestamp":
		return r.timestamp()
	case "bytes":
		return Bytes(r.Base64())
	case "base64":
		return String(r.Base64())
	}
	r.Fail(fmt.Errorf("%.40q is not a type tag: write a name that starts with $ as $$", "$"+string(kind)))
	return Void{}
}

func (r jsonReader) floatBits(size int) uint64 {
	s := r.Scalar()
	if digits, ok := strings.CutPrefix(s, "NaN:"); ok {
		if bits, err := strconv.ParseUint(digits, 16, size); err == nil {
			return bits
		}
	}
	f, err := strconv.ParseFloat(s, size)
	if err != nil {
		r.Fail(fmt.Errorf("%.30q is not a float%d", s, size))
	}
	if size == 32 {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

func (r jsonReader) decimal() Decimal {
	s := r.Scalar()
	digits, scale, ok := jsontext.Decimal(s)
	if !ok {
		r.Fail(fmt.Errorf("%.30q is not a decimal whose digits fit in 32 bits", s))
	}
	return Decimal{Scale: scale, Value: digits}
}

func (r jsonReader) timestamp() Timestamp {
	s := r.Scalar()
	if at, err := time.Parse(time.RFC3339, strings.Replace(s, " ", "T", 1)); err == nil {
		return Timestamp(at.Unix())
	}
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		r.Fail(fmt.Errorf("%.40q is not a time such as 2026-12-25T03:00:00Z, or seconds since 1970", s))
	}
	return Timestamp(n)
}
