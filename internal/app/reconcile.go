package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/internal/wait"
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
	c := census{shared: r.req.Shared, intoSource: r.putsBackIntoSource(), rows: map[message.ID][]sighting{}}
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
	if confirmed || r.interrupted && !c.shared {
		if err := at.takeCensus(ctx, &c); err != nil {
			return err
		}
		if at.stranded != nil && confirmed {
			return at.stranded // Those that seem to be gone may be among them.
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
		case r.sent(l):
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
			err = wait.For(ctx, 100*time.Millisecond)
		}
		if err != nil {
			return err
		}
		look.extend(n)
	}
	if !c.whole && r.putsBackIntoSource() {
		c.discountCopies(r.journal, look.coverage.Total)
	}
	if !c.shared {
		at.account(due - c.most)
	}
	return nil
}

// account says what became of messages that the run left in the queue and does not find there.
// Only the management API can tell that nobody holds them, and only of a classic queue: a quorum
// queue has no figures for a while after a node's death.
func (at *attempt) account(missing int) {
	q, held := at.look.queue, at.look.coverage.Elsewhere
	if q.assumed != "" || q.Type == topology.Quorum {
		held = max(held, missing)
	}
	switch {
	case held > 0 && !at.run.writesOff:
		at.stranded = fmt.Errorf("%s may be held by another client, or for a lost connection: a quorum queue keeps those until the connection's node is back and the queue has changed its leader. Resume then, or with --force if they are gone",
			text.Count(held, "message"))
	case missing > 0:
		at.run.app.notify(fmt.Sprintf("%s has %s fewer than the run left there: they expired, or another client took them", q.Name, text.Count(missing, "message")))
	}
}
