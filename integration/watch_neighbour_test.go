package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestWatchTakesAQueueOnlyWhenItHasChangedOrSomethingIsDue(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+
		strings.Replace(ruleFor("stale", `age > "3s"`, "discard"), "*.dlq", "new.*", 1)+retrying(`"1h"`, "where = 'body.n < 2'"))
	s.fail(billing, orders(0, 4)...)
	s.awaitStatistic("message_bytes", 4*len(orders(0, 1)[0].Body)) // A size that changes is a reason to look.
	d := s.watching()
	d.shows("acemq_looks_total", 1)
	d.passes(10)
	d.shows("acemq_looks_total", 1)
	if got := messageIDs(s.read("peek", dlq)); len(got) != 4 {
		t.Errorf("an operator sees %v", got)
	}
	s.run(0, "history").Says("no runs yet")

	// One look finds the arrival in a new queue, and another is due when it comes of age.
	s.Queue("new.dlq", "classic", nil)
	s.Publish("", "new.dlq", amqp.Publishing{Headers: amqp.Table{"x-error": "late", "x-failed-at": time.Now().UnixMilli()}})
	d.shows(`acemq_actions_total{action="discard",rule="stale"}`, 1)
	d.stop()
	s.holds(dlq, ids(4))
}

func TestWatchSkipsAQueueWithADeliveryLimitUntilItIsProtected(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.write(rulesFile, briskly+ruleFor("first", "body.n == 0", "discard"))
		s.Publish("", dlq, orders(0, 3)...) // From 4.3, a dead letter would arrive with a delivery spent.
		s.passOnce(3, "").Says("acemq-tui protect " + dlq)
		d := s.watching()
		d.shows(fmt.Sprintf(`acemq_queue_skipped{queue=%q,reason="delivery_limit",vhost=%q}`, dlq, s.Name), 1)
		d.shows(s.series("acemq_dead_letters"), 3)
		d.passes(25)
		ch := s.Channel()
		if first := s.Hold(ch, dlq, 3)[0]; first.Redelivered {
			s.tb.Errorf("a delivery was spent: %v", first.Headers)
		}
		_ = ch.Close()

		s.run(0, "protect", dlq, "--yes")
		d.shows(`acemq_actions_total{action="discard",rule="first"}`, 1)
		if log := d.stop().Stderr; strings.Count(log, "acemq-tui protect") != 1 {
			s.tb.Errorf("want the advice once: %s", log)
		}
		s.holds(dlq, ids(3)[1:])
	})
}

func TestWatchOnceSaysWhatItCouldNotDo(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+retrying(`"0s"`))
	s.passOnce(0, "")
	s.Publish("", dlq, orders(0, 2)...) // They do not say where they failed.
	s.passOnce(3, "transient stay 2")
	s.passOnce(0, "transient stay 2", "--dry-run")

	ch := s.Channel()
	s.Hold(ch, dlq, 2)
	s.awaitStatistic("messages_unacknowledged", 2)
	s.passOnce(3, "").Says("another client holds")
	_ = ch.Close()
	s.holds(dlq, ids(2))

	s.Queue("full", "classic", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	s.write(rulesFile, briskly+retrying(`"0s"`, `to_queue = "full"`, "force = true"))
	s.fail(billing, orders(0, 2)...)
	s.passOnce(3, "transient stay 2")
	s.run(0, "history").Says("no runs yet")

	s.write(rulesFile, briskly+ruleFor("second", "body.n == 1", "discard"))
	s.passOnce(3, "leave 1", "--max-held", "1").Says("--max-held")
	newOperator(t, nil).run(2, "watch", filepath.Join(s.home, rulesFile), "--once", "--yes").Says("name each queue in full")
	s.with("ACEMQ_URL=amqp://guest:guest@"+hangingUp(t)+"/").run(1, "watch", rulesFile, "--once", "--yes")
	s.with("ACEMQ_URL="+strings.Replace(s.URL(), ":guest@", ":wrong@", 1)).run(1, "watch", rulesFile, "--yes").Hides("wrong@")
	s.holds(dlq, ids(2))
}

func TestWatchNeedsConsentAndKeepsToTheProfile(t *testing.T) {
	s := oneShop(t, "classic")
	s.fail(billing, orders(0, 4)...)
	s.write(rulesFile, briskly+ruleFor("junk", "body.n == 0", "discard"))
	s.run(4, "watch", rulesFile).Says("--yes")
	s.run(4, "watch", rulesFile, "--yes", "--read-only").Says("read-only", "junk")
	s.passOnce(0, "junk discard 1; leave 3", "--dry-run", "--read-only")
	s.write("monitor.toml", briskly)
	s.run(0, "watch", "monitor.toml", "--once", "--read-only")
	s.ui("watch", rulesFile, "--once").sees("discard", "Apply these rules?").press("n", enter).exits(1)
	s.AwaitDepth(dlq, 4)

	s.configure("default_profile = \"prod\"\n[profiles.prod]\nprotected = true\n" + fmt.Sprintf("url = %q\nmanagement_url = %q\n", s.URL(), s.ManagementURL()))
	protected := s.with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=", "ACEMQ_STREAM_ADDRESS=")
	protected.run(4, "watch", rulesFile, "--yes").Says("--confirm junk")
	d := protected.watching("--confirm", "junk")
	d.shows(`acemq_actions_total{action="discard",rule="junk"}`, 1)
	s.write(rulesFile, briskly+ruleFor("everything", "size > 0", "discard"))
	_ = d.Process.Signal(syscall.SIGHUP)
	d.logs("--confirm everything")
	d.passes(2)
	d.stop()
	s.holds(dlq, ids(4)[1:])
}

func TestABadFileOnSIGHUPLeavesTheOldRulesRunning(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+ruleFor("old", "body.n == 0", "discard"))
	d := s.watching()
	s.write(rulesFile, briskly+ruleFor("new", "body.n == 1", "dscard"))
	_ = d.Process.Signal(syscall.SIGHUP)
	d.logs(`line 7: action = \"dscard\" is unknown: did you mean \"discard\"?`)
	d.shows("acemq_reload_failed", 1)
	s.Publish("", dlq, orders(0, 3)...)
	d.shows(`acemq_actions_total{action="discard",rule="old"}`, 1)

	s.write(rulesFile, briskly+ruleFor("new", "body.n == 1", "discard"))
	_ = d.Process.Signal(syscall.SIGHUP)
	d.shows(`acemq_actions_total{action="discard",rule="new"}`, 1)
	d.shows("acemq_reload_failed", 0)
	if _, kept := d.metrics()[`acemq_actions_total{action="discard",rule="old"}`]; kept {
		t.Error("a rule that is gone still has a series")
	}
	d.stop()
	s.holds(dlq, []string{"m2"})
}

func TestWatchOutlivesItsConnections(t *testing.T) {
	s := oneShop(t, "classic")
	o, relay := s.relayed()
	neverRecovers(s, 400, "rate = 800", []*operator{o}, func(watchers []*daemon) []*daemon {
		j := o.tail()
		j.await(t, "a run is under way", func() bool { return len(j.settled) > 100 })
		relay.cut(holdLine)
		relay.cut(controlLine)
		return watchers
	})

	d := o.watching()
	brokertest.Eventually(t, "it is healthy", func() bool { return d.health() == http.StatusOK })
	relay.close()
	brokertest.Eventually(t, "it is unhealthy", func() bool { return d.health() == http.StatusServiceUnavailable })
	d.stop().Says("the pass failed")
}

func TestWatchKeepsTheNewestReceiptsOfPlainReplays(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+"keep_receipts = 2\n"+ruleFor("junk", "body.n == 0", "discard")+retrying(`"0s"`))
	for n := range 5 {
		s.fail(billing, orders(n, 1)...)
		s.run(0, "watch", rulesFile, "--once", "--yes")
		s.Drain(billing)
	}
	runs := s.watchReceipts()
	locks, _ := filepath.Glob(filepath.Join(s.home, "state", "acemq-tui", "locks", "run-*"))
	if len(runs) != 3 || runs[2].Action != "discard" || len(locks) != 3 {
		t.Errorf("the history has %+v, with %d locks", runs, len(locks))
	}
}

func TestWatchCoversSeveralVhostsAndNamedQueuesWithoutTheAPI(t *testing.T) {
	s := oneShop(t, "classic")
	other := newShop(t, s.NewVhost(t), "classic", nil)
	s.fail(billing, orders(0, 2)...)
	other.fail(billing, orders(0, 3)...)
	s.write(rulesFile, briskly+ruleFor("junk", "body.n == 0", "discard"))
	s.run(0, "watch", rulesFile, "--once", "--yes", "--vhost", s.Name, "--vhost", other.Name).Says(dlq + " in " + other.Name)
	other.holds(dlq, ids(3)[1:])

	s.write(rulesFile, strings.Replace(briskly+ruleFor("junk", "body.n == 1", "discard"), "*.dlq", dlq, 1))
	blind := s.with("ACEMQ_MANAGEMENT_URL=none")
	blind.passOnce(3, "").Says("--assume")
	blind.passOnce(3, "", "--assume", "quorum:20").Says("protect")
	blind.passOnce(0, "junk discard 1", "--assume", "classic")
}

func TestRulesAreTriedOnAnArchiveWithoutABroker(t *testing.T) {
	s := oneShop(t, "classic")
	s.twoCauses()
	s.run(0, "export", dlq, "--out", "incident.jsonl")
	o, archive := newOperator(t, nil), filepath.Join(s.home, "incident.jsonl")
	o.write(rulesFile, briskly+
		ruleFor("broken", "body.n == 100", "replay")+"set = [\"nothing.here=1\"]\n"+
		strings.Replace(ruleFor("elsewhere", "size > 0", "discard"), "*.dlq", "payments.*", 1)+
		retrying(`"1h"`, `where = 'error contains "timed out"'`)+ruleFor("carrier", "body.n < 30", "park")+
		"[[alerts]]\non = \"new-cause\"\nwebhook_env = \"NOT_SET_IN_CI\"\n")
	o.passOnce(0, "broken stay 1; transient wait 199; carrier park 30; leave 70", "--dry-run", "--file", archive)
	o.run(0, "watch", rulesFile, "--dry-run", "--file", archive).Says("the first is due at", "30 messages would move", "elsewhere")
	o.run(2, "watch", rulesFile, "--file", archive, "--yes").Says("--dry-run")
	if _, err := os.Stat(filepath.Join(o.home, "state")); err == nil {
		t.Error("a dry run has written to the state folder")
	}
	s.run(2, "watch", filepath.Join(o.home, rulesFile), "--yes").Says("line 28", "NOT_SET_IN_CI")
	o.write(rulesFile, briskly+"[[rules]]\nname = \"x\"\nqueue = [\"a\"]\n")
	o.run(2, "watch", rulesFile, "--dry-run", "--file", archive).Says(`rules.toml, line 5: unknown key "queue": did you mean "queues"?`)
}

func TestUIShowsTheRuleForACause(t *testing.T) {
	s := onOneNode(t, nil)
	s.twoCauses()
	ui := s.triage().press("W").sees("choose a cause first").press(tab, "W").sees("[[rules]]", "gateway timed out").press("C")
	rule := ui.copied()
	ui.press(ctrlC).exits(0)
	s.write(rulesFile, briskly+rule)
	report := sim.Decode[passReport](s.run(0, "watch", rulesFile, "--dry-run", "-o", "json"))
	if got := report.summary(); !strings.HasPrefix(got, "gateway-timed-out-") || !strings.HasSuffix(got, " wait 200; leave 100") {
		t.Errorf("the rule decides %q:\n%s", got, rule)
	}
}

func TestAQueueThatTheRulesNameMustExist(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+strings.Replace(retrying(`"0s"`), "*.dlq", "order.dlq", 1))
	s.passOnce(1, "").Says("order.dlq", "check the name")
	d := s.watching()
	const missing = `acemq_queue_skipped{queue="order.dlq",reason="missing",vhost=""}`
	d.shows(missing, 1)
	s.Queue("order.dlq", "classic", nil)
	brokertest.Eventually(t, "the queue is no longer missing", func() bool { return d.metrics()[missing] == 0 })
	d.stop()
	s.passOnce(0, "")
}

func TestStuckMessagesMoveOnceTheirTargetIsDeclared(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, "version = 1\ninterval = \"1s\"\n"+ruleFor("later", "size > 0", "park")+`park_queue = "later"`)
	s.fail(billing, orders(0, 2)...)
	d := s.watching()
	d.shows(s.series("acemq_stuck_dead_letters"), 2)
	s.Queue("later", "classic", nil)
	d.passes(3) // Without a change in the vhost, they would wait for ten.
	if moved := d.metrics()[`acemq_actions_total{action="park",rule="later"}`]; moved != 2 {
		t.Errorf("%.0f are parked", moved)
	}
	d.stop()
}

func TestAMonitorLeavesAnotherWatchersPausesAndRunsAlone(t *testing.T) {
	s := oneShop(t, "classic")
	s.write("monitor.toml", briskly+newReceiver(t, nil).on("older-than", `age = "1d"`))
	s.write(rulesFile, "version = 1\ninterval = \"1h\"\n"+retrying(`"0s"`, "canary = 1", `canary_wait = "100ms"`))
	s.fail(billing, orders(0, 100)...)
	s.passOnce(3, "transient replay 1; transient stay 99")
	s.run(0, "watch", "monitor.toml", "--once")
	s.passOnce(3, "transient stay 99").Says("the rule is paused")

	s.write(rulesFile, briskly+ruleFor("junk", "size > 0", "discard")+"rate = 5\n")
	j := s.tail()
	earlier := len(j.intended)
	d := s.watching()
	j.await(t, "the watcher is in a run", func() bool { return len(j.intended) > earlier+2 })
	d.kill()
	s.start("watch", "monitor.toml", "--once", "--read-only").wait().Hides("an interrupted run is closed")
	if last := s.watchReceipts()[0]; last.State != "unfinished" {
		t.Errorf("the run is %+v", last)
	}
}
