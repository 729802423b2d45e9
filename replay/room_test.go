package replay

import (
	"encoding/json"
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/message"
)

func TestADropHeadTargetTakesOnlyWhatFits(t *testing.T) {
	const bodySize, plenty = 100, 50
	for _, c := range []struct {
		arguments   string
		ready, fits int
		bytes       topology.Fact[int64]
	}{
		{arguments: `{"x-max-length":10}`, ready: 4, fits: 6},
		{arguments: `{"x-max-length":10}`, ready: 12},
		{arguments: `{"x-max-length":0}`},
		{arguments: `{"x-max-length-bytes":1050}`, bytes: topology.Known[int64](0), fits: 10},
		{arguments: `{"x-max-length-bytes":1000}`, bytes: topology.Known[int64](700), ready: 1, fits: 3},
		{arguments: `{"x-max-length-bytes":1000,"x-max-length":2}`, bytes: topology.Known[int64](0), fits: 2},
		{arguments: `{"x-max-length-bytes":1000000}`, ready: 1},
	} {
		var q topology.Queue
		if err := json.Unmarshal([]byte(c.arguments), &q.Arguments); err != nil {
			t.Fatal(err)
		}
		rt := route{queues: []*queue{{room: ample()}, {room: roomWithin(q, c.ready, c.bytes)}}}
		fits := 0
		for fits < plenty && rt.reserve(&message.Message{Body: make([]byte, bodySize)}) == nil {
			fits++
		}
		if fits != c.fits {
			t.Errorf("%s with %d ready takes %d, want %d", c.arguments, c.ready, fits, c.fits)
		}
	}
}
