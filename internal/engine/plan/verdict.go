package plan

import (
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Stay is a plan's verdict on the messages that stay for one reason.
type Stay struct {
	Why string `json:"why"`
	// Remedies are those that Why names. Earlier releases kept only the words, and the Hazard.
	Remedies remedy.Places `json:"remedies,omitempty"`
	Guard    bool          `json:"guard,omitempty"`
	Hazard   hazard.Name   `json:"hazard,omitempty"`
	Quotes   bool          `json:"quotes,omitempty"`
	// IDs counts the messages by id. Of identical twins, some may move and the rest stay.
	IDs map[message.ID]int `json:"ids"`
}

// Sentence is the reason with its remedies.
func (s Stay) Sentence() remedy.Sentence { return remedy.Sentence{Text: s.Why, Remedies: s.Remedies} }

func (s Stay) obstacle() replay.Obstacle {
	return replay.Obstacle{Why: s.Sentence(), Guard: s.Guard, Hazard: s.Hazard, Quotes: s.Quotes}
}

// Verdicts holds a run to its plan. A run asks it before it asks anything else about a selected
// message, so it can turn "moves" into "stays" and never the reverse. It is not safe for concurrent use.
type Verdicts struct {
	// mayMove has, for each id with a verdict of "stays", how many of its twins may still move.
	mayMove map[message.ID]int
	reasons map[message.ID]*Stay
	// movesLeft is nil unless the plan has only a number.
	movesLeft *int
}

// NewVerdicts starts on a request, of which earlier attempts have moved so many, in all and by id.
func NewVerdicts(r Request, moved int, movedByID map[message.ID]int) *Verdicts {
	v := &Verdicts{mayMove: map[message.ID]int{}, reasons: map[message.ID]*Stay{}}
	for i, stay := range r.Stays {
		for id, staying := range stay.IDs {
			if v.reasons[id] == nil {
				v.mayMove[id] = r.Select.Exact[id] - movedByID[id]
			}
			v.mayMove[id] -= staying
			v.reasons[id] = &r.Stays[i]
		}
	}
	if r.MostMoves != nil {
		v.movesLeft = new(*r.MostMoves - moved)
	}
	return v
}

// Forbids reports whether the plan has a message stay, and why.
func (v *Verdicts) Forbids(id message.ID) (why replay.Obstacle, forbidden bool) {
	if stay := v.reasons[id]; stay != nil && v.mayMove[id] <= 0 {
		return stay.obstacle(), true
	}
	if v.movesLeft != nil && *v.movesLeft <= 0 {
		return replay.Obstacle{Why: remedy.Plain("as many have moved as the plan showed"), Guard: true}, true
	}
	return replay.Obstacle{}, false
}

// Moves counts a message that is going to move.
func (v *Verdicts) Moves(id message.ID) {
	if v.reasons[id] != nil {
		v.mayMove[id]--
	}
	if v.movesLeft != nil {
		*v.movesLeft--
	}
}

// stayList gathers verdicts by their reason.
type stayList struct {
	stays []Stay
	index map[string]int
}

func (l *stayList) add(why replay.Obstacle, id message.ID, count int) {
	i, known := l.index[why.Why.Text]
	if !known {
		if l.index == nil {
			l.index = map[string]int{}
		}
		i = len(l.stays)
		l.index[why.Why.Text] = i
		l.stays = append(l.stays, Stay{
			Why: why.Why.Text, Remedies: why.Why.Remedies, Guard: why.Guard, Hazard: why.Hazard, Quotes: why.Quotes, IDs: map[message.ID]int{},
		})
	}
	l.stays[i].IDs[id] += count
}

// carryOver adds an earlier plan's verdicts on messages that the new one did not get to see.
func (l *stayList) carryOver(earlier []Stay) {
	staying := map[message.ID]int{}
	for _, stay := range l.stays {
		for id, n := range stay.IDs {
			staying[id] += n
		}
	}
	for _, stay := range earlier {
		for id, n := range stay.IDs {
			if n > staying[id] {
				l.add(stay.obstacle(), id, n-staying[id])
			}
			staying[id] = max(staying[id]-n, 0)
		}
	}
}
