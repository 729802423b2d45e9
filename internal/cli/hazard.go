package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
)

// mayAsk reports whether a command may stop for a question about a hazard. The UI has its own way of
// asking, a watcher is unattended, and --yes means not to be asked.
func (sh *shell) mayAsk(cmd *cobra.Command) bool {
	yes, _ := cmd.Flags().GetBool("yes") // A command without the flag has not been given it.
	return sh.interactive() && !yes && cmd.HasParent() && !slices.Contains([]string{"open", "demo", "watch"}, cmd.Name())
}

// askAbout reports whether the operator accepts a hazard. It keeps the console to itself until they have answered.
func (c *console) askAbout(ctx context.Context, refusal *hazard.Refusal) (accepted bool) {
	c.redraw(func() {
		fmt.Fprintln(c.err, text.Line(refusal.Why.Text)+".")
		answer, _ := c.ask(ctx, "Look anyway? [y/N] ") // An interruption is a no.
		accepted = slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
	})
	return accepted
}
