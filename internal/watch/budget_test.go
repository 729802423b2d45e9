package watch

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// origin is a service as a watcher sees it, one look a second. No failure of it can be recognised.
type origin struct {
	// fresh is how many new failures there are in a second.
	fresh func(second int) int
	// answers is how many failures the nth replay leads to, after so many seconds, and at most perSecond at once.
	answers          func(n int) int
	after, perSecond int
}

// depth is that of a slow consumer's queue, given the answers that it has yet to make.
func (o origin) depth(due []int) int {
	if o.perSecond == 0 {
		return 0
	}
	return len(due) / o.answers(1)
}

type outcome struct {
	fresh, replays, ended, waiting int
	// lastReplay and longestWait are in seconds.
	lastReplay, longestWait int
}

func (o origin) watch(seconds int, handMade bool) (got outcome) {
	var b budget
	var due, waiting []int
	for second := range seconds {
		now := noon.Add(time.Duration(second) * time.Second)
		ready, _ := slices.BinarySearch(due, second+1)
		if o.perSecond > 0 {
			ready = min(ready, o.perSecond)
		}
		due = due[ready:]
		fresh := o.fresh(second)
		got.fresh += fresh
		waiting = append(waiting, slices.Repeat([]int{second}, ready+fresh)...)

		found := firstFailures{count: len(waiting), head: message.ID{1}, hasHead: true, handMade: handMade, depth: o.depth(due)}
		r := b.rule(found, time.Second, now)
		sent := len(waiting)
		if !r.holdUntil.IsZero() {
			sent = min(sent, r.sample)
		}
		switch {
		case r.isLoop:
			got.ended, waiting = got.ended+len(waiting), nil
		case sent > 0:
			got.lastReplay, got.longestWait = second, max(got.longestWait, second-waiting[0])
			for range sent {
				got.replays++
				due = append(due, slices.Repeat([]int{second + 1 + o.after}, o.answers(got.replays))...)
			}
			waiting = waiting[sent:]
			b.spend(sent, found, firstFailures{count: len(waiting), head: found.head}, now)
		}
		if got.replays > 1e6 {
			break
		}
	}
	got.waiting = len(waiting) + len(due)
	return got
}

func atFirst(count int) func(int) int {
	return func(second int) int { return count * max(1-second, 0) }
}

func always(count int) func(int) int { return func(int) int { return count } }

func TestABudgetEndsEveryLoop(t *testing.T) {
	for name, c := range map[string]struct {
		origin
		mostEach int
	}{
		"one message":            {origin{fresh: atFirst(1), answers: always(1)}, 23},
		"many":                   {origin{fresh: atFirst(500), answers: always(1)}, 23},
		"after a delay":          {origin{fresh: atFirst(5), answers: always(1), after: 300}, 23},
		"a slow consumer":        {origin{fresh: atFirst(200), answers: always(1), perSecond: 5}, 23},
		"doubling":               {origin{fresh: atFirst(5), answers: always(2)}, 5},
		"doubling after a delay": {origin{fresh: atFirst(3), answers: always(2), after: 40}, 5},
		"doubling slowly":        {origin{fresh: atFirst(50), answers: always(2), perSecond: 20}, 12},
		"three of two":           {origin{fresh: atFirst(10), answers: func(n int) int { return 1 + n%2 }}, 9},
		"ten of one":             {origin{fresh: atFirst(3), answers: always(10)}, 13},
		"one among many":         {origin{fresh: atFirst(1000), answers: func(n int) int { return min(max(n-999, 0), 1) }}, 2},
		"beside rare new ones":   {origin{fresh: func(s int) int { return min(max(1-s%500, 0), max(5000-s, 0)) }, answers: always(1)}, 23},
		"that fail one by one":   {origin{fresh: func(s int) int { return min(max(50-s, 0), 1) }, answers: always(1), after: 30}, 40},
		"that begin with a rush": {origin{fresh: func(s int) int { return max(20-s, 0) }, answers: always(1)}, 40},
	} {
		for _, handMade := range []bool{false, true} {
			const seconds = 30_000
			got := c.watch(seconds, handMade)
			if got.waiting > 0 || got.ended == 0 || got.lastReplay > seconds/2 || got.replays > c.mostEach*got.fresh {
				t.Errorf("%s, hand-made %v: %+v", name, handMade, got)
			}
		}
	}
}

func TestABudgetLetsEveryNewFailureThrough(t *testing.T) {
	source := new(rand.PCG)
	random := rand.New(source)
	oneIn := func(n int) int { return max(1-random.IntN(n), 0) }
	for name, c := range map[string]struct {
		fresh       func(second int) int
		longestWait int
	}{
		"one a second":           {always(1), 15},
		"a flood":                {func(int) int { return random.IntN(100) }, 15},
		"a trickle":              {func(int) int { return oneIn(20) }, 900},
		"a burst, and a trickle": {func(s int) int { return atFirst(1000)(s) + oneIn(5) }, 1800},
		"bursts":                 {func(int) int { return 50 * oneIn(30) }, 1200},
	} {
		for _, handMade := range []bool{false, true} {
			source.Seed(1, 2)                    // The cases come in no fixed order.
			for end := 2000; end < 2030; end++ { // The flow may stop at any point of a budget.
				got := origin{answers: always(0), fresh: func(s int) int { return c.fresh(s) * min(max(end-s, 0), 1) }}.watch(4000, handMade)
				if got.replays != got.fresh || got.longestWait > c.longestWait {
					t.Errorf("%s until %d, hand-made %v: %+v", name, end, handMade, got)
					break
				}
			}
		}
	}
}

func TestABudgetOnlyDelaysARisingOutage(t *testing.T) {
	every := func(period int, size func(n int) int) func(int) int {
		return func(s int) int { return size(s/period) * max(1-s%period, 0) }
	}
	doubling := func(n int) int { return 3 << min(n, 8) }
	for name, c := range map[string]struct {
		fresh       func(second int) int
		longestWait int
	}{
		"steadily":           {func(s int) int { return 1 + s }, 15},
		"doubling":           {doubling, 15},
		"in doubling bursts": {every(10, doubling), 100},
		"in growing bursts":  {every(10, func(n int) int { return 1 + 2*n }), 100},
	} {
		for _, handMade := range []bool{false, true} {
			for end := 1; end < 150; end++ {
				got := origin{answers: always(0), fresh: func(s int) int { return c.fresh(s) * min(max(end-s, 0), 1) }}.watch(600, handMade)
				if got.replays != got.fresh || got.longestWait > c.longestWait {
					t.Errorf("%s until %d, hand-made %v: %+v", name, end, handMade, got)
					break
				}
			}
		}
	}
}
