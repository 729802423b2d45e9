package clue

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

const (
	maxBuckets = 1024
	// A burst has at least minBurst messages and a tenth of all, at minContrast times the rate of the rest.
	minBurst    = 10
	minContrast = 20
)

// times counts messages in buckets of 2^shift seconds, of which only those in use are kept.
// Widening joins whole buckets, so the counts stay exact and do not depend on the order of arrival.
type times struct {
	buckets map[int64]*counter
	shift   int
	// estimated means that some times are not those of the failure.
	estimated bool
}

func (t *times) add(f *convention.Failure, message serial) {
	const year9999 = 253370764800 // A filter has no way to write a later time.
	seconds := f.At.Unix()
	if seconds <= 0 || seconds >= year9999 {
		return
	}
	if t.buckets == nil {
		t.buckets = map[int64]*counter{}
	}
	t.estimated = t.estimated || f.Moment != convention.Failed
	bucket := t.buckets[seconds>>t.shift]
	if bucket == nil {
		bucket = &counter{}
		t.buckets[seconds>>t.shift] = bucket
	}
	bucket.add(message)
	for len(t.buckets) > maxBuckets {
		t.widen()
	}
}

func (t *times) widen() {
	wide := make(map[int64]*counter, len(t.buckets))
	for n, bucket := range t.buckets {
		if joined := wide[n>>1]; joined != nil {
			joined.set = joined.plus(bucket.set)
		} else {
			wide[n>>1] = bucket
		}
	}
	t.buckets = wide
	t.shift++
}

// stretch is the buckets from first to last.
type stretch struct {
	first, last int64
	messages    set
}

func (s stretch) width() float64 { return float64(s.last - s.first + 1) }
func (s stretch) rate() float64  { return float64(s.messages.count) / s.width() }

// burst finds a short time in which many of the messages failed.
func (t *times) burst() []finding {
	numbers := slices.Sorted(maps.Keys(t.buckets))
	if len(numbers) < 2 {
		return nil
	}
	whole := t.densest(numbers, 0)
	var burst stretch
	var restRate float64
	// The first threshold is a guess. Each round then takes the one that best separates the two
	// rates that the last round found, which makes the edges sharp.
	threshold := 3 * whole.rate()
	for range 3 {
		burst = t.densest(numbers, threshold)
		rest := whole.messages.count - burst.messages.count
		if burst.messages.count < minBurst || rest < minUsual {
			return nil
		}
		restRate = float64(rest) / (whole.width() - burst.width())
		threshold = (burst.rate() - restRate) / math.Log(burst.rate()/restRate)
	}
	if 10*burst.messages.count < whole.messages.count || 10*burst.width() > whole.width() || burst.rate() < minContrast*restRate {
		return nil
	}
	from, to := t.bounds(burst)
	verb := "failed"
	if t.estimated {
		verb = "are dated"
	}
	return []finding{{
		predicate: fmt.Sprintf("a burst: they %s within %s from %s", verb, to.Sub(from), from.Local().Format(time.DateTime)),
		where:     between(from, to),
		messages:  burst.messages, strength: doubtful,
	}}
}

func (t *times) bounds(s stretch) (from, to time.Time) {
	return time.Unix(s.first<<t.shift, 0).UTC(), time.Unix((s.last+1)<<t.shift, 0).UTC()
}

func between(from, to time.Time) string {
	return fmt.Sprintf("failed_at >= %q && failed_at < %q", from.Format(time.RFC3339), to.Format(time.RFC3339))
}

// During counts the messages that failed in a period, which it may widen a little, and returns their
// filter. The caller supplies the text.
func (p *Profile) During(first, last time.Time) Clue {
	t := &p.times
	period := stretch{first: first.Unix() >> t.shift, last: last.Unix() >> t.shift}
	c := Clue{Where: between(t.bounds(period))}
	for n, bucket := range t.buckets {
		if n >= period.first && n <= period.last {
			c.Count += bucket.count
		}
	}
	return c
}

// densest is the stretch with the most messages beyond a threshold for each bucket (Kadane's algorithm).
func (t *times) densest(numbers []int64, threshold float64) (best stretch) {
	excess := func(s stretch) float64 { return float64(s.messages.count) - threshold*s.width() }
	var current stretch
	for i, n := range numbers {
		alone := stretch{n, n, t.buckets[n].set}
		current = stretch{current.first, n, current.messages.plus(alone.messages)}
		if i == 0 || excess(alone) > excess(current) {
			current = alone
		}
		if i == 0 || excess(current) > excess(best) {
			best = current
		}
	}
	return best
}
