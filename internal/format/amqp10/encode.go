package amqp10

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// Everything above package broker reads and changes a message's AMQP 0-9-1 form. Encode sets that against what the native form
// decodes to. Where the two agree it copies the native bytes, so a symbol stays a symbol and a timestamp keeps its
// milliseconds. Only what has been changed is written anew.

type encoder struct {
	*entryReader
	// was is the native form by itself, and now the message with its changes.
	was, now *message.Message
	// placed has the headers that the native form has a place for.
	placed map[string]bool
	err    error
}

// Encode writes a message that has a native form, for publishing. It leaves out what the broker writes on each
// delivery, the route and its own record of deaths among it.
func Encode(m *message.Message) ([]byte, error) {
	e := &encoder{entryReader: split(m.Native), was: &message.Message{Headers: message.Table{}}, now: m, placed: map[string]bool{}}
	e.decode(e.was)
	e.keepNative(e.was)

	properties := e.encodeProperties()
	annotations, _ := e.carry(e.annotations, e.annotationHeader)
	application, changed := e.carry(e.application, func(name string) (string, bool) { return name, true })
	before := application.count
	e.addNewHeaders(&annotations, &application)

	b := e.appendHeader(make([]byte, 0, len(m.Native)+len(m.Body)+256))
	if annotations.count > 0 {
		b = appendSection(b, sectionAnnotations, annotations.as(codeMap32))
	}
	b = append(b, properties...)
	if !changed && application.count == before {
		b = append(b, e.application.raw...)
	} else if application.count > 0 {
		b = appendSection(b, sectionApplicationProperties, application.as(codeMap32))
	}
	return e.appendBody(b), errors.Join(e.Err(), e.err)
}

func (e *encoder) appendHeader(b []byte) []byte {
	p := &e.now.Properties
	rank := e.fields(e.header)[priority].raw
	if p.Priority != e.was.Properties.Priority {
		rank = unless(p.Priority == 0, []byte{codeUbyte, p.Priority})
	}
	var header compound
	header.add(boolean(p.DeliveryMode == message.Persistent), rank, e.number("expiration", p.Expiration))
	return appendSection(b, sectionHeader, header.as(codeList32))
}

// unless returns a null for a field that is absent.
func unless(absent bool, encoded []byte) []byte {
	if absent {
		return null.raw
	}
	return encoded
}

func (e *encoder) number(name, text string) []byte {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil && text != "" {
		e.err = fmt.Errorf("its %s is not a number below 4,294,967,296", name)
	}
	return unless(text == "", wire.AppendUint32([]byte{codeUint}, uint32(n)))
}

// encodeProperties returns the whole section.
func (e *encoder) encodeProperties() []byte {
	was, now, f := &e.was.Properties, &e.now.Properties, e.fields(e.properties)
	changed := false
	set := func(field int, encoded []byte) { f[field].raw, changed = encoded, true }
	for _, p := range [...]struct {
		field    int
		code     byte
		was, now string
	}{
		{userID, codeBinary8, was.UserID, now.UserID}, {groupID, codeString8, was.AppID, now.AppID},
		{contentType, codeSymbol8, was.ContentType, now.ContentType}, {contentEncoding, codeSymbol8, was.ContentEncoding, now.ContentEncoding},
		{to, codeString8, was.To, now.To}, {subject, codeString8, was.Subject, now.Subject},
		{replyToGroupID, codeString8, was.ReplyToGroupID, now.ReplyToGroupID},
	} {
		if p.now != p.was {
			set(p.field, unless(p.now == "", variable(p.code, p.now)))
		}
	}
	if id := e.changedID(f[messageID], was.MessageID, now.MessageID, headerMessageID); id != nil {
		set(messageID, id)
	}
	if id := e.changedID(f[correlationID], was.CorrelationID, now.CorrelationID, headerCorrelationID); id != nil {
		set(correlationID, id)
	}
	if address := now.ReplyTo; address != was.ReplyTo {
		if !strings.HasPrefix(address, "/") {
			address = Address("", address)
		}
		set(replyTo, unless(now.ReplyTo == "", variable(codeString8, address)))
	}
	if !now.Timestamp.Equal(was.Timestamp) {
		set(creationTime, unless(now.Timestamp.IsZero(), timestamp(now.Timestamp.UnixMilli())))
	}
	if now.GroupSequence != was.GroupSequence {
		set(groupSequence, e.number("group_sequence", now.GroupSequence))
	}
	if text := now.AbsoluteExpiryTime; text != was.AbsoluteExpiryTime {
		at, err := time.Parse(time.RFC3339, text)
		if err != nil && text != "" {
			e.err = errors.New("its absolute_expiry_time is not a time such as 2026-01-31T12:00:00Z")
		}
		set(absoluteExpiryTime, unless(text == "", timestamp(at.UnixMilli())))
	}
	if !changed {
		return e.properties.raw
	}
	var list compound
	for _, field := range f {
		list.add(field.raw)
	}
	return appendSection(nil, sectionProperties, list.as(codeList32))
}

// changedID returns nil for an id that is as it was. A new one keeps the old one's type if it can.
func (e *encoder) changedID(old Value, was, now, header string) []byte {
	inHeader := was == "" && len(old.data) > 0
	e.placed[header] = inHeader
	number, notNumber := strconv.ParseUint(now, 10, 64)
	uuid, isUUID := parseUUID(now, uuidPrefix)
	switch {
	case now == was && (!inHeader || !e.hasChanged(header)):
		return nil
	case now == "" && inHeader:
		id := e.now.Headers.Text(header)
		return unless(id == "", variable(old.code&^0x10, id))
	case isUUID:
		return uuid
	case notNumber == nil && !old.isNull() && !old.isText() && old.code != codeUUID:
		return wire.AppendUint64([]byte{0x80}, number)
	}
	return unless(now == "", variable(codeString8, now))
}

func (e *encoder) hasChanged(header string) bool {
	return !message.Equal(e.was.Headers[header], e.now.Headers[header])
}

// annotationHeader names the header that decides what becomes of an annotation, and reports whether it is published at all.
func (e *encoder) annotationHeader(name string) (header string, published bool) {
	switch {
	case name == annotationType:
		return "", e.now.Properties.Type == e.was.Properties.Type
	case name == annotationExchange, name == annotationKey, name == annotationDeaths, name == message.HeaderKept,
		name == message.HeaderDeath, message.PerDelivery(name), strings.HasPrefix(name, "x-basic-"):
		return "", false
	}
	return headerOf(name), true
}

// carry returns the entries of the annotations or the application properties as they are now.
func (e *encoder) carry(section Value, headerFor func(name string) (header string, published bool)) (entries compound, changed bool) {
	for key, value := range e.pairs(section) {
		header, published := headerFor(key.text())
		if !published {
			continue
		}
		e.placed[header] = true
		if !e.hasChanged(header) {
			entries.add(key.raw, value.raw)
			continue
		}
		changed = true
		if uuid, isUUID := parseUUID(e.now.Headers.Text(header), ""); isUUID && value.code == codeUUID {
			entries.add(key.raw, uuid)
		} else if v, present := e.now.Headers[header]; present {
			entries.add(key.raw, e.value(header, v))
		}
	}
	return entries, changed
}

// addNewHeaders puts each where the broker would, for a message that came over AMQP 0-9-1.
func (e *encoder) addNewHeaders(annotations, application *compound) {
	kept := message.Table{}
	for _, name := range e.now.Headers.Names() {
		switch v := e.now.Headers[name]; {
		case e.placed[name], message.PerDelivery(name), name == annotationDeaths:
		case name == message.HeaderBCC:
			e.err = errors.New("AMQP 1.0 cannot carry a BCC header")
		case message.IsKept(name):
			kept[name] = v
		case name == message.HeaderCC:
			annotations.add(variable(codeSymbol8, annotationCC), e.value(name, v))
		case strings.HasPrefix(name, "x-"):
			annotations.add(variable(codeSymbol8, name), e.value(name, v))
		default:
			application.add(variable(codeString8, name), e.value(name, v))
		}
	}
	if len(kept) > 0 {
		annotations.add(variable(codeSymbol8, message.HeaderKept), e.value(message.HeaderKept, kept))
	}
	if kind := e.now.Properties.Type; kind != e.was.Properties.Type && kind != "" && kind != encodedBody {
		annotations.add(variable(codeSymbol8, annotationType), variable(codeString8, kind))
	}
}

func (e *encoder) value(header string, v message.Value) []byte {
	encoded, err := encodeValue(v)
	if err != nil {
		e.err = fmt.Errorf("%w, such as %q", errDecimal, header)
	}
	return encoded
}

func (e *encoder) appendBody(b []byte) []byte {
	body := e.now.Body
	switch {
	case (e.hasEncodedBody() || e.now.Properties.Type == encodedBody) && isEncodedBody(body):
		return append(b, body...)
	case len(e.body) > 1 && bytes.Equal(body, e.was.Body):
		for _, section := range e.body {
			b = append(b, section.raw...)
		}
	default:
		b = appendVariable(appendSection(slices.Grow(b, len(body)), sectionData, nil), codeBinary8, body)
	}
	return append(b, e.footer.raw...)
}
