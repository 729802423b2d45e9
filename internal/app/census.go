package app

import (
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/message"
)

// census sets what a journal says of a queue beside what is in it.
type census struct {
	open   []journal.Open
	recent map[message.ID]int
	// expected is the number of the run's messages in the queue, if no open entry has left it.
	expected int
	shared   bool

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
	messageID string
}

// verdict is what becomes of the open entries. Those in Confirmed are to be acknowledged, by tags,
// and those in gone have left the queue already.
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
	unacked := c.provesUnacked()
	var absent, lookalikes []journal.Open
	for _, e := range c.open {
		switch {
		case !e.Confirmed:
		case len(c.rows[e.ID]) == 0:
			absent = append(absent, e)
		case !c.shared && (e.Unacked || unacked):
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
	if !c.shared {
		c.findForgotten(c.least-remaining, v)
	}
}

// provesUnacked reports whether the last acknowledgements did not count. They were committed
// together, so that takes all of this: the depth adds up exactly, every open entry is back, and one
// of the undecided has no twin in sight or on record.
func (c *census) provesUnacked() bool {
	wanted := map[message.ID]int{}
	for _, e := range c.open {
		if wanted[e.ID]++; wanted[e.ID] > len(c.rows[e.ID]) {
			return false
		}
	}
	return (c.least == c.expected || c.most == c.expected) && slices.ContainsFunc(undecided(c.open), func(e journal.Open) bool {
		return len(c.rows[e.ID]) == 1 && c.recent[e.ID] == 0
	})
}

func (c *census) claim(id message.ID) sighting {
	s := c.rows[id][0]
	c.rows[id] = c.rows[id][1:]
	return s
}

// findForgotten finds messages whose acknowledgement a failing broker committed and then lost: the
// queue is deeper than it should be, and they are in it.
func (c *census) findForgotten(excess int, v *verdict) {
	for id, rows := range c.rows {
		for i := range min(len(rows), c.recent[id], excess-len(v.Returned)) {
			ref := journal.Ref{ID: id, MessageID: rows[i].messageID}
			v.Returned, v.Doubts = append(v.Returned, ref), append(v.Doubts, ref)
		}
	}
}
