package convention

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// EasyNetQ publishes a JSON report with the failed message inside it.
var easyNetQ = framework{
	name:      "easynetq",
	recognise: isEasyNetQReport,
	explain:   explainEasyNetQ,
	unwrap:    unwrapEasyNetQ,
	prepare:   prepareEasyNetQ,
}

func isEasyNetQReport(m *message.Message) bool {
	return strings.HasPrefix(m.Properties.Type, "EasyNetQ.SystemMessages.Error")
}

func explainEasyNetQ(m *message.Message, f *Failure) {
	report := gjson.ParseBytes(m.Body)
	f.Reason = "failed"
	f.setException(report.Get("Exception").Str)
	f.setTime(report.Get("DateTime").Str)
	f.Origin.setQueue(report.Get("Queue").Str, "the Queue of EasyNetQ's report")
	if key := report.Get("RoutingKey"); key.Exists() {
		f.Origin.setRoute(report.Get("Exchange").Str, key.Str)
	}
}

func prepareEasyNetQ(p *Prepared, _ Replay) error {
	switch {
	case isEasyNetQReport(p.Message):
		return errors.New("EasyNetQ's report is damaged, so the original cannot be rebuilt: export the message and mend it")
	case bytes.ContainsRune(p.Message.Body, utf8.RuneError):
		return errors.New("EasyNetQ stored a binary body as text and damaged it: have the producer send it again")
	case !json.Valid(p.Message.Body) && isBase64(p.Message.Body):
		p.risks(hazard.WrongFormat, "the body in EasyNetQ's report may be in base64, which leaves no mark, and would be sent as it stands: "+
			"decode it with %s if it is", remedy.Transform)
	}
	p.rewrote("take the original out of EasyNetQ's report")
	return nil
}

func isBase64(body []byte) bool {
	decoded, err := base64.StdEncoding.AppendDecode(nil, body)
	return err == nil && len(decoded) > 0
}

func unwrapEasyNetQ(m *message.Message) *message.Message {
	report := gjson.ParseBytes(m.Body)
	saved, err := message.ParsePlainJSON([]byte(report.Get("BasicProperties").Raw))
	body := report.Get("Message")
	if err != nil || body.Type != gjson.String {
		return nil
	}
	inner := &message.Message{
		Exchange: report.Get("Exchange").Str, RoutingKey: report.Get("RoutingKey").Str,
		Properties: savedProperties(saved), Headers: message.Table{}, Body: []byte(body.Str),
	}
	// An application can opt for base64, which leaves no mark.
	if decoded, err := base64.StdEncoding.DecodeString(body.Str); err == nil && json.Valid(decoded) && !json.Valid(inner.Body) {
		inner.Body = decoded
	}
	inner.Properties.Expiration = spanToMillis(inner.Properties.Expiration)
	if headers := report.Get("BasicProperties.Headers"); headers.IsObject() {
		inner.Headers = easyNetQTable(headers)
	}
	return inner
}

// spanToMillis converts a .NET TimeSpan, [d.]hh:mm:ss[.fffffff], and leaves anything else as it is.
func spanToMillis(span string) string {
	parts := strings.Split(span, ":")
	if len(parts) != 3 {
		return span
	}
	days := 0
	if d, hours, ok := strings.Cut(parts[0], "."); ok {
		days, _ = strconv.Atoi(d)
		parts[0] = hours
	}
	rest, err := time.ParseDuration(fmt.Sprintf("%dh%sh%sm%ss", 24*days, parts[0], parts[1], parts[2]))
	if err != nil {
		return span
	}
	return strconv.FormatInt(rest.Milliseconds(), 10)
}

func easyNetQTable(saved gjson.Result) message.Table {
	t := message.Table{}
	for name, v := range saved.ForEach {
		if name.Str != "$type" {
			t[name.Str] = easyNetQValue(v)
		}
	}
	return t
}

// The numbers by which EasyNetQ 8 records the .NET type of a header.
const (
	headerNull = iota + 1
	headerBool
	headerByte
	headerSByte
	headerInt16
	headerInt32
	headerUInt32
	headerInt64
	headerSingle
	headerDouble
	headerDecimal
	headerTimestamp
	headerString
	headerBytes
	headerList
	headerDictionary
	headerBinaryTable
)

// easyNetQValue reads {"Type": n, "Value": v} of version 8, or the bare value of an earlier one.
// The .NET client holds an AMQP string as a byte[].
func easyNetQValue(saved gjson.Result) message.Value {
	v := saved.Get("Value")
	switch saved.Get("Type").Int() {
	case headerNull:
		return message.Void{}
	case headerByte:
		return message.Uint8(v.Int())
	case headerSByte:
		return message.Int8(v.Int())
	case headerInt16:
		return message.Int16(v.Int())
	case headerInt32:
		return message.Int32(v.Int())
	case headerUInt32:
		return message.Uint32(v.Int())
	case headerSingle:
		return message.Float32(v.Float())
	case headerDouble:
		return message.Float64(v.Float())
	case headerDecimal:
		digits, scale, _ := jsontext.Decimal(v.Raw) // It came as an AMQP decimal, so it fits.
		return message.Decimal{Scale: scale, Value: digits}
	case headerTimestamp:
		return message.Timestamp(v.Int())
	case headerBytes:
		return message.String(fromBase64(v))
	case headerBinaryTable:
		return message.Bytes(fromBase64(v))
	case headerBool, headerInt64, headerString, headerList, headerDictionary:
		return easyNetQBare(v)
	}
	return easyNetQBare(saved)
}

func easyNetQBare(v gjson.Result) message.Value {
	switch {
	case v.IsArray():
		a := message.Array{}
		for _, item := range v.Array() {
			a = append(a, easyNetQValue(item))
		}
		return a
	case v.Get("$values").Exists():
		return easyNetQBare(v.Get("$values"))
	case v.Get("$value").Exists():
		return message.String(fromBase64(v.Get("$value")))
	case v.IsObject():
		return easyNetQTable(v)
	case v.IsBool():
		return message.Bool(v.Bool())
	case v.Type == gjson.String:
		return message.String(v.Str)
	case v.Type == gjson.Number && strings.ContainsAny(v.Raw, ".eE"):
		return message.Float64(v.Num)
	case v.Type == gjson.Number:
		return message.Int64(v.Int())
	}
	return message.Void{}
}

func fromBase64(v gjson.Result) []byte {
	if b, err := base64.StdEncoding.DecodeString(v.Str); err == nil {
		return b
	}
	return []byte(v.Str)
}
