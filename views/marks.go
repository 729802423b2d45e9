package views

import "slices"

// marks are the rows or the queues that the operator has marked.
type marks[K comparable] map[K]bool

func (m marks[K]) hasAll(keys []K) bool {
	return !slices.ContainsFunc(keys, func(key K) bool { return !m[key] })
}

func (m *marks[K]) set(keys []K, marked bool) {
	if *m == nil {
		*m = make(marks[K], len(keys))
	}
	for _, key := range keys {
		if marked {
			(*m)[key] = true
		} else {
			delete(*m, key)
		}
	}
}

func (l *listing) unmark() { l.marks, l.markedBy = nil, nil }

// toggle marks or unmarks the row under the cursor, and moves on.
func (l *listing) toggle() {
	l.anchor, _ = l.current()
	l.mark([]int{l.anchor}, !l.marks[l.anchor])
	l.table.MoveTo(l.table.Cursor() + 1)
}

// toggleAll marks all that are visible, or unmarks them if they are all marked.
func (l *listing) toggleAll() {
	first := len(l.marks) == 0
	l.mark(l.visible, !l.marks.hasAll(l.visible))
	if first {
		rule := l.rule(l.group)
		l.markedBy = &rule
	}
}

func (l *listing) markRange() {
	from, to := min(l.position(l.anchor), len(l.visible)-1), l.table.Cursor()
	l.mark(l.visible[min(from, to):max(from, to)+1], true)
}

func (l *listing) mark(rows []int, marked bool) {
	l.markedBy = nil
	l.marks.set(rows, marked)
}
