package filter

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/message"
)

// value is a bool, int64, *big.Int, decimal, string, time.Time, time.Duration, null, list, object,
// array or message.Table. It is nil where the message lacks what was asked for, and nearly every
// operation on nil gives nil.
type value any

type (
	null struct{}
	list []value
	// object and array are JSON that has not been looked into yet.
	object string
	array  string
)

func fromJSON(r gjson.Result) value {
	switch {
	case !r.Exists():
		return nil
	case r.Type == gjson.String:
		return r.Str
	case r.Type == gjson.Number:
		return parseNumber(r.Raw)
	case r.IsBool():
		return r.Bool()
	case r.IsObject():
		return object(r.Raw)
	case r.IsArray():
		return array(r.Raw)
	}
	return null{}
}

func fromHeader(v message.Value) value {
	if n, ok := message.Integer(v); ok {
		return n
	}
	switch v := v.(type) {
	case message.String:
		return string(v)
	case message.Bytes:
		return string(v)
	case message.Bool:
		return bool(v)
	case message.Float32, message.Float64, message.Decimal:
		// By way of its digits, so that a float32 written as 0.1 equals 0.1.
		return parseNumber(v.String())
	case message.Timestamp:
		return v.Time()
	case message.Table:
		return v
	case message.Array:
		all := make(list, len(v))
		for i, item := range v {
			all[i] = fromHeader(item)
		}
		return all
	case message.Void:
		return null{}
	}
	return nil
}

// order compares two values of one type. Text is read as a time when the other side is one, since
// JSON has no other way to write a time.
func (c calendar) order(a, b value) (sign int, ok bool) {
	switch a := a.(type) {
	case string:
		switch b := b.(type) {
		case string:
			return strings.Compare(a, b), true
		case time.Time:
			return c.order(c.toTime(a), b)
		}
	case time.Time:
		b, ok := c.toTime(b).(time.Time)
		return a.Compare(b), ok
	case time.Duration:
		b, ok := b.(time.Duration)
		return cmp.Compare(a, b), ok
	case int64:
		if b, ok := b.(int64); ok {
			return cmp.Compare(a, b), true
		}
	case decimal:
		if b, ok := b.(int64); ok && b == int64(int32(b)) { // body.amount > 100, without big.Float
			return cmp.Compare(a.nearest, float64(b)), true
		}
	}
	if x, y := exact(a), exact(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
}

func (c calendar) equal(a, b value) value {
	if sign, ok := c.order(a, b); ok {
		return sign == 0
	}
	switch a := a.(type) {
	case null:
		if b == (null{}) {
			return true
		}
	case bool:
		if b, ok := b.(bool); ok {
			return a == b
		}
	case list, array:
		xs, _ := items(a)
		if ys, ok := items(b); ok {
			same := len(xs) == len(ys)
			for i := 0; same && i < len(xs); i++ {
				same = c.equal(xs[i], ys[i]) == true
			}
			return same
		}
	}
	return nil
}

func items(v value) (list, bool) {
	switch v := v.(type) {
	case list:
		return v, true
	case array:
		var all list
		for _, item := range gjson.Parse(string(v)).ForEach {
			all = append(all, fromJSON(item))
		}
		return all, true
	}
	return nil, false
}

// member looks up a field by its name or an item by its index.
func member(of, key value) value {
	if text, ok := of.(string); ok {
		if nested := payload.Nested(text); nested != nil {
			of = fromJSON(gjson.Parse(view(nested.Text)))
		}
	}
	switch key := key.(type) {
	case string:
		switch of := of.(type) {
		case object:
			return fromJSON(gjson.Get(string(of), gjson.Escape(key)))
		case message.Table:
			return fromHeader(of[key])
		}
	case int64:
		if of, ok := of.(array); ok && key >= 0 {
			return fromJSON(gjson.Get(string(of), strconv.FormatInt(key, 10)))
		}
		all, _ := items(of)
		if key < 0 {
			key += int64(len(all))
		}
		if key >= 0 && key < int64(len(all)) {
			return all[key]
		}
	}
	return nil
}

func show(v value) string {
	switch v := v.(type) {
	case string:
		return v
	case nil, null:
		return "null"
	case decimal:
		return v.String()
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case list:
		shown := make([]string, len(v))
		for i, item := range v {
			shown[i] = show(item)
		}
		return "[" + strings.Join(shown, ", ") + "]"
	}
	return fmt.Sprint(v)
}
