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

// DatesLastFailure reports whether f.At is when Unwrap's result last failed. An entry of x-death keeps the time of
// its first death, so it does not if the message died again, or went on through a delay queue.
func (f *Failure) DatesLastFailure(content *message.Message) bool {
	if f.Moment != Failed || f.At.IsZero() {
		return false
	}
	for i, d := range content.Deaths() {
		if d.Time.Equal(f.At) {
			return i == 0 && d.Count == 1 && !f.isSetAside() && d.Queue == f.Origin.Queue
		}
	}
	return true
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
