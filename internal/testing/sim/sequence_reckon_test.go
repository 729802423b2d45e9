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
)

// This file counts every message at the end of a sequence.

// receipt is as much of a run's as says where its messages went.
type receipt struct {
	Action, Command string
	Superseded      int
	SentAgain       int `json:"sent_again"`
	Targets         []struct{ Text string }
	InDoubt         []message `json:"in_doubt"`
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
	// A run that is killed before it has settled anything lists no target.
	isFleeting := func(name string) bool {
		return strings.Contains(r.Command, "--to-queue "+name) || slices.ContainsFunc(r.Targets, func(to struct{ Text string }) bool { return strings.HasPrefix(to.Text, name) })
	}
	return r.Action == "discard" || strings.Contains(r.Command, "--discard-superseded") || isFleeting(expiring) || isFleeting(vanishing)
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
	sentAgain := 0
	copies := ledger.Copies{Rescued: ledger.Ledger{}, Sole: ledger.Ledger{}, Sent: ledger.Ledger{}}
	for operator, m := range q.machines {
		for _, run := range q.history(operator) {
			if isUnfinished(run) {
				q.calmly(operator, "resume", run.Run, "--write-off", "--yes", "--timeout", "5s", "--spend-delivery", anyDepth)
			}
		}
		q.calmly(operator, "groups", dlq, "--spend-delivery") // It compares any safety copy that is left.
		m.PowerCut(nil)
		copies.Rescued.Add(rescuedOn(m)...)
	}
	witnesses := q.machines
	if q.isTeam {
		// A newcomer must be able to account for every message from the record alone.
		q.exchangeRuns()
		q.machines[0] = q.Machine()
		witnesses = q.machines[:1]
	}
	for operator, m := range witnesses {
		runs := q.history(operator)
		for _, run := range runs {
			r := sim.Decode[receipt](m.Run(0, "history", run.Run, "-o", "json"))
			inDoubt.Add(idsOf(r.InDoubt)...)
			originals := readAll(m, "--run", run.Run)
			onRecord.Add(originals...)
			if sentAgain += r.SentAgain; run.SplitFrom != "" || run.State == "abandoned" {
				sentAgain += len(r.InDoubt) // No resume has settled these.
			}
			// Two machines that go on with one run, each unknown to the other, cannot keep to its order.
			if !slices.ContainsFunc(runs, func(other listedRun) bool { return strings.HasPrefix(other.SplitFrom, run.Run) }) {
				q.checkOrder(run.Run, r)
			}
			if r.hasOnlyCopies() {
				copies.Sole.Add(originals...)
			} else {
				copies.Sent.Add(originals...)
			}
			q.note("operator %d: %s %s is %s; in doubt %v; originals %.400v", operator, run.Action, run.Run, run.State, idsOf(r.InDoubt), strings.Join(originals, " "))
		}
	}

	live := q.checkEvents(onRecord, sentAgain)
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
	for id, count := range q.droppedUnconverted(q.began) {
		copies.Sole[id] += count // They may be missing, as those are of which only a copy is left.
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
// colleagues have purged. A canary that a run has sent again is on record as it was at first, and so only once.
func (q *sequence) checkEvents(onRecord ledger.Ledger, sentAgain int) (handled ledger.Ledger) {
	handled = ledger.Ledger{}
	events := q.Broker.Events()
	converted := map[string]bool{}
	for _, e := range events {
		id, isOurs := e.Message.MessageId, q.jobs[e.By] != nil
		converted[id] = converted[id] || isOurs && q.jobs[e.By].converts
		switch {
		case e.Reason == simbroker.Purged, e.Reason == simbroker.Acknowledged && !isOurs:
			handled.Add(id)
		case e.Reason == simbroker.Rejected && !isOurs && !e.DeadLettered && e.Queue == billing:
			handled.Add(id) // It failed again, and its dead-letter queue was full.
		case e.Reason == simbroker.PushedOut:
			q.problem("%s was pushed out of %s", id, e.Queue)
			q.note("that was at %.3f", e.At.Sub(q.began).Seconds())
		case e.Reason != simbroker.Published || !isOurs:
		case q.whatIsLost(e) != "" && !converted[id]:
			q.problem("%s reached %s without %s", id, e.Queue, q.whatIsLost(e))
			q.note("that was at %.3f", e.At.Sub(q.began).Seconds())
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
	unrecorded := taken.Without(onRecord)
	if unrecorded.Total() > sentAgain || slices.ContainsFunc(slices.Collect(maps.Keys(unrecorded)), func(id string) bool { return onRecord[id] == 0 }) {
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
