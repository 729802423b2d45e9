package broker

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

// fromDelivery converts a delivery from queue, and undoes any stowing.
func fromDelivery(d *amqp.Delivery, queue string) *message.Message {
	m := &message.Message{
		Exchange:   d.Exchange,
		RoutingKey: d.RoutingKey,
		Properties: message.Properties{
			ContentType:     d.ContentType,
			ContentEncoding: d.ContentEncoding,
			DeliveryMode:    d.DeliveryMode,
			Priority:        d.Priority,
			CorrelationID:   d.CorrelationId,
			ReplyTo:         d.ReplyTo,
			Expiration:      d.Expiration,
			MessageID:       d.MessageId,
			Timestamp:       d.Timestamp.UTC(),
			Type:            d.Type,
			UserID:          d.UserId,
			AppID:           d.AppId,
		},
		Headers:     fromTable(d.Headers),
		Body:        d.Body,
		Queue:       queue,
		Redelivered: d.Redelivered,
	}
	m.Unstow()
	return m
}

func toPublishing(m *message.Message) amqp.Publishing {
	p := &m.Properties
	return amqp.Publishing{
		ContentType:     p.ContentType,
		ContentEncoding: p.ContentEncoding,
		DeliveryMode:    p.DeliveryMode,
		Priority:        p.Priority,
		CorrelationId:   p.CorrelationID,
		ReplyTo:         p.ReplyTo,
		Expiration:      p.Expiration,
		MessageId:       p.MessageID,
		Timestamp:       p.Timestamp,
		Type:            p.Type,
		UserId:          p.UserID,
		AppId:           p.AppID,
		Headers:         toTable(m.Headers),
		Body:            m.Body,
	}
}

func fromTable(t amqp.Table) message.Table {
	table := make(message.Table, len(t))
	for name, v := range t {
		table[name] = fromField(v)
	}
	return table
}

func toTable(t message.Table) amqp.Table {
	table := make(amqp.Table, len(t))
	for name, v := range t {
		table[name] = toField(v)
	}
	return table
}

func fromField(v any) message.Value {
	switch v := v.(type) {
	case string:
		return message.String(v)
	case bool:
		return message.Bool(v)
	case int8:
		return message.Int8(v)
	case uint8:
		return message.Uint8(v)
	case int16:
		return message.Int16(v)
	case uint16:
		return message.Uint16(v)
	case int32:
		return message.Int32(v)
	case uint32:
		return message.Uint32(v)
	case int64:
		return message.Int64(v)
	case float32:
		return message.Float32(v)
	case float64:
		return message.Float64(v)
	case amqp.Decimal:
		return message.Decimal(v)
	case []byte:
		return message.Bytes(v)
	case time.Time:
		return message.Timestamp(v.Unix())
	case amqp.Table:
		return fromTable(v)
	case []any:
		array := make(message.Array, len(v))
		for i, item := range v {
			array[i] = fromField(item)
		}
		return array
	}
	return message.Void{}
}

func toField(v message.Value) any {
	switch v := v.(type) {
	case message.Decimal:
		return amqp.Decimal(v)
	case message.Table:
		return toTable(v)
	case message.Array:
		array := make([]any, len(v))
		for i, item := range v {
			array[i] = toField(item)
		}
		return array
	}
	return message.Scalar(v)
}
