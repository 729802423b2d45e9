package edit

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/message"
)

// maxShortString is AMQP's limit for a header's name and for a property.
const maxShortString = 255

func checkHeaderName(name string) error {
	if name == "" || len(name) > maxShortString {
		return fmt.Errorf("a header's name has 1 to %d bytes", maxShortString)
	}
	return nil
}

// parseRemoveHeader passes over a message without the header, unless the name looks like a slip for one that it has.
func parseRemoveHeader(name string) (envelopeEdit, error) {
	return func(m *message.Message) error {
		t, field := locate(m.Headers, name)
		if !t.Has(field) {
			if meant, ok := suggest.Closest(field, t.Names()); ok {
				return fmt.Errorf("there is no header %q (did you mean %q?)", name, strings.TrimSuffix(name, field)+meant)
			}
		}
		delete(t, field)
		return nil
	}, checkHeaderName(name)
}

func parseSetHeader(arg string) (envelopeEdit, error) {
	name, raw, ok := strings.Cut(arg, "=")
	if !ok {
		return nil, errors.New("write name=text or name:=json")
	}
	name, isJSON := strings.CutSuffix(name, ":")
	value := message.Value(message.String(raw))
	if isJSON {
		err := checkValue(raw)
		if err == nil {
			value, err = headerValue(gjson.Parse(raw))
		}
		if err != nil {
			return nil, err
		}
	}
	return func(m *message.Message) error {
		t, field := locate(m.Headers, name)
		old := t[field]
		t[field] = value
		text, isText := value.(message.String)
		if isText {
			t[field] = textLike(old, string(text))
		}
		if typed, ok := scalarLike(old, strings.TrimSpace(raw)); ok {
			t[field] = typed
		}
		return nil
	}, checkHeaderName(name)
}

// locate returns the table that holds the header which name means, ready to be changed, and its name
// there. A header that has exactly this name comes first, as NServiceBus.Retries does. Otherwise
// a dot leads into a nested table, as in a filter: laravel.attempts. The name may begin as a
// filter's does, with "headers.".
//
// Nested tables are shared with the original message, so each on the way is replaced by a copy.
func locate(headers message.Table, name string) (t message.Table, field string) {
	if rest, ok := strings.CutPrefix(name, "headers."); ok && rest != "" && !headers.Has(name) && !headers.Has("headers") {
		name = rest
	}
	return descend(headers, name)
}

func descend(t message.Table, name string) (message.Table, string) {
	if t.Has(name) {
		return t, name
	}
	// A nested table's own name can have dots, as Rascal's have, which are named after queues.
	for dot := strings.LastIndexByte(name, '.'); dot > 0; dot = strings.LastIndexByte(name[:dot], '.') {
		if nested, ok := t[name[:dot]].(message.Table); ok && dot+1 < len(name) {
			nested = nested.Clone()
			t[name[:dot]] = nested
			return descend(nested, name[dot+1:])
		}
	}
	return t, name
}

func headerValue(r gjson.Result) (message.Value, error) {
	switch {
	case r.Type == gjson.String:
		return message.String(r.Str), nil
	case r.IsBool():
		return message.Bool(r.Bool()), nil
	case r.Type == gjson.Null:
		return message.Void{}, nil
	case r.Type == gjson.Number:
		widest := message.Value(message.Int64(0))
		if strings.ContainsAny(r.Raw, ".eE") {
			widest = message.Float64(0)
		}
		if v, ok := scalarLike(widest, r.Raw); ok {
			return v, nil
		}
		return nil, fmt.Errorf("%s does not fit in 64 bits; for text, use =", r.Raw)
	}
	array, table := message.Array{}, message.Table{}
	for key, item := range r.ForEach {
		v, err := headerValue(item)
		if err != nil {
			return nil, err
		}
		array = append(array, v)
		table[key.Str] = v
	}
	if r.IsArray() {
		return array, nil
	}
	return table, nil
}

func textLike(old message.Value, text string) message.Value {
	if _, ok := old.(message.Bytes); ok {
		return message.Bytes(text)
	}
	return message.String(text)
}

// scalarLike reads text as the type of old, if that is a number, a boolean or a time and it fits.
// A Java consumer that casts a header to Integer fails on a Long.
func scalarLike(old message.Value, text string) (message.Value, bool) {
	switch old.(type) {
	case message.Bool:
		return message.Bool(text == "true"), text == "true" || text == "false"
	case message.Int8:
		return integer[message.Int8](text)
	case message.Uint8:
		return integer[message.Uint8](text)
	case message.Int16:
		return integer[message.Int16](text)
	case message.Uint16:
		return integer[message.Uint16](text)
	case message.Int32:
		return integer[message.Int32](text)
	case message.Uint32:
		return integer[message.Uint32](text)
	case message.Int64:
		return integer[message.Int64](text)
	case message.Float32:
		f, ok := finite(text, 32)
		return message.Float32(f), ok
	case message.Float64:
		f, ok := finite(text, 64)
		return message.Float64(f), ok
	case message.Decimal:
		digits, scale, ok := jsontext.Decimal(text)
		return message.Decimal{Scale: scale, Value: digits}, ok
	case message.Timestamp:
		at, err := parseTime(text)
		return message.Timestamp(at.Unix()), err == nil
	}
	return nil, false
}

func integer[T interface {
	message.Value
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64
}](text string) (message.Value, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return T(n), err == nil && int64(T(n)) == n
}

func finite(text string, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(text, bits)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func parseTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC(), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, errors.New("write a time like 2026-01-31T14:00:00Z, or seconds since 1970")
	}
	return at.UTC(), nil
}
