package broker

import "testing"

func TestACutSampleTakesBackOnlyItsOwnPartOfTheHead(t *testing.T) {
	const base, reached, size = 2, 1, 10
	sample := []sight{{size: size}, {size: size}, {size: size}}
	for name, head := range map[string]struct{ before, after int }{
		"the head ends before the sample":    {1, 1},
		"it ends within the sample":          {4, 3},
		"it ends with the sample":            {5, 3},
		"an earlier sample has gone past it": {9, 9},
	} {
		t.Run(name, func(t *testing.T) {
			c := choice{base: base, head: head.before, headBytes: head.before * size}
			c.comparedTo = c.base + reached
			c.cutSample(sample)
			if c.head != head.after || c.headBytes != head.after*size {
				t.Errorf("the head has %d messages of %d bytes, want %d", c.head, c.headBytes, head.after)
			}
		})
	}
}
