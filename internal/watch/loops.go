package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// mostOrigins bounds the budgets of one queue. An origin is a message's own claim, so further ones share a budget.
const mostOrigins = 1000

// budgetKey names the budget that the replays of an origin's messages are charged to.
func (m *memory) budgetKey(origin string) string {
	key := digest("", origin, nil)
	if m.Budgets[key] == nil && len(m.Budgets) >= mostOrigins {
		return "others"
	}
	return key
}

// mayComeBack reports whether an action gives a message to a consumer. A park does, if its queue has one or soon
// passes its messages on.
func (v *visit) mayComeBack(r *rules.Rule, action rules.Action) bool {
	return action == rules.Replay || action == rules.Park && v.passingOn[cmp.Or(r.ParkQueue, convention.ParkingQueue(v.queue.Queue))]
}

// passingOn finds the queues that a message leaves again while its return could still be told from a new failure.
func passingOn(all []topology.Entry) map[string]bool {
	found := map[string]bool{}
	for i := range all {
		if q := &all[i]; q.Consumers > 0 || q.DeadLetters && q.TTL > 0 && q.TTL < handMadeTerms.within {
			found[q.Name] = true
		}
	}
	return found
}

// firstFailures sorts the given rows by their budgets, and leaves out those that are no first failures.
func (v *visit) firstFailures(rows []int) map[string]firstFailures {
	found := map[string]firstFailures{}
	for _, row := range rows {
		if row >= len(v.traces) || !v.traces[row].isFirstFailure {
			continue
		}
		t := &v.traces[row]
		f := found[t.budget]
		if f.count == 0 {
			f.head, f.depth = t.id, v.listed[t.origin].Depth()
		}
		f.count++
		f.hasHead = f.hasHead || v.memory.Budgets[t.budget] != nil && v.memory.Budgets[t.budget].Head == t.id
		f.handMade = f.handMade || t.isHandMade
		found[t.budget] = f
	}
	return found
}

// applyBudgets takes out of the batches the replays that their origin's budget does not let go.
func (v *visit) applyBudgets(seen app.Coverage) {
	outOfReach := seen.Elsewhere
	if seen.Capped {
		outOfReach += seen.Total - seen.Scanned
	}
	surfaced := v.memory.OutOfReach - outOfReach
	v.memory.OutOfReach = outOfReach
	v.found = v.firstFailures(v.look.Rows(""))
	rulings := map[string]*ruling{}
	for key, b := range v.memory.Budgets {
		found := v.found[key]
		found.surfaced = surfaced
		if r := b.rule(found, v.watcher.rules.Interval, v.now); r != (ruling{}) {
			rulings[key] = &r
		}
	}
	if len(rulings) == 0 {
		return
	}
	for _, b := range v.batches {
		if v.mayComeBack(b.rule, b.Action) {
			b.rows = slices.DeleteFunc(b.rows, func(row int) bool { return v.withhold(b, &v.traces[row], rulings[v.traces[row].budget]) })
		}
	}
	for key, r := range rulings {
		if r.isLoop {
			v.endLoop(key)
		}
	}
}

// withhold reports whether a ruling keeps a message back, and if so counts it. The ruling may be nil.
func (v *visit) withhold(b *batch, t *trace, r *ruling) bool {
	switch {
	case r == nil:
	case r.sample > 0 && t.isFirstFailure:
		r.sample--
	case !r.holdUntil.IsZero():
		d := v.tally.add(b.Rule, Wait, "to see whether failures go on arriving without any replay", 1)
		d.Due = rules.Earlier(d.Due, r.holdUntil.UTC())
		v.queue.review = rules.Earlier(v.queue.review, r.holdUntil)
		return true
	case r.isLoop && t.isFirstFailure:
		v.holdBack(b, 1, string(rules.Looping), v.now)
		return true
	}
	return false
}

// endLoop marks an origin's first failures as having used up their replays. The next visit deals with them.
func (v *visit) endLoop(key string) {
	var example trace
	for i := range v.traces {
		if t := &v.traces[i]; t.budget == key && t.isFirstFailure {
			put(&v.memory.Marks, t.id, looping)
			t.isFirstFailure, example = false, *t
		}
	}
	v.queue.review = v.now
	l := batchKey{Rule: example.rule, Action: rules.Replay, Target: example.origin}
	v.watcher.Log.Warn("a loop is ended", append(v.about(l), "count", v.found[key].count, "why", string(rules.Looping))...)
	v.alertOnLoop(l, v.found[key].count)
}

// chargeBudgets records what the visit has replayed, and what it leaves.
func (v *visit) chargeBudgets() {
	now, left := time.Now(), v.firstFailures(v.look.Rows(""))
	for key := range v.sent {
		if v.memory.Budgets[key] == nil {
			put(&v.memory.Budgets, key, &budget{})
		}
	}
	for key, b := range v.memory.Budgets {
		b.spend(v.sent[key], v.found[key], left[key], now)
	}
	maps.DeleteFunc(v.memory.Budgets, func(_ string, b *budget) bool { return b.isOver(now) })
}
