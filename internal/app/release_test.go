package app

import (
	"context"
	"errors"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/brokertest"
	"github.com/acemq/acemq-tui/internal/config"
)

func TestALookStoppedBeforeItsFirstMessageKeepsTheOrder(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, node := range brokertest.Nodes(t) {
		v := node.NewVhost(t)
		v.Queue("dlq", "quorum", nil)
		messages := make([]amqp.Publishing, 300)
		for i := range messages {
			messages[i].MessageId = strconv.Itoa(i)
		}
		v.Publish("", "dlq", messages...)
		a, err := New(Options{Overrides: config.Overrides{URLs: []string{v.URL()}, ManagementURL: v.ManagementURL()}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(a.Close)

		stopped, stop := context.WithCancel(t.Context())
		stop()
		for _, ctx := range []context.Context{t.Context(), stopped} {
			look, err := a.Open(t.Context(), Source{Name: "dlq"})
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(look.Take(ctx), look.Close()); !errors.Is(err, ctx.Err()) {
				t.Fatal(err)
			}
		}
		v.AwaitDepth("dlq", len(messages))
		for i, d := range v.Drain("dlq") {
			if d.MessageId != strconv.Itoa(i) {
				t.Fatalf("on %s, message %s is at %d", node.Version, d.MessageId, i)
			}
		}
	}
}
