package cause

import (
	"slices"
	"time"
)

const maxBuckets = 64

// buckets is a ring: bucket n, counted from 1970, is at n modulo its length.
type buckets [maxBuckets]uint32

// clock cuts time into buckets of 2^shift seconds. Widening then only ever joins whole buckets,
// so the result does not depend on the order of arrival.
type clock struct {
	first, last int64
	shift       int
}

func (t *Tally) addTime(g *group, at time.Time) {
	if !isTime(at) {
		return
	}
	seconds := at.Unix()
	g.span(at)
	if t.clock.first == 0 {
		t.clock.first, t.clock.last = seconds, seconds
	}
	next := clock{first: min(t.clock.first, seconds), last: max(t.clock.last, seconds), shift: t.clock.shift}
	for next.last>>next.shift-next.first>>next.shift >= maxBuckets {
		next.shift++
	}
	if wider := next.shift - t.clock.shift; wider > 0 {
		t.clock.widen(&t.other.buckets, wider)
		for _, each := range t.groups {
			t.clock.widen(&each.buckets, wider)
		}
	}
	t.clock = next
	g.buckets[seconds>>next.shift%maxBuckets]++
}

func (c clock) widen(b *buckets, by int) {
	var wide buckets
	for n := c.first >> c.shift; n <= c.last>>c.shift; n++ {
		wide[n>>by%maxBuckets] += b[n%maxBuckets]
	}
	*b = wide
}

func (c clock) timeline(b *buckets) []int {
	if c.first == 0 {
		return nil
	}
	start := c.first >> c.shift
	counts := make([]int, c.last>>c.shift-start+1)
	for i := range counts {
		counts[i] = int(b[(start+int64(i))%maxBuckets])
	}
	return counts
}

var bars = []rune(" ▁▂▃▄▅▆▇█")

// Sparkline draws counts in exactly width cells. A cell is blank only if nothing fell in it.
func Sparkline(counts []int, width int) string {
	if width <= 0 {
		return ""
	}
	// Each count is spread over the cells that it overlaps, so a steady rate draws a flat line.
	cells := make([]int, width)
	for i := range len(counts) * width {
		cells[i/len(counts)] += counts[i/width]
	}
	peak, line := max(slices.Max(cells), 1), make([]rune, width)
	for i, n := range cells {
		line[i] = bars[(n*(len(bars)-1)+peak-1)/peak]
	}
	return string(line)
}

func isTime(at time.Time) bool {
	const year10000 = 253402300800 // JSON has no later time.
	return at.Unix() > 0 && at.Unix() < year10000
}
