package present

import (
	"regexp"

	"github.com/acemq/acemq-tui/internal/text"
)

// advisedCommand finds the commands that reach a broker. Those such as history and config do not.
var advisedCommand = regexp.MustCompile(`\bacemq-tui (apply|discard|doctor|groups|import|park|protect|queues|replay|resume|stream|undo)\b`)

// Addressed gives the commands in a piece of advice the flags that lead to the broker in use, such as
// --profile. Without them, a command that is pasted would act on the default broker.
//
// Advice is worded below the front ends, and journals keep it, so the flags are added only as it is
// shown. They go before the command's name, which makes a second call harmless.
func Addressed(advice string, address Words) string {
	if len(address) == 0 {
		return advice
	}
	return advisedCommand.ReplaceAllStringFunc(advice, func(found string) string {
		const program = "acemq-tui "
		return program + text.Shell(address...) + " " + found[len(program):]
	})
}

// WordedError is an error whose text is final, so that Error returns it as it is.
type WordedError struct {
	Err  error
	Text string
}

func (e *WordedError) Error() string { return e.Text }
func (e *WordedError) Unwrap() error { return e.Err }
