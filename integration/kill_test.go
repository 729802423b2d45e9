package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// These are the quick ones of the fault tests. `make test-faults` runs the rest.

// oneShop runs a test on the newest version only.
func oneShop(t *testing.T, queueType string) *shop {
	t.Helper()
	t.Parallel()
	return newShop(t, brokertest.Nodes(t)[0].NewVhost(t), queueType, nil)
}

// A killing is a run that is killed and resumed. It returns the number of kills that came in time.
type killing func(s *shop, count, kills int) (landed int)

func killedReplay(twins twinning) killing {
	return func(s *shop, count, kills int) int {
		all, _ := s.stock(count, twins, nil)
		result, landed := s.killAndResume(kills, count, "replay", dlq, "--all", "--yes")
		s.reckon(landed, result.movedAll(s.tb, all)).finds(billing, all).finds(dlq, nil).finds(audit, nil)
		return landed
	}
}

func killedDiscard(s *shop, count, kills int) int {
	all, thirds := s.stock(count, someTwins, nil)
	doomed := all.Without(thirds)
	discarded, landed := s.killAndResume(kills, doomed.Total(), "discard", dlq, "--where", "body.third != 0", "--yes")
	s.AwaitDepth(dlq, thirds.Total())
	undone, more := s.killAndResume(1, doomed.Total(), "undo", discarded.movedAll(s.tb, doomed).Run, "--yes")
	s.run(0, "undo", discarded.Run, "--yes").Says("already been undone")
	s.reckon(landed+more, undone).finds(dlq, all)
	return landed + more
}

// killedRenewal needs a quorum queue. Its messages claim 17 deliveries, so the first look renews them.
func killedRenewal(s *shop, count, kills int) int {
	s.API("PUT", "policies/"+s.Name+"/limit", `{"pattern":"dlq","apply-to":"queues","definition":{"delivery-limit":20}}`, nil)
	all, _ := s.stock(count, someTwins, amqp.Table{"x-delivery-count": int64(17)})
	result, landed := s.killAndResume(kills, count, "groups", dlq)
	s.reckon(landed, result.movedAll(s.tb, all)).finds(dlq, all)
	return landed
}

func TestAKilledReplayIsResumed(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) { killedReplay(someTwins)(s, 4000, 1) })
}

func TestAKilledDiscardIsResumedAndUndone(t *testing.T) {
	killedDiscard(oneShop(t, "classic"), 4000, 1)
}

func TestAKilledRenewalIsResumed(t *testing.T) { killedRenewal(oneShop(t, "quorum"), 3000, 1) }

// stalledAndKilled kills a replay whose acknowledgements have stopped reaching the broker. It
// returns the messages that the journal has as confirmed and not settled.
func stalledAndKilled(s *shop) (confirmed []string) {
	o, relay := s.relayed()
	p := o.underWay("replay", dlq, "--all", "--rate", "300")
	relay.stall(holdLine, "upstream")
	j := o.tail()
	stalledAt := len(j.intended)
	j.await(s.tb, "the run is stuck", func() bool { return len(j.intended) > stalledAt+150 && len(j.confirmed) > len(j.settled) })
	_ = p.Process.Kill()
	p.wait()
	j.catchUp()
	for _, n := range j.confirmed[len(j.settled):] {
		confirmed = append(confirmed, j.intended[n])
	}
	return confirmed
}

func TestResumeDoesNotSendWhatWasConfirmed(t *testing.T) {
	confirmedIsNotSentAgain(oneShop(t, "classic"))
}

func confirmedIsNotSentAgain(s *shop) {
	all, _ := s.stock(1500, noTwins, nil)
	confirmed := stalledAndKilled(s)
	result, _ := s.change(0, "resume", "--rate", "1000000")
	got := ledger.Of(idsOf(s.Drain(billing)))
	s.reckon(1, result.movedAll(s.tb, all)).has(billing, got, all).finds(dlq, nil)
	for _, id := range confirmed {
		if got[id] != 1 {
			s.tb.Fatalf("%s was confirmed, and has arrived %d times", id, got[id])
		}
	}
}

func TestASignalFinishesWhatIsInFlight(t *testing.T) { signalled(oneShop(t, "classic")) }

func signalled(s *shop) {
	const count = 2000
	s.stock(count, noTwins, nil)
	var result runResult
	args := []string{"replay", dlq, "--all", "--rate", "200"}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		p := s.underWay(args...)
		_ = p.Process.Signal(signal)
		out := p.wait().Exits(130)
		result, args = sim.Decode[runResult](out), []string{"resume"}
		out.Says("acemq-tui resume " + result.Run)
		s.AwaitDepth(billing, result.Moved)
		s.AwaitDepth(dlq, count-result.Moved)
	}
	result, _ = s.change(0, "resume", "--rate", "1000000")
	s.reckon(0, result.movedAll(s.tb, ledger.Of(ids(count))))
	s.holds(billing, ids(count))
	s.holds(dlq, nil)
}

func TestTwoRunsOnOneQueueExcludeEachOther(t *testing.T) {
	s := oneShop(t, "classic")
	all, _ := s.stock(3000, noTwins, nil)
	first := s.underWay("replay", dlq, "--all", "--rate", "100")
	s.run(4, "discard", dlq, "--all", "--yes").Says("another run is in progress")
	s.run(4, "resume").Says("another run is in progress")
	s.run(0, "history").Says("running")
	_ = first.Process.Kill()
	first.wait()
	s.run(0, "history").Says("unfinished")
	result, _ := s.change(0, "resume", "--rate", "1000000")
	s.reckon(1, result.movedAll(t, all)).finds(billing, all).finds(dlq, nil)
}

func TestARunOutlivesACutConnection(t *testing.T) {
	s := oneShop(t, "classic")
	all, _ := s.stock(2000, someTwins, nil)
	o, relay := s.relayed()
	p := o.underWay("replay", dlq, "--all", "--rate", "800")
	relay.cut(holdLine)
	result := sim.Decode[runResult](p.wait().Exits(0).Says("reconnecting"))
	s.reckon(1, result.movedAll(t, all)).finds(billing, all).finds(dlq, nil)
}

func TestNothingIsRemovedWithoutAJournal(t *testing.T) {
	s := oneShop(t, "classic")
	s.stock(200, noTwins, nil)
	unwritable := s.with("XDG_STATE_HOME=" + s.write("a-file", ""))
	for _, action := range []string{"replay", "park", "discard"} {
		unwritable.run(1, action, dlq, "--all", "--yes").Says("the journal cannot be written", "XDG_STATE_HOME")
	}
	s.holds(billing, nil)
	s.holds(dlq, ids(200))
}

func TestAJournalThatCannotGrowStopsTheRun(t *testing.T) {
	s := oneShop(t, "classic")
	all, _ := s.stock(3000, someTwins, nil)
	s.withFileLimit("discard", dlq, "--all", "--yes", "--rate", "2000").Exits(3).Says("the journal cannot be written", "acemq-tui resume")
	discarded, _ := s.change(0, "resume", "--rate", "1000000")
	s.holds(dlq, nil)
	undone, _ := s.change(0, "undo", discarded.movedAll(t, all).Run)
	s.reckon(1, undone).finds(dlq, all)
}

// withFileLimit runs a command that can write no file beyond 400 blocks, which is 200 or 400 KiB.
func (o *operator) withFileLimit(args ...string) output {
	o.tb.Helper()
	p := &process{Cmd: o.command(args...), tb: o.tb}
	p.Path, p.Err = exec.LookPath("sh")
	p.Args = slices.Concat([]string{"sh", "-c", `ulimit -f 400 && exec "$@"`, "sh"}, p.Args)
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		o.tb.Fatal(err)
	}
	return p.wait()
}

func TestAVersion1JournalIsResumedAndUndone(t *testing.T) {
	s := oneShop(t, "classic")
	if err := os.CopyFS(filepath.Join(s.home, "state", "acemq-tui"), os.DirFS("../internal/engine/journal/testdata/v1")); err != nil {
		t.Fatal(err)
	}
	// The fixture's discard was killed after m2 to m5, with the acknowledgement of m6 on its way.
	const killed = "917c79a7"
	s.stock(8, func(place int) int { return place + 6 }, nil)
	s.run(0, "groups", dlq) // It had held them. One that has never been delivered could only be a twin.
	s.run(0, "history").Says(killed, "unfinished", "53fd8e77", "804699bf")
	s.run(0, "history", "53fd").Says("2 matched, 2 moved")
	s.run(4, "resume", killed).Says("--allow other-broker")
	if result, _ := s.change(0, "resume", killed, "--force", "--rate", "1000"); result.Moved != 12 || len(result.InDoubt) > 0 {
		t.Errorf("resumed: %+v", result)
	}
	s.holds(dlq, nil)
	s.change(0, "undo", killed, "--force")
	s.holds(dlq, ids(14)[2:])
}
