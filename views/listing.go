package views

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// listing is a look's rows as the operator has narrowed and marked them. Every list of rows is in the source's order,
// but for visible while a column sorts it.
type listing struct {
	look  *app.Look
	table ui.Table
	// all are the rows left in the source, inGroup those within the scope, and visible those of
	// them that match.
	all, inGroup, visible []int
	group                 scope
	// by is the expression that makes the groups, or "" for causes.
	by string
	// acrossOrigins means that a cause is not divided by origin.
	acrossOrigins bool

	// query is as typed. While it has a problem, the last good search stays in force.
	query   string
	problem error
	search  *search
	sifting job

	marks marks[int]
	// markedBy is the rule that the marks follow, if they follow one. anchor is the last row marked.
	markedBy *replay.Selection
	anchor   int

	// recalled is the filter that the source was last left with, until the operator types another.
	recalled string

	columns     chosenColumns
	sorting     sorting
	summaries   map[int]*summary
	summarising job
	fields      knownFields
	tallies     tallies
	widths      widths
}

// search is a filter's progress through the rows.
type search struct {
	where   string
	next    int
	matched []int
	lacking int
	// hint says what the filter may have meant.
	hint string
	// matchesMasked means that a message still matches under the masks, so the filter gives away nothing that they hide.
	matchesMasked bool
}

func (l *listing) sync(p *page) {
	l.sift(p)
	l.rank(p)
	l.tally(p)
	l.summarise(p)
}

func (l *listing) set(within scope, all, inGroup []int) {
	if within != l.group {
		l.visible = nil
	}
	l.group, l.all, l.inGroup = within, all, inGroup
	l.tallies.counted = nil
	l.narrow()
}

// narrow works out the visible rows, and keeps the cursor on its row or the next.
func (l *listing) narrow() {
	row, onRow := l.current()
	l.visible = l.inGroup
	if l.search != nil {
		l.visible = intersect(l.inGroup, l.search.matched)
	}
	if l.sorting.places != nil {
		l.visible = slices.SortedFunc(slices.Values(l.visible), l.sorting.compare)
	}
	l.table.Resize(len(l.visible), 0)
	if !onRow || l.sorting.places != nil && l.table.Cursor() == 0 {
		l.table.MoveTo(0)
		return
	}
	l.table.MoveTo(l.position(row))
}

// position is where a row is among the visible ones, or would be.
func (l *listing) position(row int) int {
	i, _ := slices.BinarySearchFunc(l.visible, row, l.sorting.compare)
	return i
}

func intersect(a, b []int) []int {
	both := make([]int, 0, min(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0], b[0]) {
		case -1:
			a = a[1:]
		case 1:
			b = b[1:]
		default:
			both = append(both, a[0])
			a = a[1:]
			b = b[1:]
		}
	}
	return both
}

func (l *listing) current() (row int, ok bool) {
	if len(l.visible) == 0 {
		return 0, false
	}
	return l.visible[l.table.Cursor()], true
}

func (l *listing) filter(query string) {
	l.query = strings.TrimSpace(query)
	where := filter.Search(l.query)
	_, l.problem = filter.Compile(where)
	if l.problem != nil {
		return
	}
	l.search, l.visible = &search{where: where}, nil
	if l.query == "" {
		l.search = nil
	}
	l.narrow()
}

func (l *listing) searching() bool {
	return l.search != nil && len(l.all) > 0 && l.search.next <= l.all[len(l.all)-1]
}

// sift tests a few more rows, so that matches show as they are found and a new query waits for little.
func (l *listing) sift(p *page) {
	const batch, slice = 50, 30 * time.Millisecond
	if !l.searching() {
		return
	}
	s := l.search
	from, _ := slices.BinarySearch(l.all, s.next)
	rows := l.all[from:]
	p.repeat(&l.sifting, 0, func() change {
		var found search
		for start := time.Now(); len(rows) > 0 && time.Since(start) < slice; {
			some := rows[:min(len(rows), batch)]
			matched, lacking, err := l.look.Match(p.ctx, some, replay.Selection{Where: s.where})
			p.session.notices.fail(err)
			found.matched = append(found.matched, matched...)
			found.lacking += lacking
			found.next = some[len(some)-1] + 1
			rows = rows[len(some):]
		}
		if found.lacking > 0 && len(found.matched) == 0 {
			found.hint = l.hintAt(s.where, found.next-1)
		}
		if len(found.matched) > 0 {
			found.matchesMasked = l.matchesMasked(s.where, found.matched[0])
		}
		return func() {
			s.matchesMasked = s.matchesMasked || found.matchesMasked
			s.hint = cmp.Or(s.hint, found.hint)
			s.matched = append(s.matched, found.matched...)
			s.lacking += found.lacking
			s.next = max(s.next, found.next)
			l.narrow()
		}
	})
}

// hintAt is for a worker.
func (l *listing) hintAt(where string, row int) string {
	f, compileErr := filter.Compile(where)
	m, readErr := l.look.Letter(row)
	if compileErr != nil || readErr != nil {
		return "" // The search has told of that.
	}
	return f.Hint(m)
}

// matchesMasked is for a worker.
func (l *listing) matchesMasked(where string, row int) bool {
	f, compileErr := filter.Compile(where)
	m, readErr := l.look.Letter(row)
	return compileErr == nil && readErr == nil && f.Test(m.At(mask.ForOthers)) == filter.Match
}

func (l *listing) outcome() (ui.Line, error) {
	if l.search == nil || l.problem != nil {
		return nil, l.problem
	}
	count := text.Number(len(l.visible)) + " of " + text.Number(len(l.inGroup)) + " match"
	if l.searching() {
		return ui.Busy(count + " so far"), nil
	}
	return ui.List(ui.Strong.Text(count), when(l.search.lacking > 0, ui.Dim.Text(text.Number(l.search.lacking)+" lack a field"))), nil
}

// rule is the selection that a command needs for a scope's messages under the current filter.
func (l *listing) rule(within scope) (s replay.Selection) {
	switch {
	case within.clue != "":
		s.Where = within.clue // It names its cause itself.
	case within.id != "" && l.acrossOrigins && l.by == "":
		s.Causes = []string{within.id}
	case within.id != "":
		s.Groups, s.By = []string{within.id}, l.by
	}
	if l.search != nil && s.Where != "" {
		s.Where += " && (" + l.search.where + ")"
	} else if l.search != nil {
		s.Where = l.search.where
	}
	s.All = s.IsZero()
	return s
}

func (l *listing) summary() *summary {
	if row, ok := l.current(); ok {
		return l.summaries[row]
	}
	return nil
}

// summarise reads the rows in view, and then a screenful either way, so that moving waits for nothing.
func (l *listing) summarise(p *page) {
	const kept, slice = 2000, 10 * time.Millisecond
	top, height := l.table.Window()
	part := func(from, to int) []int {
		return l.visible[min(max(from, 0), len(l.visible)):min(max(to, 0), len(l.visible))]
	}
	cursor := l.table.Cursor()
	wanted := slices.Concat(part(cursor, cursor+1), part(top, top+max(2*height, 50)), part(top-height, top))
	missing := slices.DeleteFunc(slices.Clone(wanted), func(row int) bool { return l.summaries[row] != nil })
	if len(missing) == 0 {
		return
	}
	columns := l.columns
	p.repeat(&l.summarising, 0, func() change {
		read := map[int]*summary{}
		for start := time.Now(); len(missing) > 0 && (len(read) == 0 || time.Since(start) < slice); missing = missing[1:] {
			m, err := l.look.Letter(missing[0])
			if err != nil {
				read[missing[0]] = &summary{label: "unreadable", problem: err.Error()}
				continue
			}
			read[missing[0]] = summarise(m)
			read[missing[0]].chosen = columns.valuesOf(m)
		}
		return func() {
			if columns.typed != l.columns.typed {
				return
			}
			if len(l.summaries) > kept {
				maps.DeleteFunc(l.summaries, func(row int, _ *summary) bool { return !slices.Contains(wanted, row) })
			}
			for _, m := range read {
				l.widths.fit(m)
				l.fields.add(m)
			}
			maps.Copy(read, l.summaries)
			l.summaries = read
		}
	})
}
