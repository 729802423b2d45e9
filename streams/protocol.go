package streams

import (
	"context"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// protocol is a way to read a stream: native, or basic for AMQP 0-9-1.
type protocol interface {
	// bounds finds the first and the last message.
	bounds(ctx context.Context, stream string) (Partition, error)
	// partitions lists a super stream's partitions in order, and none for any other name.
	partitions(ctx context.Context, name string) ([]string, error)
	// seek returns the first offset written at or after t, or one past the last.
	seek(ctx context.Context, p Partition, t time.Time) (int64, error)
	// scan emits what lies in the span, in order, until emit returns false.
	scan(ctx context.Context, span Span, emit func([]found) bool) error
}

// found is a message, or the reason why there is none.
type found struct {
	message *message.Message
	fault   *UnreadableError
}

// next is the offset after what was found.
func (f found) next() int64 {
	if f.message != nil {
		return f.message.Offset + 1
	}
	return f.fault.Offset + max(f.fault.Removed, 1)
}

// UnreadableError stands for a message that cannot be read faithfully, or for those that retention
// removed before the reader came to them. Reading can go on after it.
type UnreadableError struct {
	Stream string
	Offset int64
	Reason string
	// Removed is how many offsets from Offset on retention has removed. Not each need have been a
	// message. It is 0 for a message that is there, but cannot be read.
	Removed int64
}

func (e *UnreadableError) Error() string {
	if e.Removed > 0 {
		return fmt.Sprintf("stream %q: %s", e.Stream, e.Reason)
	}
	return fmt.Sprintf("stream %q, offset %d, cannot be read: %s", e.Stream, e.Offset, e.Reason)
}

// removedBefore reports that everything from the start of the span up to oldest is gone.
func (s Span) removedBefore(oldest int64) []found {
	last := min(oldest-1, s.Last)
	return []found{{fault: &UnreadableError{
		Stream: s.Stream, Offset: s.First, Removed: last - s.First + 1,
		Reason: fmt.Sprintf("retention removed offsets %d to %d before they were read", s.First, last),
	}}}
}
