package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Query is what a reading command asks for. The zero selection is everything.
type Query struct {
	Source Source
	Select replay.Selection
	// Rotate puts each message back at the queue's tail, so that any depth can be read.
	Rotate bool
	// Confirm is as in Request, for Rotate.
	Confirm string
}

// Report says what a scan covered.
type Report struct {
	Status
	Matched int
	// Lacking is the number of messages without a field that the filter needs.
	Lacking int
}

// Peek calls visit with each selected message. A queue is released first, so visit may be as slow
// as it likes. If not all was covered, the error is a *PartialError.
func (a *App) Peek(ctx context.Context, q Query, visit func(*letter.Letter) error) (Report, error) {
	return a.scan(ctx, q, true, visit)
}

// Export writes the selected messages to an archive, and removes none.
func (a *App) Export(ctx context.Context, q Query, w *archive.Writer) (Report, error) {
	report, err := a.scan(ctx, q, false, func(l *letter.Letter) error { return w.Write(l.Message) })
	var partial *PartialError
	followed := q.Source.Range.Follow && ctx.Err() != nil
	if err != nil && !errors.As(err, &partial) && !followed {
		w.Abort()
		return report, err
	}
	return report, cmp.Or(w.Close(), err)
}

// Export writes rows to an archive.
func (l *Look) Export(ctx context.Context, rows []int, w *archive.Writer) error {
	if err := l.each(ctx, rows, func(_ int, m *letter.Letter) error { return w.Write(m.Message) }); err != nil {
		w.Abort()
		return err
	}
	return w.Close()
}

// CreateArchive starts a file for Export, and refuses to replace one unless forced.
func CreateArchive(path string, force bool) (*archive.Writer, error) {
	w, err := archive.Create(path, force)
	if errors.Is(err, fs.ErrExist) {
		return nil, refuse("%s exists: choose another name, or pass --force to replace it", path)
	}
	return w, err
}

// scan reads a source once. If deferred, a queue's messages are visited after its release.
func (a *App) scan(ctx context.Context, q Query, deferred bool, visit func(*letter.Letter) error) (report Report, err error) {
	selector, err := replay.NewSelector(q.Select)
	if err != nil {
		return report, Usage(err)
	}
	if q.Rotate {
		return a.rotate(ctx, q, selector, visit)
	}
	look, err := a.Open(ctx, q.Source)
	if err != nil {
		return report, err
	}
	defer look.spool.Close()
	a.notify(look.Warnings...)

	var later []row
	err = look.through(ctx, func(item replay.Item) error {
		if selector.Select(item.Letter) {
			if report.Matched++; deferred && look.queue != nil {
				later = append(later, look.pack(item))
			} else if err := visit(item.Letter); err != nil {
				return err
			}
		}
		if selector.Satisfied() {
			return io.EOF
		}
		return nil
	})
	err = cmp.Or(err, look.Release())
	report.Status, report.Lacking = look.Status(), selector.Lacking
	for _, r := range later {
		l, visitErr := look.read(r)
		if visitErr = cmp.Or(visitErr, ctx.Err()); visitErr == nil {
			visitErr = visit(l)
		}
		if visitErr != nil {
			return report, cmp.Or(err, visitErr)
		}
	}
	if gap := report.gap(); gap != nil && err == nil && !selector.Satisfied() {
		err = &PartialError{fmt.Errorf("%s: %w", q.Source, gap)}
	}
	return report, err
}

// rotate shows visit each message of a queue on its way to the tail. A failing visit does not stop
// the turn, since half a turn would change the order.
func (a *App) rotate(ctx context.Context, q Query, selector *replay.Selector, visit func(*letter.Letter) error) (report Report, err error) {
	if q.Source.Name == "" {
		return report, usage("--rotate is for queues")
	}
	turn := Request{
		Action: Renew, Source: q.Source, Select: replay.Selection{All: true}, Target: replay.Target{Queue: q.Source.Name},
		Rotate: true, Confirm: q.Confirm,
	}
	var visitErr error
	r, err := a.start(ctx, turn, nil, func(l *letter.Letter) {
		if visitErr == nil && selector.Select(l) {
			report.Matched++
			visitErr = visit(l)
		}
	})
	if err != nil {
		return report, err
	}
	result, err := r.Wait()
	report.Coverage, report.Lacking = result.Coverage, selector.Lacking
	return report, cmp.Or(err, visitErr)
}
