package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
)

// This file has what an attempt does at its target, besides publishing.

// sink is an attempt's publisher, which may still be connecting.
type sink struct {
	*broker.Publisher
	// await returns once the Publisher is set, or says why it cannot be.
	await        func() error
	stopAborting func()
}

// connectSink returns at once. Close the sink.
func (at *attempt) connectSink(ctx context.Context) *sink {
	t, connected := at.transfer, make(chan struct{})
	s := new(sink)
	var err error
	s.await = func() error {
		<-connected
		return err
	}
	go func() {
		defer close(connected)
		if s.Publisher, err = t.destination.Broker.Publisher(ctx, fmt.Sprintf("%s, run %s", t.request.Action, t.id)); err == nil {
			s.stopAborting = s.AbortSoonAfter(ctx)
			at.publisher.Store(s.Publisher)
		}
	}()
	return s
}

func (s *sink) close() {
	if s.await() == nil {
		s.Close()
		s.stopAborting()
	}
}

// connectAhead makes all the connections over AMQP 1.0 as soon as the queue is known to need any, which is usually before
// the first message has moved. A limit on connections then refuses the run, and does not stop it half-way.
func (at *attempt) connectAhead() (err error) {
	t, lease := at.transfer, at.look.Lease
	if at.hasConnectedAhead || lease == nil || t.Vhost.Broker.IsUnrationed() && t.destination.Broker.IsUnrationed() {
		return nil
	}
	at.hasConnectedAhead, err = lease.ConnectAhead()
	if publisher := at.publisher.Load(); at.hasConnectedAhead && err == nil && publisher != nil {
		err = publisher.ConnectAhead()
	}
	if errors.Is(err, broker.ErrNoRoomForNative) {
		return err
	}
	return nil // Whatever needs the connection meets any other failure again.
}

// declareParking waits for the first message that needs the queue, so that a selection that
// matches nothing creates nothing.
func (at *attempt) declareParking(ctx context.Context) error {
	site := at.transfer.mover.Site
	if site.WillDeclare == "" {
		return nil
	}
	at.transfer.risks.add(site.WillDeclare, at.movedBefore) // What earlier attempts parked has gone with the queue.
	if err := site.Broker.DeclareQueue(ctx, site.WillDeclare, parkingArguments(at.look.Lease.Facts())); err != nil {
		return problem.Needing(fmt.Sprintf("configure permission on %q, or a parking queue that exists", site.WillDeclare), err)
	}
	return at.transfer.mover.ReadBack(ctx)
}

// targetDepth asks even after a run was told to stop, as what is in flight depends on the answer.
func (t *transfer) targetDepth(q topology.Queue) topology.Fact[broker.Depth] {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	for pause := 25 * time.Millisecond; ; pause *= 2 {
		depth, err := t.destination.Depth(ctx, q.Name)
		// A quorum queue that is being deleted looks empty and unused for a moment before it goes.
		dying := err == nil && depth.MayBeMadeUp(q.Type != topology.Classic && q.Type != topology.Stream)
		switch {
		case errors.Is(err, broker.ErrNotFound):
			return topology.Absent[broker.Depth]()
		case err != nil:
			return topology.Fact[broker.Depth]{}
		case !dying || pause > 100*time.Millisecond:
			return topology.Known(depth)
		}
		time.Sleep(pause)
	}
}
