package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// newestRun is the id at the top of the history.
func (o *operator) newestRun() string {
	o.tb.Helper()
	return sim.Decode[[]runResult](o.run(0, "history", "-o", "json"))[0].Run
}

// tearOff removes a journal's last lines, which leaves it as a kill before them would have.
func (o *operator) tearOff(run string, count int) {
	o.tb.Helper()
	path := filepath.Join("state", "acemq-tui", "runs", run+".jsonl")
	whole, err := os.ReadFile(filepath.Join(o.home, path))
	if err != nil {
		o.tb.Fatal(err)
	}
	lines := bytes.SplitAfter(bytes.TrimSpace(whole), []byte("\n"))
	o.write(path, string(bytes.Join(lines[:len(lines)-count], nil)))
}

// The second rotation stamps every message anew, so the first can no longer know its own copies.
func TestAKilledRotationIsResumedAfterAnother(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.stock(200, noTwins, nil)
		s.run(0, "groups", dlq, "--rotate")
		killed := s.newestRun()
		s.tearOff(killed, 1)
		s.run(0, "groups", dlq, "--rotate")
		s.change(0, "resume", killed)
		s.holds(dlq, ids(200))
	})
}

func TestOneKillAndALaterRotationLeaveAtMostOneWindowInDoubt(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(9000, noTwins, nil)
		j, p := s.tail(), s.start("groups", dlq, "--rotate")
		j.await(t, "it is well under way", func() bool { return len(j.settled) >= 3000 })
		_ = p.Process.Kill()
		p.wait()
		killed := s.newestRun()
		s.run(0, "groups", dlq, "--rotate", "--wait", "30s")
		result, _ := s.change(0, "resume", killed)
		s.reckon(1, result).finds(dlq, all)
	})
}

func TestARotationThatIsCutOffShowsEachMessageOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(9000, noTwins, nil)
		o, relay := s.relayed()
		j, p := o.tail(), o.start("export", dlq, "--rotate", "--out", "all.jsonl")
		j.await(t, "it is under way", func() bool { return len(j.settled) >= 100 })
		relay.cut(holdLine)
		p.wait().Exits(0).Says("reconnecting", "read 9,000 of 9,000", "wrote 9,000 messages")
		s.reckon(0).has("the archive", ledger.Of(messageIDs(s.read("peek", "--file", "all.jsonl"))), all)
		s.reckon(1, sim.Decode[runResult](s.run(0, "history", s.newestRun(), "-o", "json"))).finds(dlq, all)
	})
}

// hangUp starts a run with --yes, and hangs up on it once it has moved something.
func (o *operator) hangUp(args ...string) runResult {
	o.tb.Helper()
	j, p := o.tail(), o.start(append(args, "--yes", "-o", "json")...)
	j.await(o.tb, "it has moved something", func() bool { return len(j.settled) > 0 })
	_ = p.Process.Signal(syscall.SIGHUP)
	return p.result(130)
}

func (s *shop) purge(queue string) {
	s.tb.Helper()
	if _, err := s.Channel().QueuePurge(queue, false); err != nil {
		s.tb.Fatal(err)
	}
	s.AwaitDepth(queue, 0)
}

func TestResumeLeavesWhatArrivedAfterAPurge(t *testing.T) {
	// A small queue is listed before the run begins. Of a deep one the run knows only the head.
	for name, c := range map[string]struct{ count, arrivals, exit int }{
		"listed": {50, 20, 0}, "listed, and more arrive": {50, 70, 0}, "deep": {5000, 20, 3}, "deep, and more arrive": {5000, 5100, 3},
	} {
		t.Run(name, func(t *testing.T) {
			eachShop(t, func(_ *testing.T, s *shop) {
				s.Publish("", dlq, orders(0, c.count)...)
				s.hangUp("discard", dlq, "--all", "--rate", "10")
				s.purge(dlq)
				s.Publish("", dlq, orders(c.count, c.arrivals)...)
				_, out := s.change(c.exit, "resume", "--rate", "100000")
				out.Says("left alone")
				s.run(0, "resume").Says("nothing to resume")
				s.holds(dlq, ids(c.count + c.arrivals)[c.count:])
			})
		})
	}
}

func TestResumeFinishesAnUndisturbedQueueAndLeavesItsArrivals(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 5000)...)
		s.hangUp("discard", dlq, "--all", "--rate", "10")
		s.Publish("", dlq, orders(5000, 30)...)
		result, _ := s.change(0, "resume", "--rate", "100000")
		result.movedAll(t, ledger.Of(ids(5000)))
		s.holds(dlq, ids(5030)[5000:])
	})
}

func TestResumeShowsAPlanForWhatItCannotTell(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 5000)...)
	s.hangUp("discard", dlq, "--all", "--rate", "10")
	s.purge(dlq)
	s.Publish("", dlq, orders(5000, 20)...)
	keyboard, screen, wait := dumbTerminal(t, s.command("resume"))
	for _, step := range []struct{ question, answer string }{{"Go on with", "y"}, {"Discard 20 messages?", "n"}} {
		brokertest.Eventually(t, step.question, func() bool { return strings.Contains(screen.String(), step.question) })
		fmt.Fprintln(keyboard, step.answer)
	}
	if code := wait(); code != 3 {
		t.Errorf("exit %d: %s", code, screen)
	}
	s.holds(dlq, ids(5020)[5000:])
}

func TestAnAbandonedRunMovesNothingMore(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 50)...)
	stopped := s.hangUp("discard", dlq, "--all", "--rate", "10")
	s.run(2, "resume", "--abandon").Says("name the run")
	s.run(0, "resume", stopped.Run, "--abandon", "--dry-run")
	s.run(0, "history").Says("unfinished")

	offline := s.with("ACEMQ_URL=amqp://guest:guest@127.0.0.1:1/")
	offline.run(0, "resume", stopped.Run, "--abandon").Says("Abandoned")
	s.run(0, "history").Says("abandoned")
	s.run(0, "resume").Says("nothing to resume")
	s.run(0, "resume", stopped.Run).Says("was abandoned")
	s.AwaitDepth(dlq, 50-stopped.Moved)
	s.change(0, "undo", stopped.Run)
	s.reckon(0).finds(dlq, ledger.Of(ids(50)))
}

func TestTwoUndosAtOncePutBackOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(2000, noTwins, nil)
		discarded, _ := s.change(0, "discard", dlq, "--all")
		var undos []*process
		for range 4 {
			undos = append(undos, s.start("undo", discarded.Run, "--yes"))
		}
		for _, undo := range undos {
			if out := undo.wait(); out.Code != 0 && out.Code != 4 {
				t.Errorf("%s", out)
			}
		}
		s.reckon(0).finds(dlq, all)
	})
}

func TestAPlanForAFileIsAppliedOnce(t *testing.T) {
	s := oneShop(t, "classic")
	s.fail(billing, orders(0, 20)...)
	s.run(0, "export", dlq, "--out", "all.jsonl")
	s.run(0, "replay", "--file", "all.jsonl", "--all", "--save-plan", "plan.json")
	first, _ := s.change(0, "apply", "plan.json")
	s.run(0, "apply", "plan.json", "--dry-run").Says("already been applied", first.Run)
	s.run(4, "apply", "plan.json", "--yes").Says("already been applied", first.Run, "--allow duplicate")
	s.holds(billing, ids(20))
	s.change(0, "apply", "plan.json", "--force")
	s.holds(billing, ids(20))
}

func TestResumeSendsTheCanariesThatFailedAgainFirst(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		p := s.start("replay", dlq, "--all", "--yes", "--canary", "5", "--canary-wait", "1m")
		s.Reject(billing, 5)
		p.wait().Exits(3).Says("failed again")
		s.AwaitDepth(dlq, 300)

		seen := s.consume(true)
		s.run(0, "resume", "--canary-wait", "2s").Says("300 of 300 selected", "Sent again: 5 messages")
		s.run(0, "history", s.newestRun()).Says("| Came back, and sent again | 5 |", "finished").Hides("Failed again")
		brokertest.Eventually(t, "the consumer to get them all", func() bool { return len(seen()) == 300 })
		if !slices.Equal(seen(), ids(300)) {
			t.Errorf("the consumer got %v", seen())
		}
	})
}

// What a resume acknowledges for an earlier attempt's confirm, it first saves.
func TestResumeKeepsWhatItBelievesToHaveBeenSent(t *testing.T) {
	s := oneShop(t, "classic")
	s.configure("default_profile = 'lean'\n[profiles.lean]\nkeep_originals = 0\n")
	s.stock(1500, noTwins, nil)
	confirmed := stalledAndKilled(s)
	// The stall can fall between an acknowledgement and the request that proves it to have arrived.
	left := ledger.Of(messageIDs(s.read("peek", dlq, "--limit", "1500", "--wait", "30s")))
	confirmed = slices.DeleteFunc(confirmed, func(id string) bool { return left[id] == 0 })
	result, _ := s.change(0, "resume", "--rate", "1000000")
	if kept := messageIDs(s.read("peek", "--run", result.Run)); !slices.Equal(kept, confirmed) {
		t.Errorf("the journal has %v, want %v", kept, confirmed)
	}
}

func TestASecondUndoPutsBackWhatTheFirstHadNoRoomFor(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "classic", amqp.Table{"x-max-length": 50})
		s.Publish("", dlq, orders(0, 50)...)
		discard, _ := s.change(0, "discard", dlq, "--all")
		s.Publish("", dlq, orders(50, 40)...)

		keyboard, screen, wait := dumbTerminal(t, s.command("undo", discard.Run))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		fmt.Fprintln(keyboard, "y")
		if code := wait(); code != 3 || !strings.Contains(screen.String(), "acemq-tui undo "+discard.Run) {
			t.Fatalf("exit %d: %s", code, screen)
		}
		s.holds(dlq, slices.Concat(ids(90)[50:], ids(10)))

		s.purge(dlq)
		s.change(0, "undo", discard.Run)
		s.run(0, "undo", discard.Run, "--yes").Says("already been undone")
		s.holds(dlq, ids(50)[10:])
	})
}

func TestWritingOffMissingMessagesLiftsNoGuard(t *testing.T) {
	s := oneShop(t, "quorum")
	s.Publish("", dlq, orders(0, 50)...)
	s.Queue("small", "classic", amqp.Table{"x-max-length": 30})
	stopped := s.hangUp("replay", dlq, "--all", "--to-queue", "small", "--rate", "10")
	s.tearOff(stopped.Run, 1)
	s.change(0, "discard", dlq, "--id", ids(50)[49])

	s.run(3, "resume", stopped.Run).Says("--write-off")
	s.run(3, "resume", stopped.Run, "--write-off", "--rate", "100000").Says("drop-head limit of 30")
	s.holds("small", ids(30))
	s.holds(dlq, ids(49)[30:])
}

func TestAResumeThatAnotherCommandOvertakesHasNothingToDo(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 50)...)
	stopped := s.hangUp("discard", dlq, "--all", "--rate", "10")
	keyboard, screen, wait := dumbTerminal(t, s.command("resume"))
	brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "Go on with") })
	s.change(0, "resume", stopped.Run, "--rate", "100000")
	fmt.Fprintln(keyboard, "y")
	if code := wait(); code != 0 || !strings.Contains(screen.String(), "nothing to resume") {
		t.Errorf("exit %d: %s", code, screen)
	}
}
