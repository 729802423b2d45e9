package cause

import (
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/clue"
)

// When a database goes down, one consumer records the error and another only rejects. That the two
// began and ended together is then all that is known of why the second failed.

const (
	// mostPeriods is how many of the largest groups are compared in time.
	mostPeriods = 64
	// minTimes is how many times of failure make a period.
	minTimes = 5
	// minOverlap is the share of two periods, taken together, that both must cover.
	minOverlap = 0.6
	// slack is how many seconds two consumers may differ by in meeting one fault.
	slack = 5
)

// period is when a group's messages failed, in seconds since 1970. It leaves out the earliest and the
// latest tenth of the group's samples, so that a straggler from last week does not stretch it.
type period struct {
	group    *group
	from, to int64
}

func periodsOf(largestFirst []*group) (periods []period) {
	largest := largestFirst[:min(len(largestFirst), mostPeriods)]
	if !slices.ContainsFunc(largest, func(g *group) bool { return g.Unexplained }) {
		return nil
	}
	for _, g := range largest {
		var times []int64
		for _, s := range g.samples {
			if s.at > 0 {
				times = append(times, s.at)
			}
		}
		if n := len(times); n >= minTimes {
			slices.Sort(times)
			periods = append(periods, period{g, times[n/10] - slack, times[n-1-n/10] + slack})
		}
	}
	return periods
}

func (p period) overlap(other period) float64 {
	return float64(min(p.to, other.to)-max(p.from, other.from)) / float64(max(p.to, other.to)-min(p.from, other.from))
}

// coincidence is a clue that names the error whose times best match those of a group without one, or an
// empty list.
func (g *group) coincidence(periods []period) []clue.Clue {
	own := slices.IndexFunc(periods, func(p period) bool { return p.group == g })
	if own < 0 || !g.Unexplained || g.profile == nil {
		return []clue.Clue{}
	}
	var best period
	bestOverlap := minOverlap
	for _, other := range periods {
		if overlap := periods[own].overlap(other); !other.group.Unexplained && overlap > bestOverlap {
			best, bestOverlap = other, overlap
		}
	}
	if best.group == nil {
		return []clue.Clue{}
	}
	margin := (best.to - best.from) / 4 // It takes in the two tenths again.
	found := g.profile.During(time.Unix(best.from-margin, 0), time.Unix(best.to+margin, 0))
	found.Where = g.narrowed(found.Where)
	found.Text = "at the same time as " + clip(Brief(best.group.Cause)) + " (" + best.group.ID
	if best.group.Origin != "" {
		found.Text += " from " + best.group.Origin
	}
	found.Text += ")"
	return []clue.Clue{found}
}
