package cli

import (
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// messagePrinter prints messages as they come: as JSON with the profile's masks, or with all masks,
// a line each or whole.
type messagePrinter struct {
	jsonList
	full    bool
	columns chosenColumns
	// among is set if the messages come from many queues, so that each must say where it lies.
	among *app.Scope
	// stream prints the lines of a stream that is read by its name.
	stream streamLines
	// The first line sets the widths.
	width, originWidth, errorWidth, placeWidth int
}

func (p *messagePrinter) print(l *letter.Letter) error {
	if p.format != formatTable {
		l = l.At(mask.Revealed)
		m := toJSON(l)
		if p.among != nil {
			m.Vhost = l.Vhost()
		}
		m.Columns = p.columns.values(l)
		return p.add(m)
	}
	l = l.Whole()
	p.count++
	if len(p.columns.list) > 0 {
		return p.columns.print(p.out, l)
	}
	if p.full {
		return p.printWhole(l)
	}
	if l.InStream && p.stream.name != "" {
		return p.stream.print(p.out, l)
	}
	return p.printLine(l)
}

// printLine uses fixed columns, since a followed stream has no last row to measure.
func (p *messagePrinter) printLine(l *letter.Letter) error {
	f := l.Failure()
	if p.count == 1 {
		p.width = width(p.out.to, 200)
		p.originWidth = min(max(len(f.Origin.Queue)+4, 10), 40)
		p.errorWidth = 20
		if p.among != nil {
			p.placeWidth, p.originWidth = len(p.placeOf(l))+4, 0
		}
		if f.Error != "" { // A stream of healthy events needs the room for its bodies.
			p.errorWidth = max((p.width-p.originWidth-p.placeWidth-38)*3/5, 20)
		}
	}
	total, errorWidth := p.width, p.errorWidth
	line := func(place, offset, id, at, origin, failure, body string) error {
		if l.InStream && p.among == nil {
			id = fmt.Sprintf("%-9s  %s", offset, id)
		}
		s := fmt.Sprintf("%s  %-15s  %-*s", id, at, p.originWidth, origin)
		if p.among != nil { // Where it lies says more than its origin, and there is no room for both.
			s = fmt.Sprintf("%-*s  %s  %-15s", p.placeWidth, place, id, at)
		}
		s += fmt.Sprintf("  %-*s  %s", errorWidth, text.Cut(failure, errorWidth), body)
		_, err := fmt.Fprintln(p.out, text.Cut(strings.TrimRight(s, " "), total))
		return err
	}
	if p.count == 1 {
		_ = line("QUEUE", "OFFSET", "ID              ", "FAILED", "ORIGIN", "ERROR", "BODY") // The next line meets the same error.
	}
	at := "-"
	if !f.At.IsZero() {
		at = f.At.Local().Format("01-02 15:04:05")
	}
	if !f.At.IsZero() && f.Moment != convention.Failed {
		at = "~" + at
	}
	return line(text.Line(p.placeOf(l)), fmt.Sprint(l.Offset), l.ID().String(), at, text.Line(orDash(f.Origin.Queue)),
		present.OneLine(orDash(cause.Brief(l.RootError())), errorWidth), present.BodyLine(l.Decoded(), total))
}

// placeOf says where a message lies among many queues.
func (p *messagePrinter) placeOf(l *letter.Letter) string {
	place := source.Place{Vhost: l.Vhost(), Queue: l.Queue}
	if l.InStream {
		place.Queue += fmt.Sprint("@", l.Offset)
	}
	return place.Label(p.among != nil && p.among.SpansVhosts())
}
