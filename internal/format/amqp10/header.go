package amqp10

import (
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

const (
	// maxHeaderDepth is the deepest nesting that an AMQP 0-9-1 client will read back.
	maxHeaderDepth = 32
	// maxHeaderValues bounds arrays of arrays of nulls, in which three bytes stand for 255 values.
	maxHeaderValues = 1_000_000
)

// headerValue converts a value as the broker does for an AMQP 0-9-1 consumer. Where the broker would close that
// consumer's connection instead, it gives the nearest thing: a UUID's text, and a described value without its descriptor.
func (r *entryReader) headerValue(v Value, depth int) message.Value {
	r.headerValues++
	r.breaksReaders = r.breaksReaders || v.described || v.code == codeUUID
	switch {
	case r.headerValues > maxHeaderValues:
		r.fail(fmt.Errorf("its headers hold more than %s values", text.Number(maxHeaderValues)))
	case v.isText():
		return message.String(v.data)
	case depth > maxHeaderDepth:
		r.fail(fmt.Errorf("its headers are nested more than %d deep", maxHeaderDepth))
	case v.IsList():
		array := message.Array{}
		for in := r.Items(v); in.More(); {
			if item := in.Next(); !item.isOpaque() {
				array = append(array, r.headerValue(item, depth+1))
			}
		}
		return array
	case v.IsMap():
		table := message.Table{}
		for in := r.Items(v); in.More(); {
			if key, item := in.Next(), in.Next(); key.isText() && !item.isOpaque() {
				table[key.text()] = r.headerValue(item, depth+1)
			}
		}
		return table
	default:
		return r.headerScalar(v)
	}
	return message.Void{}
}

func (r *entryReader) headerScalar(v Value) message.Value {
	scalar, err := v.Scalar()
	if err != nil {
		r.fail(err)
	}
	switch scalar := scalar.(type) {
	case nil:
	case bool:
		return message.Bool(scalar)
	case uint8:
		return message.Uint8(scalar)
	case int8:
		return message.Int8(scalar)
	case uint16:
		return message.Uint16(scalar)
	case int16:
		return message.Int16(scalar)
	case uint32:
		return message.Uint32(scalar)
	case int32:
		return message.Int32(scalar)
	case uint64:
		return message.Int64(scalar)
	case int64:
		return message.Int64(scalar)
	case float32:
		return message.Float32(scalar)
	case float64:
		return message.Float64(scalar)
	case time.Time:
		return message.Timestamp(scalar.UnixMilli() / 1000)
	case [16]byte:
		return message.String(uuidText(scalar[:]))
	default:
		r.fail(fmt.Errorf("a header of it has AMQP 1.0 type %#x, which AMQP 0-9-1 lacks", v.code))
	}
	return message.Void{}
}

func uuidText(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
