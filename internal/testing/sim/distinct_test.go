package sim_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// confirmedIn returns the message_ids that a run's journal has as confirmed, and not as acknowledged.
func confirmedIn(t *testing.T, m *sim.Machine, run string) (ids []string) {
	text, err := m.ReadFile(sim.Decode[struct{ Journal string }](m.Run(0, "history", run, "-o", "json")).Journal)
	if err != nil {
		t.Fatal(err)
	}
	state := journal.NewState(journal.Header{})
	for line := range bytes.Lines(text) {
		var r journal.Record
		if json.Unmarshal(line, &r) == nil {
			state.Apply(&r)
		}
	}
	for _, e := range state.Unsettled() {
		if e.Confirmed {
			ids = append(ids, e.MessageID)
		}
	}
	return ids
}

// Those that were in flight with no confirm are sent again in any case.
func TestAKillBeforeAnAcknowledgementDoublesFewDistinctMessages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		queue, options, held string
		depth, moved         int
		isPlanned            bool
	}{
		{"deep", "--all", "10", 30, 30, false},
		{"deep", "--all", "1500", 2600, 2600, false},
		{"deep", "--limit 1", "10", 30, 1, false},
		{"deep", "--where body.third==1 --limit 3", "20", 30, 3, false},
		{"deep", "--where body.third==1 --limit 3", "20", 30, 3, true},
		{"deep", "--where body.third!=1 --limit 1500", "2500", 2600, 1500, false},
		{"undated", "--all", "5000", 2600, 2600, false},
		{"undated", "--limit 200", "5000", 600, 200, false},
		{"undated", "--limit 5", "5000", 30, 5, false},
		{"undated", "--where body.third==1", "5000", 30, 10, true},
		{"undated", "--where body.third==1", "5000", 2600, 867, true},
		{"undated", "--where body.third!=1 --order-by -body.n", "5000", 30, 20, false},
		{"put back", "--limit 5", "5000", 30, 5, false},
		{"put back", "--all", "5000", 30, 30, false},
	} {
		for _, queueType := range []string{"classic", "quorum"} {
			t.Run(fmt.Sprint(c, queueType), func(t *testing.T) {
				sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
					s, m := newShop(w, queueType), w.Machine()
					orders := s.orders(dlq, c.depth, longAgo)
					if c.queue == "undated" {
						clear(orders[0].Headers) // They share them.
					}
					s.add(dlq, orders)
					if c.queue == "put back" {
						change(m, "undo", change(m, "discard", dlq, "--all"))
					}
					args := replaying(dlq, c.options+" --to-queue "+billing)
					if c.isPlanned {
						saved := m.Write("plan.json", "")
						m.Run(0, append(args, "--save-plan", saved)...)
						args = []string{"apply", saved, "--yes"}
					}
					replay := m.Command(append(args, "--max-held", c.held)...)
					var hasCommitted atomic.Bool
					replay.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
						// The first message goes alone, so the second batch is the first of any size.
						if step.Request == "basic.ack" && (hasCommitted.Load() || c.moved == 1) {
							replay.Kill()
						} else if step.Request == "tx.commit" {
							hasCommitted.Store(true)
						}
						return none
					}
					time.Sleep(time.Second) // The history goes by time.
					replay.Start().Wait().Exits(sim.Killed)
					time.Sleep(time.Minute)
					confirmed := confirmedIn(t, m, historyOf(m)[0].Run)
					m.Run(0, "resume", "--yes", "--max-held", c.held)
					sent := ledger.Of(w.IDs(billing))
					twice := slices.DeleteFunc(slices.Clone(confirmed), func(id string) bool { return sent[id] == 1 })
					excused := 9 // The last that the run has recorded cannot be told from twins.
					if queueType == "quorum" && c.depth > 1000 {
						excused = 18 // Each of two pages may come back in another place.
					}
					if len(confirmed) == 0 || len(twice) > excused || len(sent) < c.moved {
						t.Errorf("%d have arrived, and %d of the %d that were confirmed have twice", len(sent), len(twice), len(confirmed))
					}
				})
			})
		}
	}
}

// The plan has read one message. That is acknowledged, its twin stands further back, and an arrival makes up the depth.
func TestAResumedPlanDoesNotTakeATwinThatItHasNotReadForItsOwn(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		orders := s.orders(dlq, 4, longAgo)
		clear(orders[0].Headers)
		s.add(dlq, append(orders[:3:3], orders[0]))
		m.Run(0, "groups", dlq)
		saved := m.Write("plan.json", "")
		m.Run(0, "replay", dlq, "--limit", "1", "--to-queue", billing, "--save-plan", saved)
		s.killOnceLeft(3, m.Command("apply", saved, "--yes"))
		s.add(dlq, orders[3:])
		m.Run(0, "resume", "--yes")
		if all := ledger.Of(append(s.IDs(billing), s.IDs(dlq)...)); all["m0"] != 2 {
			t.Errorf("there are %v", all)
		}
	})
}

// The first message is acknowledged, its twin was next, and an arrival that does not say when it failed makes up the depth.
func TestAResumeDoesNotTakeTheNextMessageForItsTwinThatHasGone(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		orders := s.orders(dlq, 3, longAgo)
		clear(orders[0].Headers)
		s.add(dlq, append(orders[:1:1], orders[:2]...))
		m.Run(0, "groups", dlq)
		s.killOnceLeft(2, m.Command(replaying(dlq, "--limit 1 --to-queue "+billing)...))
		s.add(dlq, orders[2:])
		out := m.Run(0, "resume", "--yes")
		if all := ledger.Of(append(s.IDs(billing), s.IDs(dlq)...)); all["m0"] != 2 {
			t.Errorf("there are %v: %s", all, out)
		}
	})
}

func TestAMessageInDoubtKeepsItsPlaceInALimit(t *testing.T) {
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		const limit = 10
		s, m := newShop(w, "quorum"), w.Machine()
		s.fail(3 * limit)
		replay := m.Command(replaying(dlq, fmt.Sprint("--all --limit ", limit))...)
		replay.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "basic.publish" && len(s.IDs(billing)) == limit/2 {
				replay.Kill()
			}
			return none
		}
		replay.Start().Wait().Exits(sim.Killed)
		time.Sleep(time.Minute)
		ch := s.Channel()
		s.Hold(ch, dlq, limit) // A shorter look puts them behind the others.
		ch.Close()
		time.Sleep(time.Minute)
		m.Run(0, "resume", "--yes")
		if sent := ledger.Of(s.IDs(billing)); len(sent) != limit {
			t.Errorf("the target has %v", sent)
		}
	})
}

// The canaries are in doubt the second time that they go, and have had their places already.
func TestACanaryThatGoesAgainKeepsNoSecondPlaceInALimit(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(30)
		billed := s.serve(t, billing, true)
		m.Run(exitPartial, replaying(dlq, "--all --limit 10 --canary 3")...)
		billed.mend()
		resume := m.Command("resume", "--yes")
		atPublish(resume, 2, func() simbroker.FaultKind { resume.Kill(); return simbroker.Cut }).Start().Wait().Exits(sim.Killed)
		m.Run(0, "resume", "--yes").Says("Replayed 10 of 10")
	})
}

// killOnceLeft runs a command, and kills it at its first use of the disk once dlq has only so many messages.
func (s *shop) killOnceLeft(left int, c *sim.Command) {
	c.OnDisk = func(simdisk.Op) error {
		if len(s.IDs(dlq)) == left {
			c.Kill()
		}
		return nil
	}
	c.Start().Wait().Exits(sim.Killed)
}
