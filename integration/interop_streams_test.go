//go:build interop

package integration

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// ledgerArguments run the Node consumer of the stream "ledger" until it has had the body last.
func (w workshop) ledgerArguments(last string) []string {
	return []string{w.sources + "/ledger.js", fmt.Sprint(w.Port + 2), w.Name, last}
}

func (w workshop) node(last string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(w.tb.Context(), 30*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "node", w.ledgerArguments(last)...).CombinedOutput()
}

func (w workshop) nodeReads(want ...string) {
	w.tb.Helper()
	out, err := w.node(want[len(want)-1])
	if err != nil || !slices.Equal(strings.Fields(string(out)), want) {
		w.tb.Fatalf("the Node client read, in place of %v: %v\n%s", want, err, out)
	}
}

func TestInteropNodeStreamClient(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		w := newWorkshop(t, v)
		w.Queue("ledger", "stream", nil)
		publish := func(body string, more ...string) {
			w.run(0, append([]string{"publish", "--to-stream", "ledger", "--body", body, "--yes"}, more...)...).Hides("over AMQP 0-9-1")
		}
		publish("a")
		publish("b", "--set-header", "tenant=7", "--set-header", "x-stream-filter-value=eu", "--set-property", "message_id=b", "--set-property", "app_id=shop",
			"--set-property", "content_type=text/plain", "--set-property", "correlation_id=c", "--set-property", "reply_to=answers")
		incident := superShop{}.tick().Format(time.RFC3339Nano)
		publish("c")
		publish("d")
		w.nodeReads("a", "b", "c", "d")

		rewind := func(code int, when string, more ...string) output {
			return w.run(code, append([]string{"stream", "offsets", "ledger", "--set", "billing=" + when, "--yes"}, more...)...)
		}
		stopped := func() {
			brokertest.Eventually(t, "the consumer has gone", func() bool { return strings.Contains(w.run(0, "stream", "offsets", "ledger").Stdout, " no\n") })
		}
		stopped()
		rewind(0, incident)
		w.nodeReads("c", "d")
		stopped()
		rewind(0, "2")
		w.nodeReads("d")
		stopped()
		rewind(4, "first").Says("--client")
		rewind(0, "first", "--client", "node").Says("makes the node client read offset 0")
		w.nodeReads("b", "c", "d")
		stopped()
		publish("skipped")
		rewind(0, "next")
		publish("e")
		w.nodeReads("e")

		publish("f")
		w.launch("node", append(w.ledgerArguments("f"), "stay")...)
		brokertest.Eventually(t, "the consumer has caught up", func() bool {
			return slices.ContainsFunc(sim.Decode[[]storedOffset](w.run(0, "stream", "offsets", "ledger", "-o", "json")), func(o storedOffset) bool { return o.Lag == 0 })
		})
		w.run(0, "stream", "offsets", "ledger").Says("unknown")
		rewind(4, incident).Says("gives no name")
		w.as(".*", ".*", ".*").run(4, "stream", "offsets", "ledger", "--set", "billing="+incident, "--yes").Says("gives no name")
		if out := w.start("stream", "offsets", "ledger", "--set", "billing="+incident, "--yes", "--allow", "running-consumer").wait(); out.Code == 0 {
			t.Errorf("an offset that was overwritten passed for stored: %s", out)
		}
	})
}

// A copy is named exactly if the client fails on it, so this also fails when a new version of the client makes the guard needless.
func TestInteropTheCopiesThatCrashTheNodeClientAreKnown(t *testing.T) {
	t.Parallel()
	header := func(name string, value any) amqp.Publishing { return amqp.Publishing{Headers: amqp.Table{name: value}} }
	cases := map[string]amqp.Publishing{
		"text":     {Headers: amqp.Table{"a": "é", "b": true, "c": int32(-7), "d": int32(70000), "e": uint8(1), "f": strings.Repeat("a", 4096)}, Priority: 3, Timestamp: time.Now()},
		"x-zero":   {Headers: amqp.Table{"x-a": "", "x-b": false, "x-c": int32(0), "x-d": nil}, Expiration: "600000"},
		"x-death":  header("x-death", []any{amqp.Table{"queue": "a", "reason": "rejected", "count": int64(1), "exchange": "", "routing-keys": []any{"a"}, "time": time.Now()}}),
		"x-table":  header("x-a", amqp.Table{"b": "c"}),
		"empty":    header("a", ""),
		"zero":     header("a", int32(0)),
		"false":    header("a", false),
		"void":     header("a", nil),
		"long":     header("x-a", int64(1)),
		"short":    header("a", int16(1)),
		"fraction": header("a", 1.5),
		"time":     header("a", time.Now()),
		"bytes":    header("a", []byte("abc")),
		"not text": header("a", "\xff\xfe"),
		"nul":      header("a", "a\x00b"),
		"4097":     header("a", strings.Repeat("a", 4097)),
		"uuid":     {MessageId: "urn:uuid:550e8400-e29b-41d4-a716-446655440000"},
	}
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		w := newWorkshop(t, v)
		for name, m := range cases {
			w.Queue("ledger", "stream", nil)
			m.Body = []byte("a")
			w.Publish("", dlq, m)
			out := w.run(0, "park", dlq, "--all", "--to-queue", "ledger", "--yes")
			isNamed := strings.Contains(out.Stderr, "Node client")
			if _, err := w.node("a"); (err != nil) != isNamed || isNamed && (name == "text" || name == "x-zero") {
				t.Errorf("%s: the client ends with %v after %s", name, err, out)
			}
			if _, err := w.Channel().QueueDelete("ledger", false, false, false); err != nil {
				t.Fatal(err)
			}
		}
	})
}
