// Package budget says how much work one message's body may cause.
//
// A body is untrusted, and a kilobyte of gzip can stand for millions of values. So every step from
// the bytes to the screen has a limit. The limits count bytes and values, never seconds: a filter
// must select the same messages on every machine. Several grow with the size of the body as it was
// sent, so that a large body is read in full and only a small one that claims to be large is not.
package budget

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/text"
)

const (
	// Expanded is the most bytes that a compressed body may expand to.
	Expanded = 64 << 20
	// Layers is the most wrappings that are taken off.
	Layers = 4
	// Depth is the deepest nesting that is decoded.
	Depth = 512
	// Converted is the most bytes of JSON that are made from a body in another format.
	Converted = 32 << 20
	// Sample is how many bytes are shown of a body that is past a limit.
	Sample = 256 << 10
)

// Values is the most values in a format that is read as it goes by, and so needs no memory for each.
// sent is the size of the body as it was sent.
func Values(sent int) int { return max(2_000_000, sent) }

// TreeValues is the most values in a format whose decoder builds all of them in memory, at up to a
// few hundred bytes for each.
func TreeValues(sent int) int { return min(max(500_000, sent/8), 2_000_000) }

// Parsed is the most bytes of XML or YAML that are parsed. Their parsers copy a long text several times.
func Parsed(sent int) int { return max(16<<20, 4*sent) }

// Printed is the most bytes of a body's text that are printed.
func Printed(sent int) int { return max(16<<20, sent) }

// Repeated is the most bytes that aliases and references may stand for in a document of that size.
func Repeated(size int) int { return min(1<<20+16*size, Converted) }

// Exceeded is the error of a body that may be sound, but is past a limit. It never quotes the body.
type Exceeded string

func (e Exceeded) Error() string { return string(e) }

// IsExceeded tells a body that is past a limit from one that is broken.
func IsExceeded(err error) bool {
	return errors.As(err, new(Exceeded))
}

// TooLarge is the error for a limit in bytes.
func TooLarge(limit int) error {
	return Exceeded(fmt.Sprintf("it expands past the limit of %d MiB", limit>>20))
}

// TooDeep is the error for a limit in levels of nesting.
func TooDeep(limit int) error {
	return Exceeded(fmt.Sprintf("it is nested past the limit of %d levels", limit))
}

// Counter counts values against a limit.
type Counter struct{ limit, count int }

// NewCounter allows limit values.
func NewCounter(limit int) *Counter { return &Counter{limit: limit} }

// Add counts n more values, and returns Err.
func (c *Counter) Add(n int) error {
	c.count += n
	return c.Err()
}

// Err is an Exceeded once the count is past the limit.
func (c *Counter) Err() error {
	if c.count <= c.limit {
		return nil
	}
	return Exceeded("it holds more than the limit of " + text.Number(c.limit) + " values")
}
