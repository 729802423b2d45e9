package cause

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Contrast finds what sets the messages inside a window apart from those outside it.
type Contrast struct {
	tally           *Tally
	inside, outside *clue.Profile
	// side names the group of the message that is being added.
	side string
}

const insideGroup, outsideGroup = "inside", "outside"

// NewContrast has no messages on either side.
func NewContrast() *Contrast {
	c := &Contrast{outside: clue.NewGoodProfile()}
	c.inside = clue.NewProfile(clue.Standard{Good: c.outside}, clue.NewBudget())
	c.tally = NewTally(func(*letter.Letter) (cause, origin string) { return c.side, "" })
	return c
}

// Add counts a message on its side.
func (c *Contrast) Add(l *letter.Letter, inside bool) {
	if inside {
		c.side = insideGroup
		c.inside.Add(l)
	} else {
		c.side = outsideGroup
		c.outside.Add(l)
	}
	c.tally.Add(l)
}

// Differences has the values that are common only inside, and then the ways in which messages inside depart from the others.
func (c *Contrast) Differences() (found []string) {
	if c.inside.Count() == 0 || c.outside.Count() == 0 {
		return nil
	}
	for _, g := range c.tally.Groups() {
		for i := 0; g.Cause == insideGroup && i < len(g.Traits); i++ {
			found = append(found, g.Traits[i].String())
		}
	}
	for _, departure := range c.inside.Departures() {
		found = append(found, fmt.Sprintf("in %s of %s: %s", text.Number(departure.Count), text.Number(c.inside.Count()), departure.Text))
	}
	return found
}
