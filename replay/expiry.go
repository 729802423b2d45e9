package replay

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/message"
)

// fleeting is a lifetime that is too short to be watched. Such a message is lost unless a consumer happens
// to be free for it at once.
const fleeting = 100 * time.Millisecond

// lifetimeIn is how long the step's message can wait in a queue before it is lost. It is 0 if the message
// does not expire there, is dead-lettered when it does, or would have been lost sooner in its source.
func (s *Step) lifetimeIn(q topology.Queue) time.Duration {
	if q.Type == topology.Stream || q.DeadLetters && !s.deadEnd {
		return 0
	}
	if s.expiration > 0 && (q.TTL == 0 || s.expiration < q.TTL) {
		return s.expiration
	}
	if s.sourceTTL > 0 && q.TTL >= s.sourceTTL {
		return 0
	}
	return q.TTL
}

// willBeDeadLettered reports whether the message is going to expire in a queue that nobody is consuming.
func (s *Step) willBeDeadLettered() bool {
	return slices.ContainsFunc(s.route.queues, func(q *queue) bool { return q.DeadLetters && !q.consumed && (q.TTL > 0 || s.expiration > 0) })
}

// expirationOf is 0 for a message that has none. An expiration of 0 reads as a nanosecond, as a TTL does.
func expirationOf(m *message.Message) time.Duration {
	if m.Properties.Expiration == "" {
		return 0
	}
	ms, _ := strconv.ParseUint(m.Properties.Expiration, 10, 40) // The broker's own check comes first.
	return max(time.Duration(ms)*time.Millisecond, time.Nanosecond)
}

// checkExpiry returns a refusal if the message would sit in a queue until it is lost. Whether the consumers
// of a queue are fast enough is seen only as the run goes, by the queue's gauge.
func (m *Mover) checkExpiry(ctx context.Context, step *Step) (*hazard.Refusal, error) {
	step.expiration, step.sourceTTL = expirationOf(step.out), m.sourceTTL
	for _, q := range step.route.queues {
		if q.meter == nil || m.Restores {
			continue
		}
		if err := m.findDeadEnd(ctx, step, q.Queue); err != nil {
			return nil, err
		}
		switch lifetime := step.lifetimeIn(q.Queue); {
		case m.router.Topology == nil && q.consumed:
			// Whether the queue dead-letters is unknown, and its gauge keeps the line short.
		case lifetime > 0 && !q.consumed:
			return unconsumed(q.Queue, lifetime), nil
		case lifetime > 0 && lifetime < fleeting:
			return hazard.Refuse(hazard.Expiry, "queue %q drops a message that no consumer takes within %s", q.Name, topology.WordTTL(lifetime)), nil
		case q.Expires > 0 && !q.consumed:
			return hazard.Refuse(hazard.Expiry, "queue %q has no consumer, and is deleted with its messages once it has been unused for %s: "+
				"start the consumer, or choose another target", q.Name, q.Expires), nil
		}
	}
	return nil, nil
}

// findDeadEnd notes on the step if the queue would dead-letter the expired message to no queue at all.
func (m *Mover) findDeadEnd(ctx context.Context, step *Step, q topology.Queue) error {
	if !q.DeadLetters || q.TTL == 0 && step.expiration == 0 || m.router.Topology == nil {
		return nil
	}
	death := topology.Death{Reason: message.Expired, Exchange: step.route.exchange, Keys: step.route.keys(), Headers: step.out.Headers}
	reach, err := m.router.Topology.DeadLetter(ctx, q, death)
	step.deadEnd = step.deadEnd || reach.Lost()
	return err
}

func unconsumed(q topology.Queue, lifetime time.Duration) *hazard.Refusal {
	return hazard.Refuse(hazard.Expiry, "queue %q has no consumer, and they would expire there after %s, with no dead-letter queue to catch them: "+
		"start the consumer, or choose another target", q.Name, topology.WordTTL(lifetime))
}
