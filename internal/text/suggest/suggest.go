// Package suggest finds the name that someone meant to type.
package suggest

import "strings"

// Closest returns the name nearest to typed, if one is within a slip or two of it. Case is ignored.
func Closest(typed string, names []string) (closest string, ok bool) {
	want := []rune(strings.ToLower(typed))
	best := min(max(len(want)/3, 1), 2) + 1
	for _, name := range names {
		have := []rune(strings.ToLower(name))
		if max(len(have)-len(want), len(want)-len(have)) >= best {
			continue
		}
		if d := slips(want, have); d < best {
			closest, best, ok = name, d, true
		}
	}
	return closest, ok
}

// slips counts the letters added, dropped, changed or swapped between a and b.
func slips(a, b []rune) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(old[j], old[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
