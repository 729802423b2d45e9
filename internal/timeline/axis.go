// Package timeline cuts a period into buckets that begin at round times.
package timeline

import "time"

const day = 24 * time.Hour

// Each step is a multiple of the one before, so the edges of a window are still edges after a zoom into it.
var steps = []time.Duration{
	time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// Axis is consecutive buckets of one length. The zero Axis has none.
type Axis struct {
	Buckets int
	// start and step are in milliseconds, since a Duration cannot span the dates that messages claim.
	start, step int64
}

// Over returns the finest axis that covers first to last, both included, in at most so many buckets, or in two.
func Over(first, last time.Time, most int) Axis {
	_, zone := time.Now().Zone() // One offset for every date keeps all axes aligned with each other.
	local := int64(zone) * 1000
	from, to := first.UnixMilli(), max(first.UnixMilli(), last.UnixMilli())
	for i, step := 0, int64(0); ; i++ {
		step *= 2
		if i < len(steps) {
			step = steps[i].Milliseconds()
		}
		start := from - ((from+local)%step+step)%step
		if n := (to-start)/step + 1; n <= int64(max(most, 2)) {
			return Axis{Buckets: int(n), start: start, step: step}
		}
	}
}

// Step is the length of a bucket.
func (a Axis) Step() time.Duration { return a.Edge(1).Sub(a.Edge(0)) }

// Edge is when a bucket begins, and the one before it ends.
func (a Axis) Edge(bucket int) time.Time { return time.UnixMilli(a.start + int64(bucket)*a.step) }

// Bucket is the one that a time falls in, or else the nearest. The axis must have one.
func (a Axis) Bucket(t time.Time) int {
	return int(min(max((t.UnixMilli()-a.start)/a.step, 0), int64(a.Buckets-1)))
}

// Label writes an edge in local time, as precisely as the step needs. It has the date unless the whole axis is today.
func (a Axis) Label(bucket int) string {
	layout := time.TimeOnly
	switch step := a.Step(); {
	case step >= time.Minute:
		layout = "15:04"
	case step < time.Second:
		layout += ".000"
	}
	if today := time.Now().Format(time.DateOnly); a.Edge(0).Format(time.DateOnly) != today || a.Edge(a.Buckets-1).Format(time.DateOnly) != today {
		layout = time.DateOnly + " " + layout
	}
	return a.Edge(bucket).Format(layout)
}
