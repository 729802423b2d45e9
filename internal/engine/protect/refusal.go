package protect

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Refusal is why some queues cannot be protected from here. Why names no queue, so that those which share it can be
// refused together.
type Refusal struct {
	Queues []string
	Why    remedy.Sentence
	// Commands get round it, one for each queue. They stand on lines of their own, to be pasted.
	Commands []remedy.Sentence
}

func refuse(queue string, why remedy.Sentence, commands ...remedy.Sentence) error {
	return problem.Refuse(&Refusal{[]string{queue}, why, commands})
}

// Sentence keeps the remedies.
func (r *Refusal) Sentence() remedy.Sentence {
	first := remedy.Say("%s cannot be protected: %s", strings.Join(r.Queues, ", "), r.Why)
	return remedy.Join(append([]remedy.Sentence{first}, r.Commands...), "\n  ")
}

func (r *Refusal) Error() string { return r.Sentence().Text }
