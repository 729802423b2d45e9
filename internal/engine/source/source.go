// Package source names where messages are read, and says how much of that was covered.
package source

import (
	"cmp"
	"time"

	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/streams"
)

// Source is where messages are read. One of Name, Many, File, Run and Tap is set.
type Source struct {
	// Name is a queue's or a stream's. Stream insists on the latter, which needs no management API.
	Name   string `json:"name,omitempty"`
	Stream bool   `json:"stream,omitempty"`
	Many   *Scope `json:"many,omitempty"`
	File   string `json:"file,omitempty"`
	// Piped means that File is a saved copy of standard input.
	Piped bool `json:"piped,omitempty"`
	// Run means the originals that a run's journal keeps.
	Run   string `json:"run,omitempty"`
	Range Range  `json:"range,omitzero"`
	// Catch is how long to wait for a message that the queue's consumers keep returning.
	Catch time.Duration `json:"catch,omitempty"`
	// Tap is only ever read, so no plan or journal stores it.
	Tap *Tap `json:"-"`
	// Assume states the queue's type and delivery limit. It counts only where the management API cannot tell.
	Assume string `json:"assume,omitempty"`

	// LiveGuard is set for a queue that a glob or its role has brought into a set. It keeps live work from being moved.
	LiveGuard *convention.LiveGuard `json:"live_guard,omitempty"`

	// Extent and Digest pin a stream's range and a file's content, once they have been read.
	Extent *streams.Extent `json:"extent,omitempty"`
	Digest string          `json:"digest,omitempty"`
}

// Range is a part of a stream, as the flags give it.
type Range struct {
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Last   int    `json:"last,omitempty"`
	Follow bool   `json:"follow,omitempty"`
}

// Parse reads the range as of now.
func (r Range) Parse() (streams.Range, error) {
	return streams.ParseRange(r.From, r.To, r.Last, r.Follow, time.Now())
}

// NeedsStream is the error for a range over something else.
func NeedsStream(what string) error {
	return problem.Usagef("%s, %s, %s and %s are for streams, and %s is not one; use %s, or %s",
		remedy.From, remedy.To, remedy.Last, remedy.Follow, what, remedy.Limit, remedy.Where.Of(`age < "10m"`))
}

// Check finds a mistake in the range without a broker.
func (s Source) Check() (err error) {
	if s.Tap != nil {
		return s.Tap.check()
	}
	if s.Catch != 0 && (s.Name == "" || s.Stream) {
		return remedy.Errorf("%s takes one queue: name it alone", remedy.Catch)
	}
	if s.Extent == nil {
		_, err = s.Range.Parse()
	}
	return err
}

// IsCopied reports whether the source is a file, a stream or a run's originals, from which nothing is removed.
// A stream that was named like a queue is known for one only once it has been opened.
func (s Source) IsCopied() bool { return s.Many == nil && (s.Name == "" || s.Stream) }

func (s Source) String() string {
	if s.Run != "" {
		return "run " + s.Run
	}
	if s.Tap != nil {
		return s.Tap.String()
	}
	if s.Piped {
		return "standard input"
	}
	if s.Many != nil {
		return s.Many.String()
	}
	return cmp.Or(s.Name, s.File)
}
