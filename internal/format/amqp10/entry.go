package amqp10

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// The sections of a message.
const (
	sectionHeader = 0x70 + iota
	sectionDeliveryAnnotations
	sectionAnnotations
	sectionProperties
	sectionApplicationProperties
	sectionData
	sectionSequence
	sectionValue
	sectionFooter
)

// encodedBody is the broker's type for a message whose body is left in AMQP 1.0's encoding.
const encodedBody = "amqp-1.0"

// entryReader reads the sections of one entry.
type entryReader struct {
	Reader
	// headerValues counts the values that have been made for headers.
	headerValues int
}

// DecodeEntry turns a stream's entry into the message that the broker gives an AMQP 0-9-1 consumer
// for it. Tests hold the two against each other on real brokers. An entry with no envelope is all body.
// The message shares no memory with entry.
func DecodeEntry(entry []byte, stream string) (*message.Message, error) {
	m := &message.Message{RoutingKey: stream, Queue: stream, Headers: message.Table{}}
	if !hasEnvelope(entry) {
		m.Body = bytes.Clone(entry)
		return m, nil
	}
	r := entryReader{Reader: NewReader(entry)}
	for r.More() {
		start := r.rest
		switch section := r.Next(); section.descriptor {
		case sectionHeader:
			r.header(m, section)
		case sectionAnnotations:
			r.annotations(m, section)
		case sectionProperties:
			r.properties(m, section)
		case sectionApplicationProperties:
			for in := r.Items(section); in.More(); {
				r.setHeader(m, in.Next().text(), in.Next())
			}
		case sectionData:
			m.Body = append(m.Body, section.data...)
		case sectionSequence, sectionValue:
			m.Body = append(m.Body, start[:len(start)-len(r.rest)]...)
			m.Properties.Type = encodedBody
		case sectionDeliveryAnnotations, sectionFooter:
		default:
			r.fail(errMalformed)
		}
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

func (r *entryReader) header(m *message.Message, section Value) {
	in := r.Items(section)
	durable := in.Next()
	priority := in.Next()
	ttl := in.Next()
	if durable.isTrue() {
		m.Properties.DeliveryMode = 2
	} else if durable.code != codeNull {
		m.Properties.DeliveryMode = 1
	}
	m.Properties.Priority = uint8(unsigned(priority.data))
	if ttl.code != codeNull {
		m.Properties.Expiration = strconv.FormatUint(unsigned(ttl.data), 10)
	}
}

func (r *entryReader) annotations(m *message.Message, section Value) {
	for in := r.Items(section); in.More(); {
		switch name, f := in.Next().text(), in.Next(); name {
		case "x-exchange":
			m.Exchange = r.short(f)
		case "x-routing-key":
			m.RoutingKey = r.short(f)
		case "x-basic-type":
			m.Properties.Type = r.short(f)
		case "x-basic-expiration":
			m.Properties.Expiration = r.short(f)
		case "x-basic-delivery-mode":
			m.Properties.DeliveryMode = uint8(unsigned(f.data))
		case "x-basic-priority":
			m.Properties.Priority = uint8(unsigned(f.data))
		case "x-cc":
			r.setHeader(m, message.HeaderCC, f)
		case "x-opt-rabbitmq-received-time":
			m.Headers["timestamp_in_ms"] = message.Int64(unsigned(f.data))
		case "x-opt-deaths":
			m.Headers[message.HeaderDeath] = r.deaths(f)
		default:
			if strings.HasPrefix(name, "x-") && !strings.HasPrefix(name, "x-basic-") {
				r.setHeader(m, name, f)
			}
		}
	}
}

// setHeader keeps the first of two headers with one name, as the broker does.
func (r *entryReader) setHeader(m *message.Message, name string, f Value) {
	if len(name) > math.MaxUint8 {
		r.fail(fmt.Errorf("a header's name is longer than AMQP 0-9-1's %d bytes", math.MaxUint8))
	}
	if name != message.HeaderStreamOffset && !m.Headers.Has(name) {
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

func (r *entryReader) properties(m *message.Message, section Value) {
	in, p := r.Items(section), &m.Properties
	p.MessageID = identifier(m, in.Next(), "x-message-id")
	p.UserID = r.short(in.Next())
	in.Next() // to
	in.Next() // subject
	p.ReplyTo = replyTo(r.short(in.Next()))
	p.CorrelationID = identifier(m, in.Next(), "x-correlation-id")
	p.ContentType, p.ContentEncoding = r.short(in.Next()), r.short(in.Next())
	in.Next() // absolute-expiry-time
	if created := in.Next(); created.code == codeTimestamp {
		p.Timestamp = time.Unix(int64(unsigned(created.data))/1000, 0).UTC()
	}
	p.AppID = r.short(in.Next())
}

// short returns text that AMQP 0-9-1 has 255 bytes for.
func (r *entryReader) short(f Value) string {
	if len(f.data) > math.MaxUint8 {
		r.fail(fmt.Errorf("a property of it is longer than AMQP 0-9-1's %d bytes", math.MaxUint8))
	}
	return f.text()
}

// identifier returns an id as text, or moves one that does not fit a property into a header.
func identifier(m *message.Message, f Value, header string) string {
	switch d := f.data; {
	case f.code == codeNull:
		return ""
	case f.code == codeUUID:
		return fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", d[:4], d[4:6], d[6:8], d[8:10], d[10:])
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

// replyTo undoes the AMQP 1.0 address that the broker makes of a queue's name.
func replyTo(address string) string {
	if escaped, ok := strings.CutPrefix(address, "/queues/"); ok {
		if queue, err := url.PathUnescape(escaped); err == nil {
			return queue
		}
	}
	return address
}
