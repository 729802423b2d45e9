package integration

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// withEmptyFolder is the same operator on a machine that remembers nothing.
func (s *shop) withEmptyFolder() *operator { return s.with("XDG_STATE_HOME=" + s.tb.TempDir()) }

// droppingStamps fails each message by publishing it afresh, so that only a watcher's memory can count its tries.
func droppingStamps(ch *amqp.Channel, d amqp.Delivery) {
	handOn(ch, d, dlq, amqp.Publishing{MessageId: d.MessageId, Body: d.Body, Headers: amqp.Table{"x-error": "timed out", "x-original-queue": billing}})
}

func TestWatchersWithNoDiskRepeatNoAlertAndNoRetry(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const count = 5
		hook := newReceiver(t, nil)
		s.run(0, "team", "init", "--yes")
		s.write(rulesFile, briskly+strings.Replace(retrying(`"0s", "0s"`), `"park"`, `"leave"`, 1)+hook.on("new-cause"))
		consumer := s.serve(billing, droppingStamps)
		first, second := s.withEmptyFolder().watching(), s.withEmptyFolder().watching()
		s.Publish("events", keys[billing], orders(0, count)...)
		brokertest.Eventually(t, "all have had their tries", func() bool { return consumer.total() >= 3*count })
		hook.gets(t, 1)
		for _, d := range []*daemon{first, second} {
			d.passes(3)
		}
		first.stop()
		second.stop()

		s.AwaitDepth(dlq, count)
		s.withEmptyFolder().passOnce(0, "transient leave 5", "--dry-run")
		s.withEmptyFolder().passOnce(0, "transient leave 5")
		consumer.triedEach(t, count, 3)
		hook.gets(t, 1)

		s.purge(dlq)
		s.awaitStatistic("messages", 0)
		s.withEmptyFolder().passOnce(0, "")
		hook.resolves(t, "timed out")
	})
}

func TestAWatcherWithNoDiskClosesTheRunOfOneThatWasKilled(t *testing.T) {
	s := oneShop(t, "classic")
	const count = 60
	s.run(0, "team", "init", "--yes")
	s.fail(billing, orders(0, count)...)
	s.write(rulesFile, briskly+retrying(`"0s"`, "rate = 10"))
	d := s.withEmptyFolder().watching()
	brokertest.Eventually(t, "the run is in the record", func() bool { return s.Depth(billing) > 5 && len(s.watchReceipts()) == 2 })
	d.kill()

	s.write(rulesFile, briskly+strings.Replace(retrying(`"0s"`), "transient", "renamed", 1))
	d = s.withEmptyFolder().watching()
	d.logs("an interrupted run is closed")
	brokertest.Eventually(t, "all have moved", func() bool { return s.Depth(billing) >= count && s.Depth(dlq) == 0 })
	d.passes(2)
	d.stop()
	inDoubt := 0
	for _, r := range s.watchReceipts() {
		inDoubt += r.InDoubt
	}
	if arrived := s.Depth(billing); arrived > count+inDoubt {
		t.Errorf("%d have arrived, and %d are in doubt", arrived, inDoubt)
	}
}
