package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// inShop runs a test on a shop with six failed orders.
func inShop(t *testing.T, test func(t *testing.T, s *shop, m *sim.Machine)) {
	t.Parallel()
	sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
		s := newShop(w, "classic")
		s.fail(6)
		test(t, s, w.Machine())
	})
}

func (s *shop) bodies(queue string) (bodies []string) {
	for _, m := range s.Broker.Contents(s.Name)[queue] {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func TestMendingMeansTheSameAfterApplyAndResume(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		positive := m.Write("positive.json", `{"minimum": 1}`)
		schema := m.Write("order.json", `{"required": ["code"], "properties": {"third": {"$ref": "file://`+positive+`"}}}`)
		saved, planned := filepath.Join(filepath.Dir(schema), "plan.json"), time.Now().UTC().Format(time.RFC3339)
		m.Run(0, "replay", dlq, "--all", "--rename", "currency=code", "--compute", "seen=now()", "--schema", schema, "--save-plan", saved).
			Says("2  body.third is below the schema's minimum of 1", "Edits: 4 messages")
		_, _ = os.Remove(positive), os.Remove(schema)
		time.Sleep(time.Hour)

		apply := m.Command("apply", saved, "--yes", "--rate", "0.1").Start()
		time.Sleep(15 * time.Second)
		apply.Kill()
		apply.Wait()
		if sent := len(s.IDs(billing)); sent == 0 || sent == 4 {
			t.Fatalf("%d were sent before the kill", sent)
		}
		time.Sleep(time.Hour)
		m.Run(3, "resume")
		var want []string
		for _, n := range []int{1, 2, 4, 5} {
			want = append(want, fmt.Sprintf(`{"n":%d,"third":%d,"code":"EURO","seen":%q}`, n, n%3, planned))
		}
		if got := s.bodies(billing); !slices.Equal(got, want) || !slices.Equal(s.IDs(dlq), []string{"m0", "m3"}) {
			t.Errorf("sent %q, and left %v", got, s.IDs(dlq))
		}
	})
}

func TestAResumeWithoutAPlanKeepsTheSchemaThatItBeganWith(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		schema := m.Write("order.json", `{"properties": {"n": {"maximum": 30}}}`)
		replay := m.Command("replay", dlq, "--all", "--compute", "n=body.n * 10", "--schema", schema, "--rate", "0.1", "--yes").Start()
		time.Sleep(15 * time.Second)
		replay.Kill()
		replay.Wait()
		if err := os.WriteFile(schema, []byte(`{"type": "object"}`), 0o600); err != nil {
			t.Fatal(err)
		}
		m.Run(3, "resume").Says("body.n is above the schema's maximum of 30")
		if left := s.IDs(dlq); !slices.Equal(left, []string{"m4", "m5"}) {
			t.Errorf("%v are left", left)
		}
	})
}

func TestAPlanShowsTheOddEdit(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.add(secondDLQ, s.orders(secondDLQ, 3, longAgo))
		args := []string{"replay", dlq, secondDLQ, "--all", "--compute", `third=body.n == 7 ? nil : 10 + body.n`, "--dry-run"}
		m.Run(0, args...).Says("9 messages in 2 shapes", "+ body.third: null")
		diffs := sim.Decode[struct{ Diffs []struct{ Count int } }](m.Run(0, append(args, "-o", "json")...)).Diffs
		if fmt.Sprint(diffs) != "[{8} {1}]" {
			t.Errorf("the diffs count %v", diffs)
		}
	})
}

func TestAReceiptMasksWhatWasComputedForASecret(t *testing.T) {
	inShop(t, func(t *testing.T, _ *shop, m *sim.Machine) {
		run := sim.Decode[struct{ Run string }](m.Run(0, "replay", dlq, "--all", "--yes", "-o", "json",
			"--compute", `password="hunter" + "two"`, "--compute", `weak=body.password == "hunterthree"`, "--compute", "n=body.n * 100"))
		if receipt := m.Run(0, "history", run.Run).Says("n=body.n * 100"); strings.Contains(receipt.Stdout, "hunter") {
			t.Errorf("the receipt has the password: %s", receipt)
		}
	})
}

func TestAnIDFileSelectsItsMessagesAndNamesTheRest(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.add(secondDLQ, s.orders(secondDLQ, 2, longAgo))
		m.Run(2, "discard", dlq, "--id-file", m.Write("empty.txt", "\ufeff\r\n"), "--all", "--yes").Says("no ids")

		replay := m.Command("replay", dlq, secondDLQ, "--id-file", "-", "--id", "m0", "--yes", "-o", "json")
		replay.Stdin = strings.NewReader("m2\r\nm7\r\nlost\r\n")
		result := sim.Decode[struct {
			Run      string
			NotFound []string `json:"not_found"`
		}](replay.Start().Wait().Exits(0).Says("not found among the messages that were read: 1 id\n  lost"))
		if sent := append(s.IDs(billing), s.IDs(shipping)...); !slices.Equal(sent, []string{"m0", "m2", "m7"}) || !slices.Equal(result.NotFound, []string{"lost"}) {
			t.Errorf("%v were sent, and %v not found", sent, result.NotFound)
		}
		m.Run(0, "history", result.Run).Says("--id m0 --id-file -")

		listed := m.Run(0, "peek", dlq, "--where", "body.third == 1", "-o", "csv")
		m.Run(0, "discard", dlq, "--id-file", m.Write("listed.csv", listed.Stdout), "--yes")
		if left := s.IDs(dlq); !slices.Equal(left, []string{"m3", "m5"}) {
			t.Errorf("%v are left", left)
		}
	})
}

func TestARuleMendsAndChecks(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		rules := m.Write("rules.toml", fmt.Sprintf(`version = 1
[[rules]]
name = 'mend'
queues = ['orders.dlq']
action = 'replay'
backoff = ['1s']
rename = ['third=rest']
compute = ['n=body.n + body.rest']
schema = '%s'
`, m.Write("order.json", `{"properties": {"n": {"minimum": 7}}}`)))
		time.Sleep(10 * time.Second) // The statistics have the queues by then.
		m.Run(3, "watch", rules, "--once", "--yes").Says("body.n is below the schema's minimum of 7")
		if sent := s.bodies(billing); !slices.Equal(sent, []string{`{"n":7,"rest":2,"currency":"EURO"}`}) {
			t.Errorf("sent %q", sent)
		}
	})
}
