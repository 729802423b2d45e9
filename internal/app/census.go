package app

import (
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/message"
)

// census sets what a journal says of a queue beside what is in it.
type census struct {
	open []journal.Open
	// settled are the last messages that were acknowledged, in order, and recent counts them.
	settled []message.ID
	recent  map[message.ID]int
	// expected is the number of the run's messages in the queue, if no open entry has left it.
	expected int
	shared   bool
	// intoSource means that the run puts messages back into their own queue, where a copy has the id
	// of its original. Such a run never acknowledges without sending.
	intoSource bool

	// rows are the messages in sight, apart from what the run itself has sent there. whole means
	// that nothing lay beyond the cap.
	rows  map[message.ID][]sighting
	whole bool
	// most is the queue's depth without the run's own copies. least also leaves out what seems to
	// have arrived since the run began.
	least, most int
}

type sighting struct {
	tag       broker.Tag
	place     int
	messageID string
}

// verdict is what becomes of the open entries. Those in Confirmed are to be acknowledged, and
// those in gone have left the queue already.
type verdict struct {
	journal.Outcome
	tags []broker.Tag
	gone []int
}

// discountCopies works out the depth where the run's own copies are at the tail, out of sight.
func (c *census) discountCopies(w *journal.Writer, depth int) {
	w.Read(func(s *journal.State) {
		later := c.most - c.least
		c.most = depth - s.Aside - s.Targets[s.Source]
		c.least = c.most - later
		for _, e := range c.open {
			if e.To != s.Source {
				continue
			}
			if c.least--; e.Confirmed {
				c.most--
			}
		}
	})
}

// undecided returns the entries whose acknowledgement may or may not have counted.
func undecided(open []journal.Open) []journal.Open {
	return slices.DeleteFunc(slices.Clone(open), func(e journal.Open) bool { return !e.Confirmed || e.Unacked })
}

func (c *census) judge(v *verdict) {
	c.recent = map[message.ID]int{}
	for _, id := range c.settled {
		c.recent[id]++
	}
	forgotten := c.provenForgotten()
	for _, id := range forgotten {
		v.tags = append(v.tags, c.claim(id).tag)
		c.least, c.most = c.least-1, c.most-1
	}
	// A broker that forgot some acknowledgements has none of the later ones either.
	unacked := c.allBack() && (len(forgotten) > 0 || c.provesUnacked())
	var absent, lookalikes []journal.Open
	for _, e := range c.open {
		switch {
		case !e.Confirmed:
		case len(c.rows[e.ID]) == 0:
			absent = append(absent, e)
		case !c.shared && !c.intoSource && (e.Unacked || unacked):
			v.Confirmed, v.tags = append(v.Confirmed, e.Number), append(v.tags, c.claim(e.ID).tag)
		default:
			lookalikes = append(lookalikes, e)
		}
	}
	for _, e := range absent {
		v.gone = append(v.gone, e.Number)
	}
	for _, e := range lookalikes {
		if len(c.rows[e.ID]) > 0 {
			c.claim(e.ID)
		}
		// It is met and sent again. The depth only says whether that is a further message or the same one.
		if v.Doubts = append(v.Doubts, e.Ref); !c.shared && c.most+len(v.gone) < c.expected {
			v.gone = append(v.gone, e.Number)
		} else {
			v.Dropped = append(v.Dropped, e.Number)
		}
	}

	remaining := c.expected - len(v.gone)
	if c.shared || c.most < remaining || !c.whole && c.least > remaining {
		for _, e := range absent {
			v.Doubts = append(v.Doubts, e.Ref) // It may only be out of sight, or in other hands.
		}
	}
	if !c.shared && !c.intoSource {
		c.findForgotten(c.least-remaining, v)
	}
}

// provesUnacked reports whether the last acknowledgements did not count. They were committed
// together, so that takes all of this: the depth adds up exactly, and one of the undecided has no
// twin in sight or on record.
func (c *census) provesUnacked() bool {
	return (c.least == c.expected || c.most == c.expected) && slices.ContainsFunc(undecided(c.open), func(e journal.Open) bool {
		return len(c.rows[e.ID]) == 1 && c.recent[e.ID] == 0
	})
}

// allBack reports whether there is a message for every open entry.
func (c *census) allBack() bool {
	wanted := map[message.ID]int{}
	for _, e := range c.open {
		if wanted[e.ID]++; wanted[e.ID] > len(c.rows[e.ID]) {
			return false
		}
	}
	return true
}

// provenForgotten returns the last settled messages if a broker that crashed has brought them back,
// as a classic queue does by the thousand. The queue must be too deep by just their number, and have
// them in their order at its head, where no twin of theirs could have got to.
func (c *census) provenForgotten() []message.ID {
	excess := c.least - c.expected
	if c.shared || c.intoSource || excess < 2 || excess > len(c.settled) {
		return nil
	}
	last := c.settled[len(c.settled)-excess:]
	met, place, single := map[message.ID]int{}, -1, false
	for _, id := range last {
		rows := c.rows[id][met[id]:]
		if len(rows) == 0 || rows[0].place < place {
			return nil
		}
		met[id]++
		place, single = rows[0].place, single || len(c.rows[id]) == 1
	}
	// Messages that the run passed over may lie among them, if one that it never acknowledged comes after.
	head := excess
	if i := slices.IndexFunc(c.open, func(e journal.Open) bool { return !e.Confirmed || e.Unacked }); i >= 0 {
		id := c.open[i].ID
		if head = 0; len(c.rows[id]) > met[id] {
			head = c.rows[id][met[id]].place
		}
	}
	if !single || place >= head {
		return nil
	}
	return last
}

func (c *census) claim(id message.ID) sighting {
	s := c.rows[id][0]
	c.rows[id] = c.rows[id][1:]
	return s
}

// findForgotten finds messages whose acknowledgement the broker may have lost, where there is no
// proof: the queue is deeper than it should be, and their ids are in it. They are sent again.
func (c *census) findForgotten(excess int, v *verdict) {
	for id, rows := range c.rows {
		for i := range min(len(rows), c.recent[id], excess-len(v.Returned)) {
			ref := journal.Ref{ID: id, MessageID: rows[i].messageID}
			v.Returned, v.Doubts = append(v.Returned, ref), append(v.Doubts, ref)
		}
	}
}
