package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// reconcile closes the entries that an earlier attempt left open, before anything more is sent.
//
//   - Intended but not confirmed: it is still in the source and may have arrived too. It is sent
//     again, and listed as in doubt.
//   - Confirmed but not settled: it has arrived, and its acknowledgement may or may not have counted.
//     If it is proved to be still in the queue, it is acknowledged without being sent. If a message
//     with its id is there but could be a twin, that is sent, and listed as in doubt.
func (at *attempt) reconcile(ctx context.Context) error {
	r := at.run
	c := census{shared: r.req.Shared, rows: map[message.ID][]sighting{}}
	r.journal.Read(func(s *journal.State) {
		c.open, c.settled, c.expected = s.Unsettled(), s.RecentlySettled(), s.Depth-s.Moved-s.Aside
	})
	var v verdict
	confirmed := false
	for _, e := range c.open {
		if confirmed = confirmed || e.Confirmed; e.Confirmed {
			continue
		}
		if v.Dropped = append(v.Dropped, e.Number); e.To != "" {
			v.Doubts = append(v.Doubts, e.Ref)
		}
	}
	if at.look.queue == nil {
		return r.journal.Report(v.Outcome)
	}
	if status := at.look.Status(); status.Elsewhere > 0 && confirmed {
		return status.gap() // Those that seem to be gone may be among them.
	}
	if confirmed || r.interrupted && !c.shared {
		if err := at.takeCensus(ctx, &c); err != nil {
			return err
		}
		c.judge(&v)
	}

	if err := r.journal.Report(v.Outcome); err != nil {
		return err
	}
	if len(v.tags) > 0 {
		if err := at.look.settle(v.tags); err != nil {
			return err
		}
	}
	if !c.shared && r.req.Select.Exact == nil {
		at.left = max(c.expected-len(v.gone)-len(v.Confirmed)+len(v.Returned), 0)
	}
	return r.journal.Settled(slices.Concat(v.gone, v.Confirmed))
}

// takeCensus reads the queue up to the cap. The run's own messages, and new ones, can make up the
// depth while a dead connection still holds the rest, so it waits for any that are missing.
func (at *attempt) takeCensus(ctx context.Context, c *census) error {
	r, look := at.run, at.look
	own, later := 0, 0
	visit := func(l *letter.Letter) error {
		switch {
		case r.sent(l.Message):
			own++
			return nil
		case l.Failure().At.After(r.started):
			later++
		}
		c.rows[l.ID()] = append(c.rows[l.ID()], sighting{look.rows[len(look.rows)-1].tag, len(look.rows) - 1, l.Content().Properties.MessageID})
		return nil
	}
	due := c.expected - len(undecided(c.open))
	for {
		if err := look.take(ctx, visit); err != nil {
			return err
		}
		c.whole, c.most = look.coverage.Ended, look.coverage.Total-own
		c.least = c.most - later
		if c.shared || !c.whole || c.least >= due || time.Now().After(r.returnsBy) {
			break
		}
		n, err := look.queue.hold.Arrivals()
		if err == nil {
			err = sleep(ctx, 100*time.Millisecond)
		}
		if err != nil {
			return err
		}
		look.extend(n)
	}
	if !c.whole && r.putsBackIntoSource() {
		c.discountCopies(r.journal, look.coverage.Total)
	}
	if missing := due - c.most; missing > 0 && !c.shared && look.coverage.Elsewhere == 0 {
		r.app.notify(fmt.Sprintf("%s has %s fewer than the run left there: they expired, or another client took them",
			look.Queue.Name, text.Count(missing, "message")))
	}
	return nil
}
