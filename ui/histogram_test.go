package ui

import (
	"strings"
	"testing"
)

func TestAHistogramHidesNoBarAndShowsTheChoiceWithoutColour(t *testing.T) {
	h := Histogram{Counts: []int{1000, 0, 1, 500}, Marks: []int{0, 0, 1, 0}}
	h.MoveTo(9)
	h.ToggleAnchor()
	h.MoveTo(2)
	for width, want := range map[int][]string{
		8: {"██", "██  ▁▁██", "    ██", "────▲▲▲▲"},
		2: {"█", "██", " █", "─▲"},
	} {
		for i, line := range h.View(width, 3, true) {
			if got := strings.TrimRight(Unstyled([]Line{line}), " \n"); got != want[i] || line.Width() != width {
				t.Errorf("row %d of width %d is %q, want %q", i, width, got, want[i])
			}
		}
	}
}
