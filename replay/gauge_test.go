package replay

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
)

var start = time.Unix(1.7e9, 0)

func gaugeOf(t *testing.T, queueType, overflow, arguments string) *gauge {
	t.Helper()
	q := topology.Queue{Type: queueType, Bounded: overflow != "", Overflow: overflow}
	if err := json.Unmarshal([]byte(arguments), &q.Arguments); err != nil {
		t.Fatal(err)
	}
	return &gauge{queue: q, isWork: true}
}

// sendsAfter takes a reading at rest, and sends the batch that it allows.
func (g *gauge) sendsAfter(since time.Duration, depth broker.Depth, a topology.Activity, l load) (n int) {
	g.observe(reading{at: start.Add(since), depth: topology.Known(depth), activity: topology.Known(a), atRest: true})
	for ; n < window && g.lacks(l) == noShortage; n++ {
		g.add(l)
	}
	for range n {
		g.record(l)
	}
	return n
}

func TestTheFirstBatchForALimitedTarget(t *testing.T) {
	const classic, quorum, limit = topology.Classic, topology.Quorum, `{"x-max-length":100}`
	type (
		depth    = broker.Depth
		activity = topology.Activity
	)
	for name, c := range map[string]struct {
		queueType, overflow, arguments string
		depth                          depth
		activity                       activity
		want                           int
	}{
		"a share of the room":         {classic, "drop-head", limit, depth{Ready: 20}, activity{Ready: 20}, 20},
		"the last place":              {classic, "drop-head", limit, depth{Ready: 99}, activity{Ready: 99}, 1},
		"headroom for others":         {classic, "drop-head", limit, depth{Ready: 75, Consumers: 1}, activity{Ready: 75}, 0},
		"a look holds them":           {classic, "drop-head", limit, depth{}, activity{Held: 100}, 0},
		"held ones are not refused":   {classic, "reject-publish-dlx", limit, depth{Consumers: 1}, activity{Held: 100}, 25},
		"old counts, and no holder":   {quorum, "drop-head", limit, depth{Ready: 20}, activity{Held: 100}, 20},
		"a depth that is not told":    {quorum, "drop-head", limit, depth{}, activity{Ready: 100}, 0},
		"a holder of unknown greed":   {quorum, "drop-head", limit, depth{Consumers: 1}, activity{}, 0},
		"a small prefetch":            {quorum, "drop-head", limit, depth{Consumers: 1}, activity{Consumers: 1, MostHeld: topology.Known(20)}, 20},
		"acknowledgements advance":    {quorum, "drop-head", limit, depth{Consumers: 1}, activity{Held: 40, FinishRate: 9}, 15},
		"a limit far away":            {quorum, "drop-head", `{"x-max-length":100000}`, depth{Consumers: 3}, activity{}, window},
		"bytes":                       {classic, "drop-head", `{"x-max-length-bytes":1000}`, depth{Ready: 2}, activity{Ready: 2, Messages: 2, Bytes: 600}, 10},
		"bytes that are not reported": {classic, "drop-head", `{"x-max-length-bytes":1000}`, depth{Ready: 2}, activity{Ready: 2}, 0},
	} {
		if got := gaugeOf(t, c.queueType, c.overflow, c.arguments).sendsAfter(0, c.depth, c.activity, load{size: 10}); got != c.want {
			t.Errorf("%s: sends %d, want %d", name, got, c.want)
		}
	}
}

func TestAQuorumQueueIsTakenToHoldWhatItHasNotReported(t *testing.T) {
	g, swallowed := gaugeOf(t, topology.Quorum, "drop-head", `{"x-max-length":100}`), broker.Depth{Consumers: 1}
	sent := 0
	for at := time.Duration(0); at < 10*time.Second; at += 100 * time.Millisecond {
		sent += g.sendsAfter(at, swallowed, topology.Activity{}, load{})
	}
	if sent != 75 {
		t.Errorf("a consumer that acknowledges nothing was sent %d", sent)
	}
}

func TestAnotherPublisherKeepsARunFromTheBrim(t *testing.T) {
	g := gaugeOf(t, topology.Classic, "drop-head", `{"x-max-length":100}`)
	g.sendsAfter(0, broker.Depth{}, topology.Activity{}, load{})
	full := broker.Depth{Ready: 80}
	if n := g.sendsAfter(time.Millisecond, full, topology.Activity{Ready: 80}, load{}); n != 0 || !g.worthWaiting(lacksRoom, load{}, time.Minute) {
		t.Errorf("sends %d while the other is at work", n)
	}
	if n := g.sendsAfter(2*time.Second, full, topology.Activity{Ready: 80}, load{}); n != 5 {
		t.Errorf("sends %d once it has stopped", n)
	}
}

func TestExpiringMessagesGoOnlyAsFastAsTheyAreTaken(t *testing.T) {
	g, l, idle := gaugeOf(t, topology.Classic, "", `{}`), load{lifetime: 10 * time.Second}, broker.Depth{Consumers: 1}
	for round, want := range []int{1, 2, 4, 8} {
		if got := g.sendsAfter(time.Duration(round)*time.Millisecond, idle, topology.Activity{}, l); got != want {
			t.Fatalf("round %d: sends %d, want %d", round, got, want)
		}
	}
	stuck := broker.Depth{Ready: 8, Consumers: 1}
	for at, waits := range []bool{true, true, true, true, true, true, true, true, false} {
		n := g.sendsAfter(time.Duration(1+at)*time.Second, stuck, topology.Activity{}, l)
		if n > 0 || g.worthWaiting(lacksConsumers, l, time.Minute) != waits {
			t.Fatalf("after %d s it sends %d, or does not wait as it should", 1+at, n)
		}
	}
	if g.allowed = (hazard.Set{hazard.Expiry}); g.lacks(l) != noShortage {
		t.Error("the hazard was allowed")
	}
}

func TestConsumersThatAlwaysHoldMoreThanTheLimitDoNotStarveARun(t *testing.T) {
	g, busy := gaugeOf(t, topology.Classic, "drop-head", `{"x-max-length":100}`), broker.Depth{Consumers: 4}
	for second := range 20 {
		activity := topology.Activity{Held: 400, Finished: int64(second) * 50}
		if g.sendsAfter(time.Duration(second)*time.Second, busy, activity, load{}) > 0 {
			if second < 8 {
				t.Errorf("after %d s they have not yet finished what they held", second)
			}
			return
		}
		g.worthWaiting(lacksRoom, load{}, time.Minute)
	}
	t.Error("nothing was ever sent")
}

func TestATallyDoesNotBelieveALeaderlessQueue(t *testing.T) {
	count := tally{settings: topology.Queue{Type: topology.Quorum}, expected: 100}
	if missing := count.shortfall(broker.Depth{}); missing != 0 {
		t.Errorf("%d are said to be missing", missing)
	}
	if missing := count.shortfall(broker.Depth{Ready: 10}); missing != 90 {
		t.Errorf("%d are said to be missing after a purge", missing)
	}
}
