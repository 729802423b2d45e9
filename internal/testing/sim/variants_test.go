package sim_test

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// addVariants adds messages that have one id, and differ only in their subjects.
func (s *shop) addVariants(subjects string) {
	for subject := range strings.FieldsSeq(subjects) {
		s.Broker.PublishNative(s.Name, "", dlq, &native.Message{Properties: &native.MessageProperties{MessageID: "twin", Subject: &subject}, Data: [][]byte{{1}}})
	}
}

// gotSubjects fails the test unless these are all that were ever published to a queue.
func (s *shop) gotSubjects(t *testing.T, queue, want string) {
	t.Helper()
	var got []string
	for _, e := range s.Broker.Events() {
		if e.Queue == queue && e.Reason == simbroker.Published {
			got = append(got, e.Subject)
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("%s has been sent %q, and not %q", queue, got, want)
	}
}

func runAfter(command string, out sim.Output) string {
	return regexp.MustCompile(command + ` (\w{8})`).FindStringSubmatch(out.Stdout + out.Stderr)[1]
}

func TestAnUndoTakesBackTheVariantThatWasParked(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.addVariants("a b c")
		m.Run(0, "park", dlq, "--where", `subject == "a"`, "--yes")
		m.Run(0, "undo", runAfter("undo", m.Run(0, "park", dlq, "--where", `subject == "c"`, "--yes")), "--yes")
		s.gotSubjects(t, dlq, "a b c c")
	})
}

func TestAnOrderingTellsVariantsApart(t *testing.T) {
	for want, flags := range map[string][]string{
		"c":     {"--latest-by", "message_id", "--discard-superseded"},
		"b":     {"--where", `subject == "b"`, "--order-by", "subject"},
		"a b c": {"--order-by", "subject"},
	} {
		t.Run(want, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.addVariants("b a c")
				if !slices.Contains(flags, "--where") {
					flags = append(slices.Clone(flags), "--all")
				}
				m.Run(0, append([]string{"replay", dlq, "--to-queue", billing, "--yes"}, flags...)...)
				s.gotSubjects(t, billing, want)
			}, "classic")
		})
	}
}

func TestAFileIsSentAgainWithoutTheVariantThatHasGone(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.addVariants("a b")
		m.Run(0, "export", dlq, "--out", "/all.jsonl")
		m.Run(0, "replay", "--file=/all.jsonl", "--to-queue", billing, "--where", `subject == "b"`, "--yes")
		m.Run(exitPartial, "replay", "--file=/all.jsonl", "--to-queue", billing, "--all", "--yes").Says("has already sent them")
		s.gotSubjects(t, billing, "b a")
	}, "classic")
}

func TestASecondUndoLeavesOutTheVariantThatTheFirstHasPutBack(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.addVariants("a b")
		c := crew{s, t, m, s.Machine()}
		c.alice.Run(0, "team", "init", "--originals", "--yes")
		run := change(c.alice, "discard", dlq, "--all")
		unsharedUndo(c.bob, run)
		time.Sleep(time.Second)
		undo := c.alice.Command("undo", run, "--yes", "--allow", "duplicate")
		var publishes atomic.Int32
		undo.OnStep = func(step simbroker.Step) (f simbroker.Fault) {
			if step.Request == "basic.publish" && (!strings.Contains(step.Connection, "undo, run") || publishes.Add(1) == 1) {
				f.Kind = simbroker.Nack // The first message, and all that is for the record.
			}
			return f
		}
		undo.Start().Wait().Exits(exitPartial)
		first := historyOf(c.bob)[0].Run
		historyOf(c.alice)
		c.bob.Run(exitPartial, "resume", first, "--yes").Says("has already sent them")
		s.gotSubjects(t, dlq, "a b b a")
	}, "classic")
}

func TestAFileIsSentAgainWithoutTakingAMessageThatHasNoSubjectForItsVariant(t *testing.T) {
	for _, first := range []string{`subject == "b"`, `(subject ?? "") == ""`} {
		t.Run(first, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				bare := &native.Message{Properties: &native.MessageProperties{MessageID: "twin"}, Data: [][]byte{{1}}}
				if first == `subject == "b"` {
					s.Broker.PublishNative(s.Name, "", dlq, bare)
					s.addVariants("b")
				} else {
					s.addVariants("b")
					s.Broker.PublishNative(s.Name, "", dlq, bare)
				}
				m.Run(0, "export", dlq, "--out", "/all.jsonl")
				m.Run(0, "replay", "--file=/all.jsonl", "--to-queue", billing, "--where", first, "--yes")
				m.Run(exitPartial, "replay", "--file=/all.jsonl", "--to-queue", billing, "--all", "--yes").Says("has already sent them")
				m.Run(0, "replay", billing, "--to-queue", shipping, "--where", `subject == "b"`, "--yes")
				s.gotSubjects(t, shipping, "b")
			}, "classic")
		})
	}
}
