package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/internal/triage/weblink"
)

// messagePrinter prints messages as they come: as JSON with the profile's masks, or with all masks,
// a line each or whole.
type messagePrinter struct {
	jsonList
	full   bool
	chosen chosenColumns
	// among is set if the messages come from many queues, so that each must say where it lies.
	among *app.Scope
	// stream is the source's name, which matters if that is a stream.
	stream string
	tapped bool
	links  weblink.Templates
	layout lineLayout
}

// reader is a use case that visits the messages of a query.
type reader func(context.Context, app.Query, func(*letter.Letter) error) (app.Report, error)

// printMessages prints what a query finds, and then what it has covered. prompt shows each message at once, for a
// reading that may take long to find the next.
func (sh *shell) printMessages(ctx context.Context, read reader, q app.Query, p messagePrinter, prompt bool) error {
	p.console, p.among, p.stream = sh.console, q.Source.Many, q.Source.Name
	if a, err := sh.app(); err == nil {
		p.links = a.Links
	}
	report, err := read(ctx, q, func(l *letter.Letter) error {
		err := p.print(l)
		if err == nil && prompt {
			err = sh.out.Flush()
		}
		return err
	})
	if hasResult(err) || p.count > 0 {
		p.end()
		if p.format == formatCSV && p.count == 0 {
			_ = p.printRecord(p.titles()) // A write error is the same at the final flush.
		}
		sh.tellCoverage(q.Source, report)
	}
	return err
}

func (p *messagePrinter) print(l *letter.Letter) error {
	if p.format == formatCSV {
		return p.printRow(l.Whole())
	}
	if p.format != formatTable {
		l = l.At(mask.Revealed)
		m := toJSON(l)
		m.Links = p.links.Of(l)
		if p.among != nil {
			m.Vhost = l.Vhost()
		}
		m.Columns = p.chosen.values(l)
		return p.add(m)
	}
	l = l.Whole()
	p.count++
	if p.full && len(p.chosen) == 0 {
		return p.printWhole(l)
	}
	return p.printLine(l)
}

// titles are those of the cells that printRow writes.
func (p *messagePrinter) titles() []string {
	if len(p.chosen) == 0 {
		return []string{"id", "message_id", "vhost", "queue", "offset", "failed_at", "origin", "error", "body"}
	}
	titles := []string{"id"}
	for _, column := range p.chosen {
		titles = append(titles, column.Title)
	}
	return titles
}

func (p *messagePrinter) printRow(l *letter.Letter) error {
	const longestCell = 32_000 // Excel holds little more.
	if p.count++; p.count == 1 {
		_ = p.printRecord(p.titles()) // The next row meets any error too.
	}
	cells := []string{idOf(l)}
	for _, column := range p.chosen {
		value, _ := column.Of(l)
		cells = append(cells, value)
	}
	if len(p.chosen) == 0 {
		offset, failed := "", ""
		if l.InStream {
			offset = offsetOf(l)
		}
		if at := l.Failure().At; !at.IsZero() {
			failed = at.UTC().Format(time.RFC3339)
		}
		cells = append(cells, l.Content().Properties.MessageID, l.Vhost(), l.Queue, offset, failed, l.Failure().Origin.Queue,
			l.RootError(), present.BodyLine(l.Decoded(), longestCell))
	}
	for i, cell := range cells {
		cells[i] = text.Cut(cell, longestCell)
	}
	return p.printRecord(cells)
}

// placeOf says where a message lies among many queues.
func (p *messagePrinter) placeOf(l *letter.Letter) string {
	place := source.Place{Vhost: l.Vhost(), Queue: l.Queue}
	if l.InStream {
		place.Queue += fmt.Sprint("@", l.Offset)
	}
	return place.Label(p.among != nil && p.among.SpansVhosts())
}
