package views

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestTheOverviewHasFailuresFirstAndOnce(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failOrders(w, "quorum")
		for _, service := range []string{"mail", "stock"} {
			w.Queue(service, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq})
		}
		m := w.Machine()
		ui := openUI(t, m, "").sees("6 failed", "stock work")
		rows := strings.Split(ui.screen(), "\n")[3:]
		list := strings.Join(rows[:6], "\n")
		if !strings.Contains(rows[0], "›"+dlq) || strings.Count(list, dlq) != 1 || strings.Contains(list, "?") {
			t.Fatalf("the overview is\n%s", ui.screen())
		}

		// The age of a quorum queue's messages is known from a look, until a run takes any.
		ui.sees("open it for its age")
		m.Run(0, "groups", dlq)
		ui.sees("DLQ 6 ~3h")
		m.Run(0, "discard", dlq, "--limit", "1", "--yes")
		ui.sees("open it for its age").hides("~3h")
	})
}
