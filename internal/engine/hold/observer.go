package hold

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
)

// observer is a lease as its hold sees it. It stands between a quorum queue and any reader: it limits how many
// messages are on their way, writes that down first, and saves those with few deliveries left before more are asked for.
type observer struct{ *Lease }

func (o observer) pace() StepRule {
	limit, seen := o.ledger.state()
	_, retaking := o.holder.lost.Load(o.facts.Name)
	retaking = retaking || seen.GivenBack
	// Unless the operator has accepted the risk, the guards have found that the limits upstream rule it out.
	inherits := o.facts.inherits()
	return StepRule{Limit: limit, Inherits: inherits, ArrivesSpent: inherits && o.maySpendLastDelivery(), Retaking: retaking, Before: o.before, Seen: seen}
}

// maySpendLastDelivery reports whether the operator has accepted that the look takes messages with no delivery left.
func (l *Lease) maySpendLastDelivery() bool {
	return l.allow.Has(hazard.SpendDelivery) || l.allow.Has(hazard.DropSpent)
}

func (o observer) Step() int { return o.pace().Step() }

func (o observer) Asking(count int) error {
	pace := o.pace()
	if !pace.MayBeSpent() {
		count = 0
	}
	return o.noteExposure(func(s *Exposure) { s.Asked = count })
}

func (o observer) Taken(deliveries []broker.Delivery) error {
	seen, saveErr := o.ledger.add(deliveries)
	if err := errors.Join(saveErr, o.noteCounts(o.before.During(seen)), o.checkUnreturnable(seen)); err != nil {
		return problem.Partial(fmt.Errorf("the look has stopped: %w", err))
	}
	return nil
}

// checkUnreturnable stops a look that has met messages which it can neither return nor renew. Those that it has
// taken end up in a file, and the rest stay in the queue.
func (o observer) checkUnreturnable(seen Observed) error {
	if seen.Unreturnable == 0 || o.allow.Has(hazard.DropSpent) {
		return nil
	}
	obstacle := o.renewalObstacle()
	if obstacle == nil {
		return nil
	}
	limit, _ := o.limit().Get()
	return &LimitError{Queue: o.facts.Name, Risk: WouldDrop, Limit: limit, Obstacle: obstacle.Error(), Cure: o.cure(context.Background())}
}

// noteExposure brings the exposure up to date, with the given change.
func (l *Lease) noteExposure(change func(*Exposure)) error {
	limit, seen := l.ledger.state()
	depth := max(l.hold.Total(), seen.Taken)
	return l.remembering(l.exposure.update(func(s *Exposure) {
		s.Taken, s.Depth, s.Spent, s.Limit = seen.Taken, depth, seen.Exhausted > 0, nil
		if most, limited := limit.Get(); limited {
			s.Limit = &most
		}
		change(s)
	}))
}

// noteCounts stores the counts if they have changed.
func (l *Lease) noteCounts(counts KnownCounts) error {
	l.mu.Lock()
	changed := counts != l.counts
	l.counts = counts
	l.mu.Unlock()
	if !changed {
		return nil
	}
	return l.remembering(remember(l.memory, countsFile, counts, Few(l.limit(), counts.Deliveries)))
}

// remembering passes on a failure to write to the queue's folder only where a guard relies on what is there.
func (l *Lease) remembering(err error) error {
	if err == nil || !l.limit().IsKnown() || l.maySpendLastDelivery() {
		return nil
	}
	return fmt.Errorf("the delivery counts cannot be remembered (%w): free some space there, or point XDG_STATE_HOME elsewhere", err)
}
