//go:build faults

package integration

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// The other fault tests each try one fault on one run. This one does ordinary things in a random
// order, with kills and cuts among them, to find the losses that need two things in a row.
var (
	sequenceSeed   = flag.Uint64("seed", 1, "the seed of TestFaultSequence")
	sequenceCount  = flag.Int("sequences", 2, "how many sequences TestFaultSequence runs for each queue type and version")
	sequenceFaults = flag.Int("faults", 12, "how many kills and cuts each of those sequences has")
)

const (
	secondDLQ = "second.dlq"
	// linkLine is in the name of a connection that holds messages over AMQP 1.0.
	linkLine = " over AMQP 1.0"
)

func TestFaultSequence(t *testing.T) {
	t.Parallel()
	for number := range *sequenceCount {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				q := newSequence(t, s, number%2 == 1 && s.AtLeast(4, 0))
				for q.faults < *sequenceFaults && len(q.steps) < 20**sequenceFaults {
					q.step()
				}
				q.reckon()
			})
		})
	}
}

// sequence is two operators, each on a machine of their own, at work on two dead-letter queues: the
// shop's, and one of the other type. They accept no hazard.
type sequence struct {
	*shop
	t         *testing.T
	random    *rand.Rand
	operators [2]*operator
	relays    [2]*relay
	steps     []string
	faults    int
	// born are all the messages that have arrived, purged those that a colleague has taken away, and consumed
	// those that a target's consumer has handled. live are no dead letters.
	born, purged, consumed, live ledger.Ledger
	targetType                   string
	spared                       []spared
	// meanwhile, if set, happens once during the next command.
	meanwhile func()
	// mixes has two arrivals in three published over AMQP 1.0, and native has those messages. hasConverted means
	// that some command has said that it cannot keep them whole.
	mixes, hasConverted bool
	native              map[string]bool
}

func newSequence(t *testing.T, s *shop, mixes bool) *sequence {
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	q := &sequence{shop: s, t: t, random: rand.New(rand.NewPCG(*sequenceSeed, name.Sum64())), born: ledger.Ledger{}, purged: ledger.Ledger{}}
	q.consumed, q.live = ledger.Ledger{}, ledger.Ledger{}
	q.mixes, q.native = mixes, map[string]bool{}
	for i := range q.operators {
		machine := shop{s.Vhost, newOperator(t, s.Vhost), t}
		q.operators[i], q.relays[i] = machine.relayed()
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the steps, with -seed %d:\n%s", *sequenceSeed, strings.Join(q.steps, "\n"))
		}
	})
	otherType := "classic"
	if s.assumption() == "classic" {
		otherType = "quorum"
	}
	s.Queue(secondDLQ, otherType, nil)
	if otherType == "quorum" {
		q.operators[0].run(0, "protect", secondDLQ, "--yes") // Delivery limits are tried on the first queue.
	}
	q.declareSurroundings(otherType)
	q.arrive(dlq, 600)
	q.arrive(secondDLQ, 300)
	return q
}

func (q *sequence) note(format string, args ...any) {
	q.steps = append(q.steps, fmt.Sprintf("%3d. ", len(q.steps)+1)+fmt.Sprintf(format, args...))
}

func (q *sequence) step() {
	who := q.random.IntN(len(q.operators))
	third := fmt.Sprint("body.third == ", q.random.IntN(3))
	switch draw := q.random.IntN(40); {
	case q.Depth(dlq) < 50 || draw == 0:
		q.arrive(dlq, 50+q.random.IntN(300))
	case q.Depth(secondDLQ) < 50:
		q.arrive(secondDLQ, 50+q.random.IntN(300))
	case draw == 1:
		q.purge()
	case draw == 2:
		q.changePolicy(who)
	case draw < 5:
		q.command(who, "peek", dlq, "--limit", fmt.Sprint(1+q.random.IntN(300)))
	case draw < 10:
		q.command(who, "groups", dlq, "--rotate")
	case draw < 12:
		q.command(who, "replay", dlq, "--where", third, "--yes")
	case draw < 13:
		q.command(who, "replay", dlq, "--where", third, "--rotate", "--yes")
	case draw < 14:
		q.command(who, "park", dlq, "--where", third, "--limit", "100", "--rate", "1000", "--yes")
	case draw < 17:
		q.command(who, "replay", "*.dlq", "--where", third, "--yes")
	case draw < 18:
		q.command(who, "park", "*.dlq", "--where", third, "--limit", "200", "--rate", "1000", "--yes")
	case draw < 19:
		q.command(who, "groups", "*.dlq", "--rotate")
	case draw < 28:
		q.sendToATarget(who, third)
	case draw < 30:
		q.discardUnderAPurge(who)
	case draw < 31:
		q.delayLiveWork()
		q.command(who, "replay", "--all-dlqs", "--all", "--yes")
	case draw < 32:
		q.command(who, "discard", "mail*", "--all", "--yes")
	default:
		if unfinished := q.unfinished(who); len(unfinished) > 0 {
			q.command(who, "resume", unfinished[q.random.IntN(len(unfinished))], "--write-off")
		}
	}
}

// arrive adds orders, of which half failed long ago and half just now.
func (q *sequence) arrive(queue string, count int) {
	q.arriveAt(queue, count, []time.Time{time.Unix(1.7e9, 0), time.Now()}[q.random.IntN(2)])
}

// arriveAt adds orders, of which some are identical twins, and returns their message_ids.
func (q *sequence) arriveAt(queue string, count int, at time.Time) (ids []string) {
	q.note("%d messages arrive in %s", count, queue)
	all := orders(q.born.Total(), count)
	for i := range all {
		if i%10 == 9 {
			all[i] = all[q.random.IntN(i)]
		}
		q.born[all[i].MessageId]++
		ids = append(ids, all[i].MessageId)
	}
	if all = failedAt(at, all); !q.mixes || len(q.steps) > 1 && q.random.IntN(3) == 0 {
		q.Publish("", queue, all...)
		return ids
	}
	var messages []*native.Message
	for _, m := range all {
		q.native[m.MessageId] = true
		death := m.Headers["x-death"].([]any)[0].(amqp.Table)
		messages = append(messages, &native.Message{
			Header: &native.MessageHeader{Durable: true, Priority: 4}, Data: [][]byte{m.Body},
			Properties:            &native.MessageProperties{MessageID: m.MessageId, Subject: &m.MessageId, ContentType: &m.ContentType},
			ApplicationProperties: map[string]any{"x-death": []any{map[string]any(death)}},
		})
	}
	q.SendNative("/queues/"+queue, messages...)
	return ids
}

// empty returns the message_ids in a queue, and checks that those of AMQP 1.0 still have their subject.
func (q *sequence) empty(queue string) (ids []string) {
	if !q.mixes {
		return idsOf(q.Drain(queue))
	}
	for _, m := range q.ReceiveNative(queue, q.Depth(queue), false) {
		id, _ := m.Properties.MessageID.(string)
		if ids = append(ids, id); q.native[id] && m.Properties.Subject == nil && !q.hasConverted {
			q.t.Fatalf("%s is in %s without its subject", id, queue)
		}
	}
	return ids
}

func (q *sequence) purge() {
	taken := idsOf(q.Drain(dlq))
	q.note("a colleague takes away %d messages", len(taken))
	for _, id := range taken {
		q.purged[id]++
	}
}

// changePolicy is followed by a look that ends well. A limit that is lowered below the counts, and a
// kill in the very next look before its first page is saved, are a stated limit of the design.
func (q *sequence) changePolicy(who int) {
	if q.assumption() == "classic" {
		return
	}
	limit := []int{6, 20, 1000}[q.random.IntN(3)]
	q.note("a policy sets the delivery limit to %d", limit)
	q.setPolicy("policies", fmt.Sprintf(`{"delivery-limit":%d}`, limit))
	out := q.operators[who].start("groups", dlq, "--spend-delivery").wait()
	q.hasConverted = q.hasConverted || strings.Contains(out.Stderr, "lack a subject")
}

func (q *sequence) history(who int) []struct{ Run, State string } {
	return sim.Decode[[]struct{ Run, State string }](q.operators[who].run(0, "history", "-o", "json"))
}

func (q *sequence) unfinished(who int) (runs []string) {
	for _, run := range q.history(who) {
		if run.State == "unfinished" {
			runs = append(runs, run.Run)
		}
	}
	return runs
}

// command runs a command, and most of the time kills it or cuts one of its connections: once its journals
// have grown by some lines, or while it holds the queue if it writes none.
func (q *sequence) command(who int, args ...string) {
	o, relay := q.operators[who], q.relays[who]
	fault := []string{"none", "kill", "kill", "kill at the end", "cut", "cut"}[q.random.IntN(6)]
	lines, delay := 1+q.random.IntN(12), time.Duration(q.random.IntN(5000))*time.Microsecond
	if slices.Contains(args, "*.dlq") {
		lines += q.random.IntN(16) // Each queue has a journal, and gets it before any message moves.
	}
	role := []string{holdLine, publishLine}[q.random.IntN(2)]
	if q.mixes && role == holdLine && q.random.IntN(2) == 0 {
		role = linkLine
	}
	j := o.tail()
	journalsBefore := maps.Clone(j.read)
	lines += j.lines
	holdsBefore, rolesBefore := len(relay.named(holdLine)), len(relay.named(role))

	p := o.start(args...)
	ended := make(chan output, 1)
	go func() { ended <- p.wait() }()
	due := func() bool {
		j.catchUp()
		return j.lines >= lines || args[0] == "peek" && len(relay.named(holdLine)) > holdsBefore
	}
	for (fault == "kill" || fault == "cut" || q.meanwhile != nil) && len(ended) == 0 && !due() {
		time.Sleep(time.Millisecond)
	}
	if q.meanwhile != nil {
		q.meanwhile()
		q.meanwhile = nil
	}
	time.Sleep(delay)
	switch {
	case fault == "kill":
		_ = p.Process.Kill() // It may have ended.
	case fault == "cut" && len(relay.named(role)) > rolesBefore:
		relay.cut(role)
	}
	out := <-ended
	q.hasConverted = q.hasConverted || strings.Contains(out.Stderr, "lack a subject")

	landed := out.Code == -1 || fault == "cut" && (strings.Contains(out.Stderr, "no connection") || strings.Contains(out.Stderr, "taken back"))
	j.catchUp()
	newJournals := slices.DeleteFunc(slices.Collect(maps.Keys(j.read)), func(path string) bool { return journalsBefore[path] > 0 })
	if fault == "kill at the end" && out.Code == 0 && len(newJournals) == 1 {
		o.tearOff(strings.TrimSuffix(filepath.Base(newJournals[0]), ".jsonl"), 1) // It is as if the kill had come just before the last line.
		landed = true
	}
	if landed {
		q.faults++
	} else {
		fault = "none"
	}
	q.note("operator %d: %s; fault: %s; exit %d; %.200q", who, strings.Join(args, " "), fault, out.Code, out.Stderr)
	if !slices.Contains([]int{-1, 0, 1, 3, 4}, out.Code) || strings.Contains(out.Stderr, "goroutine ") {
		q.t.Fatalf("it crashed: %s", out)
	}
}

// reckon finishes what can be finished, and then counts every message.
func (q *sequence) reckon() {
	q.note("the limit is lifted, and every run is resumed")
	if q.assumption() != "classic" {
		q.setPolicy("policies", `{"delivery-limit":100000}`)
	}
	var results []runResult
	copies := ledger.Copies{Rescued: ledger.Ledger{}, Sole: ledger.Ledger{}, Sent: ledger.Ledger{}}
	for who, o := range q.operators {
		for _, run := range q.unfinished(who) {
			out := o.start("resume", run, "--write-off", "--spend-delivery").wait()
			q.note("operator %d: resume %s; exit %d; %.200q", who, run, out.Code, out.Stderr)
		}
		o.start("groups", dlq, "--spend-delivery").wait() // It compares any safety copy that is left.
		for _, run := range q.history(who) {
			receipt := sim.Decode[sequenceRun](o.run(0, "history", run.Run, "-o", "json"))
			results = append(results, receipt.runResult)
			for _, id := range o.originals(run.Run) {
				if receipt.hasOnlyCopies() {
					copies.Sole.Add(id)
				} else {
					copies.Sent.Add(id)
				}
			}
		}
		folder := filepath.Join(o.home, "state", "acemq-tui", "rescued")
		if _, err := os.Stat(folder); err == nil {
			for _, id := range messageIDs(o.read("peek", "--file", folder)) {
				copies.Rescued.Add(id)
			}
		}
	}

	q.checkSurroundings()
	left := slices.Concat(q.empty(dlq), q.empty(secondDLQ), q.empty(billing), q.empty(limited), q.empty(refusing), q.empty(vanishing))
	// A parking queue is there only if a run has made it.
	var queues []struct{ Name string }
	q.API("GET", "queues/"+q.Name, "", &queues)
	for _, queue := range queues {
		if strings.HasSuffix(queue.Name, ".parked") {
			left = append(left, q.empty(queue.Name)...)
		}
	}
	live := ledger.Of(left)
	for _, taken := range []ledger.Ledger{q.purged, q.consumed} {
		for id, n := range taken {
			live[id] += n
		}
	}
	q.shop.reckon(q.faults, results...).has("the queues", live, copies.Owed(q.born, live))
}
