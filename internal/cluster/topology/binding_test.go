package topology

import "testing"

func TestAPatternCoversOnlyWhatItAlwaysMatches(t *testing.T) {
	for _, c := range []struct {
		wide, narrow string
		want         bool
	}{
		{"order.*", "order.placed", true}, {"order.#", "order.*", true}, {"order.#", "order.eu.#", true}, {"#", "#.eu.#", true},
		{"#.eu", "order.#.eu", true}, {"a.#.b.#", "a.#.b.#", true},
		{"order.*", "order.#", false}, {"order.placed", "order.*", false}, {"*.#", "#", false}, {"order.*", "order", false}, {"*", "", false},
	} {
		if got := (Exchange{Type: "topic"}).Covers(Binding{Key: c.wide}, Binding{Key: c.narrow}); got != c.want {
			t.Errorf("%q covers %q: got %t", c.wide, c.narrow, got)
		}
	}
}
