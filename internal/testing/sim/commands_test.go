package sim_test

import (
	"slices"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestAReplayMovesWhatIsSelectedAndKeepsTheRestInOrder(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s := newShop(w, queueType)
		s.fail(6)
		w.Machine().Run(0, "replay", dlq, "--where", "body.third == 1", "--yes").Says("Replayed 2 of 2")
		if left, sent := w.IDs(dlq), w.IDs(billing); !slices.Equal(left, []string{"m0", "m2", "m3", "m5"}) || !slices.Equal(sent, []string{"m1", "m4"}) {
			t.Errorf("%v are left, and %v were sent", left, sent)
		}
	})
}
