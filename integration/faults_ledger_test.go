package integration

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// A twinning gives the number of the order at each place in a queue. A repeat is an identical twin.
type twinning func(place int) int

func noTwins(place int) int { return place }
func onlyTwins(int) int     { return 0 }

// someTwins has twins side by side, and twins that lie pages apart.
func someTwins(place int) int {
	switch place % 10 {
	case 1:
		return place - 1
	case 5:
		return place % 1500
	}
	return place
}

// stock fills the dead-letter queue with orders that billing rejected long ago. The death is
// written out, since the broker's own would tell twins apart by the second in which each died.
func (s *shop) stock(count int, twins twinning, headers amqp.Table) (everything, thirds ledger.Ledger) {
	s.tb.Helper()
	if headers == nil {
		headers = amqp.Table{}
	}
	headers["x-death"] = []any{amqp.Table{
		"count": int64(1), "reason": "rejected", "queue": billing, "time": time.Unix(1.7e9, 0),
		"exchange": "events", "routing-keys": []any{keys[billing]},
	}}
	everything, thirds = ledger.Ledger{}, ledger.Ledger{}
	all := make([]amqp.Publishing, count)
	for place := range all {
		n := twins(place)
		all[place] = orders(n, 1)[0]
		all[place].Headers = headers
		if everything[all[place].MessageId]++; n%3 == 0 {
			thirds[all[place].MessageId]++
		}
	}
	s.Publish("", dlq, all...)
	s.AwaitDepth(dlq, count)
	return everything, thirds
}

// reckoning checks a shop's queues against what its runs said.
type reckoning struct {
	*ledger.Reckoning
	shop *shop
}

// reckon fails the test if the runs have more in doubt than so many faults allow.
func (s *shop) reckon(faults int, results ...runResult) reckoning {
	s.tb.Helper()
	doubts := ledger.Ledger{}
	for _, result := range results {
		for _, ref := range result.InDoubt {
			doubts.Add(ref.MessageID)
		}
	}
	r, err := ledger.Reckon(faults, doubts)
	if err != nil {
		s.tb.Error(err)
	}
	s.tb.Cleanup(func() { s.tb.Log(r) })
	return reckoning{r, s}
}

// finds empties a queue, and fails the test if a wanted message is missing or an extra one was not listed.
func (r reckoning) finds(queue string, want ledger.Ledger) reckoning {
	r.shop.tb.Helper()
	return r.has(queue, ledger.Of(idsOf(r.shop.drainAtLeast(queue, want.Total()))), want)
}

func (r reckoning) has(where string, got, want ledger.Ledger) reckoning {
	r.shop.tb.Helper()
	if err := r.Check(where, got, want); err != nil {
		r.shop.tb.Error(err)
	}
	return r
}

// drainAtLeast gives a queue a while to take back what a closed connection held.
func (s *shop) drainAtLeast(queue string, count int) []amqp.Delivery {
	for deadline := time.Now().Add(15 * time.Second); s.Depth(queue) < count && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	return s.Drain(queue)
}

// movedAll fails the test unless the run says that it moved these messages, once each.
func (r runResult) movedAll(tb testing.TB, want ledger.Ledger) runResult {
	tb.Helper()
	if n := want.Total(); r.Moved != n || r.Matched != n || r.Stayed != 0 || r.Gone != 0 {
		tb.Errorf("matched %d, moved %d, stayed %d, gone %d; want all of %d moved", r.Matched, r.Moved, r.Stayed, r.Gone, n)
	}
	return r
}

// journalLine is as much of docs/scripting.md as the tests read.
type journalLine struct {
	Intent []struct {
		MessageID string `json:"message_id"`
	}
	Outcome struct{ Confirmed []int }
	Settled []int
}

// journalTail follows all of an operator's journals as they grow.
type journalTail struct {
	home string
	read map[string]int
	// lines counts the lines of all the journals.
	lines int
	// intended has the message_id of each entry; confirmed and settled have entries' numbers.
	intended           []string
	confirmed, settled []int
}

func (o *operator) tail() *journalTail {
	j := &journalTail{home: o.home, read: map[string]int{}}
	j.catchUp()
	return j
}

func (j *journalTail) catchUp() {
	paths, _ := filepath.Glob(filepath.Join(j.home, "state", "acemq-tui", "runs", "*.jsonl"))
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || int(info.Size()) <= j.read[path] {
			continue
		}
		data, _ := os.ReadFile(path)
		for text := range bytes.Lines(data[min(j.read[path], len(data)):]) {
			var line journalLine
			if !bytes.HasSuffix(text, []byte("\n")) || json.Unmarshal(text, &line) != nil {
				break
			}
			j.read[path] += len(text)
			j.lines++
			for _, e := range line.Intent {
				j.intended = append(j.intended, e.MessageID)
			}
			j.confirmed, j.settled = append(j.confirmed, line.Outcome.Confirmed...), append(j.settled, line.Settled...)
		}
	}
}

func (j *journalTail) await(tb testing.TB, what string, reached func() bool) {
	tb.Helper()
	brokertest.Eventually(tb, what, func() bool {
		j.catchUp()
		return reached()
	})
}

// underWay starts a command with --yes, and returns once it has moved a hundred messages.
func (o *operator) underWay(args ...string) *process {
	o.tb.Helper()
	j := o.tail()
	before := len(j.settled)
	p := o.start(append(args, "--yes", "-o", "json")...)
	o.tb.Cleanup(func() {
		if o.tb.Failed() {
			o.tb.Logf("%q said: %s", args, &p.stderr)
		}
	})
	j.await(o.tb, "the run is under way", func() bool { return len(j.settled) >= before+100 })
	return p
}

// result waits for a run that is to exit with code.
func (p *process) result(code int) runResult {
	p.tb.Helper()
	return sim.Decode[runResult](p.wait().Exits(code))
}

// killAndResume sends SIGKILL to a command, and then to each resume of it, at so many points among
// the first three quarters of a run's entries. The test's name is the seed. It returns the result
// of the resume that finishes, and the number of kills that came in time.
func (o *operator) killAndResume(kills, entries int, args ...string) (_ runResult, landed int) {
	o.tb.Helper()
	seed := fnv.New64()
	seed.Write([]byte(o.tb.Name()))
	random := rand.New(rand.NewPCG(seed.Sum64(), uint64(entries)))
	j := o.tail()
	points := make([]int, kills)
	for i := range points {
		points[i] = len(j.intended) + 1 + random.IntN(entries*3/4)
	}
	slices.Sort(points)

	for _, point := range points {
		point = max(point, len(j.intended)+1)
		p := o.start(args...)
		ended := make(chan output, 1)
		go func() { ended <- p.wait() }()
		j.await(o.tb, "the run reaches its point", func() bool { return len(j.intended) >= point || len(ended) > 0 })
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		_ = p.Process.Kill() // It may have ended.
		out := <-ended
		if j.catchUp(); out.Code != -1 {
			out.Exits(0)
			break
		}
		landed, args = landed+1, []string{"resume"}
	}
	newest := sim.Decode[[]struct{ Run string }](o.run(0, "history", "-o", "json"))[0]
	result, _ := o.change(0, "resume", newest.Run)
	return result, landed
}
