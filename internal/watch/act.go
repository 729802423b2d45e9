package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/replay"
)

const (
	// probeSize is the most that a paused batch's canary spends on finding out whether the outage is over.
	probeSize = 3
	// slowTurn is about how long a rate or a slow target may keep a queue held. The rest waits for the next pass.
	slowTurn = 20 * time.Second
	// stuckPasses is for how many intervals a message that a plan kept back is not planned again.
	stuckPasses = 10
)

// act moves a batch in one run, or says why not. An error ends the visit.
func (v *visit) act(ctx context.Context, b *batch) error {
	if len(b.rows) == 0 {
		return nil
	}
	request := b.rule.Request(b.Action)
	if p, paused := v.memory.pauseOf(b.batchKey); paused {
		if v.isInForce(p, b.rule) {
			v.holdBack(b, len(b.rows), "the rule is paused, since its last run failed", p.until(b.rule, v.watcher.rules.Interval))
			return nil
		}
		request.Pace.Canary = min(request.Pace.Canary, probeSize)
	}
	// A slow rate gets only as many as fit into one turn, and the rest is due at once.
	most := request.Pace.Rate * slowTurn.Seconds()
	if v.watcher.Mode == Continuous && most > 0 && float64(len(b.rows)) > most+1 {
		b.rows = b.rows[:int(most)+1]
		v.queue.review = time.Now()
	}

	request.Select = v.look.Select(b.rows)
	plan, err := v.app.PlanRows(ctx, v.look, nil, request)
	if obstacle, ok := errors.AsType[*replay.Obstacle](err); ok {
		why := v.word(v.queue, obstacle.Why)
		for _, row := range b.rows {
			put(&v.queue.stuck, v.traces[row].id, why)
		}
		v.noteStuck(b, len(b.rows), why)
		return nil
	}
	if err != nil {
		return err
	}
	v.notePlan(b, plan)
	if plan.Moving == 0 {
		return nil
	}
	if why := cmp.Or(v.alarm(ctx, request), v.fullTarget(ctx, plan)); why != "" {
		v.holdBack(b, plan.Moving, why, time.Now().Add(v.watcher.rules.Interval))
		return nil
	}
	if v.watcher.Mode == DryRun {
		v.countMoved(b, plan.Moving, plan.Superseded, plan.Targets)
		return nil
	}
	return v.carryOut(ctx, b, plan)
}

// holdBack counts messages that are due, and that are to be tried at a later time.
func (v *visit) holdBack(b *batch, count int, why string, until time.Time) {
	v.tally.add(b.Rule, Stay, why, count)
	v.queue.review = rules.Earlier(v.queue.review, until)
}

// notePlan logs what a plan would show an operator, and remembers the messages that it keeps back.
func (v *visit) notePlan(b *batch, plan *app.Plan) {
	for _, warning := range plan.Warnings {
		v.watcher.notices.warn(v.word(v.queue, warning.Sentence()), v.about(b.batchKey)...)
	}
	for _, stay := range plan.Request().Stays {
		count, why := 0, v.word(v.queue, stay.Sentence())
		for id, twins := range stay.IDs {
			put(&v.queue.stuck, id, why)
			count += twins
		}
		v.noteStuck(b, count, why)
	}
}

func (v *visit) noteStuck(b *batch, count int, why string) {
	q := v.queue
	if v.now.After(q.stuckUntil) {
		q.stuckUntil = v.now.Add(stuckPasses * v.watcher.rules.Interval)
	}
	v.holdBack(b, count, why, q.stuckUntil)
	v.watcher.notices.warn("messages are due and cannot be moved", append(v.about(b.batchKey), "why", why)...)
}

// alarm says why the broker would block a run, or returns "". What is published into a blocked connection
// may still arrive later, so each try during an alarm could add duplicates.
func (v *visit) alarm(ctx context.Context, request app.Request) string {
	if request.Action == app.Discard || request.Target.Profile != "" {
		return ""
	}
	alarms, _ := v.app.Cluster.Alarms(ctx) // If the API will not tell, the run finds out.
	if len(alarms) == 0 {
		return ""
	}
	why := fmt.Sprintf("the broker has a %s alarm", alarms[0].Resource)
	v.watcher.notices.warn("nothing is published while " + why)
	return why
}

// fullTarget says in which target the run would only wait, with the queue held, or returns "".
func (v *visit) fullTarget(ctx context.Context, plan *app.Plan) string {
	request := plan.Request()
	if request.Pace.MaxTargetDepth == 0 || request.Target.Profile != "" {
		return ""
	}
	for _, target := range plan.Targets {
		queues := target.Queues
		if queues == nil {
			queues = []string{target.Text}
		}
		for _, name := range queues {
			if depth, err := v.app.Broker.Depth(ctx, name); err == nil && depth.Ready >= request.Pace.MaxTargetDepth {
				return name + " is at max_target_depth"
			}
		}
	}
	return ""
}

func (v *visit) carryOut(ctx context.Context, b *batch, plan *app.Plan) error {
	v.memory.Running = true
	if err := v.save(ctx); err != nil {
		return err
	}
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	v.app.Touch()
	request := plan.Request()
	started, err := plan.Apply(runCtx, app.Consent{Confirm: v.app.Challenge(request)})
	if err != nil {
		v.memory.Running = false
		return err
	}
	r := started.Going
	v.yieldToTarget(r, request.Pace, stop)
	result, runErr := r.Wait()

	if err := v.noteMoved(context.WithoutCancel(ctx), b); err != nil {
		v.watcher.notices.fail("what was replayed cannot be recorded for the other queues", "vhost", v.vhost, "error", err.Error())
	}
	v.countMoved(b, result.Moved, result.Discarded, result.Targets)
	v.watcher.metrics.countActions(b.Rule, b.Action, result.Moved)
	// What a run had in flight when it lost its broker can be worked out only once that is back.
	lost := errors.Is(runErr, broker.ErrLost)
	v.memory.Running = !result.Finished && (lost || len(result.InDoubt) > 0)
	if !v.memory.Running {
		v.closeRun(b.Rule, result)
	}

	left, failure := plan.Moving-result.Moved-result.Gone, v.word(v.queue, failureOf(result, runErr))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case lost:
		v.report.Runs = append(v.report.Runs, result)
		return runErr
	case v.memory.Running:
		// The target has refused messages and may have kept them too, so each further try could add copies.
		v.noteDoubts(b, result.InDoubt)
		v.pause(b, failure, left)
		v.report.Runs = append(v.report.Runs, result)
		return runErr
	case errors.Is(runErr, run.ErrStopped):
		why := "the target is slow, and the run has had its turn"
		if request.Pace.MaxTargetDepth > 0 {
			why = "the target is at max_target_depth"
		}
		v.holdBack(b, left, why, time.Now())
	case failure == "":
		v.unpause(b.batchKey)
	case isOutage(result, request.Pace):
		p := v.pause(b, failure, left)
		v.holdBack(b, left, failure, p.until(b.rule, v.watcher.rules.Interval))
	default:
		v.unpause(b.batchKey)
		v.holdBack(b, left, failure, time.Now().Add(v.watcher.rules.Interval))
	}
	return nil
}

// yieldToTarget waits for a run, and stops it once it has had its turn, or if it stands still at its depth limit.
func (v *visit) yieldToTarget(r *app.Run, pace replay.Pace, stop context.CancelFunc) {
	patience := 3 * time.Second
	if pace.Canary > 0 {
		patience += cmp.Or(pace.CanaryWait, 5*time.Second) + 2*topology.ReportLag // A busy target takes two reports to judge.
	}
	if pace.Rate > 0 {
		patience += time.Duration(float64(time.Second) / pace.Rate)
	}
	began := time.Now()
	for moved, movedAt := 0, began; ; {
		select {
		case <-r.Done():
			return
		case <-time.After(100 * time.Millisecond):
		}
		progress := r.Progress()
		if progress.Moved > moved || progress.Phase != run.Moving {
			moved, movedAt = progress.Moved, time.Now()
		}
		hasHadTurn := v.watcher.Mode == Continuous && time.Since(began) > slowTurn+patience
		standsStill := pace.MaxTargetDepth > 0 && time.Since(movedAt) > patience
		if progress.Phase == run.Moving && (standsStill || hasHadTurn) {
			stop()
			return
		}
	}
}

// failureOf says why a run did less than its plan, or says nothing.
func failureOf(result app.Result, err error) remedy.Sentence {
	if result.Finished && result.Unreadable > 0 && result.FailedAgain == 0 {
		return remedy.Sentence{} // Those were no part of its plan.
	}
	if incomplete, ok := errors.AsType[*run.Incomplete](err); ok && incomplete.Cause != nil {
		return remedy.Of(incomplete.Cause)
	}
	if !result.Finished && len(result.Reasons) > 0 {
		return result.Reasons[0].Sentence()
	}
	return remedy.Sentence{}
}

// isOutage tells a consumer that is down from a few bad messages among many, which also stop a run that
// has a canary. If that was the start of an outage after all, the next run's canary finds it.
func isOutage(result app.Result, pace replay.Pace) bool {
	passedCanary := pace.Canary > 0 && result.Moved > pace.Canary
	return !passedCanary || result.FailedAgain == 0 || result.FailedAgain*2 >= result.Moved
}

func (v *visit) noteMoved(ctx context.Context, b *batch) error {
	remaining := map[int]bool{}
	for _, row := range v.look.Rows("") {
		remaining[row] = true
	}
	now, moved := time.Now(), slices.DeleteFunc(slices.Clone(b.rows), func(row int) bool { return remaining[row] })
	for _, row := range moved {
		v.memory.noteMoved(v.traces[row], b.Action, now)
	}
	if !v.mayComeBack(b.rule, b.Action) {
		return nil
	}
	v.queue.replayed = now
	for _, row := range moved {
		v.sent[v.traces[row].budget]++
	}
	if !v.queue.sharesDeadLetters {
		return nil
	}
	return v.updateCommon(ctx, func(m *commonMemory) {
		for _, row := range moved {
			put(&m.Sent, v.traces[row].id, sentFrom{v.queue.Queue, now})
		}
	})
}

func (v *visit) countMoved(b *batch, count, superseded int, targets []replay.Line) {
	v.tally.add(b.Rule, Outcome(rules.Discard), "superseded", superseded)
	for _, target := range targets {
		v.tally.add(b.Rule, Outcome(b.Action), "to "+target.Text, target.Count)
		count -= target.Count
	}
	v.tally.add(b.Rule, Outcome(b.Action), "", count)
}

func (v *visit) pause(b *batch, why string, left int) pause {
	p := v.memory.pause(b.batchKey, time.Now())
	until := p.until(b.rule, v.watcher.rules.Interval)
	v.watcher.Log.Warn("rule paused", append(v.about(b.batchKey), "until", until.UTC(), "why", why)...)
	v.alertOnPause(b.batchKey, why, left)
	return p
}

func (v *visit) unpause(l batchKey) {
	if _, paused := v.memory.pauseOf(l); paused {
		v.memory.unpause(l)
		v.watcher.Log.Info("pause ended", v.about(l)...)
	}
}

// about is the fields with which a line of the log names a batch.
func (v *visit) about(l batchKey) []any {
	fields := []any{"vhost", v.vhost, "queue", v.queue.Queue, "rule", l.Rule, "action", string(l.Action)}
	if l.Target != "" {
		fields = append(fields, "target", l.Target)
	}
	return fields
}
