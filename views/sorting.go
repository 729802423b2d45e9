package views

import (
	"cmp"
	"slices"

	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// sorting is the order in which a list shows its rows. No change goes by it: a replay keeps the source's order.
type sorting struct {
	// by has no title while the rows are in the source's order.
	by         filter.Column
	descending bool
	// places has each row's place in the order, by the row's number. It is nil until they have been ranked.
	places  []int
	ranking job
}

// compare puts a row that has not been ranked yet last.
func (s *sorting) compare(a, b int) int {
	place := func(row int) int {
		if row < len(s.places) {
			return s.places[row]
		}
		return len(s.places)
	}
	return cmp.Or(place(a)-place(b), a-b)
}

func (l *listing) sortBy(expression string, descending bool) error {
	by := []filter.Column{{}}
	if expression != "" {
		var err error
		if by, err = filter.CompileColumns(expression); err != nil {
			return err
		}
	}
	l.sorting.by, l.sorting.descending, l.sorting.places = by[0], descending, nil
	l.visible = nil
	l.narrow()
	return nil
}

// isStale reports whether there are rows to rank. New ones come at the end.
func (l *listing) isStale() bool {
	return l.sorting.by.Title != "" && len(l.all) > 0 && l.all[len(l.all)-1] >= len(l.sorting.places)
}

func (l *listing) rank(p *page) {
	if !l.isStale() {
		return
	}
	s, rows := &l.sorting, l.all
	by, descending := s.by, s.descending
	p.repeat(&s.ranking, heartbeat, func() change {
		ranks, order := make([]filter.Rank, len(rows)), make([]int, 0, len(rows))
		err := l.look.Each(p.ctx, rows, func(_ int, m *letter.Letter) error {
			ranks[len(order)] = by.Rank(m)
			order = append(order, len(order))
			return nil
		})
		filter.Align(ranks)
		slices.SortStableFunc(order, func(a, b int) int {
			if descending && ranks[a] != nil && ranks[b] != nil { // Those that lack the value stay last.
				a, b = b, a
			}
			return ranks[a].Compare(ranks[b])
		})
		places := make([]int, rows[len(rows)-1]+1)
		for place, i := range order {
			places[rows[i]] = place
		}
		return func() {
			switch {
			case err != nil:
				p.session.notices.fail(err)
				_ = l.sortBy("", false)
			case by.Title == s.by.Title && descending == s.descending:
				s.places = places
				l.narrow()
			}
		}
	})
}

// sortNote is for the list's title.
func (l *listing) sortNote() ui.Line {
	switch s := &l.sorting; {
	case s.by.Title == "":
		return nil
	case l.isStale():
		return ui.Busy("sorting…")
	case s.descending:
		return ui.Accent.Text("↓ " + s.by.Title)
	default:
		return ui.Accent.Text("↑ " + s.by.Title)
	}
}

func (t *triage) sortAction() ui.Action {
	return ui.Action{Keys: "o", Hint: "sort", Help: "Sort the list by a column or a field; a replay keeps the queue's order", Run: t.askSorting}.
		Unless(len(t.list.all) == 0, noMessage)
}

// askSorting offers the columns on the screen first, and then every other field.
func (t *triage) askSorting() {
	l := &t.list
	var shown []string
	for _, column := range l.columns.list {
		shown = append(shown, column.Title)
	}
	if inView := l.inView(); len(inView) > 0 && len(shown) == 0 {
		path, _ := l.fields.nameOf(inView[0])
		shown = append(shown, cmp.Or(path, "message_id"))
	}
	choices := []ui.Action{{Help: "(the queue's own order)", Run: func() { _ = l.sortBy("", false) }}}
	offered := map[string]bool{}
	for _, by := range slices.Concat(shown, []string{"failed_at", "origin", "queue", "error", "size"}, l.fields.census.Paths()) {
		choice, reverses := ui.Action{Help: by}, by == l.sorting.by.Title && !l.sorting.descending
		if reverses {
			choice.Help += ", descending"
		}
		choice.Run = func() { t.session.notices.fail(l.sortBy(by, reverses)) }
		if !offered[by] {
			choices, offered[by] = append(choices, choice), true
		}
	}
	t.session.pick("Sort the list by", choices).table.MoveTo(1)
}
