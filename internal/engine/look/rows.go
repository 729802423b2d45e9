package look

import (
	"context"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// A row is a message that a look has read. Rows are numbered from 0 in the source's order, and keep
// their numbers when others are removed.

// Letter reads a row back, from memory or from a local file.
func (l *Look) Letter(row int) (*letter.Letter, error) {
	item, err := l.Item(row)
	return item.Letter, err
}

// Item is a row as a run takes it.
func (l *Look) Item(row int) (replay.Item, error) {
	l.mu.Lock()
	r := l.rows[row]
	l.mu.Unlock()
	if r.member != nil {
		return r.member.Item(r.at)
	}
	m, err := l.spool.Get(r.ref)
	if err != nil {
		return replay.Item{}, err
	}
	return replay.Item{Letter: l.opener.Holder.Reader.Reread(m, r.id), Tag: r.tag}, nil
}

// Rows returns the rows that are still in the source: those of one cause, or all if group is "".
func (l *Look) Rows(group string) []int {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rows []int
	for i := range l.rows {
		if r := &l.rows[i]; !r.gone && (group == "" || r.group == group) {
			rows = append(rows, i)
		}
	}
	return rows
}

// Causes returns the causes of the rows that are still in the source, largest first.
func (l *Look) Causes() []cause.Group {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.causes == nil {
		return nil
	}
	return l.causesOf(l.causes)
}

// GroupBy sorts the rows that are still in the source by an expression, and not by cause. members
// has the rows of each group by its id. It reads every row, so call it off the UI's goroutine.
func (l *Look) GroupBy(ctx context.Context, by string) (groups []cause.Group, members map[string][]int, err error) {
	selector, err := replay.NewSelector(replay.Selection{By: by})
	if err != nil {
		return nil, nil, problem.Usage(err)
	}
	tally, members := cause.NewTally(selector.Key()), map[string][]int{}
	err = l.Each(ctx, l.Rows(""), func(row int, m *letter.Letter) error {
		id := tally.Add(m)
		members[id] = append(members[id], row)
		return nil
	})
	return tally.Groups(), members, err
}

// Match returns those of the rows that a selection means, and how many others lacked a
// field that it needs. It reads every row, so call it off the UI's goroutine.
func (l *Look) Match(ctx context.Context, rows []int, s replay.Selection) (matched []int, lacking int, err error) {
	selector, err := replay.NewSelector(s)
	if err != nil {
		return nil, 0, problem.Usage(err)
	}
	err = l.Each(ctx, rows, func(row int, m *letter.Letter) error {
		if selector.Select(m) {
			matched = append(matched, row)
		}
		return nil
	})
	return matched, selector.Misses().Lacking, err
}

// Select returns the selection that means exactly these rows.
func (l *Look) Select(rows []int) replay.Selection {
	l.mu.Lock()
	defer l.mu.Unlock()
	exact := replay.Selection{Exact: make(map[message.ID]int, len(rows))}
	for _, row := range rows {
		exact.Include(l.rows[row].id, l.rows[row].variant)
	}
	return exact
}

// Export writes rows to an archive.
func (l *Look) Export(ctx context.Context, rows []int, w *archive.Writer) error {
	if err := l.Each(ctx, rows, func(_ int, m *letter.Letter) error { return w.Write(m.Message) }); err != nil {
		w.Abort()
		return err
	}
	return w.Close()
}

// Each reads rows back one by one.
func (l *Look) Each(ctx context.Context, rows []int, visit func(row int, m *letter.Letter) error) error {
	for _, row := range rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		m, err := l.Letter(row)
		if err == nil {
			err = visit(row, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Candidates returns the rows that a selection could mean, without reading any.
func (l *Look) Candidates(s replay.Selection) []int {
	rows := l.Rows("")
	if s.Exact == nil {
		return rows
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(rows, func(row int) bool { return s.Exact[l.rows[row].id] == 0 })
}

// EachID visits the rows that are still in the source, without reading any. visit must not use the look.
func (l *Look) EachID(visit func(id message.ID, tag broker.Tag)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.rows {
		if r := &l.rows[i]; !r.gone {
			visit(r.id, r.tag)
		}
	}
}

// Forget marks rows as gone after a run that may have taken them through another look, and counts the causes again.
// moved has the ids that left each queue, and is used up. before are the rows that were there when the run began.
func (l *Look) Forget(moved map[source.Place]map[message.ID]int, before []int) {
	own := l.Place()
	l.update(func() {
		// Rows that are marked already use up their ids first, so that no twin is marked in their place.
		for _, alreadyGone := range []bool{true, false} {
			for _, i := range before {
				r, gone := &l.rows[i], moved[own]
				if r.member != nil {
					gone = moved[r.member.Place]
				}
				if r.gone != alreadyGone || gone[r.id] <= 0 {
					continue
				}
				gone[r.id]--
				if !r.gone {
					r.gone = true
					l.removed++
				}
			}
		}
	})
	l.recount()
}

func (l *Look) recount() {
	if l.causes == nil {
		return
	}
	causes := cause.NewTally(nil)
	err := l.Each(context.Background(), l.Rows(""), func(_ int, m *letter.Letter) error {
		causes.Add(m)
		return nil
	})
	if err == nil {
		l.update(func() { l.causes = causes })
	}
}
