package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/estate"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/rules"
	"github.com/acemq/acemq-tui/internal/topology"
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

	queues map[string]*queue
	// names are those of the queues, in order.
	names []string
	// listingHash is a hash of the names and policies that the vhost had when it was surveyed.
	listingHash uint64
	surveyed    time.Time
	// spot is where the next spot checks begin in names.
	spot int
	// report is that of the pass in hand.
	report Report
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
	if s.broker, err = s.app.Identity(ctx); err != nil {
		return err
	}
	if err := s.poll(ctx); err != nil {
		return err
	}
	for _, name := range s.names {
		q := s.queues[name]
		before := q.backlog()
		if err := s.visitIfNeeded(ctx, q); err != nil {
			return err
		}
		if q.gap != nil && (q.depth() > 0 || q.gap.Kind != Limited) {
			s.report.Gaps = append(s.report.Gaps, *q.gap)
		}
		s.alertOnDepthAndAge(q, before)
	}
	s.commitAlerts()
	s.watcher.metrics.showQueues(s)
	return nil
}

// checkBroker tells a broker that has gone from a failure in one queue.
func (s *vhostState) checkBroker(ctx context.Context) error {
	_, err := s.app.Broker.Ping(ctx)
	return err
}

// survey finds the queues, and gives each its duty.
func (s *vhostState) survey(ctx context.Context) error {
	listed, limits, err := s.list(ctx)
	if err != nil {
		return err
	}
	w := s.watcher
	duties, warnings := w.rules.Assign(listed)
	for _, warning := range warnings {
		w.notices.warn(warning, "vhost", s.vhost)
	}
	for name, q := range s.queues {
		if duties[name] == nil {
			s.clearAlerts(q)
			delete(s.queues, name)
		}
	}
	for name, duty := range duties {
		q := s.queues[name]
		if q == nil {
			q = &queue{Place: estate.Place{Vhost: s.vhost, Queue: name}, changed: true}
			s.queues[name] = q
		}
		hasOtherRules := q.duty != nil && !slices.Equal(q.duty.Rules, duty.Rules)
		q.changed = q.changed || q.limit != limits[name] || hasOtherRules
		q.duty, q.limit = duty, limits[name]
		// A pure monitor looks for the sake of one figure, the age of the oldest message.
		isMonitored := w.Scraped && len(w.rules.Rules) == 0 && !duty.Parking
		q.wantsMessages = len(duty.Rules) > 0 || isMonitored || slices.ContainsFunc(duty.Alerts, (*rules.Alert).NeedsMessages)
	}
	s.names = slices.Sorted(maps.Keys(s.queues))
	s.spot %= max(len(s.queues), 1)
	return nil
}

// list returns the vhost's queues, with their delivery limits. Without the management API those are the
// queues that the file names, and each visit goes by the operator's assumption.
func (s *vhostState) list(ctx context.Context) (listed []estate.Queue, limits map[string]topology.Fact[int], _ error) {
	limits = map[string]topology.Fact[int]{}
	if s.app.Management == nil {
		names, _ := s.watcher.rules.Named()
		for _, name := range names {
			listed = append(listed, estate.Queue{Place: estate.Place{Vhost: s.vhost, Queue: name}, Role: convention.DeadLetter})
			limits[name] = topology.Absent[int]()
		}
		return listed, limits, nil
	}
	survey, err := s.app.Survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, q := range survey.Queues {
		listed = append(listed, estate.Listed(s.vhost, &q))
		limits[q.Name] = q.DeliveryLimit
	}
	return listed, limits, nil
}

// visitIfNeeded visits a queue that needs it, unless a look could spend its messages' deliveries.
func (s *vhostState) visitIfNeeded(ctx context.Context, q *queue) error {
	now := time.Now()
	switch {
	case !q.wantsMessages:
		q.gap = nil
		q.review = time.Time{}
		q.oldest = time.Time{}
		q.sight = firstSight
		q.pauses = nil
		return nil
	case q.mayBeLimited():
		q.review, q.oldest, q.sight = time.Time{}, time.Time{}, firstSight
		s.noteGap(q, Limited, s.limitAdvice(q.Queue, q.limit))
		return nil
	case !q.needsVisit(now):
		return nil
	}
	q.changed, q.review, q.gap = false, time.Time{}, nil
	err := s.visit(ctx, q)
	if err == nil {
		q.failures = 0
		return nil
	}
	q.changed = true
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
