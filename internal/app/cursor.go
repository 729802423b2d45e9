package app

import (
	"context"
	"errors"
	"io"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/replay"
)

// cursor is a Look as the source of a run: first some rows that it has read, then, if the run
// streams, what its feed has left.
type cursor struct {
	look    *Look
	rows    []row
	streams bool
	// enough, set if it streams, reports whether the run has all that it wants.
	enough func() bool
	// overtaken counts messages that took another's place within the depth seen at the start.
	overtaken int
}

func (l *Look) cursor(rows []int, streams bool) *cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &cursor{look: l, rows: make([]row, len(rows)), streams: streams}
	for i, n := range rows {
		c.rows[i] = l.rows[n]
	}
	return c
}

func (c *cursor) Next(ctx context.Context) (replay.Item, error) {
	if len(c.rows) > 0 {
		if err := c.look.queue.hold.Err(); err != nil {
			return replay.Item{}, err
		}
		r := c.rows[0]
		c.rows = c.rows[1:]
		m, err := c.look.read(r)
		return replay.Item{Letter: m, Tag: r.tag}, err
	}
	if !c.streams || c.enough() && c.look.hasMore() {
		return replay.Item{}, io.EOF
	}
	item, err := c.look.next(ctx)
	if errors.Is(err, io.EOF) && c.overtaken > 0 {
		c.look.extend(c.overtaken)
		c.overtaken = 0
		return c.look.next(ctx)
	}
	return item, err
}

func (c *cursor) Settle(tags []broker.Tag) error {
	if c.look.queue == nil {
		return nil
	}
	return c.look.settle(tags)
}

func (c *cursor) Keep(item replay.Item) {
	if c.streams {
		c.look.keep(item)
	}
}

func (l *Look) settle(tags []broker.Tag) error {
	if err := l.queue.hold.Settle(tags); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removed += len(tags)
	for _, tag := range tags {
		if i := tag.Position(); i < len(l.rows) {
			l.rows[i].gone = true
		}
	}
	return nil
}

// hasMore reports whether reading on would yield or await a message, and not merely find the end.
func (l *Look) hasMore() bool { return l.Source.Range.Follow || l.coverage.Scanned < l.coverage.Total }

// extend lets a look that has ended take n more messages.
func (l *Look) extend(n int) {
	l.queue.hold.Extend(n)
	l.update(func() { l.coverage.Ended, l.coverage.Total = false, l.coverage.Scanned+n })
}
