// Package wait pauses without holding up Ctrl-C, and waits for other goroutines.
package wait

import (
	"context"
	"iter"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
)

// For returns after d, or with ctx's error as soon as that ends.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Forever is a patience that does not run out.
const Forever time.Duration = math.MaxInt64

// Poll is a loop that runs at once, and again after each pause. Its value is true in the last round, which is the
// first to begin once the patience has run out. It ends earlier only if ctx does, so a caller whose last round
// always returns can follow the loop with "return ctx.Err()".
func Poll(ctx context.Context, pause, patience time.Duration) iter.Seq[bool] {
	return func(yield func(last bool) bool) {
		start := time.Now()
		for {
			last := time.Since(start) >= patience
			if !yield(last) || last || For(ctx, pause) != nil {
				return
			}
		}
	}
}

// SideBySide calls do with each element and its index, so many at once, and returns when all calls have.
func SideBySide[T any](atOnce int, all []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, one := range all {
		group.Go(func() error {
			do(i, one)
			return nil
		})
	}
	_ = group.Wait() // None has an error.
}
