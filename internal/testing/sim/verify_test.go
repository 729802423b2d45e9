package sim_test

import (
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestAPurgeThatMayHaveTakenReturnsLeavesThemUnknown(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.updates(dlq, "a1 a2 a3 a4")
		billed := s.serve(t, billing, true)
		failed := sim.Decode[ordered](m.Run(0, replaying(dlq, "--all --limit 2")...)).Run
		time.Sleep(time.Minute)
		s.has(t, dlq, "a3 a4 a2 a1")
		w.Broker.Purge(s.Name, dlq)
		m.Run(exitPartial, "verify", failed).Says("2 unknown", "lacks 2 messages that it had")

		billed.mend()
		s.updates(dlq, "b1 b2 b3")
		handled := sim.Decode[ordered](m.Run(0, replaying(dlq, "--all --limit 2")...)).Run
		m.Run(0, "verify", handled)
		w.Broker.Purge(s.Name, dlq)
		m.Run(0, "verify", handled).Says("2 not seen again")
	})
}
