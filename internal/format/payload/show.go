package payload

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/pretty"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
	"github.com/acemq/acemq-tui/internal/text"
)

// NotIndented says why Indent gave up.
const NotIndented = "it is nested too deeply to indent"

// longestEscape is the length of \u0000.
const longestEscape = 6

// IsJSON reports whether Text is the body's JSON, and so can be indented and coloured.
func (b *Body) IsJSON() bool { return len(b.JSON) > 0 && bytes.Equal(b.JSON, b.Text) }

// Readable is the body with its JSON as its Text, where its own text is of no use to a person.
func (b *Body) Readable() *Body {
	if !b.forMachines {
		return b
	}
	readable := *b
	readable.Text, readable.forMachines = b.JSON, false
	return &readable
}

// Excerpt returns as much of Text as may be printed, which is nearly always all of it. The notice
// is Problem, together with a word on anything that is left out.
func (b *Body) Excerpt() (excerpt []byte, notice string) {
	limit := budget.Printed(b.sent)
	if printableLength(b.Text, limit) == len(b.Text) {
		return b.Text, b.Problem
	}
	return b.start(fmt.Sprintf("it is past the limit of %d MiB for printing", limit>>20))
}

// ForReading is Excerpt for a person: JSON is indented, and only the start is given of a body
// that is past its budget.
func (b *Body) ForReading() (excerpt []byte, notice string) {
	if b = b.Readable(); b.Partial {
		return b.start("")
	}
	excerpt, notice = b.Excerpt()
	if !b.IsJSON() || notice != "" {
		return excerpt, notice
	}
	if indented, ok := Indent(excerpt, pretty.DefaultOptions.Width); ok {
		return indented, ""
	}
	return b.start(NotIndented)
}

// start returns the start of Text, and a notice of Problem, the reason and how much is left out.
func (b *Body) start(reason string) (start []byte, notice string) {
	start, notice = sample(b.Text), joinNotices(b.Problem, reason)
	if len(start) < len(b.Text) {
		notice = joinNotices(notice, fmt.Sprintf("these are the first %s of %s bytes", text.Number(len(start)), text.Number(len(b.Text))))
	}
	return start, notice
}

func joinNotices(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// Indent lays out JSON, which may be cut, and leaves its numbers, strings and order as they are. An
// array that fits in width stays on one line. Where deep nesting would multiply the size of the
// text or the time, Indent returns it as it is, and false.
func Indent(json []byte, width int) (indented []byte, ok bool) {
	const indent = "  "
	s := measure(json)
	spaces := s.indents * len(indent)
	if spaces > min(1<<20+8*len(json), budget.Expanded) || !s.quickToWalk(len(json)) {
		return json, false
	}
	return pretty.PrettyOptions(json, &pretty.Options{Indent: indent, Width: width}), true
}

// Comparable reports whether a diff can go through the body field by field, or line by line.
func (b *Body) Comparable() bool {
	const mostCompared = 250_000
	if !b.IsJSON() {
		return bytes.Count(b.Text, []byte("\n")) <= mostCompared
	}
	s := measure(b.JSON)
	return s.widest <= mostCompared && s.quickToWalk(len(b.JSON))
}

// sample copies the start of a text, so that the rest need not be kept.
func sample(whole []byte) []byte { return bytes.Clone(whole[:printableLength(whole, budget.Sample)]) }

// printableLength is the length of the longest start of data that fits in room bytes once its
// control characters are spelt out. It never splits a character.
func printableLength(data []byte, room int) int {
	if len(data) <= room/longestEscape {
		return len(data)
	}
	for i := 0; i < len(data); {
		size, cost := 1, 1
		if c := data[i]; c >= 0x7f || c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			var r rune
			r, size = utf8.DecodeRune(data[i:])
			cost = size
			if text.Unsafe(r, size) {
				cost = longestEscape
			}
		}
		if cost > room {
			return i
		}
		room -= cost
		i += size
	}
	return len(data)
}
