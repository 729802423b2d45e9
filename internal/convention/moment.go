package convention

import (
	"time"

	"github.com/acemq/acemq-tui/message"
)

// publishHeaders say when a message was published: by the broker's own interceptor, by Rebus, and
// as a CloudEvent.
var publishHeaders = [...]string{"timestamp_in_ms", "rbs2-senttime", "cloudEvents_time", "cloudEvents:time", "ce-time"}

// explainTime gives a failure that has no time of its own the latest one that is known to precede it.
func explainTime(m *message.Message, f *Failure) {
	if !f.At.IsZero() && f.Moment == Failed {
		return
	}
	if f.Convention == "" && f.Error == "" && m.InStream {
		return // It is an event, and has not failed.
	}
	if f.At.IsZero() {
		f.At = publishedAt(m)
	}
	if !f.At.IsZero() {
		f.Moment = Published
	}
	if _, at, _ := Replayed(m); at.After(f.At) {
		f.At, f.Moment = at, LastReplayed
	}
}

func publishedAt(m *message.Message) time.Time {
	for _, name := range publishHeaders {
		if at := timeIn(m.Headers[name]); !at.IsZero() {
			return at
		}
	}
	// The property is in seconds, but many publishers write milliseconds.
	return timeIn(message.Timestamp(m.Properties.Timestamp.Unix()))
}
