package clue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// set stands for some messages without listing them. Two sets of one profile are equal if, and
// but for a chance of one in 2^64 only if, they have the same messages.
type set struct {
	count int
	// sum adds up a hash of each message's serial number.
	sum uint64
}

func (s set) plus(other set) set  { return set{s.count + other.count, s.sum + other.sum} }
func (s set) minus(other set) set { return set{s.count - other.count, s.sum - other.sum} }

// counter collects a set. A message counts once, however many items of an array add it.
type counter struct {
	set
	last serial
}

// serial numbers a profile's messages from 1.
type serial uint64

func (c *counter) add(message serial) {
	if c.last == message {
		return
	}
	// This is the finaliser of SplitMix64.
	hash := uint64(message) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>27) * 0x94d049bb133111eb
	c.set, c.last = c.plus(set{1, hash ^ hash>>31}), message
}

// Budget is the number of counters that some profiles may still start between them. It only ever
// falls, so a thing that was refused a counter once is refused for good, and each counter has seen
// every message that it is about.
type Budget struct{ fields, values int }

// NewBudget allows for about 20 MB.
func NewBudget() *Budget { return &Budget{fields: 20_000, values: 60_000} }

func spend(left *int) bool {
	if *left == 0 {
		return false
	}
	*left--
	return true
}

// counters has a counter for each of the first texts that it meets.
type counters struct {
	of map[string]*counter
	// overflowed means that some texts have no counter.
	overflowed bool
}

func (c *counters) add(text string, message serial, most int, budget *Budget) {
	found := c.of[text]
	if found == nil {
		if len(c.of) == most || !spend(&budget.values) {
			c.overflowed = true
			return
		}
		if c.of == nil {
			c.of = map[string]*counter{}
		}
		found = &counter{}
		c.of[strings.Clone(text)] = found
	}
	found.add(message)
}

func (c *counters) count(text string) int {
	if found := c.of[text]; found != nil {
		return found.count
	}
	return 0
}

// largestFirst lists the texts.
func (c *counters) largestFirst() []string {
	return slices.SortedFunc(maps.Keys(c.of), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.of[b].count, c.of[a].count), cmp.Compare(a, b))
	})
}
