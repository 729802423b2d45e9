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

// UnreadableError stands for a message that cannot be read faithfully, or for those that retention
// removed before the reader came to them. Reading can go on after it.
type UnreadableError struct {
	Stream string
	Offset int64
	Reason string

	removed bool
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("stream %q, offset %d, cannot be read: %s", e.Stream, e.Offset, e.Reason)
}

// removedBefore reports that everything from the start of the span up to oldest is gone.
func (s Span) removedBefore(oldest int64) []found {
	return []found{{fault: &UnreadableError{
		Stream: s.Stream, Offset: s.First, removed: true,
		Reason: fmt.Sprintf("retention removed offsets %d to %d before they were read", s.First, min(oldest-1, s.Last)),
	}}}
}
