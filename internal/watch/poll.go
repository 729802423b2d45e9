package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"net/url"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

var listingSeed = maphash.MakeSeed()

// poll brings the list of queues and their depths up to date. It takes no message.
func (s *vhostState) poll(ctx context.Context) error {
	all, listingHash, err := s.readStatistics(ctx)
	if err != nil {
		return err
	}
	s.listed = all
	if listingHash != s.listingHash {
		s.replanStuck()
	}
	if listingHash != s.listingHash || time.Since(s.surveyed) > surveyAnyway {
		if err := s.survey(ctx); err != nil {
			return err
		}
		s.listingHash, s.surveyed = listingHash, time.Now()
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
		q.setDepth(ready, now)
	}
	s.spot = (s.spot + spotChecks) % max(len(s.names), 1)
	s.watcher.metrics.showQueues(s)
	return nil
}

// readStatistics makes the three requests that an idle pass costs.
func (s *vhostState) readStatistics(ctx context.Context) (byName map[string]statistics, listingHash uint64, err error) {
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
			listingHash += maphash.Comparable(listingSeed, [2]string{q.Name, q.Policy}) // A sum is the same in any order.
		}
	}
	for _, kind := range []string{"policies", "operator-policies"} {
		var policies json.RawMessage
		_ = api.Get(ctx, &policies, nil, kind, s.vhost) // For a login that may not list them, the next survey tells.
		listingHash += maphash.Bytes(listingSeed, policies)
	}
	return byName, listingHash, nil
}

// ask returns how many messages are ready now. A queue that will not say is left to the statistics, and to its visit.
func (s *vhostState) ask(ctx context.Context, q *queue) (ready int, _ error) {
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
