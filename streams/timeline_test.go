package streams_test

import (
	"math/rand/v2"
	"testing"

	"github.com/acemq/acemq-tui/streams"
)

func TestASampleStaysInsideItsExtentAndRepeatsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		whole, next := streams.Extent{}, map[string]streams.Span{}
		for _, name := range []string{"a", "b", "c"} {
			first := random.Int64N(1000)
			next[name] = streams.Span{Stream: name, First: first, Last: first - 1 + random.Int64N(1<<random.IntN(30))}
			whole.Spans = append(whole.Spans, next[name])
		}
		sample := whole.Sample(400)
		if n := sample.Size(); n > 403 || n < min(whole.Size(), 380) {
			t.Fatalf("%v has a sample of %d", whole, n)
		}
		for _, run := range sample.Spans {
			left := next[run.Stream]
			if run.First < left.First || run.Last > left.Last {
				t.Fatalf("%v has the sample %v", whole, sample)
			}
			left.First = run.Last + 1
			next[run.Stream] = left
		}
	}
}
