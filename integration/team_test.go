package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const (
	recordStream    = "acemq-tui.record"
	originalsStream = "acemq-tui.originals"
)

// colleague is another operator of the shop, with a state folder of their own.
func (s *shop) colleague() *operator { return newOperator(s.tb, s.Vhost) }

func (s *shop) loseDisk() {
	if err := os.RemoveAll(filepath.Join(s.home, "state")); err != nil {
		s.tb.Fatal(err)
	}
}

type historyRow struct {
	Run, Action, State, Operator, Note string
	Moved                              int
}

func (o *operator) history() []historyRow {
	o.tb.Helper()
	return sim.Decode[[]historyRow](o.run(0, "history", "-o", "json"))
}

// sees returns a run's line in the operator's history, which is zero if there is none.
func (o *operator) sees(run string) historyRow {
	o.tb.Helper()
	rows := append(o.history(), historyRow{})
	return rows[slices.IndexFunc(rows, func(r historyRow) bool { return r.Run == run || r.Run == "" })]
}

type teamStatus struct {
	Exists  bool
	Runs    int
	Waiting []string
	Skipped []struct {
		Offset int64
		Why    string
	}
	Record struct {
		MaxAge string `json:"max_age"`
	}
}

func (o *operator) teamStatus() teamStatus {
	o.tb.Helper()
	return sim.Decode[teamStatus](o.run(0, "team", "status", "-o", "json"))
}

func TestAColleagueFinishesWhatALostMachineBegan(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.run(0, "team", "init", "--originals", "--yes").Says("may read every message", `^acemq-tui\.originals$`)
		all, thirds := s.stock(3000, someTwins, nil)
		discard, _ := s.change(0, "discard", dlq, "--where", "body.third == 0", "--note", "test orders")
		rest := all.Without(thirds)
		p := s.underWay("replay", dlq, "--all", "--rate", "400")

		b, c := s.colleague(), s.colleague()
		replay := b.history()[0]
		if replay.Action != "replay" || replay.State != "running" || replay.Operator == "" {
			t.Fatalf("a colleague sees the run under way as %+v", replay)
		}
		_ = p.Process.Kill()
		p.wait()
		s.loseDisk()

		resumed, _ := b.change(0, "resume", "--rate", "1000000", "--note", "the laptop died")
		if resumed.Run != replay.Run {
			t.Fatalf("resumed %s, want %s", resumed.Run, replay.Run)
		}
		verdict := sim.Decode[struct{ Sent, Waiting int }](c.run(3, "verify", replay.Run, "-o", "json"))
		if verdict.Sent != rest.Total() || verdict.Waiting != rest.Total() {
			t.Errorf("a third machine verifies it as %+v, want %d sent and waiting", verdict, rest.Total())
		}
		b.run(0, "history", replay.Run).Says("Resumed", "the laptop died", "Verified")
		c.run(0, "history", discard.Run).Says("test orders")

		undos := []*process{b.start("undo", discard.Run, "--yes"), c.start("undo", discard.Run, "--yes"), s.start("undo", discard.Run, "--yes")}
		for _, undo := range undos {
			if out := undo.wait(); out.Code != 0 {
				out.Exits(4)
			}
		}
		s.colleague().run(0, "undo", discard.Run, "--yes").Says("already been undone")
		s.reckon(1, resumed.movedAll(t, rest)).finds(billing, rest).finds(dlq, thirds)
	})
}

func TestWithoutARecordNothingIsDeclared(t *testing.T) {
	s := oneShop(t, "classic")
	s.stock(10, noTwins, nil)
	discard, out := s.change(0, "discard", dlq, "--all", "--note", "alone")
	out.Hides("record")
	s.run(0, "team", "init", "--dry-run").Says("1 journal of this vhost")
	var queues, exchanges []struct{ Name string }
	s.API("GET", "queues/"+s.Name, "", &queues)
	s.API("GET", "exchanges/"+s.Name, "", &exchanges)
	for _, declared := range append(queues, exchanges...) {
		if strings.HasPrefix(declared.Name, "acemq-tui") {
			t.Errorf("%s has been declared", declared.Name)
		}
	}
	if s.teamStatus().Exists || s.sees(discard.Run).Note != "alone" || len(s.colleague().history()) != 0 {
		t.Error("the run is not on its own machine alone, with its note")
	}

	// The record gets the earlier run, but without --originals no message.
	s.run(0, "team", "init", "--yes")
	b := s.colleague()
	if got := b.sees(discard.Run); got.Moved != 10 || got.Note != "alone" {
		t.Fatalf("a colleague sees %+v", got)
	}
	b.run(4, "undo", discard.Run, "--yes").Says("does not have the originals", "team init --originals")
	s.run(0, "team", "init", "--originals", "--yes").Says("the originals of 1 run")
	b.change(0, "undo", discard.Run)
	s.run(0, "undo", discard.Run, "--yes").Says("already been undone")
	s.holds(dlq, ids(10))
}

func TestALoginThatMayNotWriteTheRecordIsMirroredLater(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		b := s.colleague()
		b.run(0, "team", "init", "--originals", "--yes")
		s.stock(30, noTwins, nil)
		shared, _ := s.change(0, "discard", dlq, "--limit", "10")

		reader, stranger := s.as(".*", `^amq\.default$`, ".*"), s.as("^orders", "^$", "^orders")
		first, out := reader.change(0, "discard", dlq, "--limit", "10")
		out.Says("the team's record cannot be written")
		second, out := stranger.change(0, "discard", dlq, "--limit", "10")
		out.Says("the team's record cannot be")
		if waiting := reader.teamStatus().Waiting; len(waiting) != 2 || b.sees(first.Run).Run != "" {
			t.Fatalf("%v are waiting, want %s and %s", waiting, first.Run, second.Run)
		}
		reader.run(4, "undo", shared.Run, "--yes").Says("cannot take this undo", "--allow duplicate")

		s.history()
		stranger.run(4, "undo", second.Run, "--yes").Says("cannot take this undo")
		for _, discard := range []runResult{shared, first, second} {
			b.change(0, "undo", discard.Run)
		}
		s.holds(dlq, ids(30))
	})
}

// mirrorsADiscardAfterAnAlarm needs a node of its own.
func (n *ownNode) mirrorsADiscardAfterAnAlarm(t *testing.T) {
	s := newShop(t, n.NewVhost(t), "classic", nil)
	s.run(0, "team", "init", "--originals", "--yes")
	s.stock(2500, noTwins, nil)
	n.script(t, "ctl", "set_disk_free_limit", "100000GB")
	brokertest.Eventually(t, "the alarm is on", func() bool { return strings.Contains(s.start("doctor").wait().Stdout, "disk space alarm") })
	discard, out := s.change(0, "discard", dlq, "--all")
	out.Says("the team's record cannot be written", "disk")
	s.holds(dlq, nil)

	n.script(t, "ctl", "set_disk_free_limit", "1MB")
	b := s.colleague()
	brokertest.Eventually(t, "the discard is mirrored", func() bool {
		s.history()
		return b.sees(discard.Run).State == "finished"
	})
	b.change(0, "undo", discard.Run)
	s.holds(dlq, ids(2500))
}

func TestTheRecordGivesWayAtALimitOnConnections(t *testing.T) {
	s := oneShop(t, "classic")
	s.run(0, "team", "init", "--originals", "--yes")
	s.stock(1500, noTwins, nil)
	s.limitConnections(3)
	replay, _ := s.change(0, "replay", dlq, "--all")
	s.holds(billing, ids(1500))
	brokertest.Eventually(t, "the run is mirrored", func() bool { return len(s.teamStatus().Waiting) == 0 })
	if got := s.colleague().sees(replay.Run); got.State != "finished" || got.Moved != 1500 {
		t.Errorf("a colleague sees %+v", got)
	}
}

func TestARunUnderWayKeepsColleaguesOut(t *testing.T) {
	s := oneShop(t, "classic")
	s.run(0, "team", "init", "--yes")
	s.stock(3000, noTwins, nil)
	o, relay := s.relayed()
	p := o.underWay("discard", dlq, "--all", "--rate", "100")
	defer p.wait()
	defer func() { _ = p.Process.Kill() }()
	b := s.colleague()
	run := b.history()[0]
	b.run(0, "queues", "--all").Hides("acemq-tui.lock")
	b.run(4, "replay", dlq, "--all", "--yes").Says(run.Operator+" is at work there, in run "+run.Run, "--allow locked")

	relay.cut("read the team's record")
	brokertest.Eventually(t, "the lock is taken again", func() bool { return b.sees(run.Run).State == "running" && b.sees(run.Run).Moved > run.Moved+300 })
	b.run(4, "resume", run.Run, "--yes").Says("--allow locked")
	b.run(4, "undo", run.Run, "--yes").Says("in progress")
}

func TestEntriesThatCannotBeReadAreNamedAndSkipped(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.run(0, "team", "init", "--yes")
		s.stock(2, noTwins, nil)
		before, _ := s.change(0, "discard", dlq, "--limit", "1")
		nested := amqp.Table{}
		for range 40 {
			nested = amqp.Table{"x-in": nested}
		}
		s.Publish(recordStream, "", amqp.Publishing{Body: []byte("hello")})
		s.Publish(recordStream, "", amqp.Publishing{Headers: nested})
		after, out := s.change(0, "discard", dlq, "--limit", "1")
		out.Says("of acemq-tui.record is skipped")

		b := s.colleague()
		if b.sees(before.Run).Moved != 1 || b.sees(after.Run).Moved != 1 || len(b.teamStatus().Skipped) != 2 {
			t.Errorf("a colleague has %+v and %+v", b.history(), b.teamStatus())
		}
	})
}

func TestTeamStatusShowsTheRetentionInForce(t *testing.T) {
	s := oneShop(t, "classic")
	s.run(0, "team", "init", "--yes")
	s.API("PUT", "policies/"+s.Name+"/short", `{"pattern":".*","apply-to":"streams","definition":{"max-age":"1h"}}`, nil)
	brokertest.Eventually(t, "the policy shows", func() bool { return s.teamStatus().Record.MaxAge == "1h" })
	s.run(0, "team", "status").Says(`under policy "short"`)
}
