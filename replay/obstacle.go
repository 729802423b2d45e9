package replay

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/hazard"
)

// Obstacle is why a message stays where it is.
type Obstacle struct {
	Why string
	// Guard means that a rule of this tool forbids the move, which would otherwise be possible.
	Guard bool
	// Hazard is the name that lifts the guard, if one does.
	Hazard hazard.Name
}

func (o *Obstacle) Error() string { return o.Why }

// ObstacleOf is a refusal as the reason why a message stays.
func ObstacleOf(r *hazard.Refusal) *Obstacle {
	return &Obstacle{Why: r.Error(), Guard: true, Hazard: r.Hazard}
}

func obstacle(format string, args ...any) *Obstacle {
	return &Obstacle{Why: fmt.Sprintf(format, args...)}
}

func guard(format string, args ...any) *Obstacle {
	return &Obstacle{Why: fmt.Sprintf(format, args...), Guard: true}
}
