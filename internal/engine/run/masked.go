package run

import (
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
)

// refuseMasked keeps a sample that was made for a developer off a protected broker, whose consumers
// would take its placeholders for real data.
func (j *job) refuseMasked(l *look.Look) error {
	if l.Masked == 0 || !j.destination.Settings.Production {
		return nil
	}
	return j.request.Allowed().Check(hazard.MaskedSample, "%s has %s with placeholders for real values, and the target is a production profile: send it to a test broker",
		j.request.Source, text.Count(l.Masked, "masked message"))
}
