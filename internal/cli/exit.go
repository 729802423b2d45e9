package cli

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"syscall"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
)

// The exit codes are fixed: scripts depend on them.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitPartial = 3
	exitRefused = 4
	// ExitInterrupted is the code after a signal.
	ExitInterrupted = 130
)

// ErrHungUp is the cause with which a lost terminal ends the context, so that a run's record can say so.
var ErrHungUp = run.ErrHungUp

// findings is a check that ran well and found something. It exits as a partial result does.
type findings struct{ error }

// urlPassword finds a password in a URL that was typed where it does not belong, and is being quoted back.
var urlPassword = regexp.MustCompile(`(://[^\s:/@]*):\S*@`)

// abridged takes the middle out of a very long line. It has a flag's value quoted in it, with the reason
// for refusing that at its end.
func abridged(said string) string {
	const longest, kept = 4000, 300
	lines := strings.Split(said, "\n")
	for i, line := range lines {
		if len(line) > longest {
			lines[i] = strings.ToValidUTF8(line[:kept]+" … "+line[len(line)-kept:], "")
		}
	}
	return strings.Join(lines, "\n")
}

// exit is the one place where an error is printed and becomes an exit code.
func (sh *shell) exit(ctx context.Context, err error) int {
	if err == nil || sh.out.closed && errors.Is(err, syscall.EPIPE) && !problem.IsPartial(err) {
		return exitDone // The reader, such as head, has had all that it wanted.
	}
	said := abridged(sh.mask().Text(urlPassword.ReplaceAllString(sh.wording.Sentence(present.Error(err)), "$1:***@")))
	if sh.options.Log != nil {
		sh.options.Log.Error("exit", "error", said)
	}
	if !errors.Is(err, context.Canceled) || problem.IsPartial(err) {
		sh.say(text.Block(said))
	}
	var usage *app.UsageError
	var partial *app.PartialError
	var found *findings
	switch {
	case ctx.Err() != nil:
		return ExitInterrupted
	case errors.As(err, &partial), errors.As(err, &found):
		return exitPartial
	case errors.As(err, &usage):
		return exitUsage
	case problem.Refused(err):
		return exitRefused
	}
	return exitFailed
}
