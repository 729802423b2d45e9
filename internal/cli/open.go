package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
)

func newOpen(sh *shell) *cobra.Command {
	var source app.Source
	cmd := &cobra.Command{
		Use:     "open SOURCE...",
		Short:   "Open the UI in some queues, a stream or an archive",
		GroupID: looking,
		Example: `  acemq-tui open orders.dlq
  acemq-tui open --all-dlqs
  acemq-tui open --file incident.jsonl`,
		RunE: func(cmd *cobra.Command, _ []string) error { return sh.showUI(cmd.Context(), &source) },
	}
	sh.takesSource(cmd, &source, nil)
	return cmd
}

var errNoTerminal = app.Usage(errors.New("the UI needs a terminal; acemq-tui --help lists the commands for scripts"))

func (sh *shell) hasScreen() bool {
	return isTerminal(sh.process.Stdin) && isTerminal(sh.process.Stdout)
}

func (sh *shell) showUI(ctx context.Context, source *app.Source) error {
	if !sh.hasScreen() {
		return errNoTerminal
	}
	a, err := sh.app()
	if err != nil {
		return err
	}
	return sh.process.Launch(ctx, a, source)
}
