package integration

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// These tests are about quorum queues with a delivery limit, which drop what is returned too often.

// eachLimitedShop runs a test on every node from 4.0, with that broker's default limit of 20.
func eachLimitedShop(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	for _, node := range brokertest.Nodes(t) {
		if node.AtLeast(4, 0) {
			t.Run(node.Version, func(t *testing.T) {
				t.Parallel()
				test(t, newShop(t, node.NewVhost(t), "quorum", nil))
			})
		}
	}
}

// setPolicy sets a policy, or an operator policy, for the dead-letter queue.
func (s *shop) setPolicy(kind, definition string) {
	s.tb.Helper()
	s.API("PUT", kind+"/"+s.Name+"/test", `{"pattern":"dlq","apply-to":"queues","definition":`+definition+`}`, nil)
}

// spend returns the first count messages of a queue so many times, as another tool's looks would.
func (s *shop) spend(queue string, count, deliveries int) {
	s.tb.Helper()
	for range deliveries {
		ch := s.Channel()
		s.Hold(ch, queue, count)
		if err := ch.Close(); err != nil {
			s.tb.Fatal(err)
		}
	}
}

// poison has orders use up a default quorum work queue, and so reach the dead-letter queue.
func (s *shop) poison(messages []amqp.Publishing) {
	s.tb.Helper()
	before := s.Depth(dlq)
	s.Queue("work", "quorum", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq})
	s.Publish("", "work", messages...)
	s.spend("work", len(messages), 21)
	s.AwaitDepth(dlq, before+len(messages))
}

// lookOften looks more often than a default limit allows, and returns what each look said.
func (o *operator) lookOften(args ...string) (all []output) {
	for range 22 {
		all = append(all, o.start(append([]string{"groups", dlq}, args...)...).wait())
	}
	return all
}

// restore runs the import that a command has printed.
func (s *shop) restore(out output) runResult {
	s.tb.Helper()
	command := regexp.MustCompile(`acemq-tui (import .*)`).FindStringSubmatch(out.Says("acemq-tui import").Stderr)
	result, _ := s.change(0, strings.Fields(command[1])...)
	return result
}

func (o *operator) safetyCopies() []string {
	copies, _ := filepath.Glob(filepath.Join(o.home, "state", "acemq-tui", "queues", "*", "held-*.jsonl"))
	return copies
}

func TestALookCountsTheMessagesThatItOnlyPrefetched(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		all := orders(0, 56)
		for i := 6; i < len(all); i++ {
			all[i].Headers = amqp.Table{"x-delivery-count": int64(21)}
		}
		for i := range all {
			all[i].DeliveryMode = amqp.Transient // This shows their protocol, so they are taken only once.
		}
		s.Publish("", dlq, all...)
		s.run(0, "peek", dlq, "--limit", "1").Says("renewed").Hides("19 of 20 looks left")
		s.holds(dlq, ids(56))
	})
}

// From 4.3 a dead letter keeps its delivery count, and so can arrive with no delivery left.
func TestDeadLettersThatUsedUpTheirWorkQueueSurviveALook(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.fail(billing, orders(0, 3)...)
		s.poison(orders(3, 50))
		args := []string{"peek", dlq, "--limit", "1"}
		if s.AtLeast(4, 3) {
			s.run(4, args...).Says(`from "work"`, "acemq-tui protect "+dlq, "--spend-delivery")
			args = append(args, "--spend-delivery")
		}
		s.run(0, args...).Hides("dropped")
		s.reckon(0).finds(dlq, ledger.Of(ids(53)))
	})
}

func TestAKilledRunLeavesACopyOfWhatTheQueueDropped(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		args := []string{"replay", dlq, "--all", "--to-queue", audit, "--rate", "100"}
		if s.AtLeast(4, 3) {
			s.poison(orders(0, 400))
			s.run(4, append(args, "--yes")...).Says("acemq-tui protect")
			args = append(args, "--spend-delivery")
		} else {
			s.Publish("", dlq, orders(0, 400)...)
			s.spend(dlq, 400, 20)
		}
		p := s.underWay(args...)
		_ = p.Process.Kill()
		p.wait()

		out := s.run(3, "resume", "-o", "json").Hides("Nothing was lost")
		s.run(0, "groups", dlq).Says("still only in a file")
		restored := s.restore(out)
		if restored.Moved < 100 || len(s.safetyCopies()) > 0 {
			t.Errorf("%d were restored, and %v is left", restored.Moved, s.safetyCopies())
		}
		s.run(0, "groups", dlq, "--spend-delivery").Hides("still only in a file")
		everywhere := ledger.Of(idsOf(slices.Concat(s.Drain(dlq), s.Drain(audit))))
		s.reckon(1, sim.Decode[runResult](out)).has("the two queues", everywhere, ledger.Of(ids(400)))
	})
}

func TestASafetyCopyIsDeletedOnceItsMessagesAreSeenAgain(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 300)...)
		s.spend(dlq, 300, 16)
		ui := s.ui("open", dlq).sees("300 held")
		_ = ui.cmd.Process.Kill()
		s.AwaitDepth(dlq, 300)
		if len(s.safetyCopies()) != 1 {
			t.Fatalf("the killed look left %v", s.safetyCopies())
		}
		s.run(0, "peek", dlq, "--limit", "1").Says("renewed").Hides("import")
		if left := s.safetyCopies(); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
		s.reckon(0).finds(dlq, ledger.Of(ids(300)))
	})
}

func TestKilledLooksAreRefusedBeforeTheLastDelivery(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", nil)
		s.setPolicy("policies", `{"delivery-limit":3}`)
		s.Publish("", dlq, orders(0, 100)...)
		for range 3 {
			_ = s.ui("open", dlq).sees("100 held").cmd.Process.Kill()
			s.AwaitDepth(dlq, 100)
		}
		s.run(4, "groups", dlq).Says("may have spent all 3", "acemq-tui protect "+dlq)
		s.change(0, "protect", dlq)
		s.run(0, "groups", dlq).Says("100 of 100")
		s.reckon(0).finds(dlq, ledger.Of(ids(100)))
	})
}

func TestAMessageThatCannotBeReadDoesNotWearTheQueueOut(t *testing.T) {
	for _, place := range []int{0, 1500} {
		t.Run(fmt.Sprint("at ", place), func(t *testing.T) {
			eachLimitedShop(t, func(_ *testing.T, s *shop) {
				nested := amqp.Table{}
				for range 40 {
					nested = amqp.Table{"in": nested}
				}
				all := orders(0, 2000)
				all[place].Headers = nested
				s.Publish("", dlq, all...)
				looks := s.lookOften()
				s.AwaitDepth(dlq, 2000)
				looks[0].Exits(3).Says("nested more than 32 deep").Hides("no connection")
				looks[len(looks)-1].Exits(4).Says("the last look failed", "acemq-tui protect")
			})
		})
	}
}

func TestALookWorksWithinAQuotaOfChannels(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 7000)...)
		o := s.withEightChannels()
		for _, look := range o.lookOften() {
			look.Exits(0).Says("7,000 of 7,000")
		}
		o.change(0, "replay", dlq, "--where", "body.n >= 3500", "--to-queue", audit)
		s.holds(dlq, ids(3500))
		s.holds(audit, ids(7000)[3500:])
	})
}

func TestAQuotaThatTheAPIDoesNotTellCostsOneLook(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 9000)...)
		o := s.withEightChannels().with("ACEMQ_MANAGEMENT_URL=none")
		args := []string{"groups", dlq, "--assume", "quorum:20", "--spend-delivery"}
		o.run(3, args...).Says("530", "the order may have changed")
		s.AwaitDepth(dlq, 9000)
		o.run(0, args...).Says("9,000 of 9,000")
	})
}

func TestAQueueWithNoRoomForARenewalIsNotLookedAt(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 2000)...)
		s.setPolicy("policies", `{"max-length":500,"overflow":"reject-publish"}`)
		looks := s.lookOften()
		s.AwaitDepth(dlq, 2000)
		if s.AtLeast(4, 3) { // A look spends nothing there, and so needs no renewal.
			looks[len(looks)-1].Exits(0).Says("20 of 20 looks left")
		} else {
			looks[0].Exits(4).Says("length limit of 500", "acemq-tui protect")
		}
		s.change(0, "protect", dlq)
		s.run(0, "groups", dlq).Says("2,000 of 2,000")
		s.holds(dlq, ids(2000))
	})
}

// The renewal puts back what fits, the queue drops the rest, and the file has exactly those.
func TestWhatARenewalCouldNotSaveIsOfferedExactly(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 900)...)
		s.spend(dlq, 900, 20)
		s.setPolicy("policies", `{"max-length":300,"overflow":"reject-publish"}`)
		out := s.run(3, "groups", dlq, "--spend-delivery").Says("could not be renewed").Hides("Nothing was lost")
		s.API("DELETE", "policies/"+s.Name+"/test", "", nil)
		if s.AtLeast(4, 3) { // The rest went back by nack, which spends nothing.
			s.run(4, "groups", dlq).Says("may have spent all 20")
		} else {
			s.restore(out.Says("has dropped them"))
		}
		s.reckon(0).finds(dlq, ledger.Of(ids(900)))
	})
}

func TestALimitThatIsLoweredDuringALookIsNoticed(t *testing.T) {
	for _, ending := range []string{"quit", "killed"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				s := newShop(t, v, "quorum", nil)
				s.Publish("", dlq, orders(0, 1000)...)
				s.spend(dlq, 1000, 6)
				ui := s.ui("open", dlq).sees("1,000 held")
				s.setPolicy("policies", `{"delivery-limit":5}`)
				if ending == "quit" {
					ui.quit()
					s.holds(dlq, ids(1000))
					return
				}
				ui.sees("0 of 5 looks left")
				_ = ui.cmd.Process.Kill()
				s.awaitStatistic("messages", 0)
				s.restore(s.run(3, "groups", dlq))
				s.holds(dlq, ids(1000))
			})
		})
	}
}

func TestAWrongAssumptionIsCaughtByTheCount(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": 2})
		s.Publish("", dlq, orders(0, 50)...)
		s.spend(dlq, 50, 2)
		s.with("ACEMQ_MANAGEMENT_URL=none").run(3, "groups", dlq, "--assume", "quorum:unlimited").Says("They are saved")
		s.restore(s.run(3, "groups", dlq))
		s.holds(dlq, ids(50))
	})
}

func TestARenewalSaysBeforehandWhatItCannotKeep(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 5)...)
		s.spend(dlq, 5, 14)
		first := s.run(0, "peek", dlq)
		if s.AtLeast(4, 3) { // Only another client's returns bring a renewal nearer.
			first.Hides("renew")
			s.spend(dlq, 5, 1)
		} else {
			first.Says("the next look will renew", "MQTT 5", "acemq-tui protect")
		}
		s.run(0, "peek", dlq).Says("renewed", "in the same order", "MQTT 5")
	})
}

func TestARenewalAmongArrivalsDoesNotClaimTheOrder(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 3000)...)
		s.spend(dlq, 3000, 15)
		p := s.start("groups", dlq)
		ended := make(chan output, 1)
		go func() { ended <- p.wait() }()
		count := 3000
		for ; len(ended) == 0 && count < 50_000; count++ {
			s.Publish("", dlq, orders(count, 1)...)
		}
		(<-ended).Exits(0).Says("renewed", "the order may have changed").Hides("in the same order")
		s.reckon(0).finds(dlq, ledger.Of(ids(count)))
	})
}

func TestTwoLooksAtOnceSaySoIfTheyChangeTheOrder(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		for range 3 {
			s.Publish("", dlq, orders(0, 4000)...)
			first, second := s.start("groups", dlq), newOperator(t, s.Vhost).start("groups", dlq)
			said := first.wait().Stderr + second.wait().Stderr
			s.AwaitDepth(dlq, 4000)
			if inOrder := slices.Equal(idsOf(s.Drain(dlq)), ids(4000)); !inOrder && !strings.Contains(said, "order may have changed") {
				t.Fatalf("the order has changed, and the looks said only:\n%s", said)
			}
		}
	})
}

func TestThePromptLetsGoWhenNobodyAnswers(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 50)...)
		keyboard, screen, wait := dumbTerminal(t, s.with("ACEMQ_IDLE_RELEASE=500ms").command("replay", dlq, "--all"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		s.AwaitDepth(dlq, 50)
		s.fail(billing, orders(50, 5)...)
		fmt.Fprintln(keyboard, "y")
		if code := wait(); code != 0 {
			t.Fatalf("exit %d: %s", code, screen)
		}
		s.holds(billing, ids(50))
		s.holds(dlq, ids(55)[50:])
	})
}

func TestWaitOutlastsAnotherClient(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 50)...)
		ch := s.Channel()
		s.Hold(ch, dlq, 50)
		s.awaitStatistic("messages_unacknowledged", 50)
		p := s.start("replay", dlq, "--all", "--yes", "--wait", "1m")
		brokertest.Eventually(t, "it waits", func() bool { return strings.Contains(p.stderr.String(), "waiting up to 1m") })
		if err := ch.Close(); err != nil {
			t.Fatal(err)
		}
		p.wait().Exits(0)
		s.holds(billing, ids(50))
	})
}

func TestWhatALengthLimitPushesOutOfARenewalIsOffered(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": 2})
		s.Publish("", dlq, orders(0, 200)...)
		s.spend(dlq, 200, 1)
		keyboard, screen, wait := dumbTerminal(t, s.command("discard", dlq, "--all"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		s.setPolicy("policies", `{"max-length":50}`)
		fmt.Fprintln(keyboard, "n")
		if code := wait(); code != 3 || !strings.Contains(screen.String(), "fewer than were put back") {
			t.Fatalf("exit %d: %s", code, screen)
		}
		s.API("DELETE", "policies/"+s.Name+"/test", "", nil)
		s.restore(s.run(3, "groups", dlq, "--wait", "30s"))
		s.reckon(0).finds(dlq, ledger.Of(ids(200)))
	})
}

func TestSafetyCopiesDoNotPileUpOnAQueueDeeperThanTheCap(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", amqp.Table{"x-delivery-limit": 3})
		s.Publish("", dlq, orders(0, 100)...)
		s.spend(dlq, 100, 1)
		ui := s.ui("open", dlq).sees("100 held")
		_ = ui.cmd.Process.Kill()
		s.AwaitDepth(dlq, 100)
		for range 4 {
			s.run(0, "peek", dlq, "--limit", "1", "--max-held", "50", "--wait", "30s")
		}
		copies, _ := filepath.Glob(filepath.Join(s.home, "state", "acemq-tui", "*", "*", "held-*.jsonl"))
		if len(copies) != 1 {
			t.Errorf("only the killed look's copy is still to be compared, but there are %v", copies)
		}
	})
}

func TestExpiredMessagesAreNotBlamedOnAnotherClient(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", nil)
		all := orders(0, 2000)
		for i := range all[1:] {
			all[i+1].Expiration = "1" // They are counted until they reach the head.
		}
		s.Publish("", dlq, all...)
		s.awaitStatistic("messages", 2000)
		s.run(0, "groups", dlq).Says("1,999 expired").Hides("another client")
		s.run(0, "groups", dlq).Says("1 of 1").Hides("another client")
	})
}
