package replay

import (
	"fmt"
	"math"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
)

// Step is the decision on one message.
type Step struct {
	// Stay, if set, is why the message cannot be moved.
	Stay *Obstacle
	// Patch is the edit that was made, and Aside marks a message that only goes to its own queue's tail.
	Patch edit.Patch
	Aside bool
	// Key, unless it is 0, keeps the message behind the earlier ones with that key. Again means that the run has sent it before.
	Key   int
	Again bool
	// Trace is that of the copy, if it is a canary's or has been edited.
	Trace uint64

	// later, if set, gives the real step, once lead further messages have been met.
	later func() (*Step, error)
	lead  int
	// out is what is published; nil for a discard.
	out     *message.Message
	discard bool
	// entry is the original, if that is in a stream.
	entry *message.Message
	// superseded means that a replay discards it.
	superseded bool
	// requeued means that the message goes back into the queue that it is in, so it needs no original.
	requeued bool
	route    *route
	rewrites []string
	warnings []remedy.Sentence
	hazards  []*hazard.Refusal
	// expiration is that of the copy, or 0. deadEnd means that a target would dead-letter it to no queue.
	expiration time.Duration
	deadEnd    bool
	// sourceTTL is as in Mover.
	sourceTTL time.Duration
}

// Later stands in for a decision that awaits slow work. The pipeline meets up to lead further messages, whose work
// can start meanwhile, and then calls decide. It does so from the same goroutine, and in the order of the messages.
func Later(lead int, decide func() (*Step, error)) *Step { return &Step{later: decide, lead: lead} }

func (s *Step) warn(format string, args ...any) {
	s.warnings = append(s.warnings, remedy.Say(format, args...))
}

func (s *Step) risks(name hazard.Name, format string, args ...any) {
	s.hazards = append(s.hazards, hazard.Refuse(name, format, args...))
}

// delayed reports whether an exchange is going to keep the message for a while.
func (s *Step) delayed() topology.Fact[bool] {
	// The plugin routes a message at once if its delay is too long for a timer.
	if delay, _ := s.out.Headers.Int("x-delay"); delay <= 0 || delay > math.MaxUint32 {
		return topology.Known(false)
	}
	return s.route.delays
}

// Fate corrects what the broker has said of the step's message. A delayed-message exchange returns one that
// it has stored as unroutable, and delivers it later all the same.
func (s *Step) Fate(said broker.Fate) broker.Fate {
	if said != broker.Returned {
		return said
	}
	switch delayed, known := s.delayed().Get(); {
	case !known:
		return broker.Unknown
	case delayed:
		return broker.Confirmed
	}
	return broker.Returned
}

func (s *Step) target() string {
	if s.out == nil {
		return ""
	}
	return s.route.label
}

func (s *Step) unroutable() string {
	if s.route.exchange != "" && s.route.isToQueue {
		return fmt.Sprintf("the broker returned them as unroutable: queue %q is no longer bound to exchange %q", s.route.label, s.route.exchange)
	}
	if s.route.exchange == "" {
		return fmt.Sprintf("the broker returned them as unroutable: queue %q no longer exists", s.route.label)
	}
	return fmt.Sprintf("the broker returned them as unroutable: no queue is bound to %s", s.route.label)
}

// IsByName reports whether the message goes to a queue by its name, and so through the default exchange.
func (s *Step) IsByName() bool {
	return s.Stay == nil && s.out != nil && s.route != nil && s.route.exchange == ""
}
