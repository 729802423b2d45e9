package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

const (
	// surveyAnyway covers a change that no name or policy shows, such as a new binding.
	surveyAnyway = time.Minute
	// spotChecks is how many queues a pass asks directly although their statistics show nothing new. In
	// a small vhost that is all of them, so the statistics' lag delays nothing.
	spotChecks = 25
)

// vhostState is what the watcher knows of one vhost and its watched queues.
type vhostState struct {
	watcher *Watcher
	app     *app.App
	vhost   string
	broker  journal.Broker
	ledger  *alert.Ledger
	marks   marks

	queues map[string]*queue
	// names are those of the queues, in order.
	names []string
	// listed has the statistics of every queue, watched or not. It is nil without the management API.
	listed map[string]topology.Statistics
	// listingHash is a hash of the names and policies that the vhost had when it was surveyed.
	listingHash uint64
	surveyed    time.Time
	// spot is where the next spot checks begin in names.
	spot int
	// matched has the file's names and globs that mean a queue here.
	matched map[string]bool
	// passingOn has the queues in which a parked message would not rest.
	passingOn  map[string]bool
	common     commonMemory
	mayProtect bool
	lags       lags
	// report is that of the pass in hand.
	report Report
	// recorded has the keys of what the team's record remembers, once the pass in hand has asked.
	recorded map[string]bool
}

// startOver has every queue assigned and visited anew, under other rules.
func (s *vhostState) startOver() {
	s.surveyed = time.Time{}
	for _, q := range s.queues {
		q.changed, q.failures, q.stuck = true, 0, nil
	}
}

// replanStuck is for a new queue or policy, which may be just what the stuck messages were lacking.
func (s *vhostState) replanStuck() {
	for _, q := range s.queues {
		if len(q.stuck) > 0 {
			q.changed, q.stuck = true, nil
		}
	}
}

func (s *vhostState) nextReview() (next time.Time) {
	for _, q := range s.queues {
		next = rules.Earlier(next, q.review)
	}
	return next
}

// pass returns an error if the broker is out of reach. A queue's own trouble is a gap in the report.
func (s *vhostState) pass(ctx context.Context) (err error) {
	s.report = newReport(s.watcher.Mode == DryRun)
	s.recorded = nil
	s.refreshAlerts(ctx) // What is unsent goes out even while the broker is away.
	if s.broker, err = s.app.Identity(ctx); err != nil {
		return err
	}
	if s.watcher.Mode != DryRun && (len(s.watcher.rules.Rules) > 0 || s.heedsMarks()) {
		s.app.SyncHistory(ctx)
	}
	if s.heedsMarks() {
		s.readMarks()
	}
	if err := s.poll(ctx); err != nil {
		return err
	}
	var empty []*queue
	polled := time.Now()
	for _, name := range s.names {
		q := s.queues[name]
		before := q.backlog()
		s.clearCausesThatLeft(q)
		if err := s.visitIfNeeded(ctx, q); err != nil {
			return err
		}
		if q.gap != nil && (q.depth() > 0 || q.gap.Kind != Limited) {
			s.report.Gaps = append(s.report.Gaps, *q.gap)
		}
		if s.watcher.Mode != Continuous && before.depth == 0 && q.gap == nil && (q.wantsMessages || s.ledger.HasStanding(q.Queue)) {
			empty = append(empty, q)
			continue
		}
		s.alertOnDepthAndAge(q, before)
	}
	if err := s.confirmEmpty(ctx, empty, polled); err != nil {
		return err
	}
	for _, q := range empty {
		if q.gap == nil {
			s.clearCausesThatLeft(q)
			s.alertOnDepthAndAge(q, backlog{})
		}
	}
	if err := s.watchLags(ctx); err != nil {
		return err
	}
	s.commitAlerts(ctx)
	s.ledger.EndPass()
	s.watcher.metrics.showQueues(s)
	return nil
}

// checkBroker tells a broker that has gone from a failure in one queue.
func (s *vhostState) checkBroker(ctx context.Context) error {
	_, err := s.app.Broker.Ping(ctx)
	return err
}

// survey finds the queues, and gives each its assignment.
func (s *vhostState) survey(ctx context.Context) error {
	survey, err := s.list(ctx)
	if err != nil {
		return err
	}
	listed := make([]source.Queue, len(survey.Queues))
	for i := range survey.Queues {
		listed[i] = source.Listed(s.vhost, &survey.Queues[i])
	}
	w := s.watcher
	var assignments map[string]*rules.Assignment
	assignments, s.matched = w.rules.Assign(listed)
	sharing := sharingDeadLetters(survey.Queues, func(name string) bool { return assignments[name] != nil && len(assignments[name].Rules) > 0 })
	for name := range s.queues {
		if assignments[name] == nil {
			s.ledger.Disown(name)
			delete(s.queues, name)
		}
	}
	for i := range survey.Queues {
		facts := survey.Queues[i].Queue
		name, assignment := facts.Name, assignments[facts.Name]
		if assignment == nil {
			continue
		}
		q := s.queues[name]
		if q == nil {
			q = &queue{Place: source.Place{Vhost: s.vhost, Queue: name}, changed: true}
			s.queues[name] = q
		}
		hasOtherRules := q.assignment != nil && !slices.Equal(q.assignment.Rules, assignment.Rules)
		q.changed = q.changed || q.facts.DeliveryLimit != facts.DeliveryLimit || q.facts.TTL != facts.TTL || hasOtherRules
		q.assignment, q.facts, q.sharesDeadLetters = assignment, facts, sharing[name]
		// A pure monitor looks for the sake of one figure, the age of the oldest message.
		isMonitored := w.Scraped && len(w.rules.Rules) == 0 && !assignment.Parking
		q.wantsMessages = len(assignment.Rules) > 0 || isMonitored || slices.ContainsFunc(assignment.Alerts, (*rules.Alert).NeedsMessages)
	}
	s.names = slices.Sorted(maps.Keys(s.queues))
	s.spot %= max(len(s.queues), 1)
	s.common, _ = s.commonValue().Read(ctx) // One that cannot be read starts afresh, and the next change reports any lasting fault.
	s.passingOn = passingOn(survey.Queues)
	s.mayProtect = s.app.MayProtect(ctx)
	s.lags.noteStreams(survey)
	s.checkProtections(ctx, survey)
	s.clearAlertsOfDeleted(survey)
	return nil
}

// list returns the vhost's queues. Without the management API those are the queues that the file names,
// and each visit goes by the operator's assumption.
func (s *vhostState) list(ctx context.Context) (*topology.Inventory, error) {
	if s.app.Cluster.HasAPI() {
		return s.app.Survey(ctx)
	}
	named := &topology.Inventory{}
	for _, name := range s.watcher.rules.Named() {
		q := topology.Queue{Name: name, DeliveryLimit: topology.Absent[int]()}
		named.Queues = append(named.Queues, topology.Entry{Queue: q, Role: convention.DeadLetter})
	}
	return named, nil
}

// maySpend reports whether the operator has accepted that looks at a queue spend its messages' deliveries.
func (s *vhostState) maySpend(q *queue) bool {
	allowed := q.assignment.Allowed().With(s.app.Allowed()...)
	return allowed.Has(hazard.SpendDelivery) || allowed.Has(hazard.DropSpent)
}

// visitIfNeeded visits a queue that needs it, unless a look could spend its messages' deliveries.
func (s *vhostState) visitIfNeeded(ctx context.Context, q *queue) error {
	now := time.Now()
	switch {
	case !q.wantsMessages:
		q.gap = nil
		q.review = time.Time{}
		q.oldest, q.oldestUnmuted = time.Time{}, time.Time{}
		q.pauses = nil
		return nil
	case q.mayBeLimited() && !s.maySpend(q):
		q.review, q.oldest, q.oldestUnmuted = time.Time{}, time.Time{}, time.Time{}
		s.noteGap(q, Limited, s.word(q, s.limitAdvice(q, q.facts.DeliveryLimit)))
		return nil
	case !q.needsVisit(now):
		return nil
	}
	q.changed, q.review, q.gap, q.causesLeft = false, time.Time{}, nil, nil
	err := s.visit(ctx, q)
	if err == nil {
		q.failures = 0
		return nil
	}
	q.changed = true
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if lost := s.checkBroker(ctx); lost != nil {
		return lost
	}
	// A visit may fail after it has taken messages, so it is not repeated in every pass.
	const mostDoublings = 4
	kind := gapKindOf(err)
	if kind == Held {
		q.failures = 0 // It has only found the queue in use.
	}
	q.review = time.Now().Add(s.watcher.rules.Interval << min(q.failures, mostDoublings))
	q.failures++
	s.noteGap(q, kind, s.explain(q, err))
	return nil
}
