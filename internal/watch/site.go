package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/estate"
	"github.com/acemq/acemq-tui/internal/hold"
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

var outlineSeed = maphash.MakeSeed()

// site is the watched queues of one vhost.
type site struct {
	watcher *Watcher
	app     *app.App
	vhost   string
	broker  journal.Broker

	queues map[string]*queue
	// names are those of the queues, in order.
	names []string
	// outline is a hash of the names and policies that the vhost had when it was surveyed.
	outline  uint64
	surveyed time.Time
	// spot is where the next spot checks begin in names.
	spot int
	// report is that of the pass in hand.
	report Report
}

// startOver has every queue assigned and visited anew, under other rules.
func (s *site) startOver() {
	s.surveyed = time.Time{}
	for _, q := range s.queues {
		q.changed, q.failures, q.stuck = true, 0, nil
	}
}

// replanStuck is for a new queue or policy, which may be just what the stuck messages were lacking.
func (s *site) replanStuck() {
	for _, q := range s.queues {
		if len(q.stuck) > 0 {
			q.changed, q.stuck = true, nil
		}
	}
}

func (s *site) nextReview() (next time.Time) {
	for _, q := range s.queues {
		next = rules.Earlier(next, q.review)
	}
	return next
}

// pass returns an error if the broker is out of reach. A queue's own trouble is a gap in the report.
func (s *site) pass(ctx context.Context) (err error) {
	s.report = newReport(s.watcher.Mode == DryRun)
	if s.broker, err = s.app.Identity(ctx); err != nil {
		return err
	}
	if err := s.poll(ctx); err != nil {
		return err
	}
	for _, name := range s.names {
		q := s.queues[name]
		before := q.condition()
		if err := s.tend(ctx, q); err != nil {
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

// poll brings the list of queues and their depths up to date. It takes no message.
func (s *site) poll(ctx context.Context) error {
	all, outline, err := s.readStatistics(ctx)
	if err != nil {
		return err
	}
	if outline != s.outline {
		s.replanStuck()
	}
	if outline != s.outline || time.Since(s.surveyed) > surveyAnyway {
		if err := s.survey(ctx); err != nil {
			return err
		}
		s.outline, s.surveyed = outline, time.Now()
	}
	now := time.Now()
	for i, name := range s.names {
		q := s.queues[name]
		agree := q.observe(all[name])
		isSpotCheck := (i-s.spot+len(s.names))%len(s.names) < spotChecks
		ready := q.ready
		if !agree || isSpotCheck || q.wantsMessages && q.needsVisit(now) {
			if ready, err = s.ask(ctx, q); err != nil {
				return err
			}
		}
		q.settle(ready, now)
	}
	s.spot = (s.spot + spotChecks) % max(len(s.names), 1)
	s.watcher.metrics.showQueues(s)
	return nil
}

// readStatistics makes the three requests that an idle pass costs.
func (s *site) readStatistics(ctx context.Context) (byName map[string]statistics, outline uint64, err error) {
	api := s.app.Management
	if api == nil {
		return nil, 0, nil
	}
	var all []statistics
	if err := api.Get(ctx, &all, url.Values{"columns": {statisticsColumns}, "enable_queue_totals": {"true"}}, "queues", s.vhost); err != nil {
		return nil, 0, fmt.Errorf("only the management API can list queues: %w", err)
	}
	byName = make(map[string]statistics, len(all))
	for _, q := range all {
		byName[q.Name] = q
		// Clients' own queues come and go all the time, and would have the vhost surveyed in every pass.
		if !q.Exclusive && !convention.Ephemeral(q.Name) {
			outline += maphash.Comparable(outlineSeed, [2]string{q.Name, q.Policy}) // A sum is the same in any order.
		}
	}
	for _, kind := range []string{"policies", "operator-policies"} {
		var policies json.RawMessage
		_ = api.Get(ctx, &policies, nil, kind, s.vhost) // For a login that may not list them, the next survey tells.
		outline += maphash.Bytes(outlineSeed, policies)
	}
	return byName, outline, nil
}

// ask returns how many messages are ready now. A queue that will not say is left to the statistics, and to its visit.
func (s *site) ask(ctx context.Context, q *queue) (ready int, _ error) {
	depth, err := s.app.Broker.Depth(ctx, q.Queue)
	switch {
	case err == nil:
		return depth.Ready, nil
	case errors.Is(err, broker.ErrNotFound) && s.app.Management != nil:
		return 0, nil // It has just been deleted, or its node is away.
	case q.statistics.Ready != nil:
		return *q.statistics.Ready, s.checkBroker(ctx)
	}
	return max(q.ready, 1), s.checkBroker(ctx)
}

// checkBroker tells a broker that has gone from a failure in one queue.
func (s *site) checkBroker(ctx context.Context) error {
	_, err := s.app.Broker.Ping(ctx)
	return err
}

// survey finds the queues, and gives each its duty.
func (s *site) survey(ctx context.Context) error {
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
		q.changed = q.changed || q.limit != limits[name] || q.duty != nil && !slices.Equal(q.duty.Rules, duty.Rules)
		q.duty, q.limit = duty, limits[name]
		// A pure monitor looks for the sake of one figure, the age of the oldest message.
		isMonitored := w.Scraped && len(w.rules.Rules) == 0 && !duty.Parking
		q.wantsMessages = len(duty.Rules) > 0 || isMonitored || slices.ContainsFunc(duty.Alerts, (*rules.Alert).NeedsMessages)
	}
	s.names, s.spot = slices.Sorted(maps.Keys(s.queues)), s.spot%max(len(s.queues), 1)
	return nil
}

// list returns the vhost's queues, with their delivery limits. Without the management API those are the
// queues that the file names, and each visit goes by the operator's assumption.
func (s *site) list(ctx context.Context) (listed []estate.Queue, limits map[string]topology.Fact[int], _ error) {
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
		listed = append(listed, estate.Queue{Place: estate.Place{Vhost: s.vhost, Queue: q.Name}, Type: q.Type, Role: q.Role})
		limits[q.Name] = q.DeliveryLimit
	}
	return listed, limits, nil
}

// tend visits a queue if it needs that and can bear it.
func (s *site) tend(ctx context.Context, q *queue) error {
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
	kind := kindOf(err)
	if kind == Held {
		q.failures = 0 // It has only found the queue in use.
	}
	q.review = time.Now().Add(s.watcher.rules.Interval << min(q.failures, mostDoublings))
	q.failures++
	s.noteGap(q, kind, s.explain(q, err))
	return nil
}

func (s *site) noteGap(q *queue, kind GapKind, why string) {
	q.gap = &Gap{Place: q.Place, Kind: kind, Why: why}
	s.watcher.notices.warn("a queue is not covered", "vhost", q.Vhost, "queue", q.Queue, "kind", string(kind), "why", why)
}

func (s *site) limitAdvice(queue string, limit topology.Fact[int]) string {
	n, known := limit.Get()
	if !known {
		return "skipped, as its delivery limit is unknown, and each look could bring its messages closer to being dropped"
	}
	return fmt.Sprintf("skipped, as each look would spend one of its messages' %d deliveries. Lift the delivery limit with: %s", n, s.app.Addressed(hold.ProtectCommand(s.app.NamedVhost(), queue)))
}
