// Package wait pauses without holding up Ctrl-C.
package wait

import (
	"context"
	"time"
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
