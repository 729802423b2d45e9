package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// standardInput is the name of a file that stands for it.
const standardInput = "-"

// stdin ends with ctx, which a read of a terminal or a silent pipe would not.
func (sh *shell) stdin(ctx context.Context) io.Reader {
	if isTerminal(sh.process.Stdin) {
		sh.say("reading standard input; end it with Ctrl-D")
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, sh.process.Stdin)
		w.CloseWithError(err)
	}()
	return r
}

// takesPipedArchive has a command read an archive named "-" from standard input. A run checks all its
// input before it sends any, and a resume reads it again, so the input is saved to a file first. That
// stays only while an unfinished run or a saved plan needs it.
func (sh *shell) takesPipedArchive(cmd *cobra.Command, s *app.Source) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.File != standardInput {
			return run(cmd, args)
		}
		a, err := sh.app()
		if err != nil {
			return err
		}
		if s.File, err = a.SaveInput(sh.stdin(cmd.Context())); err != nil {
			return err
		}
		s.Piped = true
		err = run(cmd, args)
		mayResume := cmd.Flags().Lookup("save-plan") != nil && problem.IsPartial(err)
		if !mayResume && !cmd.Flags().Changed("save-plan") {
			_ = os.Remove(s.File) // The store prunes what is left.
		}
		if err != nil {
			return pipedError{err, s.File}
		}
		return err
	}
}

// pipedError calls the saved copy by the name that the operator knows.
type pipedError struct {
	error
	path string
}

func (e pipedError) Sentence() remedy.Sentence {
	return remedy.Of(e.error).Map(func(said string) string { return strings.ReplaceAll(said, e.path, "standard input") })
}

func (e pipedError) Error() string { return e.Sentence().Text }
func (e pipedError) Unwrap() error { return e.error }
