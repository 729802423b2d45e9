package publish

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/streams"
)

func TestAPartitionIsChosenAsAnApplicationWould(t *testing.T) {
	all := []string{"a", "b", "c"}
	for name, c := range map[string]struct {
		routing       streams.Routing
		asExchange    bool
		want, refusal string
	}{
		"a customer's id is hashed":            {routing: streams.Routing{Hashed: "c"}, asExchange: true, want: "c"},
		"an id like a partition's number too":  {routing: streams.Routing{Hashed: "c", Bound: all[:1]}, want: "c"},
		"an exchange follows that binding":     {routing: streams.Routing{Hashed: "c", Bound: all[:1]}, asExchange: true, want: "a"},
		"a region follows its binding":         {routing: streams.Routing{Bound: all[1:2]}, want: "b"},
		"an unknown region is never hashed":    {routing: streams.Routing{Partitions: all}, refusal: "a, b, c"},
		"one message cannot be in two of them": {routing: streams.Routing{Bound: all[:2]}, refusal: "name one"},
	} {
		got, _, err := choose(c.routing, c.asExchange)
		if got != c.want || err != nil && (c.refusal == "" || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
