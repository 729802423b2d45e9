package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// Verifier follows the replays in the history.
type Verifier struct {
	Journals *journal.Store
	// ShowsSecrets means that the causes are not masked, so the result is not kept for receipts and the team's record.
	ShowsSecrets bool
	// Site returns the opener of looks in a vhost of the connection's broker or, with a profile, in that profile's.
	Site func(profile, vhost string) (*look.Opener, error)
}

// Order says how to verify.
type Order struct {
	// Wait is the longest to wait for messages that are still in a target.
	Wait time.Duration
	// Held, if set, is a look that may hold one of the queues. That queue is read through it.
	Held *look.Look
	// Progress, if set, hears how many are waiting, about once a second.
	Progress func(waiting int)
}

// inquiry is one verification of one run.
type inquiry struct {
	*Verifier
	order  Order
	run    string
	result Result
	// began and ended are the run's. ended is zero if it was killed.
	began, ended     time.Time
	untraced, resent int
	targets          []*target
	failures         []*failureQueue
	kept             kept
	sent             *Sent
}

// place is a queue in any vhost of any profile.
type place struct {
	Profile string `json:"profile,omitempty"`
	source.Place
}

type target struct {
	place
	Backlog Backlog `json:"backlog"`

	// isUntraced means that no trail says where its messages fail to.
	isUntraced bool
	standing   Standing
	// isWorkedOn means that it has consumers, and nothing ready that they have yet to get to.
	isWorkedOn bool
}

// kept is what one verification leaves for the next, and for receipts.
type kept struct {
	Result  Result    `json:"result"`
	Targets []*target `json:"targets"`
	// Looks has the depth of each queue when it was last read whole, and Returns what has come back, by its sending.
	Looks   []lookedAt       `json:"looks"`
	Returns map[string]Cause `json:"returns"`
	// Resent is how many times the run had by then sent a message again.
	Resent int `json:"resent,omitempty"`
}

// Last returns the latest verification of a run, or nil if there has been none.
func Last(journals *journal.Store, run string) *Result {
	k, _ := keptFile(journals, run).Read() // It is worked out anew by the next verification.
	if k.Result.Run == "" {
		return nil
	}
	return &k.Result
}

func keptFile(journals *journal.Store, run string) statefile.File[kept] {
	return statefile.File[kept]{Disk: journals.Disk(), Path: journals.VerificationPath(run)}
}

// Verify says what became of the messages of a replay that is not running. It moves none, and looks only at a queue
// whose counts have changed.
func (v *Verifier) Verify(ctx context.Context, run string, order Order) (Result, error) {
	q := &inquiry{Verifier: v, order: order, run: run, result: Result{Run: run, Causes: []Cause{}, Queues: []source.Place{}, Notes: []remedy.Sentence{}}}
	if err := q.readTrails(); err != nil {
		return Result{}, err
	}
	q.recall()
	if err := q.awaitTargets(ctx); err != nil {
		return Result{}, err
	}
	// The targets come first. A message that fails in between is then counted twice, and not missed.
	unread, err := q.findReturns(ctx)
	if err != nil {
		return Result{}, err
	}
	q.addUp(unread)
	if !v.ShowsSecrets {
		q.keep()
	}
	return q.result, nil
}

// readTrails gathers the targets and the failure queues of the run and its parts.
func (q *inquiry) readTrails() error {
	whole, err := q.Journals.Load(q.run)
	if err != nil {
		return err
	}
	if q.began = whole.Started; whole.End != nil {
		q.ended = whole.End.At
	}
	if whole.Parts == 0 {
		return q.readTrailsOf(whole)
	}
	for i := range whole.Parts {
		if id := journal.PartID(q.run, i); q.Journals.Has(id) {
			part, err := q.Journals.Load(id)
			if err == nil {
				err = q.readTrailsOf(part)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *inquiry) readTrailsOf(s *journal.State) error {
	var request plan.Request
	if err := json.Unmarshal(s.Request, &request); err != nil {
		return fmt.Errorf("the journal of run %s has no readable request: %w", s.Run, err)
	}
	at := func(queue string) place {
		if request.Target.Profile != "" {
			return place{Profile: request.Target.Profile, Place: source.Place{Queue: queue}}
		}
		return place{Place: source.Place{Vhost: s.Broker.Vhost, Queue: queue}}
	}
	q.result.Sent += s.Moved
	q.resent += s.Resent
	covered := 0
	for _, stored := range s.Trails {
		var trail Trail
		if err := json.Unmarshal(stored, &trail); err != nil {
			return fmt.Errorf("the journal of run %s does not say where its messages went: %w", s.Run, err)
		}
		q.untraced += trail.Untraced
		placed := trail.Untraced
		for _, backlog := range trail.Targets {
			q.addTarget(at(backlog.Queue), backlog)
			placed += backlog.Sent
		}
		// An attempt also counts what an earlier one had sent and not settled, but does not know where that went.
		covered += min(trail.Sent, placed)
		for name, depth := range trail.Failures {
			q.addFailureQueue(at(name), topology.Known(depth), s.Run).existed = true
		}
		for _, name := range trail.Absent {
			q.addFailureQueue(at(name), topology.Known(0), s.Run)
		}
	}
	// An attempt that was killed has left no trail, and nor has an earlier release. The journal still names the targets.
	uncovered := s.Moved + s.Resent - covered
	for name, count := range s.Targets {
		if uncovered > 0 {
			q.addTarget(at(name), Backlog{Queue: name, Sent: min(count, uncovered), SentAt: cmp.Or(q.ended, time.Now())})
			q.targetAt(at(name)).isUntraced = true
		}
	}
	// The depth of the source tells nothing while it is open how many have left it.
	if (uncovered > 0 || len(s.Unsettled()) > 0) && !s.Copies && request.Target.Profile == "" {
		q.addFailureQueue(at(s.Source), topology.Fact[int]{}, s.Run).existed = true
	}
	return nil
}

func (q *inquiry) targetAt(p place) *target {
	if i := slices.IndexFunc(q.targets, func(t *target) bool { return t.place == p }); i >= 0 {
		return q.targets[i]
	}
	return nil
}

func (q *inquiry) addTarget(p place, backlog Backlog) {
	if known := q.targetAt(p); known != nil {
		known.Backlog.add(backlog)
	} else {
		q.targets = append(q.targets, &target{place: p, Backlog: backlog})
	}
}

// recall goes on from the last verification, as far as the run has sent nothing since.
func (q *inquiry) recall() {
	q.kept, _ = keptFile(q.Journals, q.run).Read() // Without it, everything is found out again.
	for _, then := range q.kept.Targets {
		if now := q.targetAt(then.place); now != nil && now.Backlog.Sent == then.Backlog.Sent {
			now.Backlog = then.Backlog
		}
	}
	if q.kept.Resent != q.resent {
		// Some that had come back have been sent again, and count only if they have come back once more.
		q.kept = kept{Resent: q.resent}
	}
	if q.kept.Returns == nil {
		q.kept.Returns = map[string]Cause{}
	}
}

// keep saves the next verification a look, and gives receipts the result. Without it they only know less.
func (q *inquiry) keep() {
	q.kept.Result, q.kept.Targets = q.result, q.targets
	file := keptFile(q.Journals, q.run)
	if lock, err := file.Lock(time.Second); err == nil {
		defer lock.Close()
		_ = file.Write(q.kept)
	}
}

// awaitTargets samples the targets until there is no more to be learnt by waiting, or the wait is over.
func (q *inquiry) awaitTargets(ctx context.Context) error {
	views := map[*look.Opener]*topology.Map{}
	deadline := time.Now().Add(q.order.Wait)
	for {
		waiting, again := 0, false
		for _, t := range q.targets {
			if err := q.sample(ctx, t, views); err != nil {
				return fmt.Errorf("verify run %s: queue %q: %w", q.run, t.Queue, err)
			}
			waiting += t.standing.Waiting
			again = again || t.isUndecided() || t.standing.Waiting > 0 && time.Now().Before(deadline)
		}
		if !again {
			return nil
		}
		if q.order.Progress != nil {
			q.order.Progress(min(waiting, q.result.Sent))
		}
		if err := wait.For(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}

// isUndecided reports whether it is too soon after the sending to judge. A consumer may acknowledge a message and set
// it aside a moment later, and a busy queue's estimate takes two of the broker's reports.
func (t *target) isUndecided() bool {
	age := time.Since(t.Backlog.SentAt)
	if t.standing.Waiting == 0 {
		return age < topology.ReportLag && t.standing.Unknown == 0
	}
	return t.isWorkedOn && age < 3*topology.ReportLag
}

func (q *inquiry) sample(ctx context.Context, t *target, views map[*look.Opener]*topology.Map) error {
	if t.Backlog.Settled >= t.Backlog.Sent && !t.Backlog.Estimated && !t.isUntraced {
		t.standing = Standing{}
		return nil
	}
	site, err := q.Site(t.Profile, t.Vhost)
	if err != nil {
		return err
	}
	v := site.Holder.Vhost
	view, asked := views[site]
	if !asked {
		view, _ = v.Topology(ctx) // Without it, what was delivered is unknown.
		views[site] = view
	}
	s, err := Measure(ctx, v, view, t.Queue)
	if err != nil {
		return err
	}
	t.standing, t.isWorkedOn = t.Backlog.Observe(s), s.Consumers > 0 && s.Ready == 0
	switch {
	case t.standing.Unknown > 0 && s.Gone:
		q.note("there is no queue %q now", t.Queue)
	case t.standing.Unknown > 0:
		q.note("only the management API can tell whether a delivered message has been acknowledged: set %s", remedy.ManagementURL)
	}
	if t.isUntraced && !s.Gone {
		t.isUntraced = false
		q.addDeadLetterQueues(ctx, t, view)
	}
	return nil
}

// addDeadLetterQueues finds where a target's messages fail to, for an attempt that has left no trail.
func (q *inquiry) addDeadLetterQueues(ctx context.Context, t *target, view *topology.Map) {
	for _, name := range DeadLetterQueues(ctx, view, t.Queue) {
		there := t.place
		there.Queue = name
		q.addFailureQueue(there, topology.Fact[int]{}, q.run)
	}
}

// DeadLetterQueues lists where a queue's rejected messages may go, as far as the view tells. That may be nil.
func DeadLetterQueues(ctx context.Context, view *topology.Map, queue string) []string {
	if view == nil {
		return nil
	}
	settings, err := view.Queue(ctx, queue)
	if err != nil || !settings.DeadLetters {
		return nil
	}
	route, _ := view.DeadLetter(ctx, settings, topology.Death{Reason: message.Rejected, Keys: []string{queue}}) // It may find none.
	return route.Candidates()
}

func (q *inquiry) note(format string, args ...any) {
	note := remedy.Say(format, args...)
	if !slices.ContainsFunc(q.result.Notes, func(said remedy.Sentence) bool { return said.Text == note.Text }) {
		q.result.Notes = append(q.result.Notes, note)
	}
}

// addUp makes the result. unread is the most of the run's messages that may be in queues which could not be read.
func (q *inquiry) addUp(unread int) {
	r := &q.result
	cameBack, waiting, unknown := 0, 0, unread+q.untraced
	for _, c := range q.kept.Returns {
		cameBack += c.Count
		r.Causes = AddCause(r.Causes, c)
	}
	for _, t := range q.targets {
		waiting += t.standing.Waiting
		unknown += t.standing.Unknown
		r.Estimated = r.Estimated || t.standing.Estimated
	}
	if q.untraced > 0 {
		q.note("%s went to a stream, or by a route that cannot be followed", text.Count(q.untraced, "message"))
	}
	for _, looked := range q.kept.Looks {
		if looked.Marked > 0 {
			r.Queues = append(r.Queues, looked.Place)
		}
	}
	r.At = time.Now().UTC()
	r.share(cameBack, waiting, unknown)
	r.Estimated = r.Estimated && r.NotSeenAgain > 0
	if r.Unknown == 0 {
		r.Notes = r.Notes[:0]
	}
}
