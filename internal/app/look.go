package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cause"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/spool"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// File is the Type of a look at a file or a journal.
const File = "file"

// Look is one reading of a source. A queue's messages are held from Take until Release; what was
// read stays browsable until Close. Its methods are safe for concurrent use.
type Look struct {
	Source Source
	// Type is File, or one of topology's queue types. Queue is set for a classic or quorum queue.
	Type  string
	Queue topology.Queue
	// Warnings are for the operator to see before Take.
	Warnings []string

	app   *App
	feed  feed
	queue *holding
	spool spool.Spool
	// busy is held by whatever reads the feed or settles: Take, a run, Release.
	busy sync.Mutex
	// strict makes a stream's unreadable message an error, and not a notice.
	strict bool

	mu sync.Mutex
	// rows are the first messages of the source, without a gap. kept are later ones that a run
	// passed over, and that a renewal may need.
	rows, kept []row
	bytes      int64
	coverage   Coverage
	deliveries int
	released   bool
	removed    int
	causes     *cause.Tally
}

type row struct {
	// id is not set on a kept row.
	id    message.ID
	ref   spool.Ref
	tag   broker.Tag
	group string
	// deliveries is the message's delivery count.
	deliveries int32
	gone       bool
}

// Status is a look's state at one moment.
type Status struct {
	Coverage
	// Rows is the number of messages read, and Removed how many of those a run has since taken out.
	Rows, Removed int
	// Held is the number of messages that other clients cannot see now.
	Held int
	// LooksLeft is how many more looks, of Limit, the queue's messages would survive without a
	// renewal. It is an estimate, and means something only if Limit is above zero.
	LooksLeft, Limit int
	// Released means that the look has let go, as a run makes it do when the broker is lost.
	Released bool
	// Lost, if set, says why the broker took the messages back.
	Lost error
}

// Status does no I/O.
func (l *Look) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Status{Coverage: l.coverage, Rows: len(l.rows), Removed: l.removed, Released: l.released}
	if l.Queue.Limited {
		s.Limit, s.LooksLeft = l.Queue.DeliveryLimit, max(l.Queue.DeliveryLimit-l.deliveries-1, 0)
	}
	if l.queue != nil && !l.released {
		if s.Lost = l.queue.hold.Err(); s.Lost == nil {
			s.Held = l.queue.hold.Held()
		}
	}
	return s
}

// Take reads the source up to the cap and sorts what it reads into causes. Rows can be read while
// it runs.
func (l *Look) Take(ctx context.Context) error {
	l.busy.Lock()
	defer l.busy.Unlock()
	l.mu.Lock()
	if l.causes == nil {
		l.causes = cause.NewTally(nil)
	}
	l.mu.Unlock()
	return l.take(ctx, nil)
}

// take stores messages as rows until the end, the cap, or visit returns io.EOF.
func (l *Look) take(ctx context.Context, visit func(*letter.Letter) error) error {
	for {
		item, err := l.next(ctx)
		if err == nil {
			if l.store(item); visit != nil {
				err = visit(item.Letter)
			}
		}
		if err == nil && l.queue == nil && l.atCap() {
			return nil
		}
		if err != nil {
			return ignoreEnd(err)
		}
	}
}

// through is take for a reader that needs each message only once: it stores no rows.
func (l *Look) through(ctx context.Context, visit func(replay.Item) error) error {
	for {
		item, err := l.next(ctx)
		if err == nil {
			l.keep(item)
			err = visit(item)
		}
		if err != nil {
			return ignoreEnd(err)
		}
	}
}

// atCap applies the hold cap to a source that is only copied, for the sake of this machine.
func (l *Look) atCap() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.coverage.Capped = len(l.rows) >= l.app.opts.MaxHeld || l.bytes >= l.app.opts.MaxHeldBytes
	return l.coverage.Capped
}

// ignoreEnd is for readers to whom the end and the cap are no error: the coverage tells them apart.
func ignoreEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, broker.ErrFull) {
		return nil
	}
	return err
}

// next reads one message, and keeps the coverage. The caller holds busy.
func (l *Look) next(ctx context.Context) (replay.Item, error) {
	if l.released {
		return replay.Item{}, errors.New("the look has been released")
	}
	for {
		m, err := l.feed.next(ctx)
		if err == nil {
			l.count(m.Message)
			return replay.Item{Letter: l.app.Reader.Read(m.Message), Tag: m.tag, Place: m.place, Doubt: m.doubt}, nil
		}
		var unreadable *streams.UnreadableError
		if !errors.As(err, &unreadable) {
			return replay.Item{}, l.stopped(ctx, err)
		}
		if l.strict {
			return replay.Item{}, fmt.Errorf("%w; pass --force to go on without it", err)
		}
		l.app.notify(err.Error())
		l.update(func() { l.coverage.Unreadable++ })
	}
}

func (l *Look) count(m *message.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.coverage
	c.Scanned, c.Total, c.Capped = c.Scanned+1, max(c.Total, c.Scanned+1), false
	if l.queue != nil {
		l.deliveries = max(l.deliveries, m.DeliveryCount())
		l.queue.fresh = l.queue.fresh || !m.Redelivered
	}
}

func (l *Look) stopped(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, broker.ErrFull):
		l.update(func() { l.coverage.Capped = true })
	case !errors.Is(err, io.EOF):
		return needing(fmt.Sprintf("read permission on %q", l.Source.Name), err)
	case !l.coverage.Ended:
		taken := l.takenByOthers(ctx)
		l.update(func() {
			c := &l.coverage
			c.Ended, c.Capped, c.Elsewhere, c.Total = true, false, c.Elsewhere+taken, c.Total-taken
			if l.queue == nil || l.queue.shared {
				c.Total = c.Scanned
			}
		})
	}
	return err
}

// takenByOthers is the part of a queue's shortfall that another client may be holding.
func (l *Look) takenByOthers(ctx context.Context) int {
	q, short := l.queue, l.coverage.Total-l.coverage.Scanned
	if q == nil || q.shared || short == 0 || q.TTL > 0 {
		return 0
	}
	if q.Type == topology.Classic && q.assumed == "" {
		if _, unacked, ok, _ := topology.Counts(ctx, l.app.Management, q.Name); ok {
			return min(short, max(unacked-q.hold.Held()-l.coverage.Elsewhere, 0))
		}
	}
	return short
}

func (l *Look) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *Look) pack(item replay.Item) row {
	return row{ref: l.spool.Add(item.Message), tag: item.Tag, deliveries: int32(min(item.DeliveryCount(), 1<<30))}
}

func (l *Look) store(item replay.Item) {
	r := l.pack(item)
	r.id = item.ID()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.causes != nil {
		r.group = l.causes.Add(item.Shown())
	}
	l.rows, l.bytes = append(l.rows, r), l.bytes+int64(len(item.Body))
}

// keep remembers a held message that is not among the rows, if a renewal could need it.
func (l *Look) keep(item replay.Item) {
	if !l.Queue.Limited {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if item.Tag.Position() >= len(l.rows) {
		l.kept = append(l.kept, l.pack(item))
	}
}

func (l *Look) read(r row) (*letter.Letter, error) {
	m, err := l.spool.Get(r.ref)
	if err != nil {
		return nil, err
	}
	return l.app.Reader.Read(m), nil
}

// holds reports whether the look's messages can still be settled.
func (l *Look) holds() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue != nil && !l.released && l.queue.hold.Err() == nil
}
