package sim_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// Each of these is the shortest form of a loss that a sequence has found.

func TestAResumedJournalOutlastsAPowerCutThoughItsRunDiedBeforeSyncingItsName(t *testing.T) {
	t.Parallel()
	sim.Each(t, func(t *testing.T, w *sim.World) {
		newShop(w, "classic").fail(3)
		m := w.Machine()
		replay := m.Command("replay", dlq, "--all", "--yes")
		replay.OnDisk = func(op simdisk.Op) error {
			if op.Kind == simdisk.SyncDir && strings.HasSuffix(op.Path, "runs") {
				replay.Kill()
			}
			return nil
		}
		replay.Start().Wait().Exits(sim.Killed)
		resumed := sim.Decode[struct{ Run string }](m.Run(0, "resume", "--yes", "-o", "json"))
		m.PowerCut(nil)
		if originals := readAll(m, "--run", resumed.Run); len(originals) != 3 {
			t.Errorf("the originals are %v", originals)
		}
	})
}

func TestNothingIsTakenOnceTheDiskHasFailedToSyncAName(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"runs", "originals"} {
		sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
			newShop(w, "classic").fail(3)
			replay := w.Machine().Command("replay", dlq, "--all", "--yes")
			replay.OnDisk = func(op simdisk.Op) error {
				if op.Kind == simdisk.SyncDir && strings.HasSuffix(op.Path, folder) {
					return syscall.EIO
				}
				return nil
			}
			replay.Start().Wait().Says("input/output error")
			if left := w.IDs(dlq); len(left) != 3 {
				t.Errorf("the name in %s may be lost, and only %v are left", folder, left)
			}
		})
	}
}

// The depth adds up as if the first twin had never been acknowledged, but the plan knows that there were two.
func TestAResumedPlanDoesNotTakeATwinForAMessageThatItHasSent(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.add(dlq, slices.Repeat(s.orders(dlq, 1, longAgo), 2))
		plan := m.Write("plan.json", "")
		m.Run(0, "replay", dlq, "--all", "--rate", "1", "--save-plan", plan)
		apply := m.Command("apply", plan, "--yes")
		apply.OnDisk = func(simdisk.Op) error {
			if len(w.IDs(dlq)) == 1 {
				apply.Kill()
			}
			return nil
		}
		apply.Start().Wait().Exits(sim.Killed)
		s.fail(1)
		m.Run(0, "resume", "--yes")
		if sent, left := w.IDs(billing), w.IDs(dlq); !slices.Equal(sent, []string{"m0", "m0"}) || !slices.Equal(left, []string{"m1"}) {
			t.Errorf("%v were sent, and %v are left", sent, left)
		}
	})
}

// The run has not read as far as the twin, and an arrival makes up the depth.
func TestAResumeSendsATwinThatItsRunHadNotReached(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		orders := s.orders(dlq, 1500, longAgo)
		s.add(dlq, append(orders, orders[0]))
		m.Run(0, "groups", dlq)
		replay := m.Command("replay", dlq, "--where", "body.n == 0", "--yes", "--max-held", "1200")
		replay.OnDisk = func(simdisk.Op) error {
			if len(w.IDs(dlq)) == len(orders) {
				replay.Kill()
			}
			return nil
		}
		replay.Start().Wait().Exits(sim.Killed)
		time.Sleep(time.Minute)
		s.add(dlq, s.orders(dlq, 1, time.Now()))
		out := m.Command("resume", "--yes", "--max-held", "2000").Start().Wait()
		if sent, left := w.IDs(billing), w.IDs(dlq); len(sent) != 2 || slices.Contains(left, "m0") {
			t.Errorf("%v were sent, and %d are left: %s", sent, len(left), out)
		}
	})
}
