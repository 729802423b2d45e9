package sim_test

import (
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// This file holds the answers of verify to what the broker saw happen.

// replayAndVerify has one operator send one or two replays to services that work, fail, crawl or are down. The second
// may take up what came back from the first.
func (q *sequence) replayAndVerify() {
	operator, source := q.random.IntN(len(q.machines)), pick(q.random, dlq, dlq, secondDLQ, "*.dlq")
	q.awaitCalm()
	earlier, firstEvent := q.history(operator), len(q.Broker.Events())
	var stops []func()
	if !q.oneIn(6) {
		h := habit{each: pick(q.random, 0, 0, 20*time.Millisecond, 2*time.Second), rejectsEvery: pick(q.random, 0, 1, 3, 7)}
		stops = append(stops, q.consume(billing, h), q.consume(shipping, h))
	}
	undisturbed := true
	for range q.between(1, 2) {
		j := q.selecting("replay", source)
		j.operator = operator
		q.doAndResume(j)
		undisturbed = undisturbed && !j.struck.Load() && j.exit == 0
		time.Sleep(pick(q.random, 0, time.Second, 20*time.Second))
	}
	q.awaitCalm()
	// A return that is purged before it has been counted is a stated limit.
	isPurge := func(e simbroker.Event) bool { return e.Reason == simbroker.Purged }
	wasPurged := slices.ContainsFunc(q.Broker.Events()[firstEvent:], isPurge)
	for _, run := range q.history(operator) {
		if !wasPurged && run.Action == "replay" && run.SplitFrom == "" && !slices.ContainsFunc(earlier, func(r listedRun) bool { return r.Run == run.Run }) {
			for range q.between(1, 2) {
				q.verify(operator, run.Run, undisturbed)
			}
		}
	}
	for _, stop := range stops {
		stop()
	}
}

// fates counts what the services have done with the messages of one run.
type fates struct {
	sent, handled, cameBack int
	// twins is how many of those that were sent are the same as an earlier one.
	twins int
}

func (q *sequence) fatesOf(run string) (f fates) {
	isSent := map[string]bool{}
	for _, e := range q.Broker.Events() {
		switch {
		case keys[e.Queue] == "" || e.Message.Headers["acemq-replay-run"] != run:
		case e.Reason == simbroker.Published:
			f.sent++
			if isSent[e.Message.MessageId] {
				f.twins++
			}
			isSent[e.Message.MessageId] = true
		case e.Reason == simbroker.Acknowledged:
			f.handled++
		case e.DeadLettered:
			f.cameBack++
		}
	}
	return f
}

// verify compares the answer with the truth before and after it, since the services go on working meanwhile.
func (q *sequence) verify(operator int, run string, undisturbed bool) {
	before := q.fatesOf(run)
	out := q.calmly(operator, "verify", run, "--wait", pick(q.random, "0s", "3s", "2m"), "-o", "json")
	if out.Code != 0 && out.Code != exitPartial {
		if undisturbed && before.sent > 0 {
			q.problem("%s", out)
		}
		return
	}
	after, answer := q.fatesOf(run), sim.Decode[verify.Result](out)
	wrong := func(how string) { q.problem("verify %s: %+v, where %+v became %+v", how, answer, before, after) }
	// A full dead-letter queue turns returns away, which is a drop in silence.
	dropped := 0
	if q.canBeFull {
		dropped = after.sent - after.handled - after.cameBack
	}
	// A return that a later run has in doubt is both among its originals and in the queue, and can pass for its own twin.
	unclear := 0
	if !undisturbed {
		unclear = after.twins
	}
	switch {
	case answer.Waiting+answer.CameBack+answer.NotSeenAgain+answer.Unknown != answer.Sent:
		wrong("does not add up")
	case (out.Code == 0) != (answer.NotSeenAgain == answer.Sent):
		wrong("has the wrong exit code")
	case answer.Sent > after.sent || undisturbed && answer.Sent != after.sent:
		wrong("miscounts what was sent")
	case answer.CameBack > after.cameBack+unclear:
		wrong("charges the run with returns that are not its own")
	case answer.NotSeenAgain > after.handled+dropped && (!answer.Estimated || answer.IsClear()):
		wrong("takes messages for handled that were not")
	case answer.Unknown == 0 && answer.CameBack < min(before.cameBack, answer.Sent):
		wrong("has missed returns")
	}
}
