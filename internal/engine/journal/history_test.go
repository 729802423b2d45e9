package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

var here = Broker{Cluster: "rabbit@a", Vhost: "/"}

func from(queue string) Header { return Header{Action: "replay", Broker: here, Source: queue} }

func process(m *simdisk.Machine) (*Store, *simdisk.Process) {
	p := m.Start()
	return NewStore(p, "/state", keeping), p
}

// made writes a run that has moved one message.
func made(t *testing.T, s *Store, h Header, end End) string {
	t.Helper()
	time.Sleep(time.Millisecond)
	w, run := start(t, s, h)
	must(t, w.Report(confirming(10, Evictable)), w.Settled([]int{0}), w.Close(end))
	return run
}

// madeByEarlierRelease writes a journal, and no line in the index.
func madeByEarlierRelease(t *testing.T, d disk.Disk, run string, h Header, end End) {
	t.Helper()
	h.Format, h.Version, h.Run, h.Started, end.At = format, version, run, time.Now(), time.Now()
	header, _ := json.Marshal(h)
	last, _ := json.Marshal(Record{End: &end})
	must(t, disk.Replace(d, "/state/runs/"+run+extension, fmt.Appendf(nil, "%s\n{\"request\":{}}\n%s\n", header, last), disk.Synced))
}

func ids(t *testing.T) func([]Summary, error) []string {
	return func(runs []Summary, err error) (all []string) {
		t.Helper()
		must(t, err)
		for _, s := range runs {
			all = append(all, s.Run)
		}
		return all
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachTopicHasItsOwnRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := process(simdisk.New())
		elsewhere := from("a")
		elsewhere.Broker.Cluster = "rabbit@b"
		done, stopped := made(t, s, from("a"), finished), made(t, s, from("a"), End{})
		abandoned, far := made(t, s, from("a"), End{Finished: true, Abandoned: true}), made(t, s, elsewhere, End{})
		undo, partUndo := made(t, s, Header{Undoes: done, Reads: done}, finished), made(t, s, Header{Undoes: done + ".2"}, finished)
		resend := made(t, s, Header{Action: "replay", Broker: here, Source: "run", Reads: done + ".1", Copies: true, Plan: "p", Rule: "r"}, finished)

		expect(t, ids(t)(s.Runs(From(here, "a"))), abandoned, stopped, done)
		expect(t, ids(t)(s.Unfinished(From(here, "a"))), abandoned, stopped)
		expect(t, ids(t)(s.Unfinished(Everything())), far, abandoned, stopped)
		expect(t, ids(t)(s.Runs(UndosOf(done))), undo)
		expect(t, ids(t)(s.Runs(UndosOfParts(done), UndosOf(done+".2"))), partUndo)
		for _, about := range []Topic{ResendsOf(done), CopiesOf("run"), ReplaysOfCopies(here), AppliesOf("p"), OfWatchers()} {
			expect(t, ids(t)(s.Runs(about)), resend)
		}
	})
}

func TestAProcessSeesAnothersRunsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := simdisk.New()
		mine, _ := process(m)
		theirs, p := process(m)
		expect(t, ids(t)(mine.Runs(Everything())))
		_, run := start(t, theirs, from("a"))
		if runs, err := mine.Unfinished(From(here, "a")); err != nil || len(runs) != 1 || !runs[0].Running {
			t.Fatalf("while it runs: %+v, %v", runs, err)
		}
		p.Kill()
		if runs, _ := mine.Unfinished(From(here, "a")); runs[0].Running || runs[0].End.InDoubt != 3 {
			t.Fatalf("once it is killed: %+v", runs)
		}
		third, _ := process(m)
		w, err := third.Reopen(run)
		must(t, err, w.Close(finished))
		expect(t, ids(t)(mine.Unfinished(From(here, "a"))))
	})
}

func TestAnEarlierReleasesRunsAreFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p := process(simdisk.New())
		madeByEarlierRelease(t, p, "before", from("a"), End{})
		expect(t, ids(t)(s.Unfinished(From(here, "a"))), "before")

		madeByEarlierRelease(t, p, "undo", Header{Undoes: "before"}, finished)
		_, err := s.LockRun("before")
		must(t, err)
		expect(t, ids(t)(s.Runs(UndosOf("before"))), "undo")

		madeByEarlierRelease(t, p, "before", from("a"), finished) // It has resumed that run.
		madeByEarlierRelease(t, p, "later", from("a"), End{})
		time.Sleep(listInterval)
		expect(t, ids(t)(s.Unfinished(From(here, "a"))), "later")
	})
}

// Whatever befalls one process or the index, the answers of a new process, and soon those of one that was
// running all along, are those that the journals alone would give.
func TestTheIndexNeverChangesAnAnswer(t *testing.T) {
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			m, chance := simdisk.New(), rand.New(rand.NewPCG(seed, 0))
			onlooker, own := process(m)
			for range 6 {
				victim, p := process(m)
				steps, fault := chance.IntN(40), chance.IntN(5)
				p.Before(func(simdisk.Op) error {
					if steps--; steps != 0 {
						return nil
					}
					switch fault {
					case 0:
						p.Kill()
					case 1:
						m.PowerCut(chance)
					case 2:
						m.SetFree(chance.Int64N(40))
					case 3:
						_ = m.Start().Remove(victim.index.path)
					default:
						return syscall.EIO
					}
					return nil
				})
				if w, err := victim.Create(from(fmt.Sprint(chance.IntN(2))), json.RawMessage("{}")); err == nil {
					_ = errors.Join(w.Begin(1), w.Close(End{Finished: chance.IntN(2) == 0}))
				}
				p.Kill()
				m.SetFree(simdisk.Unlimited)
				if own.Killed() {
					onlooker, own = process(m)
				}
				ids(t)(onlooker.Unfinished(Everything()))
				time.Sleep(listInterval)
			}
			newcomer, p := process(m)
			unaided := NewStore(p, "/state", keeping)
			unaided.index.path = "/nowhere/index"
			for _, about := range []Topic{From(here, "0"), From(here, "1"), Everything()} {
				for _, s := range []*Store{newcomer, onlooker} {
					expect(t, ids(t)(s.Runs(about)), ids(t)(unaided.Runs(about))...)
					expect(t, ids(t)(s.Unfinished(about)), ids(t)(unaided.Unfinished(about))...)
				}
			}
		})
	}
}

func TestAnUnreadableJournalStopsOnlyWhatDependsOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := simdisk.New()
		s, p := process(m)
		discard, other := made(t, s, from("a"), finished), made(t, s, from("b"), End{})
		undo := made(t, s, Header{Undoes: discard}, finished)
		fails := func(run string, about Topic) {
			t.Helper()
			_, err := s.Runs(about)
			if e, ok := errors.AsType[*UnreadableError](err); !ok || e.Run != run || !strings.Contains(err.Error(), s.Path(run)) {
				t.Errorf("got %v", err)
			}
		}
		must(t, disk.WriteFile(p, s.Path(undo), []byte("garbage\n")))
		s, _ = process(m)
		fails(undo, UndosOf(discard))
		expect(t, ids(t)(s.Runs(From(here, "b"), UndosOf(other), AppliesOf("p"))), other)
		if runs, err := s.Runs(Everything()); len(runs) != 2 || err == nil {
			t.Errorf("listed %v, with %v", runs, err)
		}

		// Without the index, nothing says what that journal was about.
		must(t, p.Remove(s.index.path))
		fails(undo, UndosOf(other))
		fails(undo, AppliesOf("p"))
		expect(t, ids(t)(s.Runs(From(here, "b"))), other)
		time.Sleep(time.Minute)
		expect(t, ids(t)(s.Runs(UndosOf(made(t, s, from("c"), finished)))))

		must(t, p.Rename(s.Path(undo), "/state/moved"))
		expect(t, ids(t)(s.Runs(UndosOf(discard))))
	})
}

func TestAJournalThatHasLostItsEndIsUnfinishedAgain(t *testing.T) {
	s, p := process(simdisk.New())
	run := made(t, s, from("a"), finished)
	expect(t, ids(t)(s.Unfinished(From(here, "a"))))
	must(t, disk.Truncate(p, s.Path(run), s.sizeOf(s.Path(run))-5))
	expect(t, ids(t)(s.Unfinished(From(here, "a"))), run)
}

func TestTheIndexDoesNotOutgrowTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := process(simdisk.New())
		kept := made(t, s, from("a"), End{})
		for range 2000 {
			s.Prune()
			s.Forget(made(t, s, from("a"), finished))
			time.Sleep(listInterval)
		}
		expect(t, ids(t)(s.Runs(Everything())), kept)
		if s.index.lines > 1100 || len(s.index.entries) > 600 {
			t.Errorf("%d lines and %d entries", s.index.lines, len(s.index.entries))
		}
	})
}

// operationsOfARun counts what a run over some queues asks of the disk, in a history of so many receipts.
func operationsOfARun(t *testing.T, queues, receipts int) (count int) {
	synctest.Test(t, func(t *testing.T) {
		m := simdisk.New()
		s, _ := process(m)
		for range receipts {
			made(t, s, from("0"), finished)
		}
		time.Sleep(listInterval)
		s.Prune()
		s, p := process(m)
		p.Before(func(simdisk.Op) error { count++; return nil })
		s.Prune()
		_, whole := start(t, s, Header{Parts: queues})
		for i := range queues {
			h := from(fmt.Sprint(i))
			h.Run = PartID(whole, i)
			must(t, s.CreatePart(h, json.RawMessage("{}"), topology.Known(1), End{}))
		}
		for i := range queues {
			expect(t, ids(t)(s.Unfinished(From(here, fmt.Sprint(i)))), PartID(whole, i))
			expect(t, ids(t)(s.Runs(ReplaysOfCopies(here), UndosOf(PartID(whole, i)))))
			w, err := s.Reopen(PartID(whole, i))
			must(t, err, w.SaveOriginals(confirming(10, Evictable).Originals), w.Close(finished))
		}
	})
	return count
}

func TestARunCostsInProportionToItsQueuesAndNotToTheHistory(t *testing.T) {
	few, many, crowded := operationsOfARun(t, 10, 0), operationsOfARun(t, 100, 0), operationsOfARun(t, 10, 1000)
	if many > 10*few || crowded > few+2*recentRuns {
		t.Errorf("10 queues took %d operations, 100 took %d, and 10 among 1,000 receipts took %d", few, many, crowded)
	}
}
