package wait_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

func TestPollEndsWithItsPatienceOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		for _, c := range []struct {
			patience time.Duration
			want     []bool
		}{{0, []bool{true}}, {1500 * time.Millisecond, []bool{false, false, true}}, {wait.Forever, []bool{false, false}}} {
			if got := slices.Collect(wait.Poll(ctx, time.Second, c.patience)); !slices.Equal(got, c.want) {
				t.Errorf("with a patience of %s: %v", c.patience, got)
			}
		}
	})
}
