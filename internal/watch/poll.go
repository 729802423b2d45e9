package watch

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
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
func (s *vhostState) readStatistics(ctx context.Context) (byName map[string]topology.Statistics, listingHash uint64, err error) {
	if !s.app.Cluster.HasAPI() {
		return nil, 0, nil
	}
	all, err := s.app.Cluster.Statistics(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("only the management API can list queues: %w", err)
	}
	byName = make(map[string]topology.Statistics, len(all))
	for _, q := range all {
		byName[q.Name] = q
		// Clients' own queues come and go all the time, and would have the vhost surveyed in every pass.
		if !q.Exclusive && !convention.Ephemeral(q.Name) {
			listingHash += maphash.Comparable(listingSeed, [2]string{q.Name, q.Policy}) // A sum is the same in any order.
		}
	}
	// For a login that may not list the policies, the next survey tells of a change.
	return byName, listingHash + maphash.Bytes(listingSeed, s.app.Cluster.PolicyText(ctx)), nil
}

// ask returns how many messages are ready now. A queue that will not say is left to the statistics, and to its visit.
func (s *vhostState) ask(ctx context.Context, q *queue) (ready int, _ error) {
	depth, err := s.app.Broker.Depth(ctx, q.Queue)
	q.isAway = broker.NodeIsDown(err)
	switch {
	case err == nil:
		return depth.Ready, nil
	case errors.Is(err, broker.ErrNotFound) && s.app.Cluster.HasAPI():
		return 0, nil // It has just been deleted, or its node is away.
	case q.statistics.Ready != nil:
		return *q.statistics.Ready, s.checkBroker(ctx)
	}
	return max(q.ready, 1), s.checkBroker(ctx)
}
