package replay

import (
	"slices"
	"time"
)

// seriesSpan is how far back a series can answer.
const seriesSpan = time.Minute

// series is a running total that can say how much was added lately.
type series struct {
	total int
	// points has the total as it was just before each time of adding.
	points []point
}

type point struct {
	at     time.Time
	before int
}

func (s *series) add(at time.Time, n int) {
	if len(s.points) == 0 || s.points[len(s.points)-1].at.Before(at) {
		s.points = append(s.points[s.index(at.Add(-seriesSpan)):], point{at, s.total})
	}
	s.total += n
}

// since is what was added at that time or later.
func (s *series) since(from time.Time) int {
	if i := s.index(from); i < len(s.points) {
		return s.total - s.points[i].before
	}
	return 0
}

func (s *series) index(from time.Time) int {
	i, _ := slices.BinarySearchFunc(s.points, from, func(p point, from time.Time) int { return p.at.Compare(from) })
	return i
}

// sizes has the sizes of the messages that have gone into a queue, oldest first.
type sizes struct {
	// totals has the size of the first message, of the first two, and so on.
	totals []int64
}

func (s *sizes) add(size int64) { s.totals = append(s.totals, s.ofFirst(len(s.totals))+size) }

func (s *sizes) ofFirst(n int) int64 {
	if n == 0 {
		return 0
	}
	return s.totals[n-1]
}

// ofLast is the size of a queue that has n messages. Any beyond those that were added have the size other.
func (s *sizes) ofLast(n int, other int64) int64 {
	all := len(s.totals)
	known := min(n, all)
	return s.ofFirst(all) - s.ofFirst(all-known) + int64(n-known)*other
}

func (s *sizes) mean() int64 { return s.ofFirst(len(s.totals)) / int64(max(len(s.totals), 1)) }
