package amqp10

import (
	"bytes"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// encodedBody is the broker's type for a message whose body is left in AMQP 1.0's encoding.
const encodedBody = "amqp-1.0"

// The annotations that the broker writes or acts on.
const (
	annotationExchange = "x-exchange"
	annotationKey      = "x-routing-key"
	annotationType     = "x-basic-type"
	annotationCC       = "x-cc"
	annotationReceived = "x-opt-rabbitmq-received-time"
	annotationDeaths   = "x-opt-deaths"
)

// The headers that the broker gives an AMQP 0-9-1 consumer for an id that does not fit its property.
const (
	headerMessageID     = "x-message-id"
	headerCorrelationID = "x-correlation-id"
)

// entryReader reads the sections of one message.
type entryReader struct {
	Reader
	sections
	// headerValues counts the values that have been made for headers.
	headerValues int
	// breaksReaders means that a value has been met which the broker cannot convert for AMQP 0-9-1.
	breaksReaders bool
}

// DecodeEntry turns a stream's entry into the message that the broker gives an AMQP 0-9-1 consumer
// for it. Tests hold the two against each other on real brokers. An entry with no envelope is all body.
// One that has more than that consumer would get keeps its native form. The message shares no memory with entry.
func DecodeEntry(entry []byte, stream string) (*message.Message, error) {
	m := &message.Message{RoutingKey: stream, Queue: stream, Headers: message.Table{}}
	if !hasEnvelope(entry) {
		m.Body = bytes.Clone(entry)
		return m, nil
	}
	r := split(entry)
	r.decode(m)
	if r.Err() == nil && r.origin(entryDialect) == Native {
		r.keepNative(m)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return m, nil
}

// hasEnvelope reports whether an entry begins with a section. The broker does not look into what a stream client
// sends, and Python's sends bytes as they are.
func hasEnvelope(entry []byte) bool {
	r := NewReader(entry)
	first := r.constructor()
	return r.Err() == nil && first.described && first.descriptor >= sectionHeader && first.descriptor <= sectionFooter
}

// decode fills in the message's AMQP 0-9-1 form.
func (r *entryReader) decode(m *message.Message) {
	r.decodeHeader(m)
	r.decodeAnnotations(m)
	r.decodeProperties(m)
	for key, value := range r.pairs(r.application) {
		r.setHeader(m, key.text(), value)
	}
	for _, section := range r.body {
		if section.descriptor == sectionData {
			m.Body = append(m.Body, section.data...)
		} else {
			m.Body = append(m.Body, section.raw...)
		}
	}
	if r.hasEncodedBody() {
		m.Properties.Type = encodedBody
		m.Body = append(m.Body, r.footer.raw...)
	}
}

func (r *entryReader) decodeHeader(m *message.Message) {
	header := r.fields(r.header)
	if header[durable].isTrue() {
		m.Properties.DeliveryMode = message.Persistent
	} else if !header[durable].isNull() {
		m.Properties.DeliveryMode = 1
	}
	m.Properties.Priority = uint8(unsigned(header[priority].data))
	if !header[ttl].isNull() {
		m.Properties.Expiration = strconv.FormatUint(unsigned(header[ttl].data), 10)
	}
}

func (r *entryReader) decodeAnnotations(m *message.Message) {
	for key, f := range r.pairs(r.annotations) {
		switch name := key.text(); name {
		case annotationExchange:
			m.Exchange = short(f)
		case annotationKey:
			m.RoutingKey = short(f)
		case annotationType:
			m.Properties.Type = short(f)
		case "x-basic-expiration":
			m.Properties.Expiration = short(f)
		case "x-basic-delivery-mode":
			m.Properties.DeliveryMode = uint8(unsigned(f.data))
		case "x-basic-priority":
			m.Properties.Priority = uint8(unsigned(f.data))
		case annotationReceived:
			m.Headers[headerOf(name)] = message.Int64(unsigned(f.data))
		case annotationDeaths:
			m.Headers[message.HeaderDeath] = r.deaths(f)
		default:
			if header := headerOf(name); header != "" {
				r.setHeader(m, header, f)
			}
		}
	}
}

// headerOf names the header that an annotation becomes, or returns "".
func headerOf(annotation string) string {
	switch {
	case annotation == annotationCC:
		return message.HeaderCC
	case annotation == annotationReceived:
		return "timestamp_in_ms"
	case strings.HasPrefix(annotation, "x-") && !strings.HasPrefix(annotation, "x-basic-"):
		return annotation
	}
	return ""
}

// setHeader keeps the first of two headers with one name, and leaves out what AMQP 0-9-1 has no room for, as the broker does.
func (r *entryReader) setHeader(m *message.Message, name string, f Value) {
	if len(name) <= math.MaxUint8 && !f.isOpaque() && name != message.HeaderStreamOffset && !m.Headers.Has(name) {
		m.Headers[name] = r.headerValue(f, 1)
	}
}

// deaths rewrites the broker's own record of deaths as x-death.
func (r *entryReader) deaths(f Value) message.Value {
	deaths := r.headerValue(f, 1)
	list, _ := deaths.(message.Array)
	for _, entry := range list {
		death, ok := entry.(message.Table)
		if !ok || !death.Has("first-time") {
			continue
		}
		death["time"] = death["first-time"]
		if death.Has("ttl") {
			death["original-expiration"] = message.String(death["ttl"].String())
		}
		for _, name := range []string{"first-time", "last-time", "ttl"} {
			delete(death, name)
		}
	}
	return deaths
}

func (r *entryReader) decodeProperties(m *message.Message) {
	f, p := r.fields(r.properties), &m.Properties
	p.MessageID = identifier(m, f[messageID], headerMessageID)
	p.CorrelationID = identifier(m, f[correlationID], headerCorrelationID)
	p.UserID, p.ReplyTo, p.AppID = short(f[userID]), queueOfAddress(short(f[replyTo])), short(f[groupID])
	p.ContentType, p.ContentEncoding = short(f[contentType]), short(f[contentEncoding])
	if f[creationTime].code == codeTimestamp {
		p.Timestamp = time.Unix(int64(unsigned(f[creationTime].data))/1000, 0).UTC()
	}
}

// short returns text that fits into the 255 bytes that AMQP 0-9-1 has for it, and otherwise "".
func short(f Value) string {
	if len(f.data) > math.MaxUint8 {
		return ""
	}
	return f.text()
}

const uuidPrefix = "urn:uuid:"

// identifier returns an id as text, or moves one that does not fit a property into a header.
func identifier(m *message.Message, f Value, header string) string {
	switch d := f.data; {
	case f.isNull():
		return ""
	case f.code == codeUUID:
		return uuidPrefix + uuidText(d)
	case !f.isText():
		return strconv.FormatUint(unsigned(d), 10)
	case f.isBinary():
		m.Headers[header] = message.Bytes(bytes.Clone(d))
		return ""
	case len(d) > math.MaxUint8:
		m.Headers[header] = message.String(d)
		return ""
	}
	return f.text()
}

const queuePrefix = "/queues/"

// queueOfAddress undoes the AMQP 1.0 address that the broker makes of a queue's name.
func queueOfAddress(address string) string {
	if escaped, ok := strings.CutPrefix(address, queuePrefix); ok {
		if queue, err := url.PathUnescape(escaped); err == nil {
			return queue
		}
	}
	return address
}

// Address is where a sender attaches to publish to an exchange with a key. With no exchange it is the queue of that name,
// for a receiver too.
func Address(exchange, key string) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	if exchange == "" {
		return queuePrefix + escape(key)
	}
	return "/exchanges/" + escape(exchange) + "/" + escape(key)
}
