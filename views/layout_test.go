package views

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// failOrders puts six orders into a new dead-letter queue, three hours ago. Two are in GBP, and their amounts fall.
func failOrders(w *sim.World, queueType string) {
	w.Queue("billing", "classic", nil)
	w.Queue(dlq, queueType, nil)
	death := amqp.Table{"count": int64(1), "reason": "rejected", "queue": "billing", "time": time.Now().Add(-3 * time.Hour), "exchange": "", "routing-keys": []any{"billing"}}
	for n := range 6 {
		w.Publish("", dlq, amqp.Publishing{
			MessageId: fmt.Sprintf("%08d-aaaa-4bbb-8ccc-0123456789ab", n), ContentType: "application/json",
			Headers: amqp.Table{"x-death": []any{death}, "x-exception-message": fmt.Sprintf("no stock for order A-10%d", n)},
			Body: fmt.Appendf(nil, `{"amount":%d,"orderNo":"A-10%d","currency":%q,"holder":"Ines Varga","password":"hunter2-xyz"}`,
				12-n, n, []string{"GBP", "EUR", "EUR"}[n%3]),
		})
	}
}

// again leaves the queue, whatever narrows its list, and opens it in a new UI on the same machine.
func (ui *terminal) again(m *sim.Machine) *terminal {
	ui.t.Helper()
	ui.end()
	return openUI(ui.t, m, dlq).sees("6 held")
}

func TestAListNamesItsMessagesAndWritesAnErrorOnce(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failOrders(w, "classic")
		ui := openUI(t, w.Machine(), dlq).sees("AGE orderNo", "A-100 no stock for order A-100", `A-101 └ {"amount":11`)
		ui.hides("no stock for order A-101")
	})
}

func TestASortChangesTheListAndNotTheReplay(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failOrders(w, "classic")
		inQueue := w.IDs(dlq)
		ui := openUI(t, w.Machine(), dlq).sees("6 held", "orderNo").press("Cbody.amount\n").sees("›", "3h 12")
		ui.press("o\n").sees("↑ body.amount", "› 3h 7 ")
		ui.press("o\n").sees("↓ body.amount", "› 3h 12 ")
		ui.press("o\n").sees("› 3h 7 ").press(" v").sees("2 marked").press("r").agrees("replay").sees("Done: 2 messages")
		holds(t, w, "billing", inQueue[4:]...)
	})
}

func TestALayoutIsRememberedAndItsFilterAnnounced(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failOrders(w, "classic")
		m := w.Machine()
		ui := openUI(t, m, dlq).sees("6 held", "orderNo").press("Cbody.amount\no\n").sees("↑ body.amount")
		ui.press("/body.currency == ").sees(`"EUR" (4) "GBP" (2)`).press("g\t").sees("2 of 6 match").press("\n").hides("last visit")

		ui = ui.again(m).sees(`! Your last visit's filter hides 4; Esc clears it: body.currency == "GBP"`, "↑ body.amount", "› 3h 9 ")
		ui.press("ad").sees("Discard 2 messages", "only those that match the filter from your last visit")
		ui.press("\x1b\x1b\x1b").sees("of 6 ─").hides("last visit")

		ui = ui.again(m).sees("↑ body.amount", "1 of 6 ─")
		ui.hides("last visit")
	})
}

func TestNothingMaskedIsOfferedOrRemembered(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failOrders(w, "classic")
		m := w.Machine()
		m.Configure(fmt.Sprintf("default_profile = 'p'\n[profiles.p]\nurl = %q\nmanagement_url = %q\nmask_body = ['holder']\n", w.URL(), w.ManagementURL()))
		ui := openUI(t, m, dlq).sees("6 held", "orderNo")
		for _, query := range []string{"hunter2-xyz", "varga", `body.holder != "Olga"`, `text contains "hunter2-xyz"`} {
			ui.press("/" + query).sees("6 of 6 match").press("\n")
			ui = ui.again(m).sees("orderNo")
			ui.hides("last visit")
		}
		ui.press(`Cbody.password == "hunter2-xyz"` + "\n/body.holder == ")
		for ui.step(); ui.session.stack[1].(*triage).list.tallies.counted["body.holder"] == nil; {
			ui.step()
		}
		ui.hides("Varga")
		ui.end()

		folder := filepath.Join(sim.StateFolder, "cache")
		files, _ := m.Disk.Start().ReadDir(folder)
		var stored string
		for _, file := range files {
			content, _ := m.ReadFile(filepath.Join(folder, file.Name()))
			stored += strings.ToLower(string(content))
		}
		if !strings.Contains(stored, "gbp") || strings.Contains(stored, "hunter2") || strings.Contains(stored, "varga") || strings.Contains(stored, "olga") {
			t.Errorf("the cache has %s", stored)
		}
	})
}
