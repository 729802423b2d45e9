package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/internal/watch/shared"
)

// orphanedAfter is the age at which the pause of an unknown rule is taken to be nobody's.
const orphanedAfter = 24 * time.Hour

// visit is one turn at one queue.
type visit struct {
	*vhostState
	queue  *queue
	stored *shared.Value[memory]
	memory memory
	look   *app.Look
	now    time.Time

	// traces has one for each row that was decided on.
	traces []trace
	// batches has a key for each message that is due or waiting.
	batches map[batchKey]*batch
	tally   tally
	causes  newCauses
	// fixed counts the messages whose causes are marked as fixed, if any, and fixedHashes has the hash of each cause.
	fixed       *cause.Tally
	fixedHashes map[string]string
	// undos says of a run's id whether it was an undo.
	undos map[string]bool
	// met counts the messages that may be copies of each other, by what they have in common.
	met map[string]int
	// found has the first failures at the start, and sent counts the replays, both by budget.
	found map[string]firstFailures
	sent  map[string]int
}

// batch is the rows of one key that are due.
type batch struct {
	batchKey
	rule *rules.Rule
	rows []int
}

func (s *vhostState) visit(ctx context.Context, q *queue) (err error) {
	v := &visit{
		vhostState: s, queue: q, stored: s.memoryOf(q.Queue),
		batches: map[batchKey]*batch{}, tally: tally{place: q.Place}, undos: map[string]bool{}, now: time.Now(),
		met: map[string]int{}, sent: map[string]int{},
	}
	if q.depth() == 0 && !s.isRemembered(ctx, v.stored) {
		v.passOverEmpty()
		v.reviewPauseAlerts()
		return nil
	}
	if s.watcher.Mode != DryRun {
		endTurn, err := s.takeTurn(ctx, q, v.stored)
		if err != nil {
			return err
		}
		defer endTurn()
	}
	if v.memory, err = v.stored.Read(ctx); errors.Is(err, statefile.ErrDamaged) {
		s.watcher.notices.warn("what was remembered of a queue starts afresh", "queue", q.Queue, "error", err.Error())
		v.memory.Running = true // It may have been.
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, v.finish(context.WithoutCancel(ctx))) }()

	// Closing a run can acknowledge what it had sent, so a read-only monitor leaves that to the run's own watcher.
	if v.memory.Running && s.watcher.Mode != DryRun && !s.app.Settings.ReadOnly {
		if err := v.windUpInterrupted(ctx); err != nil {
			return err
		}
	} else if q.depth() == 0 && !v.memory.knowsOfMessages() {
		// With messages to forget, it takes a look to be sure that no other client holds them.
		v.passOverEmpty()
		return nil
	}
	return v.work(ctx)
}

func (v *visit) passOverEmpty() {
	q := v.queue
	q.expected = 0
	q.oldest, q.oldestUnmuted = time.Time{}, time.Time{}
	q.stuck = nil
	q.causesLeft = map[string]bool{}
	v.endIdlePauses()
}

// finish records the visit, however it has ended.
func (v *visit) finish(ctx context.Context) error {
	v.tally.addTo(&v.report, v.queue.assignment.Rules)
	v.queue.pauses = v.memory.Pauses
	v.reviewPauseAlerts()
	v.commitAlerts(ctx)
	if v.memory.isEmpty() && !v.stored.File.Exists() && !v.stored.IsRecorded() {
		return nil
	}
	return v.save(ctx)
}

func (v *visit) save(ctx context.Context) error {
	if v.watcher.Mode == DryRun {
		return nil
	}
	return v.stored.Write(ctx, v.memory)
}

// work takes the queue, decides on each message, moves those that are due, and lets go.
func (v *visit) work(ctx context.Context) (err error) {
	q := v.queue
	if v.isBeingConsumed(ctx) {
		return nil
	}
	v.app.Touch()
	if v.look, err = v.app.Open(ctx, app.Source{Name: q.Queue}, q.assignment.Allowed()...); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, v.look.Close())
		q.visited = time.Now()
	}()
	// The survey may be a minute old. This is what the broker has said just now, and nothing is taken yet.
	if limit := v.look.Queue.DeliveryLimit; !limit.IsAbsent() && !v.maySpend(q) {
		return limitedError{limit}
	}
	if v.look.Status().Total > 0 {
		v.watcher.metrics.looks.Inc()
	}

	v.look.Lock()
	err = v.look.Gather(ctx, func(l *letter.Letter) error {
		v.memory.learn(l)
		return nil
	})
	v.look.Unlock()
	if err != nil {
		return err
	}
	found := v.look.Status().Coverage
	v.now = time.Now()
	if v.now.After(q.stuckUntil) {
		q.stuck = nil
	}
	if err := v.look.Each(ctx, v.look.Rows(""), v.decide); err != nil {
		return err
	}
	if found.Ended && found.Elsewhere == 0 {
		v.memory.keepOnly(v.traces, v.now)
		v.clearCausesBut(q, v.causesIn(v.look.Rows("")))
		defer func() { q.causesLeft = v.causesIn(v.look.Rows("")) }()
	}
	v.memory.trim(max(2*len(v.traces), mostReplayed))
	v.endIdlePauses()
	// A cause is recorded before its messages move, or a kill would leave it untold.
	v.alertOnCauses(ctx)
	v.applyBudgets(found)

	defer v.takeStock(found)
	defer v.chargeBudgets()
	for _, l := range slices.SortedFunc(maps.Keys(v.batches), batchKey.compare) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := v.act(ctx, v.batches[l]); err != nil {
			return err
		}
	}
	return nil
}

// isBeingConsumed keeps the watcher out of a queue that was only inferred to hold failures, while it has a consumer.
// A look would keep messages from that consumer, and reorder them.
func (v *visit) isBeingConsumed(ctx context.Context) bool {
	q := v.queue
	if !q.assignment.Guessed {
		return false
	}
	if depth, err := v.app.Broker.Depth(ctx, q.Queue); err != nil || depth.Consumers == 0 {
		return false // The look reports a queue that does not answer.
	}
	v.watcher.notices.warn("a queue has consumers, so it may be a work queue, and is left alone: name it in a rule, or list it under "+
		"dead_letter_queues or work_queues in the profile", "vhost", v.vhost, "queue", q.Queue)
	q.expected, q.review = q.ready, v.now.Add(v.watcher.rules.Interval)
	return true
}

func (v *visit) decide(row int, l *letter.Letter) error {
	q := v.queue
	past, recalled := v.memory.recall(l, v.now)
	v.traces = append(v.traces, recalled)
	t := &v.traces[len(v.traces)-1]
	past.Parked, past.Undone = q.assignment.Parking, v.wasUndone(l)
	if v.isCopy(t) {
		past.NoReplay = rules.Copy
	}
	q.review = rules.Earlier(q.review, v.beforeItExpires(l))
	verdict := rules.Decide(q.assignment.Rules, l, past, v.now)
	if why := q.assignment.WhyLive(verdict.Rule, l); why != "" {
		t.since = time.Time{} // It has not failed, so it has no age to alert on.
		v.tally.leaveLive(verdict.Rule, why)
		return nil
	}
	switch {
	case verdict.Action == rules.Replay || verdict.Reason == rules.Waiting:
		t.rule, t.replays, t.isFirstFailure = verdict.Rule.Name, verdict.Replays, verdict.Replays == 0
	case !v.mayComeBack(verdict.Rule, verdict.Action):
	case past.NoReplay != "":
		verdict.Action, verdict.Reason = rules.Leave, past.NoReplay // To park it there would be to replay it.
	default:
		t.rule, t.isFirstFailure = verdict.Rule.Name, true
	}
	q.review = rules.Earlier(q.review, verdict.Review)
	marked := v.heedMark(l)
	t.isMuted = marked == cause.Muted
	if q.alertsOn(rules.NewCause) != nil {
		t.cause = v.causes.add(l.Shown(), marked != "" || verdict.Rule != nil && !verdict.Rule.CatchesAll())
	}

	why, isStuck := q.stuck[t.id]
	switch {
	case verdict.Reason == rules.Waiting:
		v.batch(verdict.Rule, rules.Replay, l) // It keeps the batch's pause in force.
		v.tally.leave(verdict)
	case verdict.Action == rules.Leave:
		v.tally.leave(verdict)
	case v.memory.Doubted[t.content].Sends >= mostDoubts && past.NoReplay == "":
		v.tally.add(verdict.Rule.Name, Stay, "each time that they were sent a copy may have arrived, and they stayed: mend the target, and move them by hand", 1)
	case isStuck:
		v.tally.add(verdict.Rule.Name, Stay, why, 1)
		q.review = rules.Earlier(q.review, q.stuckUntil)
	default:
		b := v.batch(verdict.Rule, verdict.Action, l)
		b.rows = append(b.rows, row)
	}
	return nil
}

// beforeItExpires is when to look again at a queue whose messages leave by themselves, or zero. Such a message
// can come back, or make way for another, while the queue's depth and size stay as they are.
func (v *visit) beforeItExpires(l *letter.Letter) time.Time {
	life := v.queue.facts.TTL
	if ms, err := strconv.ParseInt(l.Properties.Expiration, 10, 32); err == nil && !l.ExpirationSuspended {
		own := time.Duration(ms) * time.Millisecond
		life = min(cmp.Or(life, own), own)
	}
	if life == 0 {
		return time.Time{}
	}
	return v.now.Add(max(life/3, v.watcher.rules.Interval))
}

func (v *visit) batch(r *rules.Rule, action rules.Action, l *letter.Letter) *batch {
	key := batchKey{Rule: r.Name, Action: action}
	// One service that is down or full must not hold up the others that share its dead-letter queue.
	if action == rules.Replay && (r.Pace.Canary > 0 || r.Pace.MaxTargetDepth > 0) {
		key.Target = r.TargetOf(l)
	}
	if v.batches[key] == nil {
		v.batches[key] = &batch{batchKey: key, rule: r}
	}
	return v.batches[key]
}

// wasUndone reports whether an undo has put the message where it is. An earlier release's undo left no mark
// on the message, and is known only from this machine's history.
func (v *visit) wasUndone(l *letter.Letter) bool {
	if l.Undone || l.KeptBy == "" {
		return l.Undone
	}
	if v.memory.Marks[l.ID()] == undone {
		return true
	}
	if _, asked := v.undos[l.KeptBy]; !asked {
		// Without a history no run can start, so the answer then decides nothing.
		v.undos[l.KeptBy], _ = v.app.Journals().IsAbout(l.KeptBy, journal.OfAction(string(plan.Undo)))
	}
	if v.undos[l.KeptBy] {
		put(&v.memory.Marks, l.ID(), undone)
	}
	return v.undos[l.KeptBy]
}

// endIdlePauses drops each pause that has run out with no message left to try. A pause of a rule that is
// not in this file may be another watcher's, and is left until no watcher can be renewing it.
func (v *visit) endIdlePauses() {
	q := v.queue
	for _, p := range slices.Clone(v.memory.Pauses) {
		i := slices.IndexFunc(q.assignment.Rules, func(r *rules.Rule) bool { return r.Name == p.Rule })
		if v.batches[p.batchKey] != nil || i < 0 && time.Since(p.Since) < orphanedAfter {
			continue
		}
		if i >= 0 && v.isInForce(p, q.assignment.Rules[i]) {
			q.review = rules.Earlier(q.review, p.until(q.assignment.Rules[i], v.watcher.rules.Interval))
			continue
		}
		v.unpause(p.batchKey)
	}
}

// isInForce is false for a pause that has not begun, as after the clock was set back.
func (v *visit) isInForce(p pause, r *rules.Rule) bool {
	now := time.Now()
	return !p.Since.After(now) && p.until(r, v.watcher.rules.Interval).After(now)
}

// takeStock notes what the visit leaves in the queue. Rows that a canary has read since are left out, so
// that the next pass finds the queue changed.
func (v *visit) takeStock(found app.Coverage) {
	q := v.queue
	left := 0
	q.oldest, q.oldestUnmuted = time.Time{}, time.Time{}
	for _, row := range v.look.Rows("") {
		if row < len(v.traces) {
			left++
			q.oldest = rules.Earlier(q.oldest, v.traces[row].since)
		}
		if row < len(v.traces) && !v.traces[row].isMuted {
			q.oldestUnmuted = rules.Earlier(q.oldestUnmuted, v.traces[row].since)
		}
	}
	q.expected = left + found.Unreadable
	switch {
	case found.Capped:
		q.expected += found.Total - found.Scanned
		if left < len(v.traces) {
			q.review = time.Now() // More have come within reach.
		}
		v.noteGap(q, Capped, v.word(q, remedy.Say("only its first %s can be held at once: clear those that no rule moves, or %s",
			text.Count(found.Scanned, "message"), found.RaiseCap())))
	case found.Elsewhere > 0:
		v.noteGap(q, Held, heldByOthers)
	case found.Unreadable > 0:
		v.noteGap(q, Unreadable, "the headers of "+text.Count(found.Unreadable, "message")+" cannot be read, so no rule is applied there: "+
			`the management UI's "Get messages" can take them out`)
	}
	if q.dropsAtDepth() {
		q.review = rules.Earlier(q.review, time.Now().Add(v.watcher.rules.Interval))
	}
	q.ready, q.held = q.expected, found.Elsewhere
}
