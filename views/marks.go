package views

import "slices"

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
	l.mark(l.visible, slices.ContainsFunc(l.visible, func(row int) bool { return !l.marks[row] }))
	if first {
		rule := l.rule(l.group)
		l.markedBy = &rule
	}
}

func (l *listing) markRange() {
	from, _ := slices.BinarySearch(l.visible, l.anchor)
	from, to := min(from, len(l.visible)-1), l.table.Cursor()
	l.mark(l.visible[min(from, to):max(from, to)+1], true)
}

func (l *listing) mark(rows []int, marked bool) {
	l.markedBy = nil
	if l.marks == nil {
		l.marks = make(map[int]bool, len(rows))
	}
	for _, row := range rows {
		if marked {
			l.marks[row] = true
		} else {
			delete(l.marks, row)
		}
	}
}
