package run

import (
	"errors"
	"testing"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/replay"
)

func TestHowARunIsSaidToHaveEnded(t *testing.T) {
	of := func(moved, matched int) Result { return Result{Moved: moved, Matched: matched} }
	dropped := errors.New("dropped")
	for name, c := range map[string]struct {
		ending
		outcome  string
		finished bool
		next     Next
	}{
		"all moved":                  {ending{Result: of(5, 5)}, "done", true, Nothing},
		"nothing matched":            {ending{}, "done", true, Nothing},
		"guards kept all":            {ending{Result: of(0, 5), guarded: 5}, "refused", false, MendAndResume},
		"guards kept some":           {ending{Result: of(2, 5), guarded: 3}, "partial", false, MendAndResume},
		"the plan kept some":         {ending{Result: of(2, 5), ruledOut: 3}, "partial", true, PlanAnew},
		"and the broker one more":    {ending{Result: of(1, 5), ruledOut: 3}, "partial", false, MendAndResume},
		"failed at once":             {ending{failure: broker.ErrLost}, "failed", false, ResumeRun},
		"failed part-way":            {ending{Result: of(2, 3), failure: broker.ErrLost}, "partial", false, ResumeRun},
		"with no delivery to spare":  {ending{Result: of(2, 3), failure: broker.ErrLost, lastDelivery: true}, "partial", false, ProtectAndResume},
		"stopped by the cap":         {ending{gap: source.ErrCapped}, "partial", false, Nothing},
		"messages out of reach":      {ending{failure: &UnreachableError{3}, gap: &UnreachableError{3}}, "partial", false, ResumeRun},
		"some may be later arrivals": {ending{Result: Result{Uncertain: 4}}, "partial", true, PlanAnew},
		"canaries came back":         {ending{Result: Result{Moved: 5, Matched: 5, FailedAgain: 1}, canary: true}, "partial", true, Nothing},
		"others came back":           {ending{Result: Result{Moved: 5, Matched: 5, FailedAgain: 1}}, "done", true, Nothing},
		"the release went wrong":     {ending{Result: of(5, 5), releaseErr: dropped, counted: true}, "partial", true, Nothing},
	} {
		result, err := c.judge()
		outcome, next := "done", Nothing
		switch {
		case problem.IsPartial(err):
			outcome = "partial"
		case problem.Refused(err):
			outcome = "refused"
		case err != nil:
			outcome = "failed"
		}
		if incomplete, ok := errors.AsType[*Incomplete](err); ok {
			if next = incomplete.Next; incomplete.Counted {
				t.Errorf("%s: nothing has shown that no message was lost", name)
			}
		}
		if outcome != c.outcome || result.Finished != c.finished || next != c.next {
			t.Errorf("%s: %s, finished %t, next %d; want %s, %t, %d", name, outcome, result.Finished, next, c.outcome, c.finished, c.next)
		}
	}
}

func TestARunStopsReconnectingWhileDeliveriesAreLeft(t *testing.T) {
	for _, c := range []struct {
		fruitless int
		lease     hold.Status
		goesOn    bool
	}{
		{3, hold.Status{}, true},
		{4, hold.Status{}, false},
		{0, hold.Status{Limit: 20, LooksLeft: 6}, true},
		{0, hold.Status{Limit: 20, LooksLeft: 5}, false},
		{0, hold.Status{Limit: 3, LooksLeft: 1}, false},
	} {
		if err := whyNotReconnect(c.fruitless, c.lease); (err == nil) != c.goesOn {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestEachRequestGetsItsStrategy(t *testing.T) {
	priority := topology.Queue{MaxPriority: 5}
	dropping := topology.Queue{Type: topology.Quorum, Overflow: "drop-head"}
	for name, c := range map[string]struct {
		request plan.Request
		isQueue bool
		queue   topology.Queue
		want    strategy
	}{
		"a replay of a file":           {request: plan.Request{Action: plan.Replay}, want: copying{}},
		"a discard from a file":        {request: plan.Request{Action: plan.Discard}},
		"a discard":                    {plan.Request{Action: plan.Discard}, true, priority, inPlace{}},
		"a shared replay":              {plan.Request{Shared: true}, true, priority, sharing{}},
		"a rotation":                   {plan.Request{Rotate: true}, true, topology.Queue{}, rotating{reconcile.Rotating}},
		"a renewal":                    {plan.Request{Action: plan.Renew}, true, dropping, rotating{reconcile.Renewing}},
		"a rotation with priorities":   {plan.Request{Rotate: true}, true, priority, nil},
		"a rotation that may overflow": {plan.Request{Rotate: true}, true, dropping, nil},
	} {
		if got, err := chooseStrategy(c.request, c.isQueue, "file", c.queue); got != c.want || (err == nil) != (c.want != nil) {
			t.Errorf("%s: %#v, %v", name, got, err)
		}
	}
}

func TestASlowRunListsItsMessagesFirstIfItCanHoldThemThatLong(t *testing.T) {
	const maxHeld = 10_000
	for _, c := range []struct {
		pace  replay.Pace
		depth int
		want  bool
	}{
		{replay.Pace{}, 50, false},
		{replay.Pace{Rate: 10}, 4000, true},
		{replay.Pace{Rate: 10}, 5000, false},
		{replay.Pace{Canary: 5}, maxHeld, true},
		{replay.Pace{Canary: 5}, maxHeld + 1, false},
	} {
		if got := readsAhead(plan.Request{Pace: c.pace}, c.depth, maxHeld, hold.Facts{}); got != c.want {
			t.Errorf("%+v: %t", c, got)
		}
	}
}

func TestASelectionFromAReplicatedQueueIsHeldWholeFirst(t *testing.T) {
	replicated := hold.Facts{Queue: topology.Queue{Type: topology.Quorum, Replicas: 3}}
	for _, c := range []struct {
		selection replay.Selection
		depth     int
		want      bool
	}{
		{replay.Selection{Where: "true"}, 50_000, true},
		{replay.Selection{Where: "true"}, 200_000, false},
		{replay.Selection{Where: "true", Limit: 10}, 50_000, false},
		{replay.Selection{All: true}, 50_000, false},
		{replay.Selection{All: true}, 500, true},
	} {
		if got := readsAhead(plan.Request{Select: c.selection}, c.depth, 100_000, replicated); got != c.want {
			t.Errorf("%+v: %t", c, got)
		}
	}
}

func TestQueuesThatGoTogetherKeepToOneBoundOnMessagesInDoubt(t *testing.T) {
	listed := func(size int, unlimited bool) *part {
		return &part{Part: plan.Part{Depth: size, Bytes: 1, Unlimited: unlimited}, size: size, reaches: []string{}}
	}
	farFromLimit := listed(1, false)
	farFromLimit.isFarFromLimit = true
	for name, c := range map[string]struct {
		claim claim
		want  int
	}{
		"short queues":                  {listed(200, true).claim(plan.Request{}), atOnce},
		"half a window each":            {listed(500, true).claim(plan.Request{}), 8},
		"deep queues":                   {listed(5000, true).claim(plan.Request{}), 4},
		"a selection that lists no ids": {listed(0, true).claim(plan.Request{}), 4},
		"a rotation":                    {listed(1, true).claim(plan.Request{Rotate: true}), 4},
		"a delivery limit":              {listed(1, false).claim(plan.Request{}), 4},
		"a limit that is far off":       {farFromLimit.claim(plan.Request{}), atOnce},
		"a look at deep queues":         {claimOf(listed(5000, true).Part), atOnce},
	} {
		b := budget{queues: atOnce, messages: 100_000, bytes: 1 << 30}
		var active []claim
		for b.next([]claim{c.claim}, active) == 0 {
			active = append(active, c.claim)
		}
		if len(active) != c.want {
			t.Errorf("%s: %d go together, and not %d", name, len(active), c.want)
		}
	}
}
