package replay

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// hideValuesOf masks all that the step says, which may quote the message: its routing key, or what a
// transform printed about it. The texts go into plans and journals, which outlive the message. What
// they are in may be shared with other steps, so it is copied.
func (s *Step) hideValuesOf(l *letter.Letter) {
	if s.Stay != nil {
		stay := *s.Stay
		stay.Why = stay.Why.Map(l.Hide)
		s.Stay = &stay
	}
	if s.route != nil && !s.route.isToQueue { // Only a route to a queue is shared.
		s.route.label = l.Hide(s.route.label)
	}
	s.hazards = slices.Clone(s.hazards)
	for i, warning := range s.warnings {
		s.warnings[i] = warning.Map(l.Hide)
	}
	for i, shared := range s.hazards {
		refusal := *shared
		refusal.Why = refusal.Why.Map(l.Hide)
		s.hazards[i] = &refusal
	}
}
