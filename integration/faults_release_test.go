//go:build faults

package integration

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// These tests have the released binary write its files, and this one go on with them.

// eachRelease runs a test in each shop, with the binary of each release.
func eachRelease(t *testing.T, test func(t *testing.T, s *shop, release *operator)) {
	t.Helper()
	t.Parallel()
	for _, commit := range []string{firstRelease, newestRelease} {
		t.Run(commit, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) { test(t, s, s.released(commit)) })
		})
	}
}

func TestFaultReleasedRunsAreResumed(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"replay":   {"replay", dlq, "--where", "body.third == 0", "--yes"},
		"rotation": {"replay", dlq, "--where", "body.third == 0", "--rotate", "--max-held", "1500", "--yes"},
	} {
		t.Run(name, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, s *shop, release *operator) {
				all, thirds := s.stock(6000, someTwins, nil)
				release.killPartWay(args...)
				result, _ := s.change(0, "resume")
				s.reckon(1, result).finds(billing, thirds).finds(dlq, all.Without(thirds))
			})
		})
	}
}

func (o *operator) killPartWay(args ...string) {
	o.tb.Helper()
	j, p := o.tail(), o.start(args...)
	j.await(o.tb, "it is under way", func() bool { return len(j.settled) >= 100 })
	_ = p.Process.Kill()
	p.wait().Exits(-1)
}

func TestFaultAReleasedRotationIsResumedAfterAnother(t *testing.T) {
	eachRelease(t, func(_ *testing.T, s *shop, release *operator) {
		all, _ := s.stock(6000, someTwins, nil)
		release.killPartWay("groups", dlq, "--rotate")
		killed := s.newestRun()
		release.start("groups", dlq, "--rotate").wait()
		result, _ := s.change(0, "resume", killed)
		s.reckon(1, result).finds(dlq, all)
	})
}

func TestFaultReleasedDiscardsPlansAndArchivesStillWork(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *shop, release *operator) {
		all, thirds := s.stock(3000, someTwins, nil)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 10})
		release.run(0, "export", dlq, "--out", "all.jsonl.zst")
		release.run(0, "replay", dlq, "--where", "body.third == 1", "--limit", "50", "--to-queue", "small", "--save-plan", "small.json")
		release.run(0, "replay", dlq, "--where", "body.third == 0", "--save-plan", "thirds.json")
		release.killPartWay("discard", dlq, "--all", "--rate", "1000", "--yes")

		discarded, _ := s.change(0, "resume", "--rate", "1000000")
		undone, _ := s.change(0, "undo", discarded.movedAll(t, all).Run)
		applied, _ := s.change(0, "apply", "thirds.json")
		s.change(0, "import", "all.jsonl.zst", "--to-queue", audit)
		s.reckon(0).finds(billing, thirds).finds(audit, all)
		applied.movedAll(t, thirds)
		if limited, _ := s.change(3, "apply", "small.json", "--force"); limited.Moved != 10 {
			t.Errorf("the plan showed 10 as moving: %+v", limited)
		}
		rest := ledger.Of(append(idsOf(s.Drain("small")), idsOf(s.Drain(dlq))...))
		s.reckon(1, undone).has("the two queues", rest, all.Without(thirds))
	})
}

func TestFaultAReleasedRunOverManyQueuesIsResumedAndUndone(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue("other.dlq", "classic", nil)
	s.Publish("", dlq, orders(0, 600)...)
	s.Publish("", "other.dlq", orders(600, 600)...)
	p := s.released(newestRelease).start("discard", dlq, "other.dlq", "--all", "--rate", "200", "--yes")
	brokertest.Eventually(t, "it is under way", func() bool {
		runs := sim.Decode[[]runResult](s.run(0, "history", "-o", "json"))
		return len(runs) > 0 && runs[0].Moved >= 100
	})
	_ = p.Process.Kill()
	p.wait()
	discarded, _ := s.change(0, "resume", "--rate", "1000000")
	undone, _ := s.change(0, "undo", discarded.Run)
	s.reckon(1, discarded, undone).has("the two queues", ledger.Of(idsOf(slices.Concat(s.Drain(dlq), s.Drain("other.dlq")))), ledger.Of(ids(1200)))
}
