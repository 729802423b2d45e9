package ui

// Column describes one column of a Table.
type Column struct {
	Title string
	// Width is the least that it takes, and Grow its share of what is left over. With neither it is left out.
	Width, Grow int
	Right       bool
	// Tail cuts a long cell at its start. Names of one kind tend to differ at the end.
	Tail bool
	// From is the narrowest table that still has this column.
	From int
}

// Table is a cursor in a list of any length. It asks only for the rows in view.
type Table struct {
	cursor, top, count, height int
}

// Cursor is the index of the row under the cursor, or 0 if there are none.
func (t *Table) Cursor() int { return t.cursor }

// Window returns the first row in view, and how many fit.
func (t *Table) Window() (top, height int) { return t.top, max(t.height, 1) }

// Resize sets the number of rows. shift is how many were added before the first, or taken away.
func (t *Table) Resize(count, shift int) {
	t.count, t.top = count, t.top+shift
	t.MoveTo(t.cursor + shift)
}

// MoveTo puts the cursor on a row, or on the nearest that there is.
func (t *Table) MoveTo(row int) {
	_, height := t.Window()
	t.cursor = max(min(row, t.count-1), 0)
	t.top = max(min(t.top, t.cursor, t.count-height), 0)
	// Before the first View, scrolling down could hide rows for which there will be room.
	if t.height != 0 {
		t.top = max(t.top, t.cursor-height+1)
	}
}

// Actions move the cursor.
func (t *Table) Actions() []Action {
	return movement(func(rows int) { t.MoveTo(t.cursor + rows) }, t.height, t.count)
}

// View draws the titles, if the columns have any, and the rows in view.
func (t *Table) View(width, height int, focused bool, columns []Column, row func(i int) []Line) []Line {
	widths := share(columns, width)
	var lines []Line
	titles := make([]Line, len(columns))
	for i, c := range columns {
		titles[i] = Dim.Text(c.Title)
	}
	if len(Join(titles...)) > 0 {
		lines = append(lines, Join(Plain.Text(" "), cells(columns, widths, titles)))
	}
	t.height = height - len(lines)
	t.MoveTo(t.cursor)
	for i := t.top; i < min(t.top+t.height, t.count); i++ {
		line := cells(columns, widths, row(i))
		if i == t.cursor && focused {
			line = Join(Plain.Text("›"), line).Fit(width).as(selected)
		} else {
			line = Join(Plain.Text(" "), line)
		}
		lines = append(lines, line)
	}
	return lines
}

// share gives each column its width, and 0 to those that a table this narrow leaves out.
func share(columns []Column, width int) []int {
	widths := make([]int, len(columns))
	spare := width
	growth := 0
	for i, c := range columns {
		if c.From <= width && c.Width+c.Grow > 0 {
			widths[i] = c.Width
			spare -= c.Width + 1
			growth += c.Grow
		}
	}
	for i, c := range columns {
		if c.From <= width && c.Grow > 0 {
			extra := spare * c.Grow / growth
			widths[i] = max(widths[i]+extra, 1)
			spare -= extra
			growth -= c.Grow
		}
	}
	return widths
}

func cells(columns []Column, widths []int, row []Line) (line Line) {
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		if len(line) > 0 {
			line = append(line, Plain.span(" "))
		}
		if over := cell.Width() - widths[i]; over > 0 && columns[i].Tail {
			cell = Join(Dim.Text("…"), cell.from(over+1))
		}
		if columns[i].Right {
			cell = Join(Plain.repeat(" ", widths[i]-cell.Width()), cell)
		}
		line = append(line, cell.Fit(widths[i])...)
	}
	return line
}
