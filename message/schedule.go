package message

import "time"

// HeaderDeliveryTime is an annotation of AMQP 1.0, and a header of 0-9-1. From RabbitMQ 4.4 a quorum queue confirms a
// message that has it, and then hides it until that time.
const HeaderDeliveryTime = "x-opt-delivery-time"

// IsScheduledAfter reports whether a queue that gets the message now may hide it. The broker's clock may be some minutes behind.
func (m *Message) IsScheduledAfter(now time.Time) bool {
	now = now.Add(-5 * time.Minute)
	if at, isTime := m.Headers[HeaderDeliveryTime].(Timestamp); isTime {
		return at.Time().After(now)
	}
	milliseconds, isNumber := Integer(m.Headers[HeaderDeliveryTime])
	return isNumber && milliseconds > now.UnixMilli()
}
