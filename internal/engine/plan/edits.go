package plan

import (
	"slices"
	"sync/atomic"

	"github.com/acemq/acemq-tui/internal/engine/journal"
)

// mostShapes bounds a plan's diffs, as a body that has data for keys gives each message a shape of its own.
const mostShapes = 200

// Diff is the edit to one message, masked, in lines that start with "-", "+" or " ". It stands for Count
// messages, whose edits have the same shape.
type Diff struct {
	journal.Ref
	Text  string `json:"diff"`
	Count int    `json:"count"`
	shape string
}

// diffList has the first diff of each shape.
type diffList []Diff

// add calls example only for a new shape, since masking a diff costs more than finding its shape.
func (l *diffList) add(d Diff, example func() (journal.Ref, string)) {
	if i := slices.IndexFunc(*l, func(known Diff) bool { return known.shape == d.shape }); i >= 0 {
		(*l)[i].Count += d.Count
	} else if len(*l) < mostShapes {
		d.Ref, d.Text = example()
		*l = append(*l, d)
	}
}

// sorted has the commonest first.
func (l diffList) sorted() []Diff {
	diffs := append([]Diff{}, l...)
	slices.SortStableFunc(diffs, func(a, b Diff) int { return b.Count - a.Count })
	return diffs
}

// Meter counts the messages that a plan in the making has decided on. It is safe for concurrent use, and may be nil.
type Meter struct{ done, most atomic.Int64 }

// Add counts messages that are done, and changes the most that there can be.
func (m *Meter) Add(done, most int) {
	if m != nil {
		m.done.Add(int64(done))
		m.most.Add(int64(most))
	}
}

// Read returns the two sums.
func (m *Meter) Read() (done, most int) {
	if m == nil {
		return 0, 0
	}
	return int(m.done.Load()), int(m.most.Load())
}
