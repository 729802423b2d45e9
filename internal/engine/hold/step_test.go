package hold

import (
	"math"
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/message"
)

func TestFewMessagesAreOnTheirWayWhereAnyMayBeSpent(t *testing.T) {
	const unbounded = math.MaxInt
	for name, c := range map[string]struct {
		StepRule
		want int
	}{
		"no limit":                      {StepRule{Limit: topology.Absent[int](), Inherits: true}, unbounded},
		"the first message":             {StepRule{Limit: twenty}, 1},
		"after a fresh one":             {StepRule{Limit: twenty, Seen: Observed{Taken: 1, Fresh: true}}, unbounded},
		"a fresh one, with inheritance": {StepRule{Limit: twenty, Inherits: true, Seen: Observed{Taken: 1, Fresh: true}}, CarefulStep},
		"where any can arrive spent":    {StepRule{Limit: twenty, Inherits: true, ArrivesSpent: true, Seen: Observed{Taken: 5000, Fresh: true}}, CarefulStep},
		"among returned ones":           {StepRule{Limit: twenty, Seen: Observed{Taken: 999}}, CarefulStep},
		"after a thousand sound ones":   {StepRule{Limit: twenty, Seen: Observed{Taken: 1000}}, unbounded},
		"after a lost connection":       {StepRule{Limit: twenty, Retaking: true, Seen: Observed{Taken: 1}}, unbounded},
		"after one that was worn":       {StepRule{Limit: twenty, Seen: Observed{Taken: 5000, NearLimit: 1}}, CarefulStep},
		"after a look that saw wear":    {StepRule{Limit: twenty, Before: KnownCounts{Deliveries: 15}, Seen: Observed{Taken: 5000}}, CarefulStep},
	} {
		if got := c.Step(); got != c.want {
			t.Errorf("%s: %d at a time, want %d", name, got, c.want)
		}
	}
}

func TestACountFromAnotherQueueIsBelievedOnlyWhereItCounts(t *testing.T) {
	poison := &message.Message{Redelivered: true, Headers: message.Table{
		"x-delivery-count": message.Int32(21), message.HeaderDeath: message.Array{message.Table{"reason": message.String("delivery_limit")}},
	}}
	old, returned, inheriting := Facts{Version: "4.2.5"}, Facts{Version: "4.2.5"}, Facts{Version: "4.3.5"}
	returned.Returned = 1
	if old.goesBy(poison, twenty) || !returned.goesBy(poison, twenty) || !inheriting.goesBy(poison, twenty) {
		t.Error("a dead letter's count is the queue's own on 4.3, and before that only if the queue has returned messages")
	}
}

func TestALossIsCountedByTheDepthAndDoubtedOnlyWithCause(t *testing.T) {
	exposure := Exposure{Asked: 16, Depth: 1000, Taken: 300, Moved: 100, Limit: new(20)}
	for name, c := range map[string]struct {
		spent   bool
		after   Findings
		most    int
		counted bool
	}{
		"all are back":                    {true, Findings{Limit: twenty, Depth: 900}, 0, true},
		"all that are missing were saved": {true, Findings{Limit: twenty, Depth: 700, Rescued: 200}, 0, true},
		"some were on their way":          {true, Findings{Limit: twenty, Depth: 691, Rescued: 200}, 9, true},
		"only those were spent":           {false, Findings{Limit: twenty, Depth: 899}, 1, true},
		"a consumer explains it":          {false, Findings{Limit: twenty, Depth: 899, Explained: true}, 0, false},
		"arrivals among sound messages":   {false, Findings{Limit: twenty, Depth: 950}, 0, false},
		"arrivals among spent messages":   {true, Findings{Limit: twenty, Depth: 950}, 16, false},
		"spent ones are met only now":     {false, Findings{Limit: twenty, Depth: 10, Spent: true}, 16, false},
		"the limit was lowered":           {false, Findings{Limit: topology.Known(1), Depth: 700}, 200, true},
	} {
		exposure.Spent = c.spent
		if most, counted := exposure.Loss(c.after); most != c.most || counted != c.counted {
			t.Errorf("%s: %d, counted: %t", name, most, counted)
		}
	}
}

func TestWhatALaterKilledRunMovedIsNoLossOfAnEarlierOne(t *testing.T) {
	both := Together([]Exposure{
		{Asked: 1000, Depth: 4900, Taken: 1000, Moved: 135, Limit: new(20)},
		{Asked: 1000, Depth: 5000, Taken: 1000, Moved: 100, Limit: new(20)},
	})
	for depth, want := range map[int]int{4765: 0, 4760: 5} {
		if most, counted := both.Loss(Findings{Limit: twenty, Depth: depth}); most != want || !counted {
			t.Errorf("at a depth of %d: %d, counted: %t", depth, most, counted)
		}
	}
}
