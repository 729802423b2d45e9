package sim_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// The broker drops a message with no delivery left if its reader dies before saving it. The manual bounds that loss at
// 16 messages, and says that the next look tells of it.
func TestALookThatDiesAtAnyMomentLosesAtMost16SpentMessagesAndSaysSo(t *testing.T) {
	t.Parallel()
	for _, version := range simbroker.Versions {
		for _, death := range []string{"kill", "power cut"} {
			t.Run(version+"/"+death, func(t *testing.T) {
				t.Parallel()
				for moment, died := 1, true; died && !t.Failed(); moment++ {
					sim.Run(t, version, 1, func(t *testing.T, w *sim.World) { died = lookAtSpentMessages(t, w, death, moment) })
				}
			})
		}
	}
}

// lookAtSpentMessages reports whether the look lasted until the moment of its death, counted from its first request for a message.
func lookAtSpentMessages(t *testing.T, w *sim.World, death string, moment int) (died bool) {
	const count, limit = 40, 3
	s := newShop(w, "quorum")
	s.setLimit(limit)
	s.fail(dlq, count)
	for range limit {
		s.lookAsAnotherTool()
	}
	m := w.Machine()
	look := m.Command("groups", dlq)
	var moments, publishes atomic.Int32
	var diedAt string
	pass := func(name string) {
		isAlike := name == "basic.publish" && publishes.Add(1)%10 != 0 || strings.HasPrefix(name, "GET")
		if isAlike || moments.Load() == 0 && name != "basic.consume" || int(moments.Add(1)) != moment {
			return
		}
		if diedAt = name; death == "kill" {
			look.Kill()
		} else {
			m.PowerCut(nil)
		}
	}
	look.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
		pass(step.Request)
		return none
	}
	look.OnDisk = func(op simdisk.Op) error {
		if op.Kind == simdisk.Write || op.Kind == simdisk.Sync || op.Kind == simdisk.Remove {
			pass(fmt.Sprint(op.Kind, " ", filepath.Base(op.Path)))
		}
		return nil
	}
	if out := look.Start().Wait(); out.Code != sim.Killed {
		if out.Exits(0); moment < 20 || len(w.IDs(dlq)) != count {
			t.Errorf("a look that was left alone had %d moments, and left %d messages", moment, len(w.IDs(dlq)))
		}
		return false
	}

	time.Sleep(time.Minute)
	next := m.Command("groups", dlq, "--spend-delivery").Start().Wait()
	if len(rescuedOn(m)) > 0 {
		m.Run(0, "import", filepath.Join(sim.StateFolder, "rescued"), "--to-queue", dlq, "--yes")
	}
	switch lost := s.born.Without(ledger.Of(w.IDs(dlq))).Total(); {
	case lost > 16:
		t.Errorf("a %s at moment %d (%s) has lost %d messages", death, moment, diedAt, lost)
	case lost > 0 && (next.Code != exitPartial || !strings.Contains(next.Stderr, "with no copy")):
		t.Errorf("a %s at moment %d (%s) has lost %d messages, and the next look does not say so: %s", death, moment, diedAt, lost, next)
	}
	return true
}
