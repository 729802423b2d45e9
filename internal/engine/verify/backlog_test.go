package verify

import (
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// at is a sample so many seconds after the sending.
type at struct {
	seconds, ready, held int
	finished             int64
	want                 Standing
}

func TestABacklogGoesByCounts(t *testing.T) {
	const unknown = -1
	for name, c := range map[string]struct {
		lags       bool
		heldBefore *int
		samples    []at
	}{
		"delivered is not settled": {samples: []at{
			{0, 10, 0, 0, Standing{Waiting: 10}}, {6, 0, 10, 0, Standing{Waiting: 10}}, {20, 0, 4, 6, Standing{Waiting: 4}}, {21, 0, 0, 6, Standing{}},
		}},
		"a report from before the sending proves nothing": {lags: true, samples: []at{
			{0, 0, 0, 0, Standing{Waiting: 10}}, {5, 0, 0, 0, Standing{Waiting: 10}}, {6, 0, 0, 0, Standing{}},
		}},
		"later arrivals are not ours": {samples: []at{{0, 0, 0, 0, Standing{}}, {6, 500, 20, 0, Standing{}}}},
		"a busy queue is estimated": {heldBefore: new(20), samples: []at{
			{0, 0, 30, 100, Standing{Waiting: 10}}, {6, 0, 20, 200, Standing{Waiting: 10}}, {11, 0, 20, 300, Standing{Waiting: 10}},
			{12, 0, 20, 320, Standing{Estimated: true}},
		}},
		"a lull in the traffic is not the end of ours": {heldBefore: new(14), samples: []at{
			{0, 0, 17, 100, Standing{Waiting: 10}}, {6, 0, 22, 200, Standing{Waiting: 10}}, {7, 0, 15, 220, Standing{Waiting: 10}},
			{8, 0, 21, 240, Standing{Waiting: 10}}, {12, 0, 16, 320, Standing{Waiting: 10}}, {13, 0, 17, 340, Standing{Waiting: 10}},
		}},
		"with no sample from before, all that is held may be ours": {samples: []at{
			{0, 0, 12, 100, Standing{Waiting: 10}}, {6, 0, 12, 200, Standing{Waiting: 10}}, {30, 0, 12, 900, Standing{Waiting: 10}},
			{50, 0, 12, 1500, Standing{Estimated: true}},
		}},
		"acknowledgements from before the sending do not count": {samples: []at{
			{0, 0, 10, 0, Standing{Waiting: 10}}, {6, 0, 10, 200, Standing{Waiting: 10}}, {12, 0, 10, 200, Standing{Waiting: 10}},
		}},
		"a consumer sits on ours and gets through the others": {heldBefore: new(3), samples: []at{
			{0, 0, 13, 100, Standing{Waiting: 10}}, {6, 0, 12, 200, Standing{Waiting: 10}}, {30, 0, 13, 900, Standing{Waiting: 10}},
			{50, 0, 13, 1500, Standing{Estimated: true}},
		}},
		"a backlog ahead has to go first": {samples: []at{
			{0, 1000, 10, 0, Standing{Waiting: 10}}, {6, 900, 10, 100, Standing{Waiting: 10}}, {60, 900, 10, 1000, Standing{Waiting: 10}},
			{70, 900, 10, 1110, Standing{Estimated: true}},
		}},
		"without the management API": {samples: []at{{0, 4, unknown, 0, Standing{Waiting: 4, Unknown: 6}}, {9, 0, unknown, 0, Standing{Unknown: 10}}}},
	} {
		t.Run(name, func(t *testing.T) {
			b := Backlog{Sent: 10, SentAt: time.Unix(0, 0), HeldBefore: c.heldBefore}
			for _, s := range c.samples {
				sample := Sample{At: time.Unix(int64(s.seconds), 0), Ready: s.ready, Lags: c.lags, Finished: s.finished}
				if s.held != unknown {
					sample.Held = topology.Known(s.held)
				}
				if got := b.Observe(sample); got != s.want {
					t.Fatalf("after %d s: got %+v, want %+v", s.seconds, got, s.want)
				}
			}
		})
	}
}

func TestASlowConsumersLastMessageIsNotGuessedAway(t *testing.T) {
	for name, c := range map[string]struct {
		consumers  int
		rate       float64
		unreported int64
	}{
		"two seconds for each, and two in the last report": {1, 0.4, 3},
		"eight seconds for each, and none in it":           {1, 0, 1},
		"and four such consumers":                          {4, 0, 4},
	} {
		b := Backlog{Sent: 10, SentAt: time.Unix(0, 0), HeldBefore: new(4)}
		b.Observe(Sample{At: time.Unix(0, 0), Ready: 26, Consumers: c.consumers, Held: topology.Known(4), Finished: 100, FinishRate: c.rate})
		if got := b.Observe(Sample{At: time.Unix(300, 0), Held: topology.Known(1), Finished: 100 + c.unreported + 29}); got.Waiting != 1 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
