package cli

import (
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// streamLines prints a stream's messages a line each. The first message chooses the columns and
// their widths, since a followed stream has no last row to measure.
type streamLines struct {
	// name is the stream's. A message from any other is from a partition of it.
	name string

	total int
	// A column whose width is 0 is left out.
	partition, key, origin, failure int
}

func (s *streamLines) print(out *stdout, l *letter.Letter) error {
	f := l.Failure()
	if s.total == 0 {
		s.choose(l, width(out.to, 200))
		_ = s.line(out, "OFFSET", "PARTITION", "WRITTEN", "ID", "KEY", "ORIGIN", "ERROR", "BODY") // The next line meets the same error.
	}
	body := present.BodyLine(l.Decoded(), s.total)
	failure := present.OneLine(cause.Brief(l.RootError()), s.total)
	if s.failure == 0 && failure != "" {
		body = "! " + failure + " · " + body
	}
	return s.line(out, fmt.Sprint(l.Offset), text.Line(strings.TrimPrefix(l.Queue, s.name+"-")), writtenAt(l), l.ID().String(),
		text.Line(orDash(l.RoutingKey)), text.Line(orDash(f.Origin.Queue)), orDash(failure), body)
}

func (s *streamLines) choose(first *letter.Letter, total int) {
	fitting := func(value string) int { return min(max(len(value)+4, 10), 40) }
	s.total = total
	if first.Queue != s.name {
		s.partition = max(len(strings.TrimPrefix(first.Queue, s.name+"-")), len("PARTITION"))
	}
	switch f := first.Failure(); {
	case f.Error != "":
		s.origin = fitting(f.Origin.Queue)
		s.failure = max((s.total-s.partition-s.origin-50)*3/5, 20)
	case first.RoutingKey != "" && first.RoutingKey != first.Queue && s.total >= 100:
		s.key = fitting(first.RoutingKey)
	}
}

func (s *streamLines) line(out *stdout, offset, partition, written, id, key, origin, failure, body string) error {
	var b strings.Builder
	cell := func(width int, value string) {
		if width > 0 {
			fmt.Fprintf(&b, "%-*s  ", width, value)
		}
	}
	cell(9, offset)
	cell(s.partition, partition)
	cell(15, written)
	cell(16, id)
	cell(s.key, key)
	cell(s.origin, origin)
	cell(s.failure, text.Cut(failure, s.failure))
	_, err := fmt.Fprintln(out, text.Cut(strings.TrimRight(b.String()+body, " "), s.total))
	return err
}

// writtenAt falls back on the message's own timestamp, marked with ~, as AMQP 0-9-1 does not give the broker's.
func writtenAt(l *letter.Letter) string {
	const layout = "01-02 15:04:05"
	switch sent := l.Properties.Timestamp; {
	case !l.WrittenAt.IsZero():
		return l.WrittenAt.Local().Format(layout)
	case !sent.IsZero():
		return "~" + sent.Local().Format(layout)
	}
	return "-"
}
