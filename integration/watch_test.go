package integration

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestWatchKeepsToTheBackOffAndThenParks(t *testing.T) {
	eachWatchedShop(t, func(t *testing.T, s *shop) {
		const count = 20
		backoff := []time.Duration{time.Second, 3 * time.Second}
		s.write(rulesFile, briskly+retrying(`"1s", "3s"`))
		consumer := s.serve(billing, rejecting)
		d := s.watching()
		s.Publish("events", keys[billing], orders(0, count)...)
		d.shows(`acemq_actions_total{action="park",rule="transient"}`, count)
		d.shows(`acemq_actions_total{action="replay",rule="transient"}`, 2*count)
		d.stop()

		consumer.triedEach(t, count, 1+len(backoff))
		for id, tries := range consumer.log() {
			for i, wait := range backoff {
				// A busy machine makes a replay late, and so does a quorum queue's lag. Nothing may make it early.
				if gap := tries[i+1].Sub(tries[i]); gap < wait || gap > wait+15*time.Second {
					t.Errorf("%s: replay %d came %s after its failure, want %s", id, i+1, gap, wait)
				}
			}
		}
		s.AwaitDepth(parked, count)
		for _, m := range s.Drain(parked) {
			since, _ := time.Parse(time.RFC3339, fmt.Sprint(m.Headers["acemq-failing-since"]))
			if first := consumer.log()[m.MessageId][0]; m.Headers["acemq-replay-count"] != int32(2) || since.Sub(first).Abs() > 2*time.Second {
				t.Fatalf("%s first failed at %s, and is parked with %v", m.MessageId, first, m.Headers)
			}
		}
		s.holds(dlq, nil)
		s.holds(audit, ids(count)) // It has had each original, and no replay.
	})
}

// neverRecovers runs watchers against a consumer that rejects everything. disturb is called once they are
// under way, and returns the watchers that are to finish the work. Every extra try must be listed.
func neverRecovers(s *shop, count int, rate string, hosts []*operator, disturb func([]*daemon) []*daemon) {
	const tries = 3
	s.fail(billing, orders(0, count)...)
	s.Queue(parked, "classic", nil) // Its depth is asked for before a watcher would have made it.
	consumer := s.serve(billing, rejecting)
	var watchers []*daemon
	for _, host := range hosts {
		host.write(rulesFile, briskly+retrying(`"0s", "100ms", "100ms"`, rate))
		watchers = append(watchers, host.watching())
	}
	watchers = disturb(watchers)
	brokertest.Eventually(s.tb, "all are parked", func() bool { return s.Depth(parked) >= count })
	for _, d := range watchers {
		d.passes(5)
		d.shows(s.series("acemq_dead_letters"), 0)
	}
	for _, d := range watchers {
		d.stop()
	}

	doubts := ledger.Ledger{}
	for _, host := range slices.Compact(hosts) {
		for _, r := range host.watchReceipts() {
			if r.State == "unfinished" || r.Moved+r.InDoubt == 0 {
				s.tb.Errorf("the history has %+v", r)
			}
			if r.InDoubt > 0 {
				for _, ref := range sim.Decode[runResult](host.run(0, "history", r.Run, "-o", "json")).InDoubt {
					doubts[ref.MessageID]++
				}
			}
		}
	}
	copies, log, extra := ledger.Of(idsOf(append(s.Drain(parked), s.Drain(dlq)...))), consumer.log(), 0
	for _, id := range ids(count) {
		// A duplicate carries the count of its original, so it has at most the tries that that had left.
		if got, most := len(log[id]), tries*(1+doubts[id]); got < tries || got > most || copies[id] < 1 || copies[id] > 1+doubts[id] {
			s.tb.Fatalf("%s was tried %d times, is parked %d times, and is listed %d times", id, got, copies[id], doubts[id])
		}
		extra += len(log[id]) - tries
	}
	s.tb.Logf("%d messages, %d listed as in doubt, %d extra tries", count, doubts.Total(), extra)
}

// killedInRuns kills the first watcher in the middle of a run, so many times, and starts it again. Another
// watcher may win the queue each time from the first kill on, and the kills then end once that one is parking.
func killedInRuns(s *shop, kills, every int) func([]*daemon) []*daemon {
	return func(watchers []*daemon) []*daemon {
		j := s.tail()
		for done := range kills {
			point := len(j.intended) + every
			isOvertaken := func() bool { return len(watchers) > 1 && done > 0 && s.Depth(parked) > 0 }
			j.await(s.tb, "the watcher is in a run", func() bool { return len(j.intended) >= point || isOvertaken() })
			if len(j.intended) < point {
				break
			}
			watchers[0].kill()
			watchers[0] = s.watching()
		}
		return watchers
	}
}

func TestAKilledWatcherLosesNothingAndListsEachExtraTry(t *testing.T) {
	s := oneShop(t, "classic")
	neverRecovers(s, 600, "rate = 1500", []*operator{s.operator}, killedInRuns(s, 4, 350))
}

func TestTwoWatchersTryEachMessageAsOftenAsOne(t *testing.T) {
	undisturbed := func(watchers []*daemon) []*daemon { return watchers }
	t.Run("on two hosts", func(t *testing.T) {
		s := oneShop(t, "classic")
		neverRecovers(s, 300, "", []*operator{s.operator, newOperator(t, s.Vhost)}, undisturbed)
	})
	t.Run("on one host", func(t *testing.T) {
		s := oneShop(t, "classic")
		neverRecovers(s, 300, "", []*operator{s.operator, s.operator}, undisturbed)
	})
	t.Parallel()
}

func TestAnInterruptedRunIsNotCarriedOnUnderOtherRules(t *testing.T) {
	s := oneShop(t, "classic")
	const count = 1000
	s.stock(count, noTwins, nil)
	s.write(rulesFile, briskly+ruleFor("mistake", "size > 0", "discard")+"rate = 200\n")
	p := s.underWay("watch", rulesFile)
	_ = p.Process.Kill()
	p.wait()

	s.write(rulesFile, briskly+ruleFor("mended", "size > 0", "leave"))
	s.run(0, "watch", rulesFile, "--once")
	runs := s.watchReceipts()
	if len(runs) != 1 || runs[0].State == "unfinished" || runs[0].Moved > count/2 {
		t.Fatalf("the history has %+v", runs)
	}
	s.AwaitDepth(dlq, count-runs[0].Moved)
	s.change(0, "undo", runs[0].Run)
	s.reckon(0).finds(dlq, ledger.Of(ids(count)))
}

func TestAPersonsReplayCountsAsATry(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+retrying(`"0s", "0s", "0s"`))
	s.fail(billing, orders(0, 3)...)
	consumer := s.serve(billing, rejecting)
	for _, replay := range []func(){
		func() { s.passOnce(0, "transient replay 3") },
		func() { s.change(0, "replay", dlq, "--all") },
		func() { newOperator(t, s.Vhost).run(0, "watch", s.home+"/"+rulesFile, "--once", "--yes") },
	} {
		replay()
		s.AwaitDepth(dlq, 3)
	}
	s.passOnce(0, "transient park 3")
	s.change(0, "replay", parked, "--all")
	s.AwaitDepth(dlq, 3)
	s.passOnce(0, "transient park 3")
	consumer.triedEach(t, 3, 4)
}

func TestWatchCountsRetriesWithinEachFrameworksRules(t *testing.T) {
	withoutStamps := func(amqp.Delivery) amqp.Table {
		return amqp.Table{"x-error": "timed out", "x-original-queue": billing}
	}
	for name, failed := range map[string]func(amqp.Delivery) amqp.Table{
		"a consumer that drops every header": withoutStamps,
		"acemq": func(d amqp.Delivery) amqp.Table {
			if d.Headers["acemq-failing-since"] != nil {
				t.Error("AceMQ allows no stamp but its three")
			}
			d.Headers["x-acemq-error"], d.Headers["x-acemq-first-seen"] = "timed out", time.Now().Add(-time.Hour).UnixMilli()
			return d.Headers
		},
		"spring, with a clock that is an hour ahead": func(d amqp.Delivery) amqp.Table {
			d.Headers["x-exception-message"], d.Headers["x-original-routingKey"], d.Headers["x-original-exchange"] = "timed out", keys[billing], "events"
			d.Headers["x-failed-at"] = time.Now().Add(time.Hour).Format(time.RFC3339)
			return d.Headers
		},
		"a clock that is an hour behind": func(d amqp.Delivery) amqp.Table {
			d.Headers["x-error"], d.Headers["x-original-queue"] = "timed out", billing
			d.Headers["x-failed-at"] = time.Now().Add(-time.Hour).Format(time.RFC3339)
			return d.Headers
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := oneShop(t, "classic")
			s.Queue("billing.dlq", "classic", nil)
			s.write(rulesFile, briskly+retrying(`"0s", "1s"`))
			consumer := s.serve(billing, func(ch *amqp.Channel, d amqp.Delivery) {
				_ = ch.Publish("", "billing.dlq", false, false, amqp.Publishing{MessageId: d.MessageId, Body: d.Body, Headers: failed(d)})
				_ = d.Ack(false)
			})
			d := s.watching()
			d.passes(1)
			s.Publish("events", keys[billing], erring(0, 3, "none yet")...)
			d.shows(`acemq_actions_total{action="park",rule="transient"}`, 3)
			d.stop()
			consumer.triedEach(t, 3, 3)
			if tries := consumer.log()["m0"]; tries[2].Sub(tries[1]) < time.Second {
				t.Errorf("the second replay came %s after its failure", tries[2].Sub(tries[1]))
			}
		})
	}
	t.Parallel()
}

// These frameworks retry a job by publishing it afresh, with their own headers alone, and reject it in the end.
func TestAJobThatItsFrameworkRetriesIsStillCounted(t *testing.T) {
	for name, job := range map[string]func(id string, retries int) amqp.Publishing{
		"dramatiq": func(id string, retries int) amqp.Publishing {
			const body = `{"queue_name":"billing","actor_name":"charge","options":{"retries":%d,"requeue_timestamp":%d},"message_id":%q}`
			return amqp.Publishing{Body: fmt.Appendf(nil, body, retries, time.Now().UnixNano(), id)}
		},
		"laravel": func(id string, retries int) amqp.Publishing {
			return amqp.Publishing{Body: fmt.Appendf(nil, `{"uuid":%q}`, id), Headers: amqp.Table{"laravel": amqp.Table{"attempts": int32(retries)}}}
		},
		"celery": func(id string, retries int) amqp.Publishing {
			return amqp.Publishing{Body: []byte("[[], {}, {}]"), Headers: amqp.Table{"task": "charge", "lang": "py", "id": id, "retries": int32(retries)}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := oneShop(t, "classic")
			s.write(rulesFile, briskly+retrying(`"0s", "0s"`))
			s.fail(billing, job("retried", 1), job("rejected", 1))
			s.serve(billing, func(ch *amqp.Channel, d amqp.Delivery) {
				if d.Headers["acemq-replay-count"] == nil || strings.Contains(fmt.Sprint(string(d.Body), d.Headers["id"]), "rejected") {
					_ = d.Reject(false)
					return
				}
				_ = ch.Publish("events", keys[billing], false, false, job("retried", 1))
				_ = d.Ack(false)
			})
			for range 2 {
				s.passOnce(0, "transient replay 2")
				s.AwaitDepth(dlq, 2)
			}
			s.passOnce(0, "transient park 2")
		})
	}
	t.Parallel()
}

func TestAMessageThatComesBackFromParkingIsNotParkedAgain(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue(parked, "classic", amqp.Table{"x-message-ttl": 100, "x-dead-letter-exchange": "events", "x-dead-letter-routing-key": keys[billing]})
	s.write(rulesFile, briskly+ruleFor("later", "size > 0", "park")+"force = true\n")
	s.fail(billing, orders(0, 2)...)
	s.serve(billing, rejecting)
	s.passOnce(0, "later park 2")
	s.AwaitDepth(dlq, 2)
	s.passOnce(0, "later leave 2").Says("come back from its parking queue")
}

func TestAFailedCanaryPausesOneTargetUntilItRecovers(t *testing.T) {
	s := oneShop(t, "classic")
	const count, canary, probe = 200, 5, 3
	hook := newReceiver(t, nil)
	s.write(rulesFile, briskly+retrying(`"0s", "0s", "0s"`, "canary = 5", `canary_wait = "1s"`)+hook.on("paused"))
	s.fail(billing, orders(0, count)...)
	s.fail(shipping, orders(count, 10)...)
	var recovered atomic.Bool
	var spent, done atomic.Int32
	s.serve(billing, func(_ *amqp.Channel, d amqp.Delivery) {
		if recovered.Load() {
			done.Add(1)
			_ = d.Ack(false)
			return
		}
		spent.Add(1)
		_ = d.Reject(false)
	})
	healthy := s.serve(shipping, func(_ *amqp.Channel, d amqp.Delivery) { _ = d.Ack(false) })

	d := s.watching()
	brokertest.Eventually(t, "the outage has outlasted two probes", func() bool { return spent.Load() >= canary+2*probe })
	brokertest.Eventually(t, "the other service has its messages", func() bool { return healthy.total() == 10 })
	d.shows(`acemq_rule_paused{rule="transient"}`, 1)
	d.stop()
	d = s.watching() // The pause outlasts a restart, and is not told of again.
	d.passes(2)
	recovered.Store(true)
	brokertest.Eventually(t, "the consumer has every message", func() bool { return done.Load() == count })
	d.shows(`acemq_rule_paused{rule="transient"}`, 0)
	d.shows(`acemq_actions_total{action="park",rule="transient"}`, 0)
	hook.resolves(t, "the rule transient is paused. It is over in orders.dlq for billing")
	d.stop()

	if n := spent.Load(); n > canary+5*probe {
		t.Errorf("the outage cost %d retries", n)
	}
	t.Logf("the outage cost %d of %d retries", spent.Load(), 3*count)
	if a := hook.gets(t, 1)[0]; a.Event != "paused" || a.Rule != "transient" || a.Target != billing {
		t.Errorf("the alert is %s", a.body)
	}
	s.holds(dlq, nil)
}

func TestWatchYieldsToAFullTarget(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+retrying(`"0s"`, "max_target_depth = 10"))
	s.fail(billing, orders(0, 25)...)
	s.passOnce(3, "transient replay 10; transient stay 15").Says("max_target_depth")
	s.passOnce(3, "transient stay 15")
	s.holds(billing, ids(10))
	s.consume(true)
	s.passOnce(0, "transient replay 15")
	if runs := s.watchReceipts(); len(runs) != 2 || runs[1].State != "abandoned" {
		t.Errorf("the history has %+v", runs)
	}
}

func TestWhatARuleTakesCanBeUndone(t *testing.T) {
	s := oneShop(t, "classic")
	s.write(rulesFile, briskly+
		ruleFor("keep", "body.n == 0", "leave")+ruleFor("junk", "body.third == 0", "discard")+
		ruleFor("mend", "body.n == 1", "replay")+"set = [\"currency=EUR\"]\nto_queue = \"shipping\"\nforce = true\n"+
		"[[rules]]\nname = \"later\"\nqueues = [\"*\"]\nwhere = 'body.third == 2'\naction = \"park\"\n")
	s.fail(billing, orders(0, 9)...)
	s.Publish("", audit, orders(2, 1)...) // The glob must not reach a work queue.
	const left = "keep leave 1; %s; leave 2"
	s.passOnce(0, fmt.Sprintf(left, "junk discard 2; mend replay 1; later park 3"), "--dry-run")
	s.run(0, "history").Says("no runs yet")
	s.passOnce(0, fmt.Sprintf(left, "junk discard 2; mend replay 1; later park 3"))
	s.passOnce(0, "keep leave 1; leave 2") // Nor does it reach the parking queue.
	if body := string(s.holds(shipping, []string{"m1"})[0].Body); body != `{"n":1,"third":1,"currency":"EUR"}` {
		t.Errorf("the replay has %s", body)
	}

	runs := s.watchReceipts()
	if len(runs) != 3 {
		t.Fatalf("the history has %+v", runs)
	}
	s.run(0, "history", runs[0].Run).Says("rule mend")
	s.change(0, "undo", runs[1].Run)
	s.change(0, "undo", runs[2].Run)
	s.passOnce(0, fmt.Sprintf(left, "junk leave 2; later leave 3")).Says("an undo has put it back")
	s.holds(dlq, []string{"m0", "m4", "m7", "m2", "m5", "m8", "m3", "m6"})
	s.holds(audit, []string{"m2"})
}
