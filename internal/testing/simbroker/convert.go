package simbroker

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

// This file converts between the protocols, with go-amqp's codec. A message that was published over AMQP 1.0 is stored
// in its AMQP 0-9-1 form, which dead-lettering works on, and beside that with its bare message as it came.

// bare is the part of a message of AMQP 1.0 that the broker never changes.
type bare struct {
	encoded []byte
	subject string
	// properties names the headers that are in it. hasUUID means that one of them cannot be converted.
	properties map[string]any
	hasUUID    bool
}

// PublishNative is Publish over AMQP 1.0.
func (b *Broker) PublishNative(vhost, exchange, key string, m *native.Message) (taken int) {
	defer b.enter()()
	payload, _ := m.MarshalBinary() // What it cannot encode fails to decode.
	if routed, refused := b.vhosts[vhost].publish(newNativeMessage(exchange, key, payload), nil); routed && !refused {
		return 1
	}
	return 0
}

func newNativeMessage(exchange, key string, payload []byte) *message {
	in := native.Message{Header: &native.MessageHeader{}, Properties: &native.MessageProperties{}}
	if err := in.UnmarshalBinary(payload); err != nil {
		panic(fmt.Sprintf("simbroker: %v in the message %q", err, payload))
	}
	const propertiesSection = 0x73
	r := amqp10.NewReader(payload)
	for r.Rest()[2] < propertiesSection {
		r.Next()
	}
	of := in.Properties
	kept := &bare{encoded: bytes.Clone(r.Rest()), subject: orZero(of.Subject), properties: in.ApplicationProperties}
	p := amqp.Publishing{
		Headers: amqp.Table{}, Body: bytes.Join(in.Data, nil), UserId: string(of.UserID), AppId: orZero(of.GroupID),
		ContentType: orZero(of.ContentType), ContentEncoding: orZero(of.ContentEncoding), ReplyTo: strings.TrimPrefix(orZero(of.ReplyTo), "/queues/"),
	}
	p.MessageId, _ = of.MessageID.(string)
	p.CorrelationId, _ = of.CorrelationID.(string)
	if of.CreationTime != nil {
		p.Timestamp = of.CreationTime.Truncate(time.Second)
	}
	const absent = 4 // So the library reads it.
	if in.Header.Priority != absent {
		p.Priority = in.Header.Priority
	}
	if in.Header.Durable {
		p.DeliveryMode = amqp.Persistent
	}
	if in.Header.TTL > 0 {
		p.Expiration = strconv.FormatInt(in.Header.TTL.Milliseconds(), 10)
	}
	for name, value := range in.ApplicationProperties {
		_, isUUID := value.(native.UUID)
		p.Headers[name], kept.hasUUID = toField(value), kept.hasUUID || isUUID
	}
	for key, value := range in.Annotations {
		switch name := fmt.Sprint(key); {
		case name == "x-cc":
			p.Headers["CC"] = toField(value)
		case name == "x-basic-type":
			p.Type = fmt.Sprint(value)
		case strings.HasPrefix(name, "x-") && name != "x-death":
			p.Headers[name] = toField(value)
		}
	}
	m := newMessage(exchange, key, p)
	m.bare = kept
	return m
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func toField(v any) any {
	switch v := v.(type) {
	case []byte:
		return string(v)
	case native.UUID:
		return v.String()
	case uint64:
		return int64(v)
	case time.Time:
		return v.Truncate(time.Second)
	case []any:
		array := make([]any, len(v))
		for i, item := range v {
			array[i] = toField(item)
		}
		return array
	case map[string]any:
		table := amqp.Table{}
		for name, item := range v {
			table[name] = toField(item)
		}
		return table
	}
	return v
}

// fromField clears converts at a decimal.
func fromField(v any, converts *bool) any {
	switch v := v.(type) {
	case amqp.Decimal:
		*converts = false
		return nil
	case time.Time:
		return v.Truncate(time.Second)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = fromField(item, converts)
		}
		return list
	case amqp.Table:
		fields := native.Annotations{}
		for name, item := range v {
			fields[name] = fromField(item, converts)
		}
		return fields
	}
	return v
}

// nativeContent is the message as it is delivered over AMQP 1.0, if the broker can convert it.
func (q *queue) nativeContent(e *entry) (payload []byte, converts bool) {
	p, converts := q.content(e), true
	outer := native.Message{Annotations: native.Annotations{"x-exchange": e.exchange, "x-routing-key": e.keys[0]}}
	inner := native.Message{ApplicationProperties: map[string]any{}, Data: [][]byte{p.Body}, Properties: &native.MessageProperties{
		UserID: []byte(p.UserId), GroupID: unlessZero(p.AppId), CreationTime: unlessZero(p.Timestamp),
		ContentType: unlessZero(p.ContentType), ContentEncoding: unlessZero(p.ContentEncoding),
	}}
	if p.MessageId != "" {
		inner.Properties.MessageID = p.MessageId
	}
	if p.CorrelationId != "" {
		inner.Properties.CorrelationID = p.CorrelationId
	}
	if p.ReplyTo != "" {
		inner.Properties.ReplyTo = unlessZero("/queues/" + p.ReplyTo)
	}
	if p.Type != "" {
		outer.Annotations["x-basic-type"] = p.Type
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		value := p.Headers[name]
		_, isTable := value.(amqp.Table)
		_, isArray := value.([]any)
		switch {
		case e.bare != nil && e.bare.properties[name] != nil:
		case name == "x-death" && e.hasDied:
			outer.Annotations["x-opt-deaths"] = nativeDeaths(value.([]any))
		case name == "CC":
			outer.Annotations["x-cc"] = value
		case strings.HasPrefix(name, "x-"):
			outer.Annotations[name] = fromField(value, &converts)
		case !isTable && !isArray:
			inner.ApplicationProperties[name] = fromField(value, &converts)
		}
	}

	priority, ttl := null, null
	if p.Priority > 0 {
		priority = encoder{0x50, p.Priority}
	}
	if milliseconds, err := strconv.ParseUint(p.Expiration, 10, 32); err == nil {
		ttl = unsigned(uint32(milliseconds))
	}
	const headerSection = 0x70
	header := described(headerSection, truth(p.DeliveryMode == amqp.Persistent), priority, ttl, truth(!q.isRedelivered(e) && !e.hasDied))
	annotations, outerErr := outer.MarshalBinary()
	rest, innerErr := inner.MarshalBinary()
	if err := cmp.Or(outerErr, innerErr); err != nil {
		panic("simbroker: " + err.Error())
	}
	if e.bare != nil {
		rest = e.bare.encoded
	}
	return slices.Concat(header, annotations, rest), converts
}

func nativeDeaths(deaths []any) (list []any) {
	for _, item := range deaths {
		death := item.(amqp.Table)
		count, _ := integer(death["count"])
		fields := native.Annotations{"count": uint64(count), "first-time": death["time"], "last-time": death["time"]}
		for _, name := range []string{"queue", "reason", "exchange", "routing-keys"} {
			fields[name] = death[name]
		}
		if ttl, err := strconv.ParseUint(fmt.Sprint(death["original-expiration"]), 10, 32); err == nil {
			fields["ttl"] = uint32(ttl)
		}
		list = append(list, fields)
	}
	return list
}
