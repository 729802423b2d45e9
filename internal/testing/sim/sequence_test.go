package sim_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

var (
	firstSeed  = flag.Int("seed", 1, "the seed of the first sequence")
	faultCount = flag.Int("faults", 2000, "run sequences until they have had so many faults; 1 runs only the first")
	shrinks    = flag.Bool("shrink", false, "have rapid find the fewest steps of the first sequence that still fail")
)

func TestMain(m *testing.M) {
	// Each command makes a few megabytes of garbage, and little stays.
	debug.SetGCPercent(400)
	m.Run()
}

// A script has one number for each step, from which that step draws all its choices. So a step does much the same
// whichever of the others are left out.
var scripts = rapid.SliceOfNDistinct(rapid.Uint64(), 10, 40, rapid.ID)

// TestSequences has some operators do ordinary things in a random order, among faults, and then counts every message.
func TestSequences(t *testing.T) {
	t.Parallel()
	if *shrinks {
		shrink(t, *firstSeed)
		return
	}
	var total summary
	const mostFailures = 20
	var started, failed atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for total.faultCount() < *faultCount && failed.Load() < mostFailures {
				number := int(started.Add(1))
				if number > *faultCount {
					return // Only -run can have left out so many.
				}
				seed := *firstSeed + number - 1
				passed := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					q := play(t, seed, scripts.Example(seed))
					total.add(q)
					if len(q.problems) > 0 {
						t.Error(q.report())
					}
				})
				if !passed {
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
	fmt.Println(&total) // A log would show only under -v, among thousands of lines.
}

func shrink(t *testing.T, seed int) {
	_ = flag.Set("rapid.nofailfile", "true") // The seed is all that it takes.
	rapid.Check(t, func(rt *rapid.T) {
		var kept []uint64
		for _, step := range scripts.Example(seed) {
			if rapid.IntRange(0, 3).Draw(rt, "keep") > 0 {
				kept = append(kept, step)
			}
		}
		if q := play(t, seed, kept); len(q.problems) > 0 {
			rt.Log(q.report())
			rt.Fatal("the sequence fails") // rapid stops shrinking if two runs word their failure differently.
		}
	})
}

// sequence is two operators, each on a machine of their own, at work on the shop's two dead-letter queues. In one sequence
// of three they are three, and share a record.
type sequence struct {
	*shop
	t        *testing.T
	seed     int
	machines []*sim.Machine
	isTeam   bool
	// dlqType is that of dlq. The other dead-letter queue and most targets have the other type.
	dlqType string
	// random belongs to the present step, and to the test's own goroutine.
	random *rand.Rand
	began  time.Time
	// These say whether some messages have a priority, whether some are identical, and whether dlq has a length limit.
	ranksByPriority, hasTwins, canBeFull bool
	// mindingRunStopped means that some run that minds late copies may be unfinished.
	mindingRunStopped bool
	// resent are the originals that an operator has asked to have sent again.
	resent ledger.Ledger
	// live are messages that are no dead letters.
	live ledger.Ledger
	// jobs are all the commands so far, by their way to the broker.
	jobs      map[*simbroker.Client]*job
	reckoning *ledger.Reckoning

	// mu guards the rest, which faults write to.
	mu              sync.Mutex
	steps, problems []string
	faults          ledger.Ledger
	// calmAt is when the last fault's effects have passed.
	calmAt time.Time
}

func play(t *testing.T, seed int, script []uint64) (q *sequence) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	sim.Run(t, pick(random, simbroker.Versions...), uint64(seed), func(t *testing.T, w *sim.World) {
		q = &sequence{
			t: t, seed: seed, random: random, began: time.Now(), machines: []*sim.Machine{w.Machine(), w.Machine()},
			dlqType: pick(random, "classic", "quorum", "quorum"), live: ledger.Ledger{}, resent: ledger.Ledger{},
			faults: ledger.Ledger{}, jobs: map[*simbroker.Client]*job{},
		}
		defer func() {
			if t.Failed() {
				t.Log(q.report())
			}
		}()
		q.shop = q.drawShop(w)
		q.setUp()
		if seed%3 == 0 {
			q.formATeam()
		}
		for _, step := range script {
			q.random = rand.New(rand.NewPCG(uint64(seed), step+1))
			q.step()
		}
		q.reckon()
	})
	return q
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func (q *sequence) oneIn(n int) bool        { return q.random.IntN(n) == 0 }
func (q *sequence) between(low, to int) int { return low + q.random.IntN(to-low+1) }

func (q *sequence) note(format string, args ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.steps = append(q.steps, fmt.Sprintf("%9.3f  ", time.Since(q.began).Seconds())+fmt.Sprintf(format, args...))
}

func (q *sequence) problem(format string, args ...any) {
	q.note("PROBLEM: "+format, args...)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.problems = append(q.problems, fmt.Sprintf(format, args...))
}

func (q *sequence) report() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return fmt.Sprintf("%s\nto run it again: go test ./internal/testing/sim -run Sequences -seed %d -faults 1\nthe steps, by the second:\n%s",
		strings.Join(q.problems, "\n"), q.seed, strings.Join(q.steps, "\n"))
}

// summary adds sequences up.
type summary struct {
	mu                          sync.Mutex
	sequences, failed, commands int
	faults                      ledger.Ledger
	ledger.Reckoning
}

func (s *summary) add(q *sequence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults == nil {
		s.faults = ledger.Ledger{}
	}
	for name, count := range q.faults {
		s.faults[name] += count
	}
	s.sequences++
	s.failed += min(len(q.problems), 1)
	s.commands += len(q.jobs)
	s.Faults += q.reckoning.Faults
	s.Messages += q.reckoning.Messages
	s.InDoubt += q.reckoning.InDoubt
	s.Duplicates += q.reckoning.Duplicates
}

func (s *summary) faultCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Faults
}

func (s *summary) String() string {
	return fmt.Sprintf("%d sequences of %d commands, of which %d failed; %s\n%v", s.sequences, s.commands, s.failed, &s.Reckoning, map[string]int(s.faults))
}
