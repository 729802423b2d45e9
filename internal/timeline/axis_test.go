package timeline

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestAnAxisCoversItsPeriodAndAZoomKeepsItsEdges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		first := time.UnixMilli(random.Int64N(2e12))
		last := time.UnixMilli(first.UnixMilli() + random.Int64N(1<<random.IntN(48)))
		most := 2 + random.IntN(100)
		a := Over(first, last, most)
		if a.Buckets > most || a.Edge(0).After(first) || !a.Edge(1).After(first) || a.Edge(a.Buckets-1).After(last) || !a.Edge(a.Buckets).After(last) {
			t.Fatalf("%v to %v in %d buckets: %+v", first, last, most, a)
		}
		i := random.IntN(a.Buckets)
		end := a.Edge(i + 1).Add(-time.Millisecond)
		if a.Bucket(a.Edge(i)) != i || a.Bucket(end) != i {
			t.Fatalf("bucket %d of %+v does not hold its own ends", i, a)
		}
		if zoomed := Over(a.Edge(i), end, most); !zoomed.Edge(0).Equal(a.Edge(i)) || !zoomed.Edge(zoomed.Buckets).Equal(a.Edge(i+1)) {
			t.Fatalf("bucket %d of %+v became %+v", i, a, zoomed)
		}
	}
}
