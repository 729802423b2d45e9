package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/spool"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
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
	// SlowReader means that an export goes to a pipe, which may stand still. The queue is then released first.
	SlowReader bool
	// Allow has the hazards that are accepted in this reading, besides those in the options.
	Allow hazard.Set
	// Remember leaves a LastLook of each queue, unless the selection tells messages apart.
	Remember bool
}

// Report says what a scan covered.
type Report struct {
	Status
	Matched int
	replay.Misses
	// Queues has each queue that a reading of many has read, or could not, and Empty counts those that it
	// had no need to. The looks left are then the fewest of any.
	Queues []source.Covered
	Empty  int
	// Parked is as in source.Set.
	Parked []source.Queue
}

// visitor is what a scan does with each selected message.
type visitor struct {
	visit func(*letter.Letter) error
	// deferred puts off the visits to a queue's messages until it has been released. offer, if set, may
	// take the first of them sooner, if it can without waiting.
	deferred bool
	offer    func(*letter.Letter) (taken bool)
	// copies means that visit keeps the messages, and so needs all of each.
	copies bool
	// inOrder has many queues visited one after the other, by their names.
	inOrder bool
	// into, if set, is a joint look that gets the selected messages as its rows, in place of visit.
	into *Look
	// causes, if set, gives those of all that was visited, for the LastLook.
	causes func() []cause.Group
}

// Peek calls visit with each selected message. A queue is released first, so visit may be as slow
// as it likes. If not all was covered, the error is a *PartialError.
func (a *App) Peek(ctx context.Context, q Query, visit func(*letter.Letter) error) (Report, error) {
	return a.scan(ctx, q, visitor{visit: visit, deferred: true, inOrder: true})
}

// Export writes the selected messages to an archive, and removes none.
func (a *App) Export(ctx context.Context, q Query, w *archive.Writer) (Report, error) {
	converted := 0
	report, err := a.scan(ctx, q, visitor{
		visit: func(l *letter.Letter) error {
			if l.Converted {
				converted++
			}
			return w.Write(l.Message)
		},
		// Among many, a queue may have to wait for its turn at the file.
		deferred: q.SlowReader || q.Source.Many != nil, inOrder: true, copies: true,
	})
	if converted > 0 && err == nil && !a.looks.Holder.Allow.With(q.Allow...).Has(hazard.Converted) {
		err = problem.Partial(remedy.Errorf("%s may have been read over another protocol than their own, which leaves a part out. "+
			"Another export reads them over theirs, if their queue allows that. To accept it, %s", text.Count(converted, "message"), hazard.Converted.Accept()))
	}
	followed := q.Source.Range.Follow && ctx.Err() != nil
	if err != nil && !problem.IsPartial(err) && !followed {
		w.Abort()
		return report, err
	}
	return report, cmp.Or(w.Close(), err)
}

// CreateArchive starts a file for Export, and refuses to replace one unless forced.
func (a *App) CreateArchive(path string, force bool) (*archive.Writer, error) {
	w, err := archive.Create(a.journals.Disk(), path, force)
	if errors.Is(err, fs.ErrExist) {
		return nil, problem.Refusef("%s exists: choose another name, or pass %s to replace it", path, remedy.Force)
	}
	return w, err
}

// scan reads a query's sources once.
func (a *App) scan(ctx context.Context, q Query, v visitor) (Report, error) {
	r, err := a.newReading(ctx, q)
	if err != nil {
		return Report{}, err
	}
	notes := a.notesOn(q.Source)
	if notes == nil || !q.Remember || q.Select.Describes() {
		return r.read(ctx, v)
	}
	visit := v.visit
	v.visit = func(l *letter.Letter) error {
		notes.sample(l)
		return visit(l)
	}
	report, err := r.read(ctx, v)
	if v.causes != nil && (err == nil || problem.IsPartial(err)) {
		notes.count(v.causes())
	}
	notes.save()
	return report, err
}

// scanSource reads one queue, stream or file of this vhost.
func (a *App) scanSource(ctx context.Context, q Query, v visitor) (report Report, err error) {
	selector, err := replay.NewSelector(q.Select)
	if err != nil {
		return report, Usage(err)
	}
	if q.Rotate {
		return a.rotate(ctx, q, selector, v.visit)
	}
	open := a.looks.OpenToShow
	if v.copies || v.into != nil {
		open = a.looks.OpenFor
	}
	l, err := open(ctx, q.Source, q.Allow, q.Select)
	if err != nil {
		return report, err
	}
	a.notify(l.Warnings...)
	if v.into != nil {
		member := &look.Member{Place: Place{Vhost: a.Settings.Vhost, Queue: q.Source.Name}, Look: l}
		report.Matched, err = v.into.Adopt(ctx, member, selector)
	} else {
		report.Matched, err = visitSelected(ctx, l, selector, v)
	}
	report.Status = l.Status()
	report.Misses = selector.Misses()
	if gap := report.Gap(); gap != nil && err == nil && !selector.Satisfied() {
		err = problem.Partial(fmt.Errorf("%s: %w", q.Source, gap))
	}
	return report, err
}

// visitSelected reads a look through, and closes it.
func visitSelected(ctx context.Context, l *Look, selector *replay.Selector, v visitor) (matched int, err error) {
	defer l.Close() // It has been released by then.
	var later []spool.Ref
	l.Lock()
	err = l.Through(ctx, func(item replay.Item) error {
		if selector.Select(item.Letter) {
			matched++
			if !v.deferred || l.Lease == nil {
				if err := v.visit(item.Letter); err != nil {
					return err
				}
			} else if len(later) > 0 || v.offer == nil || !v.offer(item.Letter) {
				later = append(later, l.Stash(item))
			}
		}
		if selector.Satisfied() {
			return io.EOF
		}
		return nil
	})
	l.Unlock()
	err = errors.Join(err, l.Release(hold.Done))
	for _, ref := range later {
		m, visitErr := l.Fetch(ref)
		if visitErr = cmp.Or(visitErr, ctx.Err()); visitErr == nil {
			visitErr = v.visit(m)
		}
		if visitErr != nil {
			return matched, cmp.Or(err, visitErr)
		}
	}
	return matched, err
}

// rotate shows visit each message of a queue on its way to the tail. A failing visit does not stop
// the turn, since half a turn would change the order.
func (a *App) rotate(ctx context.Context, q Query, selector *replay.Selector, visit func(*letter.Letter) error) (report Report, err error) {
	if q.Source.Name == "" {
		return report, problem.Usagef("%s is for queues", remedy.Rotate)
	}
	turn := plan.Renewal(q.Source)
	turn.Rotate, turn.Confirm = true, q.Confirm
	turn.Source.LiveGuard = nil // A turn takes nothing out of the queue, and one that left messages behind would reorder it.
	var visitErr error
	met := 0
	r, err := a.start(ctx, run.Order{Request: turn, Visit: func(l *letter.Letter) {
		met++
		if visitErr == nil && selector.Select(l) {
			report.Matched++
			visitErr = visit(l)
		}
	}})
	if err != nil {
		return report, err
	}
	result, err := r.Wait()
	// The run's coverage is that of its last attempt, and the reading's is of them all.
	report.Coverage = result.Coverage
	report.Misses = selector.Misses()
	report.Scanned = met
	if result.Finished {
		report.Total, report.Ended = met, true
	} else if record, recordErr := a.Record(result.Run); recordErr == nil {
		report.Total = record.Total
	}
	if n := len(result.InDoubt); n > 0 {
		a.advise(remedy.Say("%s may now be in %s twice, as the rotation was interrupted; %s lists them", text.Count(n, "message"), q.Source, remedy.Command("history", result.Run)))
	}
	return report, cmp.Or(err, visitErr)
}

// SaveInput keeps an archive from a pipe in the state folder, and returns its path.
func (a *App) SaveInput(r io.Reader) (string, error) {
	a.journals.Prune()
	path, err := a.journals.SaveInput(r)
	if err != nil {
		return "", fmt.Errorf("save standard input: %w", err)
	}
	return path, nil
}
