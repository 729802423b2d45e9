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

		found := firstFailures{count: len(waiting), head: message.ID{1}, hasHead: true, handMade: handMade}
		r := b.rule(found, time.Second, now)
		switch {
		case r.isLoop:
			got.ended, waiting = got.ended+len(waiting), nil
		case r.holdUntil.IsZero() && len(waiting) > 0:
			got.lastReplay, got.longestWait = second, max(got.longestWait, second-waiting[0])
			for range waiting {
				got.replays++
				due = append(due, slices.Repeat([]int{second + 1 + o.after}, o.answers(got.replays))...)
			}
			b.spend(len(waiting), found.terms(), firstFailures{}, now)
			waiting = nil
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
		"doubling":               {origin{fresh: atFirst(5), answers: always(2)}, 130},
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
	random := rand.New(rand.NewPCG(1, 2))
	oneIn := func(n int) int { return max(1-random.IntN(n), 0) }
	for name, c := range map[string]struct {
		fresh       func(second int) int
		longestWait int
	}{
		"one a second":           {always(1), 15},
		"a flood":                {func(int) int { return random.IntN(100) }, 15},
		"a trickle":              {func(int) int { return oneIn(20) }, 600},
		"a burst, and a trickle": {func(s int) int { return atFirst(1000)(s) + oneIn(5) }, 1800},
		"bursts":                 {func(int) int { return 50 * oneIn(30) }, 900},
	} {
		for _, handMade := range []bool{false, true} {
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
