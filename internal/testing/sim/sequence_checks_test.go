package sim_test

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// This file runs the commands of a sequence, and holds each of them to the promises.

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
	// planned are the arguments that have made that plan.
	planned []string
	// givesUpAfter, unless it is 0, is when the operator presses Ctrl-C.
	givesUpAfter time.Duration
	// faults come before those that every job draws.
	faults           []fault
	hasNoOtherFaults bool

	// It may take only messages of this third, at most limit of them unless that is 0, and none of spared.
	third, limit int
	spared       []string
	// keepsOrder means that what it leaves must be in its old order, if nothing disturbs it.
	keepsOrder bool

	command *sim.Command
	struck  atomic.Bool
	exit    int
	// converts means that it has said that it cannot keep all of each message.
	converts bool
}

func (j *job) with(args ...string) *job {
	j.args = append(j.args, args...)
	return j
}

// do runs jobs at the same time, among faults.
func (q *sequence) do(jobs ...*job) {
	began := time.Now()
	undisturbed := len(jobs) == 1 && began.After(q.calm())
	before, firstEvent := [][]string{q.IDs(dlq), q.IDs(secondDLQ)}, len(q.Broker.Events())
	for i, j := range jobs {
		time.Sleep(time.Duration(i*q.random.IntN(30)) * time.Millisecond)
		q.start(j)
	}
	for _, j := range jobs {
		out := q.finish(j)
		if q.mindsLateCopies(j) && out.Code != 0 {
			q.mindingRunStopped = true
			q.awaitCalm()
		}
		events := q.Broker.Events()[firstEvent:]
		taken := takenIn(events)[j.command.Client]
		q.checkSelection(j, taken, hasHadTwins(slices.Concat(before...), events))
		q.checkCopies(j, taken, events)
		if !undisturbed || j.struck.Load() {
			continue
		}
		// A queue that is full cannot always be renewed.
		if len(dropsIn(events).Without(q.droppedUnconverted(began))) > 0 && !q.canBeFull {
			q.problem("nothing went wrong, and yet %s has dropped messages", dlq)
		}
		if out.Code != 0 {
			continue
		}
		if slices.Contains(j.args, "json") && !j.asPlan {
			if result := sim.Decode[struct{ Moved, Discarded int }](out); result.Moved+result.Discarded != taken.Total() {
				q.problem("it says that it moved %d, and it took %d", result.Moved, taken.Total())
			}
		}
		for i, queue := range []string{dlq, secondDLQ} {
			if after := q.IDs(queue); j.keepsOrder && !q.ranksByPriority && !isSubsequence(after, before[i]) && !q.wasCutAfterAnother(j, queue) {
				q.problem("the order of %s has changed from %v to %v", queue, before[i], after)
			}
		}
	}
}

func dropsIn(events []simbroker.Event) ledger.Ledger {
	dropped := ledger.Ledger{}
	for _, e := range events {
		if e.Reason == simbroker.OverLimit {
			dropped.Add(e.Message.MessageId)
		}
	}
	return dropped
}

// droppedUnconverted is for a limit that docs/protocols.md states. It counts the messages with no delivery left that a
// look with --spend-delivery had asked for when the broker closed its connection at one that it could not convert.
func (q *sequence) droppedUnconverted(since time.Time) ledger.Ledger {
	var caused []simbroker.Event
	for _, r := range q.Broker.Returns() {
		if j := q.jobs[r.By]; j != nil && r.Unconvertible && !r.At.Before(since) && slices.Contains(j.args, "--spend-delivery") {
			caused = append(caused, r.Caused...)
		}
	}
	return dropsIn(caused)
}

// wasCutAfterAnother is for the limit that follows it there. The broker has closed a job's connection in that way before its
// statistics could show how many messages another machine had returned to the quorum queue.
func (q *sequence) wasCutAfterAnother(j *job, queue string) bool {
	returns := q.Broker.Returns()
	cut := slices.IndexFunc(returns, func(r simbroker.Return) bool { return r.Unconvertible && r.By == j.command.Client && r.Queue == queue })
	isQuorum := (queue == dlq) == (q.dlqType == "quorum")
	return isQuorum && cut >= 0 && slices.ContainsFunc(returns[:cut], func(r simbroker.Return) bool {
		other := q.jobs[r.By]
		return r.Queue == queue && (other == nil || other.operator != j.operator) && returns[cut].At.Sub(r.At) <= 5*time.Second
	})
}

func (q *sequence) start(j *job) {
	m := q.machines[j.operator]
	if q.spent() != nil || q.oneIn(8) {
		j.with("--spend-delivery") // Otherwise a few kills would have every later command refused.
	}
	if j.asPlan {
		plan := m.Write("plan.json", "")
		if q.calmly(j.operator, append(slices.Clone(j.args), "--save-plan", plan)...).Code == 0 {
			j.planned, j.args = j.args, []string{"apply", plan, "--yes", "--spend-delivery"}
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
	j.exit, j.converts = out.Code, strings.Contains(out.Stderr, "lack a subject")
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
		if !j.struck.Load() || !hasTwin(id) {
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
	if slices.Contains(j.args, "--discard-superseded") {
		// The sibling may have gone in an earlier run.
		for _, e := range q.Broker.Events() {
			if e.Reason == simbroker.Published && q.jobs[e.By] != nil && origins[e.Queue] == "" {
				maps.DeleteFunc(unsent, func(id string, _ int) bool { return numberOf(id)%customers == numberOf(e.Message.MessageId)%customers })
			}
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
