package cli

import (
	"context"
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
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
	layout lineLayout
}

// reader is a use case that visits the messages of a query.
type reader func(context.Context, app.Query, func(*letter.Letter) error) (app.Report, error)

// printMessages prints what a query finds, and then what it has covered. prompt shows each message at once, for a
// reading that may take long to find the next.
func (sh *shell) printMessages(ctx context.Context, read reader, q app.Query, p messagePrinter, prompt bool) error {
	p.console, p.among, p.stream = sh.console, q.Source.Many, q.Source.Name
	report, err := read(ctx, q, func(l *letter.Letter) error {
		err := p.print(l)
		if err == nil && prompt {
			err = sh.out.Flush()
		}
		return err
	})
	if hasResult(err) || p.count > 0 {
		p.end()
		sh.tellCoverage(q.Source, report)
	}
	return err
}

func (p *messagePrinter) print(l *letter.Letter) error {
	if p.format != formatTable {
		l = l.At(mask.Revealed)
		m := toJSON(l)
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

// placeOf says where a message lies among many queues.
func (p *messagePrinter) placeOf(l *letter.Letter) string {
	place := source.Place{Vhost: l.Vhost(), Queue: l.Queue}
	if l.InStream {
		place.Queue += fmt.Sprint("@", l.Offset)
	}
	return place.Label(p.among != nil && p.among.SpansVhosts())
}
