package sim_test

import (
	"strings"
	"syscall"
	"testing"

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
