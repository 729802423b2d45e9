package views

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const dlq = "orders.dlq"

// failIn declares a queue and its dead-letter queue, which gets two messages that failed there.
func failIn(w *sim.World, origin string, originArguments amqp.Table) {
	w.Queue(origin, "classic", originArguments)
	w.Queue(dlq, "classic", nil)
	death := amqp.Table{"count": int64(1), "reason": "rejected", "queue": origin, "time": time.Unix(1.7e9, 0), "exchange": "", "routing-keys": []any{origin}}
	for i := range 2 {
		w.Publish("", dlq, amqp.Publishing{MessageId: fmt.Sprint("m", i), Body: []byte("{}"), Headers: amqp.Table{"x-death": []any{death}}})
	}
}

func holds(t *testing.T, w *sim.World, queue string, ids ...string) {
	t.Helper()
	if got := w.IDs(queue); !slices.Equal(got, ids) {
		t.Fatalf("%s has %v, want %v", queue, got, ids)
	}
}

func TestANameIsNeverTakenForARemedy(t *testing.T) {
	for _, name := range []string{"billing--shared", "add --rotate", "acemq-tui undo 1", "pass --allow loop"} {
		sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
			failIn(w, name, amqp.Table{"x-max-length": 1})
			ui := openUI(t, w.Machine(), dlq).sees("2 held").press("ar")
			ui.sees("1 × "+name, fmt.Sprintf("queue %q", name), "To accept that, press F").hides("--allow full-target")
			ui.press("F").sees("Replay 2 messages", "! full-target").hides("! loop")
		})
	}
}

func TestNoChangeIsAppliedWithoutADeliberateYesAndTheChallenge(t *testing.T) {
	const limited = "limited.dlq"
	for _, c := range []struct {
		open, ready, keys, verb, challenge, done string
		changed                                  func(*sim.World) bool
	}{
		{dlq, "2 held", "ar", "replay", dlq, "2 messages replayed", func(w *sim.World) bool { return len(w.IDs("billing")) > 0 }},
		{"", limited, "/" + limited + "\nU", "protect", limited, "has no delivery limit now", func(w *sim.World) bool {
			var policies []struct{}
			w.API("GET", "policies/"+w.Name, "", &policies)
			return len(policies) > 0
		}},
	} {
		sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
			failIn(w, "billing", nil)
			w.Queue(limited, "quorum", nil)
			time.Sleep(10 * time.Second) // The statistics have it by then.
			m := w.Machine()
			m.Configure("default_profile = 'prod'\n[profiles.prod]\nprotected = true\n")
			ui := openUI(t, m, c.open).sees(c.ready).press(c.keys).press("y").sees("Not now")
			ui.agrees(c.verb).sees("type: " + c.challenge).press("\n").sees("that is not")
			if c.changed(w) {
				t.Fatalf("%s was applied before its challenge was met", c.verb)
			}
			if ui.press(c.challenge + "\n").sees(c.done); !c.changed(w) {
				t.Errorf("%s has changed nothing", c.verb)
			}
			m.Run(0, "history").Says(c.verb, "finished")
		})
	}
}

func TestAReadOnlyProfileShowsAPlanAndRunsNone(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failIn(w, "billing", nil)
		m := w.Machine()
		m.Env["ACEMQ_READ_ONLY"] = "1"
		ui := openUI(t, m, dlq).sees("2 held").press("ar").sees("Replay 2 messages", "can be seen and copied, not run")
		time.Sleep(pauseAfterStray)
		ui.press("y").sees("Not now: this profile is read-only")
		holds(t, w, "billing")
	})
}

func TestAHazardThatAJournalHasKeptIsAcceptedFromTheHistory(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failIn(w, "billing--shared", amqp.Table{"x-max-length": 1})
		m := w.Machine()
		m.Run(3, "replay", dlq, "--all", "--yes").Says("pass --allow full-target")
		ui := openUI(t, m, "").press("H").sees("unfinished").press("r").sees("Resume the replay", `"billing--shared"`, "To accept that, press F")
		ui.press("F").sees("! full-target", "To accept that, press y").agrees("resume").sees("2 messages replayed")
		holds(t, w, dlq)
		ui.press("i").sees("Sent to billing--shared: 2")
	})
}

func TestAnAbandonedRunMovesNothingMore(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failIn(w, "billing", amqp.Table{"x-max-length": 1})
		m := w.Machine()
		m.Run(3, "replay", dlq, "--all", "--yes")
		openUI(t, m, "").press("H").sees("unfinished").press("A").sees("Abandon the replay").agrees("abandon").sees("abandoned")
		holds(t, w, dlq, "m1")
	})
}

func TestANoteOnThePlanIsInTheReceipt(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failIn(w, "billing", nil)
		ui := openUI(t, w.Machine(), dlq).sees("2 held").press("ar").sees("Replay 2 messages").press("N").sees("Why, for whoever").press("INC-412 fixed\n")
		ui.sees("Why", "INC-412 fixed", "--note 'INC-412 fixed'").agrees("replay").sees("2 messages replayed").press("i").sees("Note", "INC-412 fixed")
	})
}
