package sim_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// The tests in this file start from a state that the sequences seldom reach, and end one command at each of its moments in turn.

// death is a way to end a command, and the moment for it, counted from the command's first request for a message.
type death struct {
	way    string
	moment int
}

// atEachMoment repeats a test with later and later deaths, until it reports that its command has outlived one.
func atEachMoment(t *testing.T, test func(t *testing.T, w *sim.World, d death) (died bool)) {
	t.Parallel()
	for _, version := range simbroker.Versions {
		for _, way := range []string{"kill", "power cut"} {
			t.Run(version+"/"+way, func(t *testing.T) {
				t.Parallel()
				d := death{way: way}
				for died := true; died; {
					d.moment++
					sim.Run(t, version, 1, func(t *testing.T, w *sim.World) { died = test(t, w, d) })
				}
				if d.moment < 10 {
					t.Errorf("the command had only %d moments", d.moment)
				}
			})
		}
	}
}

// during runs a command, and returns once the broker has noticed its death. It must otherwise succeed.
func (d death) during(t *testing.T, m *sim.Machine, args ...string) (died bool) {
	c := m.Command(args...)
	var moments, publishes atomic.Int32
	pass := func(name string) {
		isAlike := name == "basic.publish" && publishes.Add(1)%10 != 0 || strings.HasPrefix(name, "GET")
		if isAlike || moments.Load() == 0 && name != "basic.consume" || int(moments.Add(1)) != d.moment {
			return
		}
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("that was after a %s at moment %d, before %s", d.way, d.moment, name)
			}
		})
		if d.way == "kill" {
			c.Kill()
		} else {
			m.PowerCut(nil)
		}
	}
	c.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
		pass(step.Request)
		return none
	}
	c.OnDisk = func(op simdisk.Op) error {
		if op.Kind == simdisk.Write || op.Kind == simdisk.Sync || op.Kind == simdisk.Remove {
			pass(fmt.Sprint(op.Kind, " ", filepath.Base(op.Path)))
		}
		return nil
	}
	if out := c.Start().Wait(); out.Code != sim.Killed {
		out.Exits(0)
		return false
	}
	time.Sleep(heartbeatsMissed)
	return true
}

// The broker drops a message with no delivery left if its reader dies before saving it. The manual bounds that loss at
// 16 messages, and says that the next look tells of it.
func TestALookThatDiesLosesAtMost16SpentMessagesAndSaysSo(t *testing.T) {
	atEachMoment(t, func(t *testing.T, w *sim.World, d death) bool {
		const limit = 3
		s, m := newShop(w, "quorum"), w.Machine()
		s.setLimit(limit)
		s.fail(40)
		for range limit {
			s.lookAsAnotherTool()
		}
		died := d.during(t, m, "groups", dlq)
		next := m.Command("groups", dlq, "--spend-delivery").Start().Wait()
		if len(rescuedOn(m)) > 0 {
			m.Run(0, "import", filepath.Join(sim.StateFolder, "rescued"), "--to-queue", dlq, "--yes")
		}
		switch lost := s.born.Without(ledger.Of(w.IDs(dlq))).Total(); {
		case lost > 16, lost > 0 && !died:
			t.Errorf("%d messages are lost", lost)
		case lost > 0 && (next.Code != exitPartial || !strings.Contains(next.Stderr, "with no copy")):
			t.Errorf("%d messages are lost, and the next look does not say so: %s", lost, next)
		}
		return died
	})
}

// A run whose originals cannot be written records its confirms, and removes nothing. Its resume then acknowledges those
// messages without sending them, which is the one acknowledgement outside the pipeline.
func TestAResumeThatDiesHasSavedWhatItTookWithoutSending(t *testing.T) {
	atEachMoment(t, func(t *testing.T, w *sim.World, d death) bool {
		s, m := newShop(w, "classic"), w.Machine()
		s.fail(4)
		replay := m.Command("replay", dlq, "--all", "--yes", "-o", "json")
		replay.OnDisk = func(op simdisk.Op) error {
			if op.Kind == simdisk.Write && strings.HasSuffix(op.Path, ".zst") {
				return syscall.ENOSPC
			}
			return nil
		}
		run := sim.Decode[struct{ Run string }](replay.Start().Wait()).Run
		if len(w.IDs(billing)) == 0 || len(w.IDs(dlq)) != 4 {
			t.Fatalf("%v were sent, and %v are left", w.IDs(billing), w.IDs(dlq))
		}
		died := d.during(t, m, "resume", run, "--yes")
		m.Run(0, "resume", run, "--yes")
		if unrecorded := s.born.Without(ledger.Of(readAll(m, "--run", run))); len(unrecorded) > 0 || w.IDs(dlq) != nil {
			t.Errorf("%v have no original on record, and %v are left", unrecorded, w.IDs(dlq))
		}
		return died
	})
}

// Reads fail too here, which the sequences leave alone unless the command has been killed.
func TestADiskThatDiesEndsARunWithAnErrorAndEveryMessageSomewhere(t *testing.T) {
	t.Parallel()
	for last, died := int32(0), true; died; last++ {
		sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
			s := newShop(w, "quorum")
			s.fail(4)
			var operations atomic.Int32
			replay := w.Machine().Command("replay", dlq, "--all", "--yes")
			replay.OnDisk = func(simdisk.Op) error {
				if operations.Add(1) > last {
					return syscall.EIO
				}
				return nil
			}
			out := replay.Start().Wait()
			died = operations.Load() > last
			left := w.IDs(dlq)
			if lost := s.born.Without(ledger.Of(left).Add(w.IDs(billing)...)); len(lost) > 0 || out.Code == 0 && left != nil {
				t.Errorf("after %d operations, %v are lost and %v are left: %s", last, lost, left, out)
			}
		})
	}
}
