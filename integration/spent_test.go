package integration

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests are about messages with no delivery left, which a queue drops if their reader dies before saving them.

// heavyOrders are orders whose bodies have so many bytes.
func heavyOrders(first, count, size int) []amqp.Publishing {
	all, body := orders(first, count), bytes.Repeat([]byte("x"), size)
	for i := range all {
		all[i].ContentType, all[i].Body = "text/plain", body
	}
	return all
}

// exhaust fills the dead-letter queue with messages that have no delivery left. From 4.3 they use up a work queue
// and come through a classic delay queue. Before that, only another tool's looks can do it.
func (s *shop) exhaust(messages []amqp.Publishing) {
	s.tb.Helper()
	if s.AtLeast(4, 3) {
		s.Queue("delay", "classic", deadLettering("", dlq, amqp.Table{"x-message-ttl": 1}))
		s.Queue("work", "quorum", deadLettering("", "delay"))
		s.Publish("", "work", messages...)
		s.spend("work", len(messages), 21)
	} else {
		s.Publish("", dlq, messages...)
		s.spend(dlq, len(messages), 20)
	}
	s.AwaitDepth(dlq, len(messages))
}

// killedAfter runs a command, and kills it once the broker has sent more than so many bytes on one connection.
// The rest never reaches it.
func (s *shop) killedAfter(limit int64, args ...string) {
	s.tb.Helper()
	listener, err := new(net.ListenConfig).Listen(s.tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		s.tb.Fatal(err)
	}
	defer listener.Close()
	var reached transcript
	pass := func(client net.Conn) {
		server, err := new(net.Dialer).DialContext(s.tb.Context(), "tcp", fmt.Sprint("127.0.0.1:", s.Port))
		if err != nil {
			return
		}
		go func() {
			if n, _ := io.CopyN(client, server, limit); n == limit {
				fmt.Fprint(&reached, "yes")
				_, _ = io.Copy(io.Discard, server)
			}
		}()
		_, _ = io.Copy(server, client)
		_, _ = server.Close(), client.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client)
		}
	}()
	p := s.with(fmt.Sprintf("ACEMQ_URL=amqp://guest:guest@%s/%s", listener.Addr(), s.Name)).start(args...)
	brokertest.Eventually(s.tb, "the look is cut off", func() bool { return reached.String() != "" })
	_ = p.Process.Kill()
	p.wait()
	brokertest.Eventually(s.tb, "the broker has noticed", func() bool {
		q, err := s.Channel().QueueDeclarePassive(dlq, false, false, false, false, nil)
		return err == nil && q.Consumers == 0
	})
}

// toldLost is how many messages a look has said to be missing with no copy.
func toldLost(out output) int {
	out.TB.Helper()
	told := regexp.MustCompile(`is missing (\d+) messages? with no copy`).FindStringSubmatch(out.Stderr)
	if told == nil {
		out.TB.Fatalf("no loss was told: %s", out)
	}
	count, _ := strconv.Atoi(told[1])
	return count
}

func TestAKilledLookLosesAtMostSixteenAndTheNextCountsThem(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		const count = 1200
		s.exhaust(heavyOrders(0, count, 1000))
		if s.AtLeast(4, 3) {
			s.run(4, "groups", dlq).Says(`from "work"`)
		}
		s.killedAfter(400_000, "groups", dlq, "--spend-delivery")
		out := s.run(3, "groups", dlq, "--spend-delivery")
		s.restore(out)
		if lost := count - s.Depth(dlq); lost > 16 || lost != toldLost(out) {
			t.Errorf("%d are lost: %s", lost, out)
		}
		s.run(0, "groups", dlq, "--spend-delivery").Hides("no copy")
	})
}

func TestSpentMessagesBehindSoundOnesAreMetWithCare(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		const sound, spent = 100, 600
		s.Publish("", dlq, heavyOrders(0, sound+spent, 1000)...)
		first, last := s.Channel(), s.Channel()
		s.Hold(first, dlq, sound)
		s.spend(dlq, spent, 19)
		s.Hold(last, dlq, spent)
		_ = first.Close()
		s.AwaitDepth(dlq, sound)
		_ = last.Close()
		s.AwaitDepth(dlq, sound+spent)

		s.killedAfter(300_000, "groups", dlq)
		out := s.run(3, "groups", dlq)
		s.restore(out)
		if lost := sound + spent - s.Depth(dlq); lost > 16 || lost != toldLost(out) {
			t.Errorf("%d are lost: %s", lost, out)
		}
	})
}

func TestALookThatIsKilledAtOnceLosesOneMessageAndThatIsTold(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, heavyOrders(0, 30, 20_000)...)
		s.spend(dlq, 30, 20)
		s.killedAfter(10_000, "groups", dlq)
		s.AwaitDepth(dlq, 29)
		if out := s.run(3, "groups", "--all-dlqs"); toldLost(out) != 1 {
			t.Error(out)
		}
		s.holds(dlq, ids(30)[1:])
	})
}

func TestAKilledLookAtSoundMessagesRaisesNoAlarm(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, heavyOrders(0, 300, 1000)...)
		s.spend(dlq, 300, 2)
		s.killedAfter(100_000, "groups", dlq)
		s.Publish("", dlq, orders(300, 5)...)
		s.run(0, "groups", dlq).Says("305 of 305").Hides("missing")
	})
}

func TestTakingInStepsKeepsTheOrder(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]amqp.Table{"plain": {}, "single active consumer": {"x-single-active-consumer": true}} {
		t.Run(name, func(t *testing.T) {
			more["x-delivery-limit"] = 20
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				s := newShop(t, v, "quorum", more)
				s.Publish("", dlq, orders(0, 1300)...)
				s.run(0, "groups", dlq)
				s.run(0, "groups", dlq).Says("1,300 of 1,300")
				s.change(0, "discard", dlq, "--where", "body.third == 0")
				s.holds(dlq, ids(1300, func(n int) bool { return n%3 != 0 }))
			})
		})
	}
}

func TestALookThatCannotRenewStopsAtTheFirstSpentMessage(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.exhaust(orders(0, 300))
		look := []string{"groups", dlq, "--read-only"}
		if refusal := s.run(4, look...); s.AtLeast(4, 3) {
			refusal.Says("could not renew them", "would leave the queue for a file")
		}
		stopped := s.run(3, append(look, "--spend-delivery")...).Says("the look has stopped", "--allow drop-spent").Hides("19 of 20 looks left")
		s.AwaitDepth(dlq, 299)
		s.run(4, append(look, "--spend-delivery")...).Says("--allow drop-spent")
		s.AwaitDepth(dlq, 299)

		all := s.run(3, append(look, "--allow", "drop-spent")...).Says("read 299 of 299")
		s.restore(stopped)
		_, newest, _ := strings.Cut(all.Stderr, "They are saved")
		all.Stderr = newest
		s.restore(all)
		s.holds(dlq, ids(300))
	})
}

func TestASafetyCopyIsFoundHoweverTheBrokerIsReached(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 100)...)
		s.spend(dlq, 100, 20)
		byName := strings.Replace(s.URL(), "127.0.0.1", "localhost", 1)
		ui := s.ui("open", dlq, "--url", s.URL(), "--url", byName).sees("100 held")
		_ = ui.cmd.Process.Kill()
		s.awaitStatistic("messages", 0)
		s.restore(s.with("ACEMQ_URL="+byName).run(3, "groups", dlq).Says("has dropped them").Hides("another client"))
		s.holds(dlq, ids(100))
	})
}

func TestWhatTheQueueDroppedIsNotBlamedOnAnotherClient(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 400)...)
		s.spend(dlq, 400, 20)
		p := s.underWay("replay", dlq, "--all", "--to-queue", audit, "--rate", "100")
		_ = p.Process.Kill()
		p.wait()
		s.awaitStatistic("messages", 0)
		s.run(3, "resume").Says("has dropped them").Hides("another client")
	})
}

// The feeder's limit of 3 keeps any count far below the dead-letter queue's 20.
func TestAFeederWithALowLimitRefusesNoLook(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Queue("work", "quorum", deadLettering("", dlq, amqp.Table{"x-delivery-limit": 3}))
		s.Publish("", "work", orders(0, 50)...)
		s.spend("work", 50, 4)
		s.AwaitDepth(dlq, 50)
		onCall := s.as(".*", ".*", ".*")
		onCall.run(0, "groups", "--all-dlqs").Says("50 of 50")
		if s.AtLeast(4, 3) { // The look has spent nothing, so it needs no renewal either.
			onCall.run(0, "groups", dlq, "--read-only").Says("16 of 20 looks left").Hides("spends")
		}
		s.holds(dlq, ids(50))
	})
}

// refusedEstate has two dead-letter queues at which a look is refused, and an operator who may not set policies.
// On 4.3 that is any broker whose queues are all quorum queues. Before it, the operator is one who may not publish.
func (s *shop) refusedEstate() *operator {
	s.poison(orders(0, 20))
	s.Queue("other.dlq", "quorum", nil)
	s.Queue("other", "quorum", deadLettering("", "other.dlq"))
	s.Publish("", "other.dlq", orders(20, 10)...)
	if s.AtLeast(4, 3) {
		return s.as(".*", ".*", ".*")
	}
	s.Drain(dlq)
	s.Publish("", dlq, orders(0, 20)...)
	return s.as("", "", ".*")
}

func TestALoginThatCannotProtectGetsThroughWithOneFlag(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		onCall := s.refusedEstate()
		onCall.run(4, "groups", dlq).Says("--allow spend-delivery", "policymaker").Hides("acemq-tui protect")
		onCall.run(4, "discard", dlq, "--all", "--yes", "--force").Says("--allow spend-delivery")
		onCall.run(0, "groups", "--all-dlqs", "--allow", "spend-delivery").Says("30 of 30").Hides("acemq-tui protect")
		s.holds(dlq, ids(20))
	})
}

func TestALoginThatCannotProtectGetsThroughWithOneKey(t *testing.T) {
	t.Run("one queue", func(t *testing.T) {
		eachLimitedShop(t, func(_ *testing.T, s *shop) {
			ui := s.refusedEstate().ui("open", dlq).sees("A look could drop messages", "y looks anyway").loses("U lifts")
			ui.press("?").sees("Protect the queue").loses("no delivery limit").press(esc)
			ui.sees("y look anyway").press("y").sees("20 held", "looks left").loses("U protect").quit()
			s.holds(dlq, ids(20))
		})
	})
	t.Run("many", func(t *testing.T) {
		eachLimitedShop(t, func(_ *testing.T, s *shop) {
			ui := s.refusedEstate().ui("open", "--all-dlqs").sees("2 queues refused", "looks anyway").loses("0 looks left")
			ui.sees("y look anyway").press("y").sees("30 of 30 read").loses("U protect")
			ui.press("a", "d").sees("--allow spend-delivery").agrees()
			s.AwaitDepth("other.dlq", 0)
			ui.sees("30 messages discarded").quit()
			s.holds(dlq, nil)
		})
	})
}

func TestDoctorSaysThatOneLookCanDestroyAMessage(t *testing.T) {
	eachLimitedShop(t, func(t *testing.T, s *shop) {
		s.Queue("work", "quorum", deadLettering("", dlq))
		found := s.doctor()
		expectFindings(t, found, map[string][]string{dlq: {`from "work" can arrive with no`}})
		if f := found[0]; !strings.Contains(f.Problem, "one look with any tool") || (f.Severity == "error") != s.AtLeast(4, 3) {
			t.Errorf("%+v", f)
		}
	})
}
