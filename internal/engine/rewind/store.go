package rewind

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/streams"
)

// This file carries a plan out, with its checks before and after.

func (p *Rewinding) checkClient() error {
	if !p.NeedsClient {
		return nil
	}
	return problem.Refusef("clients read an offset at the very start of a stream differently, and the wrong one makes a consumer crash or skip its backlog. "+
		"Say whether %q uses %s with %s", p.Consumer, streams.LanguageNames, remedy.Client)
}

func (p *Rewinding) partitions() (names []string) {
	for _, move := range p.Moves {
		names = append(names, move.Stream)
	}
	return names
}

// checkStopped refuses while the consumer is connected: it would store its own place again. To be sure, it waits for
// the broker's next report if it has nothing better to go by.
func (p *Rewinding) checkStopped(ctx context.Context, c *streams.Client, beSure bool) error {
	if p.Allowed.Has(hazard.RunningConsumer) {
		return nil
	}
	lags, err := c.CheckStopped(ctx, p.Consumer, p.partitions()...)
	if err != nil || !lags || !beSure {
		return err
	}
	if err := wait.For(ctx, topology.ReportLag); err != nil {
		return err
	}
	return p.checkStopped(ctx, c, false)
}

// Check refuses the plan if its consumer is running, or has stored another offset since it was made.
// A plan that allows a running consumer takes such an offset as the previous one, so that an undo goes back to it.
func (p *Rewinding) Check(ctx context.Context, c *streams.Client) error {
	if err := p.checkClient(); err != nil {
		return err
	}
	if err := cmp.Or(p.checkStopped(ctx, c, true), checkSameStreams(ctx, c, p.Changes())); err != nil {
		return err
	}
	stored, err := c.Offsets(ctx, p.Stream)
	if err != nil {
		return err
	}
	for i := range p.Moves {
		move := &p.Moves[i]
		planned := move.From()
		move.Previous = find(stored, move.Stream, p.Consumer)
		if move.From() != planned && !p.Allowed.Has(hazard.RunningConsumer) {
			return problem.Refusef("%q has stored offset %s in %q since the plan was made: ask for it again", p.Consumer, move.From(), move.Stream)
		}
	}
	return nil
}

// Store stores the offsets one after another, reads each back, and then checks that they stay.
func (p *Rewinding) Store(ctx context.Context, c *streams.Client) error {
	for i, move := range p.Moves {
		err := c.StoreOffset(ctx, move.Stream, p.Consumer, move.Offset)
		if err != nil && i > 0 {
			return problem.Partial(fmt.Errorf("only %d of %d partitions were set: %w", i, len(p.Moves), err))
		}
		if err != nil {
			return err
		}
	}
	if err := p.checkStays(ctx, c); err != nil {
		return problem.Partial(err)
	}
	return nil
}

// flushInterval is a little more than the longest that a client waits, by default, before it stores its place.
const flushInterval = 6 * time.Second

// checkStays watches for a consumer that stores its own place over the new one. Unless one may be running, a single
// reading is enough.
func (p *Rewinding) checkStays(ctx context.Context, c *streams.Client) error {
	var patience time.Duration
	if _, mayRun := c.CheckStopped(ctx, p.Consumer, p.partitions()...); mayRun != nil {
		patience = flushInterval
	}
	for range wait.Poll(ctx, time.Second, patience) {
		for _, move := range p.Moves {
			now, err := c.QueryOffset(ctx, move.Stream, p.Consumer)
			if err != nil {
				return fmt.Errorf("the offsets were stored, but could not be read again: %w", err)
			}
			if now != move.Offset {
				return fmt.Errorf("the offset has not stayed: %q is running, and has stored %d over %d in %q. Stop it, and rewind it again",
					p.Consumer, now, move.Offset, move.Stream)
			}
		}
	}
	return nil
}
