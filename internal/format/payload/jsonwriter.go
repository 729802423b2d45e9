package payload

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// jsonWriter turns another format into JSON, within the budget. It writes what encoding/json
// refuses: keys of any type, NaN, and fields in their order. After its first error it writes
// nothing, so a reader that feeds it checks ok in its loops and takes the error from body.
type jsonWriter struct {
	out    []byte
	values *budget.Counter
	depth  int
	inKey  bool
	err    error
}

func newJSONWriter(maxValues int) *jsonWriter {
	return &jsonWriter{values: budget.NewCounter(maxValues)}
}

func (w *jsonWriter) ok() bool { return w.err == nil }

// fail records err, if it is the first. It may be nil.
func (w *jsonWriter) fail(err error) { w.err = cmp.Or(w.err, err) }

// body is what was written. Past the budget it has the start of that to show, and no fields.
func (w *jsonWriter) body() (Body, error) {
	switch {
	case w.ok():
		return Body{Text: w.out, JSON: w.out}, nil
	case budget.IsExceeded(w.err) && len(w.out) > 0:
		return Body{Text: sample(w.out), TextIs: Start}, w.err
	}
	return Body{}, w.err
}

// begin counts a value and writes the comma before it. It reports whether the value may be written.
func (w *jsonWriter) begin() bool {
	if !w.ok() {
		return false
	}
	w.fail(w.values.Add(1))
	if len(w.out) > budget.Converted {
		w.fail(budget.TooLarge(budget.Converted))
	}
	w.separate()
	return w.ok()
}

func (w *jsonWriter) separate() {
	if len(w.out) == 0 {
		return
	}
	if last := w.out[len(w.out)-1]; last != '[' && last != '{' && last != ':' && last != ',' {
		w.out = append(w.out, ',')
	}
}

// array writes the values that items writes as an array.
func (w *jsonWriter) array(items func()) { w.nest('[', ']', items) }

// object writes what fields writes as an object. It must call name or key before each value.
func (w *jsonWriter) object(fields func()) { w.nest('{', '}', fields) }

func (w *jsonWriter) nest(first, last byte, inside func()) {
	if w.depth == budget.Depth {
		w.fail(budget.TooDeep(budget.Depth))
	}
	if !w.begin() {
		return
	}
	w.out = append(w.out, first)
	w.depth++
	inside()
	w.depth--
	if w.ok() {
		w.out = append(w.out, last)
	}
}

// name starts a field of an object.
func (w *jsonWriter) name(name string) {
	if w.ok() {
		w.separate()
		w.quote(name)
		w.out = append(w.out, ':')
	}
}

// key starts a field whose name is the value that write writes, which may be of any type.
func (w *jsonWriter) key(write func()) {
	if !w.ok() {
		return
	}
	w.separate()
	start := len(w.out)
	w.fail(w.values.Add(-1)) // A name does not count as a value.
	w.inKey = true
	write()
	w.inKey = false
	if !w.ok() {
		return
	}
	if w.out[start] != '"' {
		name := string(w.out[start:])
		w.out = w.out[:start]
		w.quote(name)
	}
	w.out = append(w.out, ':')
}

// quote writes a string, or its start if all of it would pass the budget.
func (w *jsonWriter) quote(s string) {
	if room := budget.Converted - len(w.out); len(s) > room/longestEscape && printableLength([]byte(s), room) < len(s) {
		w.fail(budget.TooLarge(budget.Converted))
		s = s[:min(len(s), budget.Sample)]
	}
	w.out = jsontext.AppendString(w.out, s)
}

// raw writes a value that is valid JSON already.
func (w *jsonWriter) raw(json []byte) {
	w.fail(w.values.Add(measure(json).values))
	if w.begin() {
		w.out = append(w.out, bytes.TrimSpace(json)...)
	}
}

// value writes what a decoder has built in memory.
func (w *jsonWriter) value(v any) {
	switch v := v.(type) {
	case []any:
		w.array(func() {
			for i := 0; i < len(v) && w.ok(); i++ {
				w.value(v[i])
			}
		})
	case record:
		w.object(func() {
			for i := 0; i < len(v) && w.ok(); i++ {
				w.name(v[i].name)
				w.value(v[i].value)
			}
		})
	case map[string]any:
		w.object(func() {
			for _, name := range slices.Sorted(maps.Keys(v)) {
				w.name(name)
				w.value(v[name])
			}
		})
	default:
		if w.begin() {
			w.scalar(v)
		}
	}
}

func (w *jsonWriter) scalar(v any) {
	switch v := v.(type) {
	case nil:
		w.out = append(w.out, "null"...)
	case string:
		w.quote(v)
	case []byte:
		w.bytes(v)
	case bool, int, int8, int16, int32, int64, uint8, uint16, uint32, uint64:
		w.out = fmt.Append(w.out, v)
	case *big.Int:
		w.bigInt(v)
	case *big.Rat:
		digits, _ := v.FloatPrec()
		w.out = append(w.out, v.FloatString(digits)...)
	case [16]byte:
		w.out = fmt.Appendf(w.out, `"%x-%x-%x-%x-%x"`, v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case float32:
		w.out = appendFloat(w.out, float64(v), 32)
	case float64:
		w.out = appendFloat(w.out, v, 64)
	default:
		w.quote(textOf(v))
	}
}

func (w *jsonWriter) bytes(data []byte) {
	if w.inKey && isText(data) {
		w.quote(string(data))
		return
	}
	if len(w.out)+base64.StdEncoding.EncodedLen(len(data)) > budget.Converted {
		w.fail(budget.TooLarge(budget.Converted))
		data = data[:min(len(data), budget.Sample)]
	}
	w.out = jsontext.AppendBase64(w.out, data)
}

// bigInt refuses a huge number, as the time to find its digits grows faster than their count.
func (w *jsonWriter) bigInt(n *big.Int) {
	const maxBits = 16384
	if n.BitLen() > maxBits {
		w.fail(budget.Exceeded(fmt.Sprintf("it holds a number past the limit of %d bits", maxBits)))
		return
	}
	w.out = n.Append(w.out, 10)
}

func textOf(v any) string {
	if marshaler, ok := v.(encoding.TextMarshaler); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(v)
}

func appendFloat(b []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return jsontext.AppendString(b, fmt.Sprint(f))
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(b, f, 'g', -1, bits)
	case f == math.Trunc(f):
		// The shortest digits would be padded with zeros: the float32 2147483648 would read 2147483600.
		return strconv.AppendFloat(b, f, 'f', 0, bits)
	}
	return strconv.AppendFloat(b, f, 'f', -1, bits)
}
