package integration

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func (s *shop) deleteQueue(name string) { s.API("DELETE", "queues/"+s.Name+"/"+name, "", nil) }

func (o *operator) originals(run string) []string { return messageIDs(o.read("peek", "--run", run)) }

func TestWhatAConsumerHasSwallowedIsReplayedFromTheOriginals(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 30)...)
		first, _ := s.change(0, "replay", dlq, "--all")
		swallowed := s.holds(billing, ids(30))

		s.run(0, "groups", "--run", first.Run).Says("30", billing)
		s.run(0, "replay", "--run", first.Run[:4], "--limit", "10", "--dry-run").Says("replay 10 messages")
		again, _ := s.change(0, "replay", "--run", first.Run, "--limit", "10")
		if d := s.holds(billing, ids(10))[0]; d.RoutingKey != swallowed[0].RoutingKey || string(d.Body) != string(swallowed[0].Body) {
			t.Errorf("the second copy differs: %+v", d)
		}
		s.run(0, "history", again.Run).Says("--run " + first.Run)
		s.change(0, "import", "--run", first.Run, "--to-queue", dlq)
		s.holds(dlq, ids(30))
	})
}

func TestARunOverManyQueuesIsOneSourceOfOriginals(t *testing.T) {
	o := oneOutage(t, 3, 20)
	first, _ := o.change(0, "replay", "*.dlq", "--all")
	for _, service := range o.services {
		o.Drain(service)
	}
	o.change(0, "replay", "--run", first.Run, "--all")
	for _, service := range o.services {
		o.AwaitDepth(service, 20)
	}
}

func TestATargetThatIsDeclaredAgainLosesNothingForGood(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("work", "classic", nil)
		s.Publish("", dlq, orders(0, 4)...)
		j, p := s.tail(), s.start("replay", dlq, "--all", "--to-queue", "work", "--rate", "1", "--yes", "-o", "json")
		j.await(t, "the first has been moved", func() bool { return len(j.settled) > 0 })
		s.deleteQueue("work")
		s.Queue("work", "classic", nil)
		result := sim.Decode[runResult](p.wait().Exits(0).Says("was purged or declared again", "peek --run"))
		if got := s.originals(result.Run); !slices.Equal(got, ids(4)) {
			t.Errorf("the originals are %v", got)
		}
	})
}

func TestAnUndoBringsBackWhatHasVanishedFromTheParkingQueue(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.fail(billing, orders(0, 10)...)
		park, _ := s.change(0, "park", dlq, "--all")
		s.change(0, "replay", parked, "--limit", "2")
		s.Consume(parked, 3, func(d amqp.Delivery) error { return d.Ack(false) })

		s.run(3, "undo", park.Run, "--yes").Says("3 messages that were parked are no longer in", "--allow duplicate").Hides("Nothing was lost")
		s.holds(dlq, ids(10)[5:])
		s.run(4, "undo", park.Run, "--yes").Says("--allow duplicate")
		s.change(0, "undo", park.Run, "--allow", "duplicate")
		s.run(0, "undo", park.Run, "--yes", "--allow", "duplicate").Says("already been undone")
		s.holds(dlq, ids(5)[2:])
	})
}

func TestAParkIntoAStreamKeepsEveryHeaderAndCanBeUndone(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("shelf", "stream", nil)
		all := orders(0, 3)
		all[2].Headers = amqp.Table{"context": amqp.Table{"tenant": "eu"}}
		s.Publish("", dlq, all...)
		s.run(0, "park", dlq, "--all", "--to-queue", "shelf", "--dry-run").Says("park 2 messages", `drop the header "context"`, "--allow wrong-format")
		park, _ := s.change(0, "park", dlq, "--all", "--to-queue", "shelf", "--allow", "wrong-format")
		s.change(0, "undo", park.Run)
		if d := s.holds(dlq, ids(3))[2]; fmt.Sprint(d.Headers["context"]) != "map[tenant:eu]" {
			t.Errorf("the headers are %v", d.Headers)
		}
	})
}

func TestADiscardWhoseStateFolderIsDeletedCanStillBeUndone(t *testing.T) {
	s := oneShop(t, "classic")
	s.Publish("", dlq, orders(0, 600)...)
	p := s.underWay("discard", dlq, "--all", "--rate", "200")
	state := filepath.Join(s.home, "state")
	if err := os.Rename(state, state+".gone"); err != nil { // Unlike a deletion, this cannot race with the run.
		t.Fatal(err)
	}
	result := sim.Decode[runResult](p.wait().Exits(3).Says("state folder was deleted"))
	s.change(0, "undo", result.Run)
	if lost := ledger.Of(ids(600)).Without(ledger.Of(idsOf(s.drainAtLeast(dlq, 600)))); len(lost) > 0 {
		t.Errorf("lost: %s", lost)
	}
}

func TestOriginalsStayUnderTheirCap(t *testing.T) {
	s := oneShop(t, "classic")
	s.configure("default_profile = 'small'\n[profiles.small]\nmax_state_bytes = '3MB'\nkeep_originals = '2 days'\n")
	fill := func(count int) {
		all := orders(0, count)
		for i := range all {
			all[i].Body = make([]byte, 100_000)
			_, _ = rand.Read(all[i].Body)
		}
		s.Publish("", dlq, all...)
	}
	fill(50)
	discard, _ := s.change(0, "discard", dlq, "--all")
	fill(10)
	small, _ := s.change(0, "replay", dlq, "--all", "--to-queue", billing)
	fill(50)
	large, out := s.change(0, "replay", dlq, "--all", "--to-queue", billing)
	kept := len(s.originals(large.Run))
	if out.Says(fmt.Sprintf("only %d of 50 originals are kept", kept)); kept < 15 || kept > 30 {
		t.Errorf("%d fit into 3 MB", kept)
	}
	s.run(0, "peek", "--run", small.Run).Says("no original of 10 messages")
	s.change(0, "undo", discard.Run)
	s.holds(dlq, ids(50))
}

func TestANewPlanDoesNotSendAgainWhatAnEarlierRunCopied(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		twins := slices.Concat(orders(0, 3), orders(0, 3))
		want := slices.Concat(ids(3), ids(3))
		s.Queue("log", "stream", nil)
		s.Publish("", "log", twins...)
		s.Publish("", dlq, twins...)
		s.run(0, "export", dlq, "--out", "saved.jsonl")
		for _, copying := range [][]string{{"import", "saved.jsonl"}, {"stream", "replay", "log", "--from", "first"}} {
			toBilling := slices.Clip(append(copying, "--to-queue", billing))
			first, _ := s.change(0, append(toBilling, "--limit", "2")...)
			s.run(3, append(toBilling, "--yes")...).Says("2 of 6 stayed", "run "+first.Run+" has already sent them", "--allow duplicate")
			s.run(0, "resume").Says("nothing to resume")
			s.holds(billing, want)
			s.run(4, append(toBilling, "--yes")...)
			s.change(0, append(toBilling, "--allow", "duplicate")...)
			s.holds(billing, want)
			s.change(0, append(copying, "--to-queue", shipping)...)
		}
	})
}

func TestANewRunListsWhatAKilledOneMayHaveSent(t *testing.T) {
	s := oneShop(t, "classic")
	everything, _ := s.stock(1500, noTwins, nil)
	stalledAndKilled(s)
	second, _ := s.change(0, "replay", dlq, "--all", "--wait", "30s")
	s.reckon(1, second).finds(billing, everything)
}

func TestOfTwoCopiesOfAMessageOnlyOneIsBroughtBack(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		refused := func(args ...string) {
			s.run(4, append(args, "--yes")...).Says("has already sent them", "--allow duplicate")
		}

		s.fail(billing, orders(0, 3)...)
		s.run(0, "export", dlq, "--out", "first.jsonl")
		s.change(0, "replay", dlq, "--all")
		refused("replay", "--file", "first.jsonl", "--all")
		s.holds(billing, ids(3))

		s.fail(billing, orders(3, 3)...)
		s.run(0, "export", dlq, "--out", "second.jsonl")
		s.change(0, "replay", "--file", "second.jsonl", "--all")
		refused("replay", dlq, "--all")

		discard, _ := s.change(0, "discard", dlq, "--all")
		s.change(0, "import", "--run", discard.Run, "--to-queue", dlq)
		refused("undo", discard.Run)

		discard, _ = s.change(0, "discard", dlq, "--all")
		s.change(0, "undo", discard.Run)
		refused("replay", "--run", discard.Run, "--all", "--to-queue", shipping)
		s.holds(dlq, ids(6)[3:])
	})
}

func TestAFailureThatReachedTwoQueuesIsReplayedOnce(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Queue("all.dlq", "classic", nil)
		s.Bind("all.dlq", "dlx", keys[billing])
		s.fail(billing, orders(0, 20)...)
		s.run(0, "replay", "--all-dlqs", "--all", "--dry-run").Says("replay 20 messages", "copies of those")
		s.run(3, "replay", "--all-dlqs", "--all", "--yes").Says("20 of 40 stayed", "--allow duplicate")
		s.run(4, "replay", "--all-dlqs", "--all", "--yes").Says("has already sent them")
		s.AwaitDepth(billing, 20)
	})
}

func TestAnUndoListsWhatAKilledParkMayHaveCopied(t *testing.T) {
	s := oneShop(t, "classic")
	everything, _ := s.stock(1500, noTwins, nil)
	s.Queue(parked, "classic", nil)
	o, relay := s.relayed()
	p := o.underWay("park", dlq, "--all", "--rate", "300")
	relay.stall(publishLine, "downstream")
	j := o.tail()
	j.await(t, "copies have gone unconfirmed", func() bool { return len(j.intended) > len(j.confirmed)+100 })
	_ = p.Process.Kill()
	p.wait()
	undo, _ := o.change(0, "undo", sim.Decode[[]runResult](o.run(0, "history", "-o", "json"))[0].Run)
	listed := len(undo.InDoubt)
	if extra := s.Depth(dlq) + s.Depth(parked) - len(everything); extra > listed || listed < 100 {
		t.Errorf("%d messages exist twice, and %d are listed", extra, listed)
	}
}

func TestTwoRunsCannotSendOneFileAtOnce(t *testing.T) {
	s := oneShop(t, "classic")
	s.fail(billing, orders(0, 600)...)
	s.run(0, "export", dlq, "--out", "saved.jsonl")
	first := s.underWay("replay", "--file", "saved.jsonl", "--all", "--rate", "100")
	s.run(4, "replay", "--file", "saved.jsonl", "--all", "--yes").Says("wait for it")
	_ = first.Process.Kill()
	first.wait()
}
