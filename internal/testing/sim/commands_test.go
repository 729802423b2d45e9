package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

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

func TestGroupsOverAllDeadLettersSaysHowManyAreParked(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		newShop(w, queueType).fail(6)
		w.Queue("orders.parked", queueType, nil)
		m := w.Machine()
		quietOnParked := func(args ...string) {
			if out := m.Run(0, args...); strings.Contains(out.Stderr, "parked message") {
				t.Error(out)
			}
		}
		quietOnParked("groups", "--all-dlqs")
		m.Run(0, "replay", dlq, "--to-queue", "orders.parked", "--limit", "2", "--yes")
		time.Sleep(time.Minute) // The statistics lag.
		m.Run(0, "groups", "--all-dlqs").Says("not read: 2 parked messages in orders.parked")
		quietOnParked("groups", "--all-dlqs", "orders.parked")
	})
}
