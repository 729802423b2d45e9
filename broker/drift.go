package broker

import (
	"errors"
	"fmt"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Drift is what a queue's depth has shown since a hold first read it.
type Drift struct {
	// Grown means that messages have arrived, and Shrunk that some have left other than through the hold.
	Grown, Shrunk bool
}

// depthTracker sets the queue's depth against what the hold has taken. It is guarded by the hold's mu.
type depthTracker struct {
	// first is the depth at the start, and 0 where the broker does not tell it.
	first int
	on    bool
	// counted is how many messages had been taken at the last count.
	counted int
	// grownFrom and shrunkFrom are the first positions that may have been taken after such a change.
	grownFrom, shrunkFrom int
}

func newDepthTracker(depth int) depthTracker {
	return depthTracker{first: depth, grownFrom: math.MaxInt, shrunkFrom: math.MaxInt}
}

// WatchDepth has the hold count the queue after each page from now on, for Drift. That costs a round trip a page.
func (h *Hold) WatchDepth() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.depthTracker.on = h.depthTracker.first > 0
}

// Drift is as it was just after the message at a position had been taken. Call it only for one that Next has returned.
func (h *Hold) Drift(position int) Drift {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Drift{Grown: position >= h.depthTracker.grownFrom, Shrunk: position >= h.depthTracker.shrunkFrom}
}

// count must follow the taking of messages, and come before Next returns any of them.
func (h *Hold) count() error {
	h.mu.Lock()
	on, before := h.depthTracker.on, h.taken
	h.mu.Unlock()
	if !on {
		return nil
	}
	now, err := h.askDepth()
	if err != nil || h.isLeaderless(now) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A tail goes on taking while the question is under way, and may have been sent more that is yet to arrive.
	most := h.taken
	if h.tail != nil {
		most += h.tail.prefetch - h.tail.held
	}
	c := &h.depthTracker
	if before+now.Ready > c.first {
		c.grownFrom = min(c.grownFrom, c.counted)
	}
	if most+now.Ready < c.first {
		c.shrunkFrom = min(c.shrunkFrom, c.counted)
	}
	c.counted = before
	return nil
}

func (h *Hold) askDepth() (now Depth, err error) {
	err = h.ask(func(ch *amqp.Channel) error {
		now, err = depth(ch, h.queue)
		return err
	})
	return now, err
}

// ask lets the taking and the settling each have a question under way, where there is room for their channels.
func (h *Hold) ask(request func(*amqp.Channel) error) error {
	if !h.mayOpenAhead() {
		return h.conn.ask(request)
	}
	return h.conn.askAside(request)
}

// isLeaderless is for a hold that has messages. A quorum queue then counts it as a consumer, so an answer of no
// messages and no consumers is the broker's own, made up for a queue that it cannot reach.
func (h *Hold) isLeaderless(answer Depth) bool { return answer.MayBeMadeUp(h.opts.Quorum) }

// awaitAnswer returns once the queue itself has answered a question, and otherwise fails with ErrLost.
//
// When a queue's node dies, a client on another node can go on acknowledging and committing with no error, and
// nothing is removed. So an acknowledgement counts only together with an answer.
func (h *Hold) awaitAnswer() error {
	err := h.ask(func(ch *amqp.Channel) error {
		for {
			now, err := depth(ch, h.queue)
			// In a cluster of mixed versions, a queue with a leader may never give its depth.
			if err != nil || !h.isLeaderless(now) || h.depthTracker.first == 0 {
				return err
			}
			time.Sleep(100 * time.Millisecond) // The connection's timeout ends the wait.
		}
	})
	if err == nil || errors.Is(err, ErrLost) && !h.conn.timedOut.Load() {
		return err
	}
	return fmt.Errorf("%w: queue %q does not answer, as when it has been deleted or its node is down", ErrLost, h.queue)
}
