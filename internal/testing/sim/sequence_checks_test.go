package sim_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// This file runs the commands of a sequence, and holds each of them and then the whole to the promises.

const (
	exitFailed, exitPartial, exitRefused, exitInterrupted = 1, 3, 4, 130

	anyThird = -1
	// anyDepth keeps a resume from waiting for good for a consumer that has gone.
	anyDepth = "--max-target-depth=100000"
)

// job is one command, with what it may do.
type job struct {
	operator int
	args     []string
	// asPlan has the change saved as a plan first, and then applied.
	asPlan bool
	// givesUpAfter, unless it is 0, is when the operator presses Ctrl-C.
	givesUpAfter time.Duration
	// faults come before those that every job draws.
	faults []fault

	// It may take only messages of this third, at most limit of them unless that is 0, and none of spared.
	third, limit int
	spared       []string
	// keepsOrder means that what it leaves must be in its old order, if nothing disturbs it.
	keepsOrder bool

	command *sim.Command
	struck  bool
	exit    int
}

func (j *job) with(args ...string) *job {
	j.args = append(j.args, args...)
	return j
}

// do runs jobs at the same time, among faults.
func (q *sequence) do(jobs ...*job) {
	undisturbed := len(jobs) == 1 && time.Now().After(q.calmAt)
	before, firstEvent := [][]string{q.IDs(dlq), q.IDs(secondDLQ)}, len(q.Broker.Events())
	for i, j := range jobs {
		time.Sleep(time.Duration(i*q.random.IntN(30)) * time.Millisecond)
		q.start(j)
	}
	for _, j := range jobs {
		out := q.finish(j)
		if q.mayFillLimited(j) && out.Code != 0 {
			q.hasStoppedAtLimited = true
			q.awaitCalm()
		}
		events := q.Broker.Events()[firstEvent:]
		taken := takenIn(events)[j.command.Client]
		q.checkSelection(j, taken, hasHadTwins(slices.Concat(before...), events))
		q.checkCopies(j, taken, events)
		if !undisturbed || j.struck {
			continue
		}
		// A queue that is full cannot always be renewed.
		if slices.ContainsFunc(events, func(e simbroker.Event) bool { return e.Reason == simbroker.OverLimit }) && !q.canBeFull {
			q.problem("nothing went wrong, and yet %s has dropped messages", dlq)
		}
		if out.Code != 0 {
			continue
		}
		if slices.Contains(j.args, "json") && !j.asPlan {
			if result := sim.Decode[struct{ Moved int }](out); result.Moved != taken.Total() {
				q.problem("it says that it moved %d, and it took %d", result.Moved, taken.Total())
			}
		}
		for i, queue := range []string{dlq, secondDLQ} {
			if after := q.IDs(queue); j.keepsOrder && !q.ranksByPriority && !isSubsequence(after, before[i]) {
				q.problem("the order of %s has changed from %v to %v", queue, before[i], after)
			}
		}
	}
}

func (q *sequence) start(j *job) {
	m := q.machines[j.operator]
	if q.spent() != nil || q.oneIn(8) {
		j.with("--spend-delivery") // Otherwise a few kills would have every later command refused.
	}
	if j.asPlan {
		plan := m.Write("plan.json", "")
		if q.calmly(j.operator, append(slices.Clone(j.args), "--save-plan", plan)...).Code == 0 {
			j.args = []string{"apply", plan, "--yes", "--spend-delivery"}
		}
	}
	q.note("operator %d: %s", j.operator, strings.Join(j.args, " "))
	in := &injector{q: q, job: j, pending: append(j.faults, q.drawFaults(j)...), latency: pick(q.random, 0, 200*time.Microsecond, 3*time.Millisecond)}
	j.command = m.Command(j.args...)
	j.command.OnStep, j.command.OnDisk = in.onStep, in.onDisk
	q.jobs[j.command.Client] = j
	j.command.Start()
	if j.givesUpAfter > 0 {
		time.AfterFunc(j.givesUpAfter, j.command.Interrupt)
	}
}

// calmly runs a command that draws no faults.
func (q *sequence) calmly(operator int, args ...string) sim.Output {
	q.note("operator %d: %s", operator, strings.Join(args, " "))
	j := &job{operator: operator, args: args, command: q.machines[operator].Command(args...).Start()}
	q.jobs[j.command.Client] = j
	return q.finish(j)
}

func (q *sequence) finish(j *job) sim.Output {
	out := j.command.Wait()
	j.exit = out.Code
	q.machines[j.operator].Disk.SetFree(simdisk.Unlimited)
	q.note("  operator %d: exit %d%s", j.operator, out.Code, strings.ReplaceAll(strings.TrimSuffix("\n"+out.Stderr, "\n"), "\n", "\n\t\t| "))
	if !slices.Contains([]int{0, sim.Killed, exitFailed, exitPartial, exitRefused, exitInterrupted}, out.Code) {
		q.problem("%s", out)
	}
	return out
}

// takenIn counts, for each client, the messages that it has acknowledged without putting a copy into the same queue.
func takenIn(events []simbroker.Event) map[*simbroker.Client]ledger.Ledger {
	type place struct {
		by        *simbroker.Client
		queue, id string
	}
	balance := map[place]int{}
	for _, e := range events {
		switch p := (place{e.By, e.Queue, e.Message.MessageId}); e.Reason {
		case simbroker.Acknowledged:
			balance[p]++
		case simbroker.Published:
			balance[p]--
		}
	}
	taken := map[*simbroker.Client]ledger.Ledger{}
	for p, count := range balance {
		if taken[p.by] == nil {
			taken[p.by] = ledger.Ledger{}
		}
		if count > 0 {
			taken[p.by][p.id] += count
		}
	}
	return taken
}

func (q *sequence) checkSelection(j *job, taken ledger.Ledger, hasTwin func(id string) bool) {
	isLook := j.args[0] == "peek" || j.args[0] == "groups"
	counted := 0
	for id, count := range taken {
		// After a lost answer, a run cannot always tell that it has taken a message whose twin is still there.
		if !j.struck || !hasTwin(id) {
			counted += count
		}
	}
	if isLook && len(taken) > 0 || j.limit > 0 && counted > j.limit {
		q.problem("it took %d messages: %.300s", taken.Total(), taken)
	}
	for id := range taken {
		if j.third != anyThird && numberOf(id)%3 != j.third || slices.Contains(j.spared, id) {
			q.problem("it took %s, which was not its to take", id)
			q.trace(ledger.Ledger{id: 1})
		}
	}
}

func hasHadTwins(before []string, events []simbroker.Event) func(id string) bool {
	copies := ledger.Of(before)
	for _, e := range events {
		if e.Reason == simbroker.Published && origins[e.Queue] != "" {
			copies.Add(e.Message.MessageId)
		}
	}
	return func(id string) bool { return copies[id] > 1 }
}

// checkCopies makes sure that a replay or a park has taken only what some queue has accepted from it.
func (q *sequence) checkCopies(j *job, taken ledger.Ledger, events []simbroker.Event) {
	if j.args[0] != "replay" && j.args[0] != "park" {
		return
	}
	unsent := maps.Clone(taken)
	for _, e := range events {
		if e.Reason == simbroker.Published && e.By == j.command.Client && e.Queue != dlq && e.Queue != secondDLQ {
			delete(unsent, e.Message.MessageId)
		}
	}
	if len(unsent) > 0 {
		q.problem("it took messages of which no copy has arrived anywhere: %.300s", unsent)
	}
}

func isSubsequence(part, whole []string) bool {
	for _, id := range whole {
		if len(part) > 0 && part[0] == id {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// receipt is as much of a run's as says where its messages went.
type receipt struct {
	Action  string
	Targets []struct{ Text string }
	InDoubt []message `json:"in_doubt"`
}

type message struct {
	MessageID string `json:"message_id"`
}

func idsOf(messages []message) (ids []string) {
	for _, m := range messages {
		ids = append(ids, m.MessageID)
	}
	return ids
}

// readAll returns the message_ids in a source, and none if it has nothing to read.
func readAll(m *sim.Machine, source ...string) []string {
	var messages []message
	out := m.Command(append([]string{"peek", "-o", "json", "--limit", "100000"}, source...)...).Start().Wait()
	_ = json.Unmarshal([]byte(out.Stdout), &messages) // What cannot be read is missed by whoever counts on it.
	return idsOf(messages)
}

func rescuedOn(m *sim.Machine) []string {
	return readAll(m, "--file", filepath.Join(sim.StateFolder, "rescued"))
}

// hasOnlyCopies reports whether the run's originals may rightly be all that is left of its messages.
func (r receipt) hasOnlyCopies() bool {
	return r.Action == "discard" || slices.ContainsFunc(r.Targets, func(to struct{ Text string }) bool {
		return strings.HasPrefix(to.Text, expiring) || strings.HasPrefix(to.Text, vanishing)
	})
}

// reckon finishes what can be finished, cuts the power once more, and then counts every message.
func (q *sequence) reckon() {
	q.awaitCalm()
	time.Sleep(time.Minute)
	q.note("the limit is lifted, and every run is resumed")
	if q.dlqType == "quorum" {
		q.setLimit(100_000)
	}
	inDoubt, onRecord := ledger.Ledger{}, ledger.Ledger{}
	copies := ledger.Copies{Rescued: ledger.Ledger{}, Sole: ledger.Ledger{}, Sent: ledger.Ledger{}}
	for operator, m := range q.machines {
		for _, run := range q.history(operator) {
			if isUnfinished(run) {
				q.calmly(operator, "resume", run.Run, "--write-off", "--yes", "--timeout", "5s", "--spend-delivery", anyDepth)
			}
		}
		q.calmly(operator, "groups", dlq, "--spend-delivery") // It compares any safety copy that is left.
		m.PowerCut(nil)
		for _, run := range q.history(operator) {
			r := sim.Decode[receipt](m.Run(0, "history", run.Run, "-o", "json"))
			inDoubt.Add(idsOf(r.InDoubt)...)
			originals := readAll(m, "--run", run.Run)
			onRecord.Add(originals...)
			if r.hasOnlyCopies() {
				copies.Sole.Add(originals...)
			} else {
				copies.Sent.Add(originals...)
			}
			q.note("operator %d: %s %s is %s; in doubt %v; originals %.400v", operator, run.Action, run.Run, run.State, idsOf(r.InDoubt), strings.Join(originals, " "))
		}
		copies.Rescued.Add(rescuedOn(m)...)
	}

	live := q.checkEvents(onRecord)
	for queue, messages := range q.Broker.Contents(q.Name) {
		for _, m := range messages {
			if queue == liveWork || queue == longDelay || queue == plainWork {
				q.live[m.MessageId]--
			} else {
				live.Add(m.MessageId)
			}
		}
	}
	if taken := q.live.Without(nil); len(taken) > 0 {
		q.problem("live work was taken: %.300s", taken)
	}
	var err error
	if q.reckoning, err = ledger.Reckon(q.faults.Total(), inDoubt); err != nil {
		q.problem("%v", err)
	}
	owed := copies.Owed(q.born, live)
	for id, surplus := range live.Without(owed) {
		owed[id] += min(surplus, q.resent[id])
	}
	if err := q.reckoning.Check("the queues", live, owed); err != nil {
		q.problem("%v", err)
		q.trace(owed.Without(live), live.Without(owed).Without(inDoubt))
	}
}

// checkEvents goes through all that the broker has seen. It returns the messages that consumers have handled, or
// colleagues have purged.
func (q *sequence) checkEvents(onRecord ledger.Ledger) (handled ledger.Ledger) {
	handled = ledger.Ledger{}
	events := q.Broker.Events()
	for _, e := range events {
		id, isOurs := e.Message.MessageId, q.jobs[e.By] != nil
		switch {
		case e.Reason == simbroker.Purged, e.Reason == simbroker.Acknowledged && !isOurs:
			handled.Add(id)
		case e.Reason == simbroker.Rejected && !isOurs && !e.DeadLettered && e.Queue == billing:
			handled.Add(id) // It failed again, and its dead-letter queue was full.
		case e.Reason == simbroker.PushedOut:
			q.problem("%s was pushed out of %s", id, e.Queue)
			q.note("that was at %.3f", e.At.Sub(q.began).Seconds())
		case e.Reason != simbroker.Published || !isOurs:
		case origins[e.Queue] == "" && strings.HasPrefix(id, "live"):
			q.problem("the live message %s was sent to %s", id, e.Queue)
		case e.Queue == audit, keys[e.Queue] != "" && e.Queue != e.Message.AppId:
			q.problem("%s failed in %s, and was sent to %s", id, e.Message.AppId, e.Queue)
		case !bytes.Equal(bytes.Replace(e.Message.Body, []byte(`"EUR"`), []byte(`"EURO"`), 1), bodyOf(numberOf(id))):
			q.problem("%s was sent as %s", id, e.Message.Body)
		}
	}
	taken := ledger.Ledger{}
	for client, part := range takenIn(events) {
		for id, count := range part {
			if q.jobs[client] != nil {
				taken[id] += count
			}
		}
	}
	if unrecorded := taken.Without(onRecord); len(unrecorded) > 0 {
		q.problem("%d messages were taken, and have no original on record: %.300s", unrecorded.Total(), unrecorded)
		q.trace(unrecorded)
	}
	return handled
}

// trace adds to the steps what the broker saw of one message of each ledger.
func (q *sequence) trace(ledgers ...ledger.Ledger) {
	for _, l := range ledgers {
		for id := range l {
			q.note("%s was made %d times, and then:", id, q.born[id])
			for _, e := range q.Broker.Events() {
				if e.Message.MessageId != id {
					continue
				}
				by := ""
				if j := q.jobs[e.By]; j != nil {
					by = " by " + strings.Join(j.args, " ")
				}
				q.note("  at %.3f %s: %s%s", e.At.Sub(q.began).Seconds(), e.Queue, e.Reason, by)
			}
			break
		}
	}
}
