package look

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// A joint look shows many queues as one. It holds nothing: its rows are those of a look at each queue,
// which has let go by the time that they are added. Its causes are those across origins.

// Joint is the Type of such a look.
const Joint = "set of queues"

// keptInMemory is for all the members together. Each would otherwise keep as much as a queue that is alone.
const keptInMemory = 8 << 20

// Member is one queue's look within a joint one.
type Member struct {
	source.Place
	*Look
}

// joint is what only a joint look has.
type joint struct {
	fill    func(context.Context, *Look) error
	members []*Member
	covered []source.Covered
	// kept is the size of the members' bodies, whether they are rows or not.
	kept int64
	// where is the filter that every row has passed, if any.
	where string
}

func (*joint) next(context.Context) (feedItem, error) { return feedItem{}, io.EOF }
func (*joint) close()                                 {}

// Join returns a joint look. Its Take calls fill, which reads the queues and calls Adopt and Cover for
// each. They have about so many messages in all. Only those that match where are to become rows.
func (o *Opener) Join(s source.Source, total int, where string, fill func(context.Context, *Look) error) *Look {
	j := &joint{fill: fill, where: where}
	return &Look{Source: s, Type: Joint, opener: o, Locker: new(sync.Mutex), feed: j, joint: j, coverage: source.Coverage{Total: total}}
}

// Where is the filter that every row of a joint look has passed, or "".
func (l *Look) Where() string { return l.joint.where }

// Adopt reads a member's queue, lets go of it, and adds the selected messages as rows. It returns how many those are,
// and closes the member's look when it is done with it.
func (l *Look) Adopt(ctx context.Context, m *Member, selector *replay.Selector) (added int, readErr error) {
	m.Lock()
	readErr = m.Gather(ctx, nil)
	m.Unlock()
	readErr = errors.Join(readErr, m.Release(hold.Done))

	l.adopting.Lock() // A queue's rows stand together.
	defer l.adopting.Unlock()
	err := m.Each(ctx, m.Rows(""), func(at int, found *letter.Letter) error {
		if selector.Select(found) {
			added++
			l.update(func() {
				group := l.causes.CauseOf(l.causes.Add(found))
				l.rows = append(l.rows, row{id: m.rows[at].id, variant: m.rows[at].variant, group: group, member: m, at: at})
				l.bytes += int64(len(found.Body))
			})
		}
		return nil
	})
	if added == 0 {
		return 0, cmp.Or(readErr, err, m.Close())
	}
	l.update(func() { l.joint.members = append(l.joint.members, m) })
	l.joint.kept += m.bytes
	if l.joint.kept > keptInMemory {
		m.spool.Shelve()
	}
	return added, cmp.Or(readErr, err)
}

// IsFull reports whether a joint look has as many rows as the hold cap allows.
func (l *Look) IsFull() bool { return l.atCap() }

// Cover records what was read of one queue, or why it was not.
func (l *Look) Cover(c source.Covered) {
	l.update(func() {
		l.joint.covered = append(l.joint.covered, c)
		l.coverage.Scanned += c.Scanned
		l.coverage.Total = max(l.coverage.Total, l.coverage.Scanned)
	})
}

// Covered lists the queues of a joint look that have been dealt with, and nothing for any other look.
func (l *Look) Covered() []source.Covered {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.joint == nil {
		return nil
	}
	return slices.Clone(l.joint.covered)
}

func (l *Look) takeMembers(ctx context.Context) error {
	err := l.joint.fill(ctx, l)
	l.update(func() {
		l.coverage = source.Sum(l.joint.covered)
		l.coverage.Ended = l.coverage.Ended && err == nil
	})
	return err
}

func (l *Look) causesOf(tally *cause.Tally) []cause.Group {
	if l.joint != nil {
		return tally.Causes()
	}
	return tally.Groups()
}

// RowsByQueue is Rows in the order in which a command reads the queues, so that a limit means the same
// messages to both. The rows themselves come in the order in which the queues were done.
func (l *Look) RowsByQueue() []int {
	rows := l.Rows("")
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortStableFunc(rows, func(a, b int) int { return l.rows[a].member.Compare(l.rows[b].member.Place) })
	return rows
}

// Split sorts rows of a joint look by their queue. The same message can lie in two queues under one id,
// so only a selection for each queue means exactly these rows.
func (l *Look) Split(rows []int) (members []*Member, selections []replay.Selection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	exact := map[*Member]*replay.Selection{}
	for _, i := range rows {
		r := l.rows[i]
		if exact[r.member] == nil {
			exact[r.member] = &replay.Selection{}
			members = append(members, r.member)
		}
		exact[r.member].Include(r.id, r.variant)
	}
	slices.SortFunc(members, func(a, b *Member) int { return a.Compare(b.Place) })
	for _, m := range members {
		selections = append(selections, *exact[m])
	}
	return members, selections
}
