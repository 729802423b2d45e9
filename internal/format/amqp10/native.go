package amqp10

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/message"
)

// Origin is what a message's AMQP 1.0 form tells of the protocol that carries it whole.
type Origin uint8

const (
	// Plain has nothing that AMQP 0-9-1 lacks. It may have been published over that protocol, and
	// then have more than this form shows: the broker leaves out headers that are tables or arrays.
	Plain Origin = iota
	// Ambiguous has a binary value that could be text. If it was published over AMQP 1.0, then its AMQP 0-9-1 form
	// has a string there. Only the two forms together can tell.
	Ambiguous
	// Native has something that the broker makes of no AMQP 0-9-1 message.
	Native
)

// Dialect is what differs between brokers in how they convert an AMQP 0-9-1 message.
type Dialect struct {
	// AddressesReplies means that a reply_to becomes a queue's address, as it does from RabbitMQ 4.2.
	AddressesReplies bool
	// zeroesAreAbsent overlooks the empty properties that stream clients write in every entry.
	zeroesAreAbsent bool
}

var entryDialect = Dialect{zeroesAreAbsent: true}

// Delivery is a message as a queue has given it to an AMQP 1.0 receiver.
type Delivery struct {
	// Message has the id that an AMQP 0-9-1 consumer would compute, unless it is Plain, and always has its native form.
	*message.Message
	Origin Origin
	// Fresh means that no queue has delivered it before. For a dead letter it is never set.
	Fresh bool
	// BreaksReaders is as the function of that name reports.
	BreaksReaders bool
}

// DecodeDelivery reads the payload of a transfer. The message shares no memory with it.
func DecodeDelivery(payload []byte, dialect Dialect) (Delivery, error) {
	r := split(payload)
	m := &message.Message{Headers: message.Table{}}
	r.decode(m)
	r.keepNative(m)
	// A queue stores no header section, and gives an AMQP 0-9-1 consumer no delivery mode for a transient message.
	if m.Properties.DeliveryMode != message.Persistent {
		m.Properties.DeliveryMode = 0
	}
	d := Delivery{Message: m, Origin: r.origin(dialect), Fresh: r.fields(r.header)[firstAcquirer].isTrue(), BreaksReaders: r.breaksReaders}
	return d, r.Err()
}

// Decode reads a whole message, or a Native form by itself.
func Decode(encoded []byte) (*message.Message, error) {
	d, err := DecodeDelivery(encoded, Dialect{})
	if err == nil && len(encoded) == 0 {
		err = errMalformed
	}
	return d.Message, err
}

// Bodies that stand in a native form for the real one.
const (
	noData  = "\x00\x53\x75\xa0\x00"
	noValue = "\x00\x53\x77\x40"
)

// Blank is a native form with nothing in it. A message that has it is written from its other fields alone.
func Blank() []byte { return []byte(noData) }

// keepNative adds what the AMQP 0-9-1 form lacks. The body is left out, unless it has several data sections, whose
// bounds that form does not show.
func (r *entryReader) keepNative(m *message.Message) {
	m.Native = slices.Concat(r.header.raw, r.annotations.raw, r.properties.raw, r.application.raw)
	switch {
	case r.hasEncodedBody():
		m.Native = append(m.Native, noValue...)
	case len(r.body) > 1:
		for _, section := range r.body {
			m.Native = append(m.Native, section.raw...)
		}
		m.Native = append(m.Native, r.footer.raw...)
	default:
		m.Native = append(append(m.Native, noData...), r.footer.raw...)
	}

	f, p := r.fields(r.properties), &m.Properties
	p.Subject, p.To, p.ReplyToGroupID = f[subject].text(), f[to].text(), f[replyToGroupID].text()
	if !f[groupSequence].isNull() {
		p.GroupSequence = strconv.FormatUint(unsigned(f[groupSequence].data), 10)
	}
	if f[absoluteExpiryTime].code == codeTimestamp {
		p.AbsoluteExpiryTime = time.UnixMilli(int64(unsigned(f[absoluteExpiryTime].data))).UTC().Format(time.RFC3339Nano)
	}
}

// origin looks for anything that the broker's conversion of an AMQP 0-9-1 message never has. It must not call such a
// message Native, since that would then lose its nested headers.
func (r *entryReader) origin(dialect Dialect) Origin {
	if len(r.body) > 1 && !r.hasEncodedBody() || r.hasNativeProperty(dialect) {
		return Native
	}
	origin, converted := Plain, false
	for key, value := range r.pairs(r.annotations) {
		switch name := key.text(); {
		case !strings.HasPrefix(name, "x-") || len(name) > math.MaxUint8:
			return Native
		case name == annotationType:
			converted = value.text() == encodedBody
		case name != annotationDeaths && name != annotationReceived && name != annotationExchange && name != annotationKey:
			origin = max(origin, r.originOf(value, 1))
		}
	}
	if !converted && (r.hasEncodedBody() || !r.footer.isNull()) {
		return Native
	}
	for key, value := range r.pairs(r.application) {
		if name := key.text(); strings.HasPrefix(name, "x-") || len(name) > math.MaxUint8 || value.IsList() || value.IsMap() {
			return Native
		}
		origin = max(origin, r.originOf(value, 1))
	}
	return origin
}

func (r *entryReader) hasNativeProperty(dialect Dialect) bool {
	f := r.fields(r.properties)
	for _, field := range [...]int{to, subject, absoluteExpiryTime, groupSequence, replyToGroupID} {
		isZero := len(bytes.Trim(f[field].data, "\x00")) == 0
		if !f[field].isNull() && (!isZero || !dialect.zeroesAreAbsent) {
			return true
		}
	}
	for _, id := range [...]Value{f[messageID], f[correlationID]} {
		_, becomesUUID := parseUUID(id.text(), uuidPrefix)
		if !id.isNull() && id.code != codeUUID && (!id.isString() || becomesUUID || len(id.data) > math.MaxUint8) {
			return true
		}
	}
	if dialect.AddressesReplies && len(f[replyTo].data) > 0 && !strings.HasPrefix(f[replyTo].text(), queuePrefix) {
		return true
	}
	return len(f[groupID].data) > math.MaxUint8 || r.originOf(f[creationTime], 1) == Native
}

// originOf judges a header's value.
func (r *entryReader) originOf(v Value, depth int) (origin Origin) {
	switch couldBeText := len(v.data) <= longestText && v.isText() && utf8.Valid(v.data) && !slices.Contains(v.data, 0); {
	case v.described, v.isSymbol(), v.isOpaque(), v.code == codeUUID, v.code == codeArray8, v.code == codeArray32:
		return Native
	case v.code == 0x44, v.code == 0x53, v.code == 0x80: // An unsigned long.
		return Native
	case v.isString() && !couldBeText, v.code == codeTimestamp && !isWholeSeconds(v.data):
		return Native
	case v.isBinary() && couldBeText:
		return Ambiguous
	case depth > maxHeaderDepth:
	case v.IsList():
		for in := r.Items(v); in.More(); {
			origin = max(origin, r.originOf(in.Next(), depth+1))
		}
	case v.IsMap():
		for key, value := range r.pairs(v) {
			if !key.isSymbol() {
				return Native
			}
			origin = max(origin, r.originOf(value, depth+1))
		}
	}
	return origin
}

// isWholeSeconds reports whether a timestamp could be an AMQP 0-9-1 one times 1,000. That product overflows
// where a publisher has written nanoseconds for seconds, so a time that is out of all reason could be one too.
func isWholeSeconds(timestamp []byte) bool {
	const year10000 = 253402300800_000
	ms := int64(binary.BigEndian.Uint64(timestamp))
	return ms%1000 == 0 || ms > year10000 || ms < -year10000
}

// BreaksReaders reports whether the broker would close the connection of an AMQP 0-9-1 consumer that it had to give this message to.
func BreaksReaders(m *message.Message) bool {
	encoded, err := Encode(m)
	if err != nil {
		return false
	}
	r := split(encoded)
	r.decode(&message.Message{Headers: message.Table{}})
	return r.breaksReaders
}

// MayFailToConvert reports whether the broker may close the connection of an AMQP 1.0 receiver that it has to give this
// message to, which was read over AMQP 0-9-1.
func MayFailToConvert(m *message.Message) bool {
	for _, id := range [...]string{m.Properties.MessageID, m.Properties.CorrelationID} {
		if _, valid := parseUUID(id, uuidPrefix); !valid && strings.HasPrefix(id, uuidPrefix) {
			return true
		}
	}
	if m.Properties.Type == encodedBody && !isEncodedBody(m.Body) {
		return true
	}
	return hasDecimal(m.Headers)
}

func hasDecimal(v message.Value) bool {
	switch v := v.(type) {
	case message.Decimal:
		return true
	case message.Array:
		return slices.ContainsFunc(v, hasDecimal)
	case message.Table:
		for _, item := range v {
			if hasDecimal(item) {
				return true
			}
		}
	}
	return false
}

// isEncodedBody reports whether a body is nothing but a value or sequences, and perhaps a footer.
func isEncodedBody(body []byte) bool {
	r := split(body)
	hasOthers := len(r.header.raw)+len(r.annotations.raw)+len(r.properties.raw)+len(r.application.raw) > 0
	return r.Err() == nil && r.hasEncodedBody() && !hasOthers
}

// LooksNative reports whether a message that was read over AMQP 0-9-1 has a trace of the broker's conversion from AMQP 1.0.
// Most such messages have none.
func LooksNative(m *message.Message) bool {
	for name := range m.Headers {
		if strings.HasPrefix(name, "x-opt-") {
			return true
		}
	}
	return HasEncodedBody(m)
}

// HintsAtNative reports whether such a message has an id as the broker converts those that are no strings.
// Publishers over AMQP 0-9-1 write the same.
func HintsAtNative(m *message.Message) bool {
	_, notNumber := strconv.ParseUint(m.Properties.MessageID, 10, 64)
	return notNumber == nil || strings.HasPrefix(m.Properties.MessageID, uuidPrefix) || m.Headers.Has(headerMessageID) || m.Headers.Has(headerCorrelationID)
}

// MayBeMQTT5 reports whether such a message could be one of MQTT 5 that a reader over AMQP 1.0 would get more of: its
// response topic as an address, its correlation data as bytes, or a long user property as text. A timestamp does not
// rule that out, since the broker can be told to add one.
func MayBeMQTT5(m *message.Message) bool {
	p := &m.Properties
	if p.MessageID != "" || p.Type != "" || p.AppID != "" {
		return false
	}
	for name := range m.Headers {
		if name == "x-reply-to-topic" || name == headerCorrelationID || len(m.Headers.Text(name)) > longestText {
			return true
		}
	}
	return p.CorrelationID != ""
}

// HasEncodedBody reports whether a message's body is a value or a sequence, still in AMQP 1.0's encoding.
func HasEncodedBody(m *message.Message) bool { return m.Properties.Type == encodedBody }
