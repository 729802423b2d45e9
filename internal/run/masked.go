package run

import (
	"github.com/acemq/acemq-tui/internal/look"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
)

// refuseMasked keeps a sample that was made for a developer off a protected broker, whose consumers
// would take its placeholders for real data.
func (j *job) refuseMasked(l *look.Look) error {
	if l.Masked == 0 || !j.destination.Settings.Protected || j.request.Force {
		return nil
	}
	return problem.Refusef("%s has %s with placeholders for real values, and the target is protected: send it to a test broker, or pass --force",
		j.request.Source, text.Count(l.Masked, "masked message"))
}
