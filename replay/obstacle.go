package replay

import (
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Obstacle is why a message stays where it is.
type Obstacle struct {
	Why remedy.Sentence
	// Guard means that a rule of this tool forbids the move, which would otherwise be possible.
	Guard bool
	// Hazard is the name that lifts the guard, if one does.
	Hazard hazard.Name
	// Quotes means that Why may have any part of the message in it, as a transform's error output can.
	Quotes bool
}

func (o *Obstacle) Error() string { return o.Why.Text }

// Sentence has the error's remedies.
func (o *Obstacle) Sentence() remedy.Sentence { return o.Why }

// ObstacleOf is a refusal as the reason why a message stays.
func ObstacleOf(r *hazard.Refusal) *Obstacle {
	return &Obstacle{Why: r.Sentence(), Guard: true, Hazard: r.Hazard}
}

func obstacle(format string, args ...any) *Obstacle {
	return &Obstacle{Why: remedy.Say(format, args...)}
}

func guard(format string, args ...any) *Obstacle {
	return &Obstacle{Why: remedy.Say(format, args...), Guard: true}
}
