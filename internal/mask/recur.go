package mask

import (
	"math"

	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

// A number is hidden as a recurrence only from this many digits on, since amounts and counts meet by chance.
const distinctiveDigits = 6

// envelope returns a copy of m with the values hidden in its headers, its properties and its routing key.
func (v *values) envelope(m *message.Message) *message.Message {
	hidden := m.Clone()
	if v.isEmpty() {
		return hidden
	}
	for name, value := range m.Headers {
		switch {
		case name == message.HeaderDeath:
			hidden.Headers[name] = v.deaths(value)
		case !message.IsDeathHeader(name):
			delete(hidden.Headers, name)
			hidden.Headers[v.headerName(name)] = v.header(value)
		}
	}
	p := &hidden.Properties
	for _, s := range []*string{&hidden.RoutingKey, &p.MessageID, &p.CorrelationID, &p.ReplyTo, &p.Type, &p.UserID, &p.AppID} {
		*s = v.shortText(*s)
	}
	return hidden
}

// deaths leaves alone all but the routing keys: the rest are the broker's own words and names.
func (v *values) deaths(history message.Value) message.Value {
	const keys = "routing-keys"
	return rewriteHeader(history, func(_ jsonpath.Step, _ int, entry message.Value) message.Value {
		death, _ := entry.(message.Table)
		if !death.Has(keys) {
			return entry
		}
		death = death.Clone()
		death[keys] = v.header(death[keys])
		return death
	}, v.text)
}

func (v *values) header(value message.Value) message.Value {
	if _, isInteger := message.Integer(value); isInteger && v.hasNumber(value.String()) {
		return zeroOf(value)
	}
	if table, isTable := value.(message.Table); isTable {
		hidden := make(message.Table, len(table))
		for name, item := range table {
			hidden[v.headerName(name)] = v.header(item)
		}
		return hidden
	}
	return rewriteHeader(value, func(_ jsonpath.Step, _ int, item message.Value) message.Value { return v.header(item) }, v.text)
}

func (v *values) headerName(name string) string {
	if fieldName.MatchString(name) {
		return name
	}
	return v.shortText(name)
}

// shortText is hide for a text that AMQP allows 255 bytes.
func (v *values) shortText(s string) string {
	s = v.hide(s)
	if len(s) > math.MaxUint8 {
		return Placeholder
	}
	return s
}

func (v *values) hasNumber(digits string) bool {
	return len(digits) >= distinctiveDigits && (v.exact.has(digits) || v.loose.has(digits))
}

// text is hide for a text that may be JSON, which stays valid.
func (v *values) text(s string) string {
	if isDocument(s) {
		return string(v.document([]byte(s)))
	}
	return v.prose(s)
}

// prose is hide that also looks into the base64 in a text.
func (v *values) prose(s string) string { return v.hide(v.rewriteEncoded(s, v.text)) }

func (v *values) body(b payload.Body) payload.Body {
	if v.isEmpty() || HidesWhole(&b) {
		return b
	}
	isJSON := b.IsJSON()
	b.JSON, b.Problem = v.document(b.JSON), v.hide(b.Problem)
	if isJSON {
		b.Text = b.JSON
	} else {
		b.Text = []byte(v.hide(string(b.Text)))
	}
	return b
}

func (v *values) document(doc []byte) []byte {
	splices := v.walk(nil, jsonpath.Root(doc))
	if len(splices) == 0 {
		return doc
	}
	return jsonpath.Apply(doc, splices)
}

func (v *values) walk(splices []jsonpath.Splice, n jsonpath.Node) []jsonpath.Splice {
	if key, named := n.Step.(jsonpath.Key); named && !fieldName.MatchString(string(key)) {
		if hidden := v.hide(string(key)); hidden != string(key) {
			splices = append(splices, jsonpath.Splice{Start: n.Lead, End: n.Start, Text: quote(hidden) + ":"})
		}
	}
	switch {
	case isString(n):
		return rewriteString(splices, n, v.text)
	case !n.IsObject() && !n.IsArray() && v.hasNumber(n.Raw):
		return append(splices, jsonpath.Splice{Start: n.Start, End: n.End(), Text: "0"})
	}
	for child := range n.All() {
		splices = v.walk(splices, child)
	}
	return splices
}
