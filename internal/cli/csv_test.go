package cli_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestEveryResultCanBeCSV(t *testing.T) {
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(dlq, "quorum", nil)
		w.Queue(target, "classic", nil)
		w.Publish("", dlq, amqp.Publishing{
			MessageId: "@m0", Headers: amqp.Table{"x-error": `=HYPERLINK("x")`},
			Body: []byte(`{"password":"hunter2hunter2","sum":" +1+1","debt":-5,"note":"a,\"b\"\u001b[2J"}`),
		})
		time.Sleep(10 * time.Second) // The statistics have the queues by then.
		m := w.Machine()
		for _, c := range []struct {
			code         int
			args         string
			column, want string
		}{
			{0, "peek " + dlq, "error", `'=HYPERLINK("x")`},
			{0, "peek " + dlq + " --columns body.sum", "body.sum", "' +1+1"},
			{0, "peek " + dlq + " --columns body.note,body.password,body.debt", "body.debt", "-5"},
			{0, "find m0", "message_id", "'@m0"},
			{0, "groups " + dlq, "count", "1"},
			{0, "queues", "name", dlq},
			{0, "protect --dry-run " + dlq, "queue", dlq},
			{0, "replay " + dlq + " --all --to-queue " + target + " --yes", "moved", "1"},
			{0, "history", "action", "replay"},
			{3, "verify", "sent", "1"},
		} {
			out := m.Run(c.code, append(strings.Fields(c.args), "-o", "csv")...)
			rows, err := csv.NewReader(strings.NewReader(out.Stdout)).ReadAll()
			if err != nil || len(rows) != 2 || strings.Contains(out.Stdout, "hunter2") || strings.Contains(out.Stdout, "\x1b") {
				t.Fatalf("%v: %s", err, out)
			}
			if i := slices.Index(rows[0], c.column); i < 0 || rows[1][i] != c.want {
				t.Errorf("%s is not %s: %s", c.column, c.want, out)
			}
		}
		if out := m.Run(0, "peek", dlq, "--columns", "size", "-o", "csv"); out.Stdout != "id,size\n" {
			t.Errorf("an empty list should have its header: %s", out)
		}
	})
}
