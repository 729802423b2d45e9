package message

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
)

// encodedName starts a name that is not UTF-8. Any other name that starts with $ gets a second
// one, so that no table can be taken for a tagged value.
const encodedName = "$base64:"

// MarshalJSON writes the table without loss. Strings, booleans, nulls, arrays and tables are
// plain JSON, and every other value is tagged with its Kind, as in {"$int32": 42}.
func (t Table) MarshalJSON() ([]byte, error) { return t.AppendJSON(make([]byte, 0, 512)), nil }

// AppendJSON appends what MarshalJSON writes.
func (t Table) AppendJSON(b []byte) []byte { return appendTagged(b, t) }

// PlainJSON writes the table for people and scripts to read, without types: numbers exact,
// timestamps in RFC 3339, and bytes as text, or as hex if they are not UTF-8.
func (t Table) PlainJSON() []byte { return appendPlain(make([]byte, 0, 512), t) }

func appendTagged(b []byte, v Value) []byte {
	switch v := v.(type) {
	case Bool, Void:
		return append(b, v.String()...)
	case String:
		return jsontext.AppendExact(b, string(v))
	case Array:
		return v.appendJSON(b, appendTagged)
	case Table:
		return v.appendJSON(b, escapeName, appendTagged)
	}
	b = append(append(append(b, `{"$`...), v.Kind()...), `":`...)
	switch v := v.(type) {
	case Bytes:
		b = jsontext.AppendBase64(b, v)
	case Decimal:
		b = jsontext.AppendString(b, v.String())
	case Timestamp:
		b = v.appendJSON(b)
	case Float32:
		b = appendFloat(b, v.String(), uint64(math.Float32bits(float32(v))))
	case Float64:
		b = appendFloat(b, v.String(), math.Float64bits(float64(v)))
	default:
		n, _ := Integer(v)
		b = jsontext.AppendInt(b, n)
	}
	return append(b, '}')
}

func appendPlain(b []byte, v Value) []byte {
	switch v := v.(type) {
	case Array:
		return v.appendJSON(b, appendPlain)
	case Table:
		return v.appendJSON(b, func(name string) string { return name }, appendPlain)
	case Timestamp:
		return v.appendJSON(b)
	case String:
		return appendPlainText(b, string(v))
	case Bytes:
		return appendPlainText(b, string(v))
	}
	s := v.String()
	if s == "NaN" || strings.HasSuffix(s, "Inf") {
		return jsontext.AppendString(b, s)
	}
	return append(b, s...)
}

func appendPlainText(b []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = Bytes(s).String()
	}
	return jsontext.AppendString(b, s)
}

func (v Array) appendJSON(b []byte, appendValue func([]byte, Value) []byte) []byte {
	b = append(b, '[')
	for i, item := range v {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendValue(b, item)
	}
	return append(b, ']')
}

func (t Table) appendJSON(b []byte, spell func(string) string, appendValue func([]byte, Value) []byte) []byte {
	b = append(b, '{')
	for _, name := range t.appendNames(make([]string, 0, 16)) {
		b = appendValue(jsontext.AppendName(b, spell(name)), t[name])
	}
	return append(b, '}')
}

func escapeName(name string) string {
	switch {
	case !utf8.ValidString(name):
		return encodedName + base64.StdEncoding.EncodeToString([]byte(name))
	case strings.HasPrefix(name, "$"):
		return "$" + name
	}
	return name
}

// appendJSON writes the bare number where RFC 3339 has no such year, as for milliseconds.
func (v Timestamp) appendJSON(b []byte) []byte {
	const year10000 = 253402300800
	if v < 0 || v >= year10000 {
		return jsontext.AppendInt(b, int64(v))
	}
	return append(v.Time().AppendFormat(append(b, '"'), time.RFC3339), '"')
}

// appendFloat quotes what JSON has no number for. NaNs differ in their bits, so those are kept.
func appendFloat(b []byte, text string, bits uint64) []byte {
	switch text {
	case "NaN":
		return fmt.Appendf(b, `"NaN:%x"`, bits)
	case "+Inf", "-Inf", "-0":
		return jsontext.AppendString(b, text)
	}
	return append(b, text...)
}

type namedText struct {
	name  string
	value *string
}

func (p *Properties) texts() [14]namedText {
	return [...]namedText{
		{"message_id", &p.MessageID}, {"correlation_id", &p.CorrelationID}, {"type", &p.Type},
		{"content_type", &p.ContentType}, {"content_encoding", &p.ContentEncoding}, {"reply_to", &p.ReplyTo},
		{"expiration", &p.Expiration}, {"user_id", &p.UserID}, {"app_id", &p.AppID},
		{"subject", &p.Subject}, {"to", &p.To}, {"reply_to_group_id", &p.ReplyToGroupID},
		{"group_sequence", &p.GroupSequence}, {"absolute_expiry_time", &p.AbsoluteExpiryTime},
	}
}

// MarshalJSON writes the properties that are present, without loss, under their AMQP names.
func (p Properties) MarshalJSON() ([]byte, error) { return p.AppendJSON(make([]byte, 0, 256)), nil }

// AppendJSON appends what MarshalJSON writes.
func (p Properties) AppendJSON(b []byte) []byte {
	b = append(b, '{')
	for _, text := range p.texts() {
		if *text.value != "" {
			b = jsontext.AppendExact(jsontext.AppendName(b, text.name), *text.value)
		}
	}
	if p.DeliveryMode != 0 {
		b = strconv.AppendUint(jsontext.AppendName(b, "delivery_mode"), uint64(p.DeliveryMode), 10)
	}
	if p.Priority != 0 {
		b = strconv.AppendUint(jsontext.AppendName(b, "priority"), uint64(p.Priority), 10)
	}
	if !p.Timestamp.IsZero() {
		b = Timestamp(p.Timestamp.Unix()).appendJSON(jsontext.AppendName(b, "timestamp"))
	}
	return append(b, '}')
}
