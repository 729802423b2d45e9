package sim_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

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
