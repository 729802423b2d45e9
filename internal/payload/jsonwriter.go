package payload

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/jsontext"
)

// jsonWriter writes what encoding/json refuses: keys of any type, NaN, and fields in their order.
type jsonWriter struct {
	out []byte
	err error
}

func (w *jsonWriter) value(v any, depth int) {
	if depth > maxDepth {
		w.err = errTooDeep
	} else if len(w.out) > MaxSize {
		w.err = errTooLarge
	}
	if w.err != nil {
		return
	}
	switch v := v.(type) {
	case []any:
		w.out = append(w.out, '[')
		for i, item := range v {
			w.comma(i)
			w.value(item, depth+1)
		}
		w.out = append(w.out, ']')
	case record:
		w.out = append(w.out, '{')
		for i, e := range v {
			w.comma(i)
			w.out = append(jsontext.AppendString(w.out, e.name), ':')
			w.value(e.value, depth+1)
		}
		w.out = append(w.out, '}')
	case map[string]any:
		fields := make(record, 0, len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			fields = append(fields, entry{name, v[name]})
		}
		w.value(fields, depth)
	case map[any]any:
		named := make(map[string]any, len(v))
		for key, value := range v {
			named[fmt.Sprint(key)] = value
		}
		w.value(named, depth)
	default:
		w.out = appendScalar(w.out, v)
	}
}

func (w *jsonWriter) comma(i int) {
	if i > 0 {
		w.out = append(w.out, ',')
	}
}

func appendScalar(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case string:
		return jsontext.AppendString(b, v)
	case []byte:
		return jsontext.AppendBase64(b, v)
	case bool, int, int8, int16, int32, int64, uint8, uint16, uint32, uint64, *big.Int:
		return fmt.Append(b, v)
	case json.RawMessage:
		return append(b, v...)
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return append(b, v.FloatString(digits)...)
	case [16]byte:
		return fmt.Appendf(b, `"%x-%x-%x-%x-%x"`, v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case float32:
		return appendFloat(b, float64(v), 32)
	case float64:
		return appendFloat(b, v, 64)
	case encoding.TextMarshaler:
		if text, err := v.MarshalText(); err == nil {
			return jsontext.AppendString(b, string(text))
		}
	}
	return jsontext.AppendString(b, fmt.Sprint(v))
}

func appendFloat(b []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return jsontext.AppendString(b, fmt.Sprint(f))
	}
	if size := math.Abs(f); size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(b, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'g', -1, bits)
}
