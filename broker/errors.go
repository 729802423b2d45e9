package broker

import (
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	// ErrReadOnly is the answer to every change that is asked of a read-only client.
	ErrReadOnly = errors.New("read-only mode allows no change")
	// ErrLost means that the broker could not be reached or stopped answering, or took back what was
	// held. Held messages are back in their queue, and trying again may work.
	ErrLost = errors.New("no connection to the broker")
	// ErrBlocked means that the broker has a memory or disk alarm, and reads from no publisher.
	ErrBlocked = errors.New("the broker has blocked publishers")
	// ErrNotFound and ErrDenied match a Refusal by its code.
	ErrNotFound = errors.New("not found")
	ErrDenied   = errors.New("access refused")
)

// Refusal is a reply code with the broker's own words for it.
type Refusal struct {
	Code   int
	Reason string
}

func (r *Refusal) Error() string { return fmt.Sprintf("the broker said %d %s", r.Code, r.Reason) }

// Is matches ErrNotFound and ErrDenied.
func (r *Refusal) Is(target error) bool {
	return target == ErrNotFound && r.Code == amqp.NotFound || target == ErrDenied && r.Code == amqp.AccessRefused
}

// NodeIsDown tells a queue whose node is not up from one that does not exist. The broker gives both one code, so only
// its words can.
func NodeIsDown(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && strings.HasSuffix(refusal.Reason, "is down or inaccessible")
}

// MayLackReplica is true of the broker's refusal to serve a stream from a node that has no replica.
// From 4.0 it has the same code as the refusal to read another type of queue as a stream.
func MayLackReplica(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && (refusal.Code == amqp.PreconditionFailed || refusal.Code == amqp.ResourceError)
}

// translate turns an error of the AMQP library into a Refusal or ErrLost.
func translate(err error) error {
	var refusal *Refusal
	var reply *amqp.Error
	switch {
	case err == nil, errors.Is(err, ErrLost), errors.As(err, &refusal):
		return err
	case !errors.As(err, &reply):
		return translateNative(err)
	case reply.Server && reply.Code != amqp.ConnectionForced:
		return &Refusal{Code: reply.Code, Reason: reply.Reason}
	default:
		return fmt.Errorf("%w: %s", ErrLost, reply.Reason)
	}
}
