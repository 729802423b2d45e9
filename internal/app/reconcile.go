package app

import (
	"context"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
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
	var open []journal.Open
	var recent map[message.ID]int
	var expected int
	r.journal.Read(func(s *journal.State) {
		open, recent, expected = s.Unsettled(), s.RecentlySettled(), s.Depth-s.Moved-s.Aside
	})
	var outcome journal.Outcome
	var confirmed []journal.Open
	for _, e := range open {
		if e.Confirmed {
			confirmed = append(confirmed, e)
			continue
		}
		if outcome.Dropped = append(outcome.Dropped, e.Number); e.To != "" {
			outcome.Doubts = append(outcome.Doubts, e.Ref)
		}
	}
	if at.look.queue == nil {
		return r.journal.Report(outcome)
	}
	if status := at.look.Status(); status.Elsewhere > 0 && len(confirmed) > 0 {
		return status.gap() // Those that seem to be gone may be among them.
	}

	found := census{rows: map[message.ID][]row{}, depth: at.look.Status().Total}
	if len(confirmed) > 0 || found.depth > expected && !r.putsBackIntoSource() && r.interrupted {
		if err := at.takeCensus(ctx, &found); err != nil {
			return err
		}
	}
	var settled []int
	var tags []broker.Tag
	if !r.req.Shared && found.proves(confirmed, open, recent, expected) {
		for _, e := range confirmed {
			settled, tags = append(settled, e.Number), append(tags, found.claim(e.ID).tag)
		}
	} else {
		settled = found.resolve(confirmed, expected, r.req.Shared, &outcome)
	}
	if excess := found.depth - expected; excess > 0 && r.interrupted && !r.req.Shared {
		found.forgotten(recent, excess, &outcome)
	}

	if err := r.journal.Report(outcome); err != nil {
		return err
	}
	if len(tags) > 0 {
		if err := at.look.settle(tags); err != nil {
			return err
		}
	}
	if !r.req.Shared && r.req.Select.Exact == nil {
		at.left = max(expected-len(settled)+len(outcome.Returned), 0)
	}
	return r.journal.Settled(settled)
}

// census is what is in the queue, up to the cap, apart from what the run itself has sent there.
type census struct {
	// rows has the messages that have been delivered before. Only those can have been held by the run.
	rows  map[message.ID][]row
	names map[message.ID]string
	depth int
	// whole means that nothing lay beyond the cap.
	whole bool
}

func (at *attempt) takeCensus(ctx context.Context, c *census) error {
	look := at.look
	c.names = map[message.ID]string{}
	own := 0
	err := look.take(ctx, func(l *letter.Letter) error {
		if at.run.sent(l.Message) {
			own++
		} else if l.Redelivered {
			c.rows[l.ID()], c.names[l.ID()] = append(c.rows[l.ID()], look.rows[len(look.rows)-1]), l.Content().Properties.MessageID
		}
		return nil
	})
	c.depth, c.whole = look.coverage.Total-own, look.coverage.Ended
	if !c.whole && at.run.putsBackIntoSource() {
		at.run.journal.Read(func(s *journal.State) {
			// Its own copies are at the tail, out of sight. Unsettled ones are counted as sent.
			c.depth = look.coverage.Total - s.Aside - s.Targets[s.Source] - len(s.Unsettled())
		})
	}
	return err
}

// proves reports whether the confirmed entries' acknowledgement did not count. They were committed
// together, so that takes all of this: the queue has not shrunk, every open entry is back, and one
// of the confirmed has no twin anywhere in sight.
func (c *census) proves(confirmed, open []journal.Open, recent map[message.ID]int, expected int) bool {
	wanted := map[message.ID]int{}
	for _, e := range open {
		wanted[e.ID]++
	}
	for id, n := range wanted {
		if len(c.rows[id]) < n {
			return false
		}
	}
	return c.depth >= expected && slices.ContainsFunc(confirmed, func(e journal.Open) bool {
		return len(c.rows[e.ID]) == 1 && recent[e.ID] == 0
	})
}

func (c *census) claim(id message.ID) row {
	r := c.rows[id][0]
	c.rows[id] = c.rows[id][1:]
	return r
}

// resolve settles on paper the entries that have left the queue, and gives up the others, whose
// messages will be met and sent again. It acknowledges nothing.
func (c *census) resolve(confirmed []journal.Open, expected int, shared bool, o *journal.Outcome) (settled []int) {
	var present []journal.Open
	for _, e := range confirmed {
		if len(c.rows[e.ID]) > 0 {
			c.claim(e.ID)
			present, o.Doubts = append(present, e), append(o.Doubts, e.Ref)
			continue
		}
		if settled = append(settled, e.Number); shared {
			o.Doubts = append(o.Doubts, e.Ref) // Another host may have taken it.
		}
	}
	for _, e := range present {
		if !shared && c.depth+len(settled) < expected {
			settled = append(settled, e.Number) // The depth says that it went, and that this is its twin.
		} else {
			o.Dropped = append(o.Dropped, e.Number)
		}
	}
	return settled
}

// forgotten finds messages whose acknowledgement a failing broker confirmed and then lost: the
// queue is deeper than it should be, and they are in it.
func (c *census) forgotten(recent map[message.ID]int, excess int, o *journal.Outcome) {
	for id, rows := range c.rows {
		for range min(len(rows), recent[id], excess-len(o.Returned)) {
			ref := journal.Ref{ID: id, MessageID: c.names[id]}
			o.Returned, o.Doubts = append(o.Returned, ref), append(o.Doubts, ref)
		}
	}
}
