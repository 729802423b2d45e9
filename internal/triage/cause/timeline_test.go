package cause

import "testing"

func TestSparkline(t *testing.T) {
	for _, c := range []struct {
		counts []int
		want   string
	}{
		{[]int{0, 1, 500, 1000}, " ▁▄█"},
		{[]int{5, 5, 5, 5, 5, 5, 5}, "████"},
		{[]int{0, 3}, "  ██"},
		{nil, "    "},
	} {
		if got := Sparkline(c.counts, 4); got != c.want {
			t.Errorf("Sparkline(%v) = %q, want %q", c.counts, got, c.want)
		}
	}
}
