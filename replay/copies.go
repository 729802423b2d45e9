package replay

import (
	"context"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// A message can exist twice: in a queue and in its export, or in two queues that one dead-letter exchange
// feeds. This file keeps the second copy from being sent after the first.

// Sending is a message on its way to a target.
type Sending struct {
	*letter.Letter
	Target string
	// AlsoIn are the other queues that got a copy when it was dead-lettered.
	AlsoIn []string
}

func (m *Mover) checkRepeat(l *letter.Letter, step *Step) error {
	if step.requeued || m.Allowed.Has(hazard.Duplicate) {
		return nil
	}
	sending := Sending{Letter: l, Target: step.route.label, AlsoIn: step.route.alsoIn}
	if m.SentBefore != nil {
		if run, err := m.SentBefore(sending); err != nil {
			return err
		} else if run != "" {
			step.risks(hazard.Duplicate, "run %s has already sent them, so they would arrive twice", run)
			return nil
		}
	}
	if len(sending.AlsoIn) > 0 && m.Site.Rooms != nil {
		if other := m.Site.Rooms.copies.claim(sending, m.From); other != m.From {
			step.risks(hazard.Duplicate, "they are copies of those that are sent from %q, so they would arrive twice", other)
		}
	}
	return nil
}

// findCopies returns the queues, other than the one that it is in, which a message reached when it was dead-lettered.
func (r *router) findCopies(ctx context.Context, first firstFailure) (queues []string, byHeaders bool) {
	if r.Topology == nil || first.death.Reason == "" || !first.origin.HasRoute {
		return nil, false
	}
	origin, err := r.Topology.Queue(ctx, first.origin.Queue)
	if err != nil || !origin.DeadLetters {
		return nil, false // It is gone, and so is all that could tell.
	}
	reach, err := r.Topology.DeadLetter(ctx, origin, first.death)
	if err != nil || len(reach.Queues) < 2 {
		return nil, reach.ByHeaders
	}
	return slices.DeleteFunc(slices.Clone(reach.Queues), func(name string) bool { return name == first.foundIn }), reach.ByHeaders
}

// copies gives each message to the first of several sources that has it. Identical messages in that one
// source are as many failures, and all go. The zero value is ready, and is safe for concurrent use.
type copies struct {
	mu     sync.Mutex
	source map[copyKey]string
}

type copyKey struct {
	id     message.ID
	target string
}

// claim returns the source that may send the message.
func (c *copies) claim(s Sending, source string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		c.source = map[copyKey]string{}
	}
	key := copyKey{s.ID(), s.Target}
	if _, claimed := c.source[key]; !claimed {
		c.source[key] = source
	}
	return c.source[key]
}
