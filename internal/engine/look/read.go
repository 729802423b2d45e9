package look

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// Gather stores messages as rows until the end, the cap, or visit returns io.EOF. visit may be nil.
func (l *Look) Gather(ctx context.Context, visit func(*letter.Letter) error) error {
	for {
		item, err := l.Next(ctx)
		if err != nil {
			return l.failure(err)
		}
		l.store(item)
		if visit != nil {
			if err := visit(item.Letter); err != nil {
				return IgnoreEnd(err)
			}
		}
		if l.Lease == nil && l.atCap() {
			return nil
		}
	}
}

// Through is Gather for a reader that needs each message only once: it stores no rows.
func (l *Look) Through(ctx context.Context, visit func(replay.Item) error) error {
	for {
		item, err := l.Next(ctx)
		if err != nil {
			return l.failure(err)
		}
		l.Keep(item)
		if err := visit(item); err != nil {
			return IgnoreEnd(err)
		}
	}
}

// failure is the error of a reading that could not go on. A quorum queue that has had to take its
// messages back has counted a delivery and may have changed their order, so that is not "nothing changed".
func (l *Look) failure(err error) error {
	err = IgnoreEnd(err)
	if err == nil || l.Type != topology.Quorum || l.Lease.Err() == nil || errors.Is(err, broker.ErrDenied) {
		return err
	}
	return problem.Partial(fmt.Errorf("%s: covered only the %s: %w", l.Source, l.Status().Coverage, err))
}

// atCap applies the hold cap to a source that is only copied, for the sake of this machine.
func (l *Look) atCap() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	limits := l.opener.Holder.Options
	l.coverage.Capped = len(l.rows) >= limits.MaxHeld || l.bytes >= limits.MaxHeldBytes
	return l.coverage.Capped
}

// IgnoreEnd is for readers to whom the end and the cap are no error: the coverage tells them apart.
func IgnoreEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, broker.ErrFull) {
		return nil
	}
	return err
}

// Next reads one message that is not to be a row, and keeps the coverage. Settle or Keep it.
func (l *Look) Next(ctx context.Context) (replay.Item, error) {
	if l.closed {
		return replay.Item{}, errors.New("the look has been released")
	}
	for {
		m, err := l.feed.next(ctx)
		if err == nil && l.Lease != nil && broker.IsStandIn(m.Message) {
			l.passStandIn(m)
			continue
		}
		if err == nil {
			item := replay.Item{Letter: l.opener.Holder.Reader.Read(m.Message), Tag: m.tag, Position: m.place, Doubt: m.doubt}
			if l.catch != nil && !l.catches(item) {
				continue
			}
			l.count()
			return item, nil
		}
		var unreadable *streams.UnreadableError
		if !errors.As(err, &unreadable) {
			l.noteStop(ctx, err)
			return replay.Item{}, err
		}
		if err := l.pass(unreadable); err != nil {
			return replay.Item{}, err
		}
	}
}

// pass counts what a stream could not give, or refuses to go on without it.
func (l *Look) pass(fault *streams.UnreadableError) error {
	l.update(func() { l.coverage.Expired += int(fault.Removed) })
	switch {
	case l.strict && fault.Removed > 0:
		return remedy.Errorf("%w, so up to %s can no longer be sent%s", fault, text.Count(int(fault.Removed), "message"),
			remedy.Advise("%s to go on with the rest", hazard.Unreadable.Accept()))
	case l.strict:
		return remedy.Errorf("%w%s", fault, remedy.Advise("%s to go on without it", hazard.Unreadable.Accept()))
	case fault.Removed == 0:
		l.update(func() { l.coverage.Unreadable++ })
	}
	l.opener.Notify(fault.Error())
	return nil
}

// passStandIn counts a queue's message that cannot be read. It stays held, and goes back with the others.
func (l *Look) passStandIn(m feedItem) {
	if l.catch == nil {
		l.count()
	}
	l.update(func() { l.coverage.Unreadable++ })
	l.Lease.Keep(broker.Delivery{Message: m.Message, Tag: m.tag})
	if l.coverage.Unreadable == 1 {
		l.opener.Notify(fmt.Sprintf("%s has a message whose headers cannot be read, as they are nested more than 32 deep, have an array of more than "+
			"8,192 items or exceed a frame. It stays where it is; the management UI's \"Get messages\" can show it or take it out", l.Source))
	}
}

func (l *Look) count() {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.coverage
	c.Scanned++
	c.Total = max(c.Total, c.Scanned)
	c.Capped = false
}

// noteStop records in the coverage that the cap or the end was reached.
func (l *Look) noteStop(ctx context.Context, err error) {
	if errors.Is(err, broker.ErrFull) {
		l.update(func() { l.coverage.Capped, l.coverage.OutOfPages = true, errors.Is(err, broker.ErrOutOfPages) })
	}
	if !errors.Is(err, io.EOF) || l.coverage.Ended {
		return
	}
	elsewhere := 0
	if l.Lease != nil {
		elsewhere = l.Lease.TakenByOthers(ctx, l.coverage.Total-l.coverage.Scanned)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.coverage
	c.Ended, c.Capped = true, false
	c.Elsewhere += elsewhere
	c.Total -= elsewhere
	if l.Lease == nil || l.shared {
		c.Total = c.Scanned
	}
}

// HasMore reports whether reading on would yield or await a message, and not merely find the end.
func (l *Look) HasMore() bool {
	return l.Source.Range.Follow || l.catch != nil && !l.catch.selector.Satisfied() || l.coverage.Scanned < l.coverage.Total
}

// Extend lets a look at a queue that has ended take n more messages.
func (l *Look) Extend(n int) {
	l.Lease.Extend(n)
	l.update(func() { l.coverage.Ended, l.coverage.Total = false, l.coverage.Scanned+n })
}

// GatherArrivals is Gather for the messages that have reached a queue since the look came to its end.
func (l *Look) GatherArrivals(ctx context.Context, visit func(*letter.Letter) error) error {
	n, err := l.Lease.Arrivals()
	if err != nil || n == 0 || !l.Status().Ended {
		return err
	}
	l.Extend(n)
	return l.Gather(ctx, visit)
}
