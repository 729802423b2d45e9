package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
)

// A hold that is choosing protocols gives messages back long before its release, and each time that can spend a delivery.
// This file keeps it from costing a message its last ones, and accounts for those that the broker takes back regardless.

// Spares reports whether a message with this delivery count can be given back so many times just to learn its
// protocol. It must be left with the two deliveries that are kept for looks that are killed.
func Spares(limit topology.Fact[int], deliveries, times int, way Way) bool {
	most, limited := limit.Get()
	if way.Nack {
		times = 0
	}
	return !way.Delayed && (!limited || deliveries+times <= most-2)
}

func (a *arbiter) believedCounts(from int) (held bool, highest int) {
	if a.ledger == nil {
		return false, 0
	}
	return a.ledger.believedFrom(from)
}

func (a *arbiter) Spares(from, times int) (spares, byNack bool) {
	held, highest := a.believedCounts(from)
	if !held {
		highest = max(highest, a.before.Deliveries, a.countAhead())
	}
	return Spares(a.limit(), highest, times, a.way()), a.way().Nack
}

// countAhead is the highest count that is held, as long as the next messages may have been returned as often as those.
func (a *arbiter) countAhead() (highest int) {
	if a.ledger == nil {
		return 0
	}
	if _, seen := a.ledger.state(); !seen.Covered {
		_, highest = a.ledger.believedFrom(0)
	}
	return highest
}

// GivenBack writes down what a return has cost, before the messages are asked for again.
func (a *arbiter) GivenBack(r broker.EarlyReturn) error {
	if a.ledger == nil {
		return nil
	}
	// To find such a message again would cost a delivery, which may be its last. So this must outlive a kill.
	if found := a.hold.Findings().With(a.known.Findings); found.BreaksReaders && found != a.known.Findings {
		a.known.Findings = found
		_ = remember(a.memory, protocolsFile, a.known, true) // The release tries again.
	}
	way, cost, unseen := a.way(), 1, 0
	if r.Forced {
		way, a.wasForced = Way{}, true
	} else if way.Nack {
		cost = 0
	}
	if (observer{a.Lease}).pace().MayBeSpent() {
		unseen = a.before.Deliveries
	}
	seen := a.ledger.countReturn(r, cost, unseen)
	err := errors.Join(a.noteCounts(a.before.During(seen)), a.accountForEarlyReturn(r, way))
	a.ledger.forget(r.From, a.fate == Doubtful)

	// The next taking may end in the same way, so it is held to what Admit asks of a look.
	if limit, _ := a.limit().Get(); err == nil && Spent(a.limit(), seen.Waiting) && !a.maySpendLastDelivery() {
		refusal := &LimitError{Queue: a.facts.Name, Risk: MayBeSpent, Limit: limit, Cure: a.cure(context.Background())}
		return problem.Partial(fmt.Errorf("the look has stopped, as the broker has taken back what it had asked for: %w", refusal))
	}
	return err
}

// accountForEarlyReturn accounts for messages that may not have come back, as a release does.
func (a *arbiter) accountForEarlyReturn(r broker.EarlyReturn, way Way) (err error) {
	// The broker gives back spent messages too, when it closes a connection. Arrivals or a TTL can hide their drop.
	held, highest := a.ledger.believedFrom(r.From)
	hasSpent := held && Spent(a.limit(), highest)
	isShort := r.Missing > 0 && !a.mayBeConsumed() && !a.hasRivals(context.Background())
	if !hasSpent && !isShort {
		return nil
	}
	returned := slices.DeleteFunc(a.ledger.held(), func(e *entry) bool { return e.tag.Position() < r.From })
	// Those that were still on their way have no copy. A TTL is the likelier reason only if none of them can have been spent.
	unsaved, mayBeSpent := 0, a.returned > 0 || observer{a.Lease}.pace().ArrivesSpent
	if isShort && a.limit().IsKnown() && (mayBeSpent || !a.mayLoseOtherwise()) {
		spent := slices.DeleteFunc(slices.Clone(returned), func(e *entry) bool { return !e.believed || !Spent(a.limit(), e.deliveries) })
		unsaved = max(min(r.Missing-len(spent), r.Count-len(returned)), 0)
	}
	if missing := r.Missing - unsaved; hasSpent || missing > 0 && !a.mayLoseOtherwise() {
		var fate ReturnResult
		fate, err = a.account(returned, topology.Known(missing), way)
		a.fate = max(a.fate, fate)
	}
	if unsaved > 0 {
		a.fate = max(a.fate, Dropped)
		err = errors.Join(err, problem.Partial(&LossError{Queue: a.facts.Name, Count: unsaved, Counted: !a.mayLoseOtherwise(), Unconverted: true}))
	}
	return err
}
