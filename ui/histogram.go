package ui

import "slices"

// Histogram is bars side by side, of which the operator chooses one or a run.
type Histogram struct {
	Counts []int
	// Marks, if not nil, counts the part of each bar that is of interest.
	Marks []int

	cursor, anchor int
	anchored       bool
}

// Chosen is the bars from the anchor to the cursor, or the cursor's alone.
func (h *Histogram) Chosen() (first, last int) {
	if !h.anchored {
		return h.cursor, h.cursor
	}
	return min(h.anchor, h.cursor), max(h.anchor, h.cursor)
}

// MoveTo puts the cursor on a bar, or on the nearest.
func (h *Histogram) MoveTo(bar int) { h.cursor = max(min(bar, len(h.Counts)-1), 0) }

// Anchored reports whether one end of a run is fixed.
func (h *Histogram) Anchored() bool { return h.anchored }

// ToggleAnchor fixes one end of a run at the cursor, or lets it go.
func (h *Histogram) ToggleAnchor() { h.anchor, h.anchored = h.cursor, !h.anchored }

// Actions move the cursor.
func (h *Histogram) Actions() []Action {
	by := func(keys, help string, bars int) Action {
		return Action{Keys: keys, Help: help, Run: func() { h.MoveTo(h.cursor + bars) }}
	}
	right := by("right l", "Move to the next bar", 1)
	right.Hint = "move"
	return []Action{
		right, by("left h", "Move to the bar before", -1), by("pgdown", "Move ten bars on", 10), by("pgup", "Move ten bars back", -10),
		by("g home", "Go to the first bar", -len(h.Counts)), by("G end", "Go to the last bar", len(h.Counts)),
	}
}

var eighths = []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

// View draws the bars in so many rows, of which the marks take the last, on a scale of their own. With focus, a
// row is added that underlines the chosen bars. A column is blank only if nothing is in it.
func (h *Histogram) View(width, rows int, focused bool) []Line {
	if len(h.Counts) == 0 || width <= 0 {
		return Fill(nil, rows)
	}
	first, last := h.Chosen()
	// A bar takes several columns or, in a narrow terminal, shares one with its neighbours.
	barsAt := func(column int) (from, to int) {
		from = column * len(h.Counts) / width
		return from, max((column+1)*len(h.Counts)/width, from+1)
	}
	chosen := func(column int) bool {
		from, to := barsAt(column)
		return focused && from <= last && to > first
	}
	draw := func(counts []int, rows int, style, chosenStyle Style) []Line {
		lines, peak := make([]Line, rows), max(slices.Max(counts), 1)
		for column := range width {
			from, to := barsAt(column)
			height, look := (slices.Max(counts[from:to])*rows*8+peak-1)/peak, style
			if chosen(column) {
				look = chosenStyle
			}
			for row := range lines {
				lines[row] = append(lines[row], look.Text(eighths[min(max(height-(rows-1-row)*8, 0), 8)])...)
			}
		}
		return lines
	}
	var marks []Line
	if h.Marks != nil {
		marks = draw(h.Marks, 1, Warn, Warn)
	}
	lines := append(draw(h.Counts, rows-len(marks), Accent, Strong), marks...)
	if !focused {
		return lines
	}
	var ruler Line
	for column := range width {
		if chosen(column) {
			ruler = append(ruler, Strong.Text("▲")...)
		} else {
			ruler = append(ruler, Dim.Text("─")...)
		}
	}
	return append(lines, ruler)
}
