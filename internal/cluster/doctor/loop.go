package doctor

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Catch is the command that shows a message of a requeue loop. vhost is empty unless a command has to name it.
func Catch(vhost, queue string) remedy.Remedy {
	return remedy.Command("peek", queue).In(vhost).With(remedy.Catch, "10s").With(remedy.Allow, string(hazard.LiveQueue))
}

func (c *queueCheck) checkLoop() {
	if c.Loop == 0 {
		return
	}
	advice := remedy.Say("This shows such a message. To take it out, run %s with the same options and its %s.", remedy.Command("park"), remedy.ID)
	catch := Catch(c.vhost.named, c.Name).String()
	if c.SingleActive {
		advice = remedy.Plain("Nothing can be caught beside a single active consumer. Stop it; this then shows the message.")
		catch = remedy.Command("peek", c.Name).In(c.vhost.named).With(remedy.Limit, "1").String()
	}
	c.advise(Error, fmt.Sprintf("it has a requeue loop: its consumers return messages and get them again, %s", c.LoopRate()), advice, cure{other: step{onNode: catch, overAPI: catch}})
}
