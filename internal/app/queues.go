package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Survey lists the vhost's queues from the management API. It touches no message.
func (a *App) Survey(ctx context.Context) (*topology.Inventory, error) {
	return a.survey(ctx, a.naming().Survey)
}

// Overview is Survey with the requeue loops, which cost a few more questions for each queue that may have one.
func (a *App) Overview(ctx context.Context) (*topology.Inventory, error) {
	inventory, err := a.Survey(ctx)
	if err == nil {
		inventory.FindLoops(ctx)
	}
	return inventory, err
}

func (a *App) survey(ctx context.Context, list func(context.Context, topology.Cluster) (*topology.Inventory, error)) (*topology.Inventory, error) {
	var otherBroker error
	var check sync.WaitGroup
	check.Go(func() { otherBroker = a.checkAPI(ctx) })
	inventory, err := list(ctx, a.Cluster)
	check.Wait()
	switch {
	case otherBroker != nil:
		return nil, remedy.Errorf("%w: check %s", otherBroker, remedy.ManagementURL)
	case err == nil:
		a.freshen(ctx, inventory)
		return inventory, nil
	case ctx.Err() != nil:
		return nil, err
	}
	// A wrong password, vhost or host shows more plainly over AMQP.
	if _, pingErr := a.Broker.Ping(ctx); pingErr != nil {
		return nil, pingErr
	}
	return nil, remedy.Errorf("only the management API can list queues: %w. A queue can still be read by name, with %s", err, remedy.Assume)
}

// Failures is how much lies in a vhost's dead-letter and parking queues, and in how many of them.
type Failures struct{ Messages, Queues int }

// CountFailures goes by the statistics, and touches no message.
func (a *App) CountFailures(ctx context.Context) (f Failures, err error) {
	survey, err := a.Survey(ctx)
	if err != nil {
		return f, err
	}
	for i := range survey.Queues {
		if q := &survey.Queues[i]; q.Role.HoldsFailures() && q.Depth() > 0 {
			f.Messages += q.Depth()
			f.Queues++
		}
	}
	return f, nil
}

// naming is what the profile says of the roles of queues.
func (a *App) naming() topology.Naming {
	return topology.Naming{DeadLetters: a.Settings.DeadLetterQueues, Work: a.Settings.WorkQueues}
}

// freshen asks quorum queues of failed messages for their depth, for as long as nobody would notice.
// Their statistics are up to five seconds old, which shows a queue full just after its replay.
func (a *App) freshen(ctx context.Context, inventory *topology.Inventory) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	start := time.Now()
	for i := range inventory.Queues {
		q := &inventory.Queues[i]
		if q.Type != topology.Quorum || !q.Role.HoldsFailures() {
			continue
		}
		depth, err := a.Broker.Depth(ctx, q.Name)
		if err != nil {
			break
		}
		q.Ready, q.Unacked = depth.Ready, min(q.Unacked, max(q.Depth()-depth.Ready, 0))
		if time.Since(start) > 200*time.Millisecond {
			break
		}
	}
	slices.SortStableFunc(inventory.Queues, func(a, b topology.Entry) int { return b.Depth() - a.Depth() })
}
