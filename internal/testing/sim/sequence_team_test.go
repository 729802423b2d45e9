package sim_test

import (
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// This file is what operators do who share a record. Any of them also resumes, undoes and verifies the others' runs.

func (q *sequence) formATeam() {
	q.isTeam, q.machines = true, append(q.machines, q.Machine())
	q.calmly(0, "team", "init", "--originals", "--yes").Exits(0)
}

func (q *sequence) colleagueOf(operator int) int { return (operator + 1) % len(q.machines) }

// exchangeRuns leaves every machine with every run. A version that has lost is split off in the first round, and mirrored in the second.
func (q *sequence) exchangeRuns() {
	for range 2 {
		for operator := range q.machines {
			status := sim.Decode[struct{ Waiting, Skipped []struct{} }](q.calmly(operator, "team", "status", "-o", "json").Exits(0))
			if len(status.Waiting)+len(status.Skipped) > 0 {
				q.problem("the record is not whole")
			}
		}
	}
}

// loseAMachine kills a run and replaces its machine with one that has an empty disk. A colleague resumes the run.
//
// What a machine has not mirrored goes with its disk, and so do the messages that it has saved from a delivery limit. So
// it has neither, and nothing else goes wrong meanwhile.
func (q *sequence) loseAMachine() {
	j := q.selecting(pick(q.random, "replay", "park", "discard"), pick(q.random, dlq, secondDLQ, "*.dlq"))
	q.awaitCalm()
	if _, isLimited := q.Broker.DeliveryLimit(q.Name, dlq); isLimited || len(rescuedOn(q.machines[j.operator])) > 0 {
		return
	}
	q.exchangeRuns()
	j.faults, j.hasNoOtherFaults = []fault{q.at(pick(q.random, kill, q.powerCut(j)))}, true
	q.do(j)
	q.note("operator %d has a new machine", j.operator)
	q.machines[j.operator] = q.Machine()
	time.Sleep(pick(q.random, 0, time.Second, time.Minute))
	resume := resuming(j)
	resume.operator = q.random.IntN(len(q.machines))
	q.doAndResume(resume)
}

func (q *sequence) undoAllAtOnce() {
	first := q.newJob("undo")
	if !q.onRun(first, isUndoable) {
		return
	}
	var undos []*job
	for operator := range q.machines {
		undos = append(undos, &job{operator: operator, args: slices.Clone(first.args), third: anyThird})
	}
	q.do(undos...)
}
