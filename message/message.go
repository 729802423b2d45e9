// Package message is an AMQP 0-9-1 message with its header types intact, whether it came from a
// queue, a stream or a file. One that was published over AMQP 1.0 has its native form beside that.
package message

import "time"

// Message is one message as it was delivered. Once read it is shared, so change only a Clone.
type Message struct {
	Exchange   string
	RoutingKey string
	Properties Properties
	Headers    Table
	Body       []byte
	// Native is set for a message that only AMQP 1.0 carries whole. It has that protocol's sections as they were
	// delivered, with the body left out, and is no part of the ID. Change the fields above, and never these
	// bytes: package amqp10 writes the two together.
	Native []byte

	// The remaining fields say how this copy was met. They are no part of the ID.

	// Queue is the queue or stream that the message was read from, or that a file says it came from.
	Queue string
	// Offset is the place in a stream, if InStream.
	Offset   int64
	InStream bool
	// WrittenAt is when the broker wrote the message to its stream. It is zero where that is not known.
	WrittenAt   time.Time
	Redelivered bool
	// KeptBy is the run that last put the message back, if any. See Stow.
	KeptBy string
	// ExpirationSuspended means that the broker does not see this copy's expiration, so that it does
	// not expire where it is. Stow keeps it so.
	ExpirationSuspended bool
	// MadePersistent means that the broker has this copy as persistent, whatever its DeliveryMode. Stow keeps it so.
	MadePersistent bool
	// Undone means that an undo has put the message into its queue, so no rule may take it out again. Stow keeps it so.
	Undone bool
	// Converted means that this copy was read over a protocol that may have left a part of it out.
	Converted bool
}

// Persistent is the DeliveryMode of a message that a classic queue keeps through a restart.
const Persistent = 2

// Properties are the basic properties. A zero value is an absent property.
type Properties struct {
	ContentType     string
	ContentEncoding string
	DeliveryMode    uint8
	Priority        uint8
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Timestamp       time.Time
	Type            string
	UserID          string
	AppID           string
	NativeProperties
}

// NativeProperties are those of AMQP 1.0 that AMQP 0-9-1 lacks. They are no part of the ID, and only a message
// with a Native form has them. GroupSequence is a number, and AbsoluteExpiryTime is in RFC 3339.
type NativeProperties struct {
	Subject, To, ReplyToGroupID, GroupSequence, AbsoluteExpiryTime string
}

// Headers that the broker writes or acts on.
const (
	HeaderCC           = "CC"
	HeaderBCC          = "BCC"
	HeaderDeath        = "x-death"
	HeaderStreamOffset = "x-stream-offset"

	headerDeliveryCount = "x-delivery-count"
	headerAcquiredCount = "x-acquired-count"
)

// Clone returns a copy whose fields and top-level headers can be changed; its Headers are never
// nil. The body and nested values stay shared: replace them, do not write into them.
func (m *Message) Clone() *Message {
	c := *m
	c.Headers = m.Headers.Clone()
	return &c
}

// DeliveryCount is how often a quorum queue has had the message returned to it. A new arrival can
// still carry the count of its previous queue.
func (m *Message) DeliveryCount() int {
	n, _ := m.Headers.Int(headerDeliveryCount)
	return int(max(n, 0))
}

// WasReturned reports whether a quorum queue's headers show an earlier delivery. Over AMQP 1.0 nothing else does.
func (m *Message) WasReturned() bool {
	acquired, _ := m.Headers.Int(headerAcquiredCount)
	return acquired > 0 || m.DeliveryCount() > 0
}

// PerDelivery reports whether the broker writes this header anew on each delivery.
func PerDelivery(header string) bool {
	return header == headerDeliveryCount || header == headerAcquiredCount || header == HeaderStreamOffset
}
