package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// rejections counts those of a delivery's deaths.
func rejections(d amqp.Delivery) (n int64) {
	deaths, _ := d.Headers["x-death"].([]any)
	for _, death := range deaths {
		if entry := death.(amqp.Table); entry["reason"] == "rejected" {
			n += entry["count"].(int64)
		}
	}
	return n
}

func TestABackOffRunsFromTheLastOfSeveralDeaths(t *testing.T) {
	s := oneShop(t, "classic")
	const backoff = 2 * time.Second
	s.Queue("mail", "classic", into("mail.wait"))
	s.Queue("mail.wait", "classic", into("mail", "x-message-ttl", 1000))
	s.write(rulesFile, briskly+retrying(`"2s"`))
	consumer := s.serve("mail", func(ch *amqp.Channel, d amqp.Delivery) {
		switch {
		case d.Headers["acemq-replay-count"] != nil:
			_ = d.Ack(false)
		case rejections(d) < 3:
			_ = d.Reject(false)
		default:
			handOn(ch, d, dlq, amqp.Publishing{MessageId: d.MessageId, Headers: d.Headers})
		}
	})
	d := s.watching()
	s.Publish("", "mail", orders(0, 1)...)
	brokertest.Eventually(t, "it is replayed", func() bool { return consumer.total() == 5 })
	d.stop()
	if tries := consumer.log()["m0"]; tries[4].Sub(tries[3]) < backoff {
		t.Errorf("the replay came %s after the consumer gave up", tries[4].Sub(tries[3]))
	}
}

func TestWatchSeesMessagesThatCircleAtOneDepth(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue("mail", "classic", into("mail.dlq"))
	s.Queue("mail.dlq", "classic", into("mail", "x-message-ttl", 1000))
	s.write(rulesFile, briskly+ruleFor("enough", "attempts >= 4", "park"))
	consumer := s.serve("mail", rejecting)
	s.Publish("", "mail", orders(0, 1)...)
	d := s.watching()
	brokertest.Eventually(t, "it is parked", func() bool {
		if consumer.total() > 6 {
			t.Fatalf("it has had %d attempts", consumer.total())
		}
		return d.metrics()[`acemq_actions_total{action="park",rule="enough"}`] == 1
	})
	d.stop()
}

func TestAnUndoOutlastsARotationAndItsJournal(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+ruleFor("junk", "body.n < 2", "discard"))
	s.fail(billing, orders(0, 3)...)
	s.passOnce(0, "junk discard 2; leave 1")
	s.change(0, "undo", s.watchReceipts()[0].Run)
	s.change(0, "discard", dlq, "--where", "body.n == 9", "--rotate")
	s.run(0, "groups", dlq, "--rotate", "--max-held", "1")
	if err := os.RemoveAll(filepath.Join(s.home, "state")); err != nil {
		t.Fatal(err)
	}
	s.passOnce(0, "junk leave 2; leave 1").Says("an undo has put it back")
}

func TestAWithdrawnRuleBeginsNoFurtherRun(t *testing.T) {
	s := oneShop(t, "classic")
	const origins = 8
	for i := range origins {
		name := fmt.Sprint("service", i)
		s.Queue(name, "classic", into(dlq))
		s.Publish("", name, orders(0, 3)...)
		s.Reject(name, 3)
		s.serve(name, accepting)
	}
	s.AwaitDepth(dlq, 3*origins)
	s.write(rulesFile, briskly+retrying(`"0s"`, "canary = 1", `canary_wait = "2s"`))
	d := s.watching()
	s.tail().await(t, "a run has begun", func() bool { return len(s.watchReceipts()) > 0 })
	s.write(rulesFile, briskly+ruleFor("nothing", "size > 0", "leave"))
	_ = d.Process.Signal(syscall.SIGHUP)
	d.logs("rules reloaded")
	d.passes(2)
	d.shows(`acemq_passes_total{outcome="failed"}`, 0)
	d.stop()
	if runs := s.watchReceipts(); len(runs) > 2 || s.Depth(dlq) < 3*(origins-2) {
		t.Errorf("%d messages are left after %+v", s.Depth(dlq), runs)
	}
}

func TestOnePassSaysThatItCoveredNothing(t *testing.T) {
	eachWatchedShop(t, func(_ *testing.T, s *shop) {
		s.write(rulesFile, briskly+strings.Replace(retrying(`"0s"`), "*.dlq", "*.dlx", 1))
		s.passOnce(1, "").Says("*.dlx", "reaches no queue")

		s.write(rulesFile, briskly+retrying(`"0s"`))
		s.fail(billing, orders(0, 2)...)
		s.Hold(s.Channel(), dlq, 2)
		s.passOnce(3, "").Says("another client holds")
	})
}

func TestARuleCanAcceptADeliveryLimit(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 3)...)
		s.write(rulesFile, briskly+ruleFor("first", "body.n == 0", "discard"))
		ordinary := s.as(".*", ".*", ".*")
		ordinary.passOnce(3, "").Says("--allow spend-delivery", "allow = ['spend-delivery']").Hides("acemq-tui protect")
		ordinary.passOnce(0, "first discard 1; leave 2", "--spend-delivery")
		s.write(rulesFile, briskly+ruleFor("second", "body.n == 1", "discard")+"allow = ['spend-delivery']\n")
		s.passOnce(0, "second discard 1; leave 1")
		s.write(rulesFile, briskly+ruleFor("third", "body.n == 2", "discard")+"allow = ['spend-delivry']\n")
		s.run(2, "watch", rulesFile, "--once", "--yes").Says("line 8", "did you mean spend-delivery?")
		s.holds(dlq, []string{"m2"})
	})
}

func TestWatchAlertsWhenAProtectionLapses(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		policy := "policies/" + s.Name + "/"
		const short = `{"pattern":"dlq$","apply-to":"queues","definition":{"message-ttl":600000}}`
		s.API("PUT", policy+"short", short, nil)
		s.run(0, "protect", dlq, "--yes")
		hook := newReceiver(t, nil)
		s.write(rulesFile, briskly+hook.on("deeper-than", "count = 100"))
		d := s.watching()
		d.passes(2)
		lapsed := func(kind string) string {
			return fmt.Sprintf(`acemq_protection_lapsed{kind=%q,queue=%q,vhost=%q}`, kind, dlq, s.Name)
		}
		s.API("DELETE", policy+"short", "", nil)
		d.shows(lapsed("stale"), 1)
		if a := hook.gets(t, 1)[0]; a.Event != "unprotected" || !strings.Contains(a.Text, "out of date") {
			t.Errorf("the alert is %s", a.body)
		}
		s.API("PUT", policy+"short", short, nil)
		brokertest.Eventually(t, "it is mended", func() bool { return d.metrics()[lapsed("stale")] == 0 })
		d.passes(2)
		d.stop()

		// A policy that is deleted leaves no trace on the broker, and the watcher has been away.
		s.API("DELETE", policy+"acemq-protect-"+dlq, "", nil)
		d = s.watching()
		if a := hook.gets(t, 2)[1]; !strings.Contains(a.Text, "undone") {
			t.Errorf("the alert is %s", a.body)
		}
		d.stop()
	})
}
