package views

import (
	"slices"
	"testing"
	"time"
)

// pageOf returns n rows of a partition, written every so many seconds from a start.
func pageOf(partition, n, start, every int) (page []streamRow) {
	for i := range n {
		page = append(page, streamRow{&summary{offset: int64(i), writtenAt: time.Unix(int64(start+i*every), 0)}, partition})
	}
	return page
}

func TestInterleavingStopsWhereAFullPageDoes(t *testing.T) {
	// The busy partition has more on both sides of its page, which covers the seconds 1000 to 1199.
	busy, quiet := pageOf(0, streamPage, 1000, 1), pageOf(1, 5, 900, 100)
	for backwards, want := range map[bool][]int64{false: {0, 1, 2}, true: {1, 2, 3, 4}} {
		rows := interleave([][]streamRow{busy, quiet, nil}, backwards)
		var fromQuiet []int64
		for _, row := range rows {
			if row.partition == 1 {
				fromQuiet = append(fromQuiet, row.offset)
			}
		}
		if !slices.Equal(fromQuiet, want) || len(rows) != streamPage+len(want) || !slices.IsSortedFunc(rows, streamRow.compare) {
			t.Errorf("backwards %t: %d rows, with %v of the quiet partition", backwards, len(rows), fromQuiet)
		}
	}
}

func TestAWindowKeepsItsPlaceAsItForgets(t *testing.T) {
	w := window{start: cut{0, 7}}
	if dropped := w.extend(pageOf(0, streamWindow+3, 0, 1)...); dropped != 3 || !slices.Equal(w.start, cut{3, 7}) || !slices.Equal(w.end(), cut{streamWindow + 3, 7}) {
		t.Errorf("dropped %d, from %v to %v", dropped, w.start, w.end())
	}
}
