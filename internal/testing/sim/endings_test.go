package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/cli"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestARunSaysThatItsSourceWasDeleted(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.updates(dlq, "a1 a2 a3 a4 a5 a6")
		c := m.Command(replaying(dlq, "--all --rate 0.1")...).Start()
		time.Sleep(25 * time.Second) // The clock is simulated.
		if _, err := w.Channel().QueueDelete(dlq, false, false, false); err != nil {
			t.Fatal(err)
		}
		if out := c.Wait().Exits(exitPartial).Says("it has been deleted, and what stayed in it is gone"); strings.Contains(out.Stderr, "did not come back") {
			t.Errorf("the broker never went away: %s", out)
		}
	})
}

func TestAStoppedProtectSaysOnceWhatIsLeftToDo(t *testing.T) {
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue("a.dlq", "quorum", nil)
		w.Queue("b.dlq", "quorum", nil)
		c := w.Machine().Command("protect", "a.dlq", "b.dlq", "--yes").Start()
		time.Sleep(100 * time.Millisecond)
		c.Interrupt()
		out := c.Wait().Exits(cli.ExitInterrupted)
		if strings.Count(out.Stderr, "protect the queues again") != 1 || strings.Contains(out.Stderr, "context canceled") {
			t.Error(out)
		}
	})
}
