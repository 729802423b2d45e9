package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
)

// A completion that fails offers nothing, as there is nowhere to say why.

// completeFlag does nothing unless the shell is asking for completions. Cobra keeps such functions in a table of the
// whole process, and with them all that a command has used.
func (sh *shell) completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if sh.completing {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // It fails only for a flag that does not exist.
	}
}

func (sh *shell) completeSource(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return sh.completeQueues(cmd, args, prefix)
}

func (sh *shell) completeQueues(cmd *cobra.Command, _ []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	a, err := sh.app()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if inventory, err := a.Survey(ctx); err == nil {
		for _, q := range inventory.Queues {
			if strings.HasPrefix(q.Name, prefix) && text.Line(q.Name) == q.Name {
				names = append(names, cobra.CompletionWithDesc(q.Name, text.Count(q.Depth(), "message")))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (sh *shell) completeRuns(_ *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if a, err := sh.app(); err == nil && len(args) == 0 {
		for _, run := range a.History() {
			ids = append(ids, cobra.CompletionWithDesc(run.Run, text.Line(run.Action+" "+run.Source+", "+present.State(run))))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (sh *shell) completeProfiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	file, err := sh.options.Env.Read()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return file.Names(), cobra.ShellCompDirectiveNoFileComp
}

func completeHazards(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, h := range hazard.All {
		names = append(names, cobra.CompletionWithDesc(string(h.Name), h.Risk))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
