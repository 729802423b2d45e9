package app

import (
	"context"
	"errors"
	"os"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/replay"
)

const depth = 300

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachApp runs a test on every node, with a quorum queue "dlq" of numbered messages.
func eachApp(t *testing.T, arguments amqp.Table, test func(v *brokertest.Vhost, a *App)) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, node := range brokertest.Nodes(t) {
		v := node.NewVhost(t)
		v.Queue("dlq", "quorum", arguments)
		messages := make([]amqp.Publishing, depth)
		for i := range messages {
			messages[i].MessageId = strconv.Itoa(i)
		}
		v.Publish("", "dlq", messages...)
		a, err := New(Options{Dial: broker.DialTCP, Overrides: config.Overrides{Env: os.Getenv, URLs: []string{v.URL()}, ManagementURL: v.ManagementURL()}})
		must(t, err)
		t.Cleanup(a.Close)
		test(v, a)
	}
}

func TestALookStoppedBeforeItsFirstMessageKeepsTheOrder(t *testing.T) {
	eachApp(t, nil, func(v *brokertest.Vhost, a *App) {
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
		v.AwaitDepth("dlq", depth)
		for i, d := range v.Drain("dlq") {
			if d.MessageId != strconv.Itoa(i) {
				t.Fatalf("on %s, message %s is at %d", v.Version, d.MessageId, i)
			}
		}
	})
}

// Each of these ends in another way. TestMain then finds any goroutine that has outlived its lease or run.
func TestLeasesAndRunsEndCleanly(t *testing.T) {
	t.Setenv("ACEMQ_IDLE_RELEASE", "300ms")
	eachApp(t, amqp.Table{"x-delivery-limit": 3}, func(v *brokertest.Vhost, a *App) {
		v.Queue("target", "classic", nil)
		idle, err := a.Open(t.Context(), Source{Name: "dlq"})
		must(t, err)
		must(t, idle.Take(t.Context()))
		brokertest.Eventually(t, "the idle lease has ended", func() bool { return idle.Status().Reason == hold.Idle })
		must(t, idle.Close())

		if v.AtLeast(4, 3) { // That look has spent no delivery, so another client does.
			ch := v.Channel()
			v.Hold(ch, "dlq", depth)
			must(t, ch.Close())
			v.AwaitDepth("dlq", depth)
		}
		_, renewed, err := a.Groups(t.Context(), Query{Source: Source{Name: "dlq"}}, Comparison{})
		if err != nil || renewed.LooksLeft != 3 || !renewed.AllBack {
			t.Errorf("after a renewal: %+v, %v", renewed, err)
		}

		ctx, stop := context.WithCancel(t.Context())
		slow, err := a.Start(ctx, Request{
			Action: Replay, Source: Source{Name: "dlq"}, Select: replay.Selection{All: true},
			Target: replay.Target{Queue: "target"}, Pace: replay.Pace{Rate: 20},
		})
		must(t, err)
		brokertest.Eventually(t, "it has moved something", func() bool { return slow.Progress().Moved > 0 })
		stop()
		if _, err := slow.Wait(); !errors.Is(err, run.ErrStopped) || slow.Progress().Phase != run.Ended {
			t.Errorf("the run ended with %v, in phase %d", err, slow.Progress().Phase)
		}
		resumed, err := a.Resume(t.Context(), Resumption{Run: slow.ID, Pace: replay.Pace{Rate: 1e6}})
		must(t, err)
		_, err = resumed.Wait()
		must(t, err)
		v.AwaitDepth("target", depth)
	})
}
