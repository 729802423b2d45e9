package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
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

// lastLook is what earlier looks saw in the named queues. A completion never looks for itself: that would keep messages from
// their consumers, and could spend a delivery of each at every Tab.
func (sh *shell) lastLook(names []string) app.LastLook {
	a, err := sh.app()
	if err != nil {
		return app.LastLook{}
	}
	return a.LastLookAt(names)
}

const inExpression = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveKeepOrder

func (sh *shell) completeField(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return expressions(typed, sh.lastLook(args), nil), inExpression
}

// completeFilter offers names, and after a whole name or a comparison the field's values.
func (sh *shell) completeFilter(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	last := sh.lastLook(args)
	valuesOf := func(path string) filter.Values { return last.Fields[path] }
	found := expressions(typed, last, valuesOf)
	if len(last.Fields[typed]) > 0 {
		found = append(found, expressions(typed+"==", last, valuesOf)...) // Without spaces, since bash and zsh complete nothing within quotes.
	}
	return found, inExpression
}

func expressions(typed string, last app.LastLook, valuesOf func(path string) filter.Values) (found []cobra.Completion) {
	stem, offers := filter.Complete(typed, slices.Concat(last.Fields.Paths(), filter.Names()), valuesOf)
	for _, offer := range offers {
		word := stem + offer.Word
		// Bash would leave a quote open where several values begin with one, so those that can do without have none.
		if bare := stem + strings.Trim(offer.Word, `"`); filter.OrWords(bare) == word && strings.HasPrefix(bare, typed) {
			word = bare
		}
		switch {
		case text.Line(word) != word:
		case offer.Count == 0:
			found = append(found, word)
		default:
			found = append(found, cobra.CompletionWithDesc(word, fmt.Sprintf("%s of %s seen", text.Number(offer.Count), text.Count(last.Sampled, "message"))))
		}
	}
	return found
}

func (sh *shell) completeCauses(_ *cobra.Command, args []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	causes := sh.lastLook(args).Causes
	for _, c := range causes {
		if strings.HasPrefix(c.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(c.ID, text.Number(c.Count)+" × "+text.Line(c.Title)))
		}
	}
	if len(causes) == 0 {
		ids = cobra.AppendActiveHelp(ids, "Causes complete once acemq-tui groups has listed all that the queue has.")
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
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
