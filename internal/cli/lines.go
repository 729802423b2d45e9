package cli

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// lineColumn is one column of a list that has a line for each message.
type lineColumn struct {
	title string
	// width is the least that it takes. A longer value pushes the rest of its line along.
	width int
	value func(*letter.Letter) string
}

// lineLayout prints messages a line each. It is chosen by the first message, since a followed stream has no last row to measure.
type lineLayout struct {
	columns []lineColumn
	// total is where a line is cut.
	total int
}

func (t *lineLayout) add(title string, width int, value func(*letter.Letter) string) {
	t.columns = append(t.columns, lineColumn{title, width, value})
}

func (t *lineLayout) line(cell func(lineColumn) string) string {
	var b strings.Builder
	for _, column := range t.columns {
		fmt.Fprintf(&b, "%-*s  ", column.width, cell(column))
	}
	return text.Cut(strings.TrimRight(b.String(), " "), t.total)
}

func (p *messagePrinter) printLine(l *letter.Letter) error {
	t := &p.layout
	if t.columns == nil {
		t.total = width(p.out.to, 200)
		switch {
		case len(p.chosen) > 0:
			t.total = width(p.out.to, math.MaxInt) // A pipe gets all of each value.
			t.addChosen(l, p.chosen)
		case p.tapped && l.Failure().Error == "":
			t.addForTap(l)
		case l.InStream && p.stream != "":
			t.addForStream(l, p.stream)
		default:
			p.addUsual(t, l)
		}
		fmt.Fprintln(p.out, t.line(func(c lineColumn) string { return c.title })) // The next line meets any error too.
	}
	_, err := fmt.Fprintln(p.out, t.line(func(c lineColumn) string { return c.value(l) }))
	return err
}

func (t *lineLayout) addChosen(first *letter.Letter, chosen chosenColumns) {
	const longest, widestPadded = 4000, 40
	t.add("ID", len(idOf(first))+2, idOf)
	for _, column := range chosen {
		title := text.Line(column.Title)
		value := func(l *letter.Letter) string {
			value, _ := column.Of(l)
			return orDash(present.OneLine(value, longest))
		}
		t.add(title, max(utf8.RuneCountInString(title), min(utf8.RuneCountInString(value(first))+2, widestPadded)), value)
	}
}

func (p *messagePrinter) addUsual(t *lineLayout, first *letter.Letter) {
	where := fitting(first.Failure().Origin.Queue)
	if p.among != nil { // Where it lies says more than its origin, and there is no room for both.
		where = len(p.placeOf(first)) + 4
		t.add("QUEUE", where, func(l *letter.Letter) string { return text.Line(p.placeOf(l)) })
	} else if first.InStream {
		t.add("OFFSET", 9, offsetOf)
	}
	t.add("ID", 16, idOf)
	t.add("FAILED", 15, failedAt)
	if p.among == nil {
		t.add("ORIGIN", where, originOf)
	}
	errorWidth := 20
	if first.Failure().Error != "" { // A stream of healthy events needs the room for its bodies.
		errorWidth = max((t.total-where-38)*3/5, errorWidth)
	}
	t.addError(errorWidth)
	t.add("BODY", 0, t.bodyOf)
}

// addForTap is for live traffic, which has not failed.
func (t *lineLayout) addForTap(first *letter.Letter) {
	t.add("SEEN", 8, func(*letter.Letter) string { return time.Now().Format(time.TimeOnly) })
	t.add("ID", 16, idOf)
	t.add("KEY", fitting(first.RoutingKey), func(l *letter.Letter) string { return text.Line(orDash(l.RoutingKey)) })
	t.add("BODY", 0, t.bodyOf)
}

// addForStream is for a stream that is read by its name. A message from any other is from a partition of it.
func (t *lineLayout) addForStream(first *letter.Letter, stream string) {
	partitionOf := func(l *letter.Letter) string { return text.Line(strings.TrimPrefix(l.Queue, stream+"-")) }
	t.add("OFFSET", 9, offsetOf)
	partition := 0
	if first.Queue != stream {
		partition = max(len(partitionOf(first)), len("PARTITION"))
		t.add("PARTITION", partition, partitionOf)
	}
	t.add("WRITTEN", 15, writtenAt)
	t.add("ID", 16, idOf)
	if f := first.Failure(); f.Error != "" {
		origin := fitting(f.Origin.Queue)
		t.add("ORIGIN", origin, originOf)
		t.addError(max((t.total-partition-origin-50)*3/5, 20))
		t.add("BODY", 0, t.bodyOf)
		return
	}
	if first.RoutingKey != "" && first.RoutingKey != first.Queue && t.total >= 100 {
		t.add("KEY", fitting(first.RoutingKey), func(l *letter.Letter) string { return text.Line(orDash(l.RoutingKey)) })
	}
	t.add("BODY", 0, func(l *letter.Letter) string {
		if failure := errorOf(l, t.total); failure != "" { // It has no column, as the first message had not failed.
			return "! " + failure + " · " + t.bodyOf(l)
		}
		return t.bodyOf(l)
	})
}

func (t *lineLayout) addError(width int) {
	t.add("ERROR", width, func(l *letter.Letter) string { return text.Cut(orDash(errorOf(l, width)), width) })
}

func fitting(name string) int { return min(max(len(name)+4, 10), 40) }

func idOf(l *letter.Letter) string     { return l.ID().String() }
func offsetOf(l *letter.Letter) string { return fmt.Sprint(l.Offset) }
func originOf(l *letter.Letter) string { return text.Line(orDash(l.Failure().Origin.Queue)) }

func errorOf(l *letter.Letter, limit int) string {
	return present.OneLine(cause.Brief(l.RootError()), limit)
}

func (t *lineLayout) bodyOf(l *letter.Letter) string { return present.BodyLine(l.Decoded(), t.total) }

// failedAt is marked with ~ if it is only when the message was published or replayed.
func failedAt(l *letter.Letter) string {
	return shortTime(l.Failure().At, l.Failure().Moment != convention.Failed)
}

// writtenAt falls back on the message's own timestamp, marked with ~, as AMQP 0-9-1 does not give the broker's.
func writtenAt(l *letter.Letter) string {
	if l.WrittenAt.IsZero() {
		return shortTime(l.Properties.Timestamp, true)
	}
	return shortTime(l.WrittenAt, false)
}

func shortTime(t time.Time, estimated bool) string {
	const layout = "01-02 15:04:05"
	switch {
	case t.IsZero():
		return "-"
	case estimated:
		return "~" + t.Local().Format(layout)
	}
	return t.Local().Format(layout)
}

// chosenColumns are those of --columns.
type chosenColumns []filter.Column

func (c *chosenColumns) flag() pflag.Value {
	return value{"stringArray", func(s string) error {
		more, err := filter.CompileColumns(s)
		*c = append(*c, more...)
		return err
	}}
}

// values has null for a column that the message lacks.
func (c chosenColumns) values(l *letter.Letter) map[string]*string {
	values := map[string]*string{}
	for _, column := range c {
		values[column.Title] = nil
		if value, ok := column.Of(l); ok {
			values[column.Title] = &value
		}
	}
	return values
}
