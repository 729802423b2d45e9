// Package amqp10 turns a stream's entry, which is an AMQP 1.0 message, into the message that the
// broker gives an AMQP 0-9-1 consumer for it. Tests hold the two against each other on real brokers.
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

// Decode reads an entry of a stream. The message shares no memory with it.
func Decode(entry []byte, stream string) (*message.Message, error) {
	var err error
	r := reader{entry, &err}
	m := &message.Message{RoutingKey: stream, Queue: stream, Headers: message.Table{}}
	if len(entry) == 0 {
		return nil, errMalformed
	}
	for len(r.rest) > 0 {
		start := r.rest
		if r.number(1) != codeDescribed {
			return nil, errMalformed
		}
		switch section := unsigned(r.next().data); section {
		case sectionHeader:
			r.header(m)
		case sectionAnnotations:
			r.annotations(m)
		case sectionProperties:
			r.properties(m)
		case sectionApplicationProperties:
			for in := r.items(r.next()); in.more(); {
				r.setHeader(m, in.item().text(), in.item())
			}
		case sectionData:
			m.Body = append(m.Body, r.next().data...)
		case sectionSequence, sectionValue:
			r.skip()
			m.Body, m.Properties.Type = append(m.Body, start[:len(start)-len(r.rest)]...), encodedBody
		case sectionDeliveryAnnotations, sectionFooter:
			r.next()
		default:
			r.fail(errMalformed)
		}
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// skip passes over one value, with any descriptors.
func (r *reader) skip() {
	for len(r.rest) > 0 && r.rest[0] == codeDescribed {
		r.take(1)
		r.next()
	}
	r.next()
}

func (r *reader) header(m *message.Message) {
	in := r.items(r.next())
	durable, priority, ttl := in.item(), in.item(), in.item()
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

func (r *reader) annotations(m *message.Message) {
	for in := r.items(r.next()); in.more(); {
		switch name, f := in.item().text(), in.item(); name {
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
func (r *reader) setHeader(m *message.Message, name string, f field) {
	if len(name) > math.MaxUint8 {
		r.fail(fmt.Errorf("a header's name is longer than AMQP 0-9-1's %d bytes", math.MaxUint8))
	}
	if name != message.HeaderStreamOffset && !m.Headers.Has(name) {
		m.Headers[name] = r.value(f, 1)
	}
}

// deaths rewrites the broker's own record of deaths as x-death.
func (r *reader) deaths(f field) message.Value {
	deaths := r.value(f, 1)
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

func (r *reader) properties(m *message.Message) {
	in, p := r.items(r.next()), &m.Properties
	p.MessageID = identifier(m, in.item(), "x-message-id")
	p.UserID = r.short(in.item())
	in.item() // to
	in.item() // subject
	p.ReplyTo = replyTo(r.short(in.item()))
	p.CorrelationID = identifier(m, in.item(), "x-correlation-id")
	p.ContentType, p.ContentEncoding = r.short(in.item()), r.short(in.item())
	in.item() // absolute-expiry-time
	if created := in.item(); created.code == codeTimestamp {
		p.Timestamp = time.Unix(int64(unsigned(created.data))/1000, 0).UTC()
	}
	p.AppID = r.short(in.item())
}

// short returns text that AMQP 0-9-1 has 255 bytes for.
func (r *reader) short(f field) string {
	if len(f.data) > math.MaxUint8 {
		r.fail(fmt.Errorf("a property of it is longer than AMQP 0-9-1's %d bytes", math.MaxUint8))
	}
	return f.text()
}

// identifier returns an id as text, or moves one that does not fit a property into a header.
func identifier(m *message.Message, f field, header string) string {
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
