package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// This file is what the operators of a sequence do.

// moves has each step so many times as it is likely.
var moves = slices.Concat(
	times(3, (*sequence).look),
	times(8, (*sequence).change),
	times(3, (*sequence).rotate),
	times(5, (*sequence).sendToATarget),
	times(1, (*sequence).sendToAnExchange),
	times(2, (*sequence).rotateAcrossAKilledRotation),
	times(3, (*sequence).sendCanaries),
	times(4, (*sequence).sendInOrder),
	times(3, (*sequence).replayAndVerify),
	times(2, (*sequence).changeMany),
	times(2, (*sequence).workSideBySide),
	times(3, (*sequence).undo),
	times(2, (*sequence).resumeAny),
	times(2, (*sequence).watch),
	times(1, (*sequence).sendOriginalsAgain),
	times(1, (*sequence).discardUnderAPurge),
	times(1, (*sequence).temptWithLiveWork),
	times(1, (*sequence).protect),
	times(2, (*sequence).changeLimit),
	times(2, (*sequence).wearOut),
)

func times(n int, step func(*sequence)) []func(*sequence) {
	return slices.Repeat([]func(*sequence){step}, n)
}

func (q *sequence) step() {
	time.Sleep(pick(q.random, 0, 0, 300*time.Millisecond, 2*time.Second, 7*time.Second, time.Minute))
	for _, queue := range []string{dlq, secondDLQ} {
		if count := q.between(5, 40); len(q.IDs(queue)) < 10 || q.oneIn(10) {
			q.arrive(queue, count, pick(q.random, longAgo, time.Now()))
		}
	}
	if q.isTeam && q.oneIn(5) {
		pick(q.random, (*sequence).loseAMachine, (*sequence).undoAllAtOnce)(q)
		return
	}
	pick(q.random, moves...)(q)
}

func (q *sequence) source() string { return pick(q.random, dlq, dlq, dlq, secondDLQ) }

// newJob is a command of either operator's.
func (q *sequence) newJob(args ...string) *job {
	return &job{operator: q.random.IntN(len(q.machines)), args: args, third: anyThird}
}

// selecting returns a change that takes all of a source, a third of it, or the first few of either.
func (q *sequence) selecting(action, source string, more ...string) *job {
	j := q.newJob(action, source, "--yes", "-o", "json").with(more...)
	if q.oneIn(4) {
		j.with("--all")
	} else {
		j.third = q.random.IntN(3)
		j.with("--where", fmt.Sprint("body.third == ", j.third))
	}
	if q.oneIn(4) {
		j.limit = q.between(1, 20)
		j.with("--limit", fmt.Sprint(j.limit))
	}
	if q.oneIn(2) {
		j.with("--rate", pick(q.random, "5", "40", "300"))
	}
	return j
}

func (q *sequence) look() {
	j := q.newJob(pick(q.random, "groups", "peek"), pick(q.random, dlq, dlq, dlq, secondDLQ, "*.dlq"))
	if j.args[0] == "peek" {
		j.with("--limit", fmt.Sprint(q.between(1, 30)))
	}
	j.keepsOrder = true
	q.do(j)
}

func (q *sequence) change() {
	j := q.selecting(pick(q.random, "replay", "replay", "park", "discard"), q.source())
	j.keepsOrder = true
	switch q.random.IntN(8) {
	case 0:
		j.with("--max-held", fmt.Sprint(q.between(3, 15)))
		j.keepsOrder = false
	case 1:
		if j.args[0] == "replay" && q.oneIn(2) {
			j.with("--set", "currency=EUR")
		} else if j.args[0] == "replay" {
			mended := q.machines[j.operator].Write("mended.json", `{"properties": {"currency": {"const": "EUR"}}}`)
			j.with("--compute", `currency=replace(body.currency, "O", "")`, "--schema", mended)
		}
	case 2:
		j.withoutAPI(q)
	case 3:
		j.asPlan = true
	case 4:
		j.with("--max-held-bytes", "1KiB")
		j.keepsOrder = false
	}
	q.doAndResume(j)
}

// withoutAPI states what the API would have said.
func (j *job) withoutAPI(q *sequence) {
	assumed := "classic"
	if isDLQ := j.args[1] == dlq; isDLQ == (q.dlqType == "quorum") {
		assumed = "quorum:unlimited"
		if limit, limited := q.Broker.DeliveryLimit(q.Name, j.args[1]); limited {
			assumed = fmt.Sprint("quorum:", limit)
		}
	}
	j.with("--management-url", "none", "--assume", assumed)
}

func (q *sequence) rotate() {
	j := q.newJob("groups", q.source())
	if q.oneIn(2) {
		j = q.selecting(pick(q.random, "replay", "park", "discard"), q.source())
	}
	q.doAndResume(j.with("--rotate", "--max-held", fmt.Sprint(q.between(3, 30))))
}

// rotateAcrossAKilledRotation leaves the killed one's resume with copies that look like its originals.
func (q *sequence) rotateAcrossAKilledRotation() {
	rotation := []string{"groups", q.source(), "--rotate", "--max-held", fmt.Sprint(q.between(3, 10))}
	killed := q.newJob(slices.Clone(rotation)...)
	f := kill
	f.after, f.nth, f.skip = "tx.commit", q.between(1, 3), q.random.IntN(3)
	killed.faults = []fault{f}
	q.do(killed)
	q.calmly(q.colleagueOf(killed.operator), rotation...)
	q.do(resuming(killed))
}

func (q *sequence) sendToAnExchange() {
	j := q.selecting("replay", q.source(), "--to-exchange", relay)
	j.faults = []fault{q.unbindRelay()}
	q.doAndResume(j)
}

func (q *sequence) changeMany() {
	q.doAndResume(q.selecting(pick(q.random, "replay", "park", "discard"), "*.dlq"))
}

// sendCanaries replays to a service that is mended, or fails every message again, or some.
func (q *sequence) sendCanaries() {
	source := q.source()
	j := q.selecting("replay", pick(q.random, source, source, "*.dlq"))
	if q.oneIn(3) {
		j.with("--max-target-depth", fmt.Sprint(q.between(1, 10)))
		j.givesUpAfter = 2 * time.Minute
	} else {
		j.with("--canary", fmt.Sprint(q.between(1, 3)), "--canary-wait", "1s")
	}
	h := habit{each: pick(q.random, 0, 20*time.Millisecond), rejectsEvery: pick(q.random, 0, 0, 1, 4)}
	for _, service := range []string{billing, shipping} {
		defer q.consume(service, h)()
	}
	q.doAndResume(j)
}

// sendToATarget replays or parks into a queue that can lose messages, with or without a consumer.
func (q *sequence) sendToATarget() {
	target := pick(q.random, limited, limited, limited, refusing, expiring, vanishing)
	j := q.selecting(pick(q.random, "replay", "replay", "park"), pick(q.random, dlq, dlq, "*.dlq"), "--to-queue", target, "--timeout", "10s")
	if target == vanishing {
		j.faults = append(j.faults, q.deleteVanishing())
	} else if !q.oneIn(5) {
		defer q.consume(target, pick(q.random,
			habit{},
			habit{each: time.Millisecond, leavesAfter: q.between(1, 10)},
			habit{each: 30 * time.Millisecond},
			habit{each: 700 * time.Millisecond},
		))()
	}
	q.doAndResume(j)
}

// workSideBySide has both operators at one queue at once, on purpose or not.
func (q *sequence) workSideBySide() {
	source := q.source()
	first, second := q.selecting("replay", source), q.newJob("groups", source)
	switch q.random.IntN(3) {
	case 0:
		shared := []string{"replay", source, "--all", "--shared", "--yes", "--rate", pick(q.random, "20", "1000")}
		first, second = q.newJob(shared...), q.newJob(slices.Clone(shared)...)
	case 1:
		second = q.selecting(pick(q.random, "replay", "park", "discard"), source)
	}
	second.operator = q.colleagueOf(first.operator)
	q.do(first, second)
}

type listedRun struct {
	Run, Action, State, Command string
	SplitFrom                   string `json:"split_from"`
}

func (q *sequence) history(operator int) []listedRun {
	return sim.Decode[[]listedRun](q.machines[operator].Run(0, "history", "-o", "json"))
}

// onRun gives a job one of its operator's runs as its argument, and reports whether there is one.
func (q *sequence) onRun(j *job, suits func(listedRun) bool) bool {
	runs := slices.DeleteFunc(q.history(j.operator), func(run listedRun) bool { return !suits(run) })
	if len(runs) > 0 {
		j.with(pick(q.random, runs...).Run, "--yes")
	}
	return len(runs) > 0
}

func isUnfinished(run listedRun) bool { return run.State == "unfinished" }

func isUndoable(run listedRun) bool {
	return run.Action == "park" || run.Action == "discard" || strings.Contains(run.Command, "--discard-superseded")
}

func (q *sequence) undo() {
	j := q.newJob("undo")
	if q.onRun(j, isUndoable) {
		q.doAndResume(j)
	}
}

// sendOriginalsAgain is how an operator makes good what a consumer has swallowed.
func (q *sequence) sendOriginalsAgain() {
	j := q.newJob("replay", "--all", "--run")
	if q.onRun(j, func(run listedRun) bool { return run.Action == "replay" && !isUnfinished(run) }) {
		q.resent.Add(readAll(q.machines[j.operator], "--run", j.args[3])...)
		q.doAndResume(j)
	}
}

func (q *sequence) resumeAny() {
	if j := q.newJob("resume"); q.onRun(j, isUnfinished) {
		q.doAndResume(j.with(pick(q.random, "--write-off", "--write-off", "--write-off", "--abandon"), anyDepth))
	}
}

// doAndResume mostly follows a command that did not finish with resumes, which have faults of their own.
func (q *sequence) doAndResume(j *job) {
	q.do(j)
	for range 3 {
		if j.exit == 0 || j.exit == exitFailed || j.exit == exitRefused || q.oneIn(4) {
			return
		}
		time.Sleep(pick(q.random, 0, time.Second, 30*time.Second))
		if j = resuming(j); q.isTeam {
			j.operator = q.random.IntN(len(q.machines))
		}
		q.do(j)
	}
}

func resuming(j *job) *job {
	return &job{operator: j.operator, args: []string{"resume", "--yes", "--timeout", "10s", anyDepth}, third: anyThird}
}

// watch makes a few passes, while the services fail some of the retries.
func (q *sequence) watch() {
	operator := q.random.IntN(len(q.machines))
	rules := q.machines[operator].Write("rules.toml", fmt.Sprintf(`version = 1
interval = "10s"
[[rules]]
name = "retry"
queues = ["*.dlq"]
where = 'body.third == %d'
action = "replay"
backoff = ["0s"]
then = %q
canary = %d
canary_wait = "1s"
`, q.random.IntN(3), pick(q.random, "park", "discard"), q.between(1, 40)))
	h := habit{rejectsEvery: pick(q.random, 0, 1, 3)}
	for _, service := range []string{billing, shipping} {
		defer q.consume(service, h)()
	}
	for range q.between(1, 2) {
		j := &job{operator: operator, args: []string{"watch", rules, "--yes"}, third: anyThird, givesUpAfter: 25 * time.Second}
		if q.oneIn(2) {
			j.with("--once")
		}
		q.do(j)
	}
}

// discardUnderAPurge has a colleague empty the queue under a discard, after which new dead letters arrive. The
// discard takes so few at a time that it cannot know its messages by their ids.
//
// Exactly as many arrivals as were purged are a stated limit: the depth then shows nothing, and their times of
// failure might be those of a clock that is ahead.
func (q *sequence) discardUnderAPurge() {
	q.awaitCalm()
	j := q.newJob("discard", dlq, "--all", "--max-held", "4", "--rate", "10", "--yes")
	count := q.between(3, 40)
	purge := q.mishap("a purge, and new arrivals", func() {
		if q.Broker.Purge(q.Name, dlq) == count {
			count++
		}
		late := q.orders(dlq, count, time.Now().Add(2*time.Second))
		for _, m := range late {
			j.spared = append(j.spared, m.MessageId)
		}
		q.add(dlq, late)
	})
	purge.after, purge.nth = "tx.commit", q.between(1, 3)
	j.faults, j.spared = append(j.faults, purge), []string{}
	q.doAndResume(j)
}

func (q *sequence) temptWithLiveWork() {
	q.delayLiveWork()
	j := q.newJob(strings.Fields(pick(q.random, "replay --all-dlqs --all --yes", "discard mail* --all --yes"))...)
	q.doAndResume(j)
}

func (q *sequence) protect() {
	if q.dlqType == "quorum" && q.oneIn(2) {
		q.do(q.newJob("protect", dlq, "--yes"))
	}
}
