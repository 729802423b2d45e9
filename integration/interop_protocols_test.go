//go:build interop

package integration

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

const rheaMessages = 4

// rhea starts a producer or a consumer, and returns the function that waits for what it has seen.
func (b bilingual) rhea(action, address string) (wait func() string) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	cmd := exec.CommandContext(ctx, "node", "testdata/interop/native.js", fmt.Sprint(b.Port), b.Name, action, address, fmt.Sprint(rheaMessages))
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	return func() string {
		defer cancel()
		if err := cmd.Wait(); err != nil {
			b.t.Fatalf("rhea could not %s: %v\n%s", action, err, &out)
		}
		return out.String()
	}
}

func TestInteropRhea(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		sent := b.rhea("send", "/exchanges/events/order.placed")()
		if !strings.Contains(sent, "sym:symbol") || strings.Count(sent, "\n") != rheaMessages {
			b.t.Fatalf("rhea has sent:\n%s", sent)
		}
		same := func(after, seen string) {
			b.t.Helper()
			if seen != sent {
				b.t.Errorf("after %s rhea sees:\n%s\nin place of:\n%s", after, seen, sent)
			}
		}
		failAll := func(after string) {
			same(after, b.rhea("reject", "/queues/work")())
			b.AwaitDepth("work.dlq", rheaMessages)
		}
		failAll("the first publish")
		b.change(0, "replay", "work.dlq", "--all")
		failAll("a replay")

		connected := b.rhea("reject", "/queues/work")
		b.awaitConsumer("work")
		newOperator(b.t, b.Vhost).change(0, "replay", "work.dlq", "--all")
		same("a replay to a connected consumer", connected())
		b.AwaitDepth("work.dlq", rheaMessages)

		newOperator(b.t, b.Vhost).run(0, "export", "work.dlq", "--out", b.home+"/saved.jsonl")
		parked, _ := b.change(0, "park", "work.dlq", "--all")
		b.change(0, "undo", parked.Run)
		same("a park and its undo", b.rhea("take", "/queues/work.dlq")())
		b.change(0, "import", "saved.jsonl", "--to-queue", "work")
		same("an export and import", b.rhea("take", "/queues/work")())
	})
}

func (b bilingual) awaitConsumer(queue string) {
	ch := b.Channel()
	defer ch.Close()
	brokertest.Eventually(b.t, "the consumer is there", func() bool {
		q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		return err == nil && q.Consumers > 0
	})
}
