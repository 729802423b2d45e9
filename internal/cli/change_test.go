package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

const dlq, target = "orders.dlq", "billing--shared"

// state is all that the changes below can alter.
func state(w *sim.World) string {
	var policies []struct{ Name string }
	w.API("GET", "policies/"+w.Name, "", &policies)
	return fmt.Sprintf("%q %q %v", w.IDs(dlq), w.IDs(target), policies)
}

func TestEveryChangeHasTheSameGuardsAndLeavesAReceipt(t *testing.T) {
	for _, c := range []struct {
		args            []string
		challenge, done string
	}{
		{[]string{"replay", dlq, "--all", "--to-queue", target}, dlq, "Replayed 1 of 1"},
		{[]string{"discard", dlq, "--all"}, dlq, "Discarded 1 of 1"},
		{[]string{"protect", dlq}, dlq, "Protected " + dlq},
		{[]string{"publish", "--to-queue", target, "--body", "x"}, target, "Published 1 message to " + target},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			t.Parallel()
			sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
				w.Queue(dlq, "quorum", nil)
				w.Queue(target, "classic", nil)
				w.Publish("", dlq, amqp.Publishing{MessageId: "m0"})
				time.Sleep(10 * time.Second) // The statistics have the queues by then.
				m, before := w.Machine(), state(w)
				m.Configure("default_profile = 'prod'\n[profiles.prod]\nprotected = true\n")
				run := func(code int, flags ...string) sim.Output { return m.Run(code, slices.Concat(c.args, flags)...) }

				run(0, "--dry-run", "--read-only", "--allow", "spend-delivery").Says("Plan: ", "Nothing was changed")
				if plan := sim.Decode[map[string]any](run(0, "--dry-run", "-o", "json")); plan["dry_run"] != true {
					t.Errorf("the plan is %v", plan)
				}
				run(4).Says("no terminal", "--yes")
				run(4, "--yes", "--confirm", c.challenge, "--read-only").Says("read-only")
				run(4, "--yes").Says("--confirm " + c.challenge)
				run(4, "--yes", "--confirm", "another")
				if now := state(w); now != before {
					t.Fatalf("%s became %s without consent", before, now)
				}
				m.Run(0, "history").Says("no runs yet")

				run(0, "--yes", "--confirm", c.challenge).Says(c.done)
				if state(w) == before {
					t.Error("nothing has changed")
				}
				runs := sim.Decode[[]struct{ Run, Action, State string }](m.Run(0, "history", "-o", "json"))
				if len(runs) != 1 || runs[0].Action != c.args[0] || runs[0].State != "finished" {
					t.Fatalf("the history is %+v", runs)
				}
				m.Run(0, "history", runs[0].Run).Says("## Run "+runs[0].Run, "| | |\n| --- | --- |\n| State | finished |")
			})
		})
	}
}

func TestNoChangeIsMadeWithoutAJournal(t *testing.T) {
	for _, args := range [][]string{{"discard", dlq, "--all"}, {"protect", dlq}, {"publish", "--to-queue", target, "--body", "x"}} {
		sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
			w.Queue(dlq, "quorum", nil)
			w.Queue(target, "classic", nil)
			w.Publish("", dlq, amqp.Publishing{MessageId: "m0"})
			time.Sleep(10 * time.Second)
			before, command := state(w), w.Machine().Command(append(args, "--yes", "--allow", "spend-delivery")...)
			command.OnDisk = func(op simdisk.Op) error {
				if strings.Contains(op.Path, "/runs/") && op.Kind == simdisk.Write {
					return syscall.ENOSPC
				}
				return nil
			}
			command.Start().Wait().Exits(1).Says("nothing was changed", "no space")
			if now := state(w); now != before {
				t.Errorf("%v: %s became %s", args, before, now)
			}
		})
	}
}

func TestOnlyAnAdvisedCommandIsGivenTheProfile(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		const name = "acemq-tui undo 1"
		w.Queue(dlq, "classic", nil)
		w.Queue(name, "classic", amqp.Table{"x-max-length": 1})
		w.Publish("", dlq, amqp.Publishing{MessageId: "m0"}, amqp.Publishing{MessageId: "m1"})
		m := w.Machine()
		m.Configure(fmt.Sprintf("[profiles.prod]\nurl = %q\nmanagement_url = %q\n", w.URL(), w.ManagementURL()))
		m.Run(3, "replay", dlq, "--all", "--to-queue", name, "--yes", "--profile", "prod").Says(`queue "`+name+`"`, "acemq-tui --profile prod resume ")
	})
}
