package replay

import (
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/edit"
	"github.com/acemq/acemq-tui/message"
)

// Step is the decision on one message.
type Step struct {
	// Stay, if set, is why the message cannot be moved.
	Stay *Obstacle
	// Patch is the edit that was made, and Aside marks a message that only goes to its own queue's tail.
	Patch edit.Patch
	Aside bool

	// out is what is published; nil for a discard.
	out      *message.Message
	discard  bool
	route    *route
	rewrites []string
	warnings []string
	// tally is set if the target may drop messages without a sign, and must be counted.
	tally *tally
	// gauged means that a target has a gauge, which is to be read just before the message is sent.
	gauged bool
}

// warn copies first, since the list may be a convention's own.
func (s *Step) warn(text string) { s.warnings = append(slices.Clip(s.warnings), text) }

func (s *Step) target() string {
	if s.out == nil {
		return ""
	}
	return s.route.label
}

func (s *Step) unroutable() string {
	if s.route.exchange == "" {
		return fmt.Sprintf("the broker returned them as unroutable: queue %q no longer exists", s.route.label)
	}
	return fmt.Sprintf("the broker returned them as unroutable: no queue is bound to %s", s.route.label)
}
