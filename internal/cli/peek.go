package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
)

func newPeek(sh *shell) *cobra.Command {
	return sh.peeking(app.Source{}, &cobra.Command{
		Use:        "peek SOURCE...",
		SuggestFor: []string{"get", "read", "show"},
		Short:      "Print messages, and leave them where they are, in order",
		GroupID:    looking,
		Example: `  acemq-tui peek orders.dlq --limit 20
  acemq-tui peek orders.dlq --columns body.order_id,failed_at,root_error
  acemq-tui peek orders.dlq --where 'body.order_id == "A-1042"' --full
  acemq-tui peek billing --catch 10s --allow live-queue
  acemq-tui peek --file incident.jsonl -o jsonl | jq -r .failure.error`,
	})
}

// peeking completes a command that prints messages.
func (sh *shell) peeking(source app.Source, cmd *cobra.Command) *cobra.Command {
	q := app.Query{Source: source}
	var full bool
	var columns chosenColumns
	cmd.RunE = sh.with(func(ctx context.Context, a *app.App, _ []string) error {
		return sh.printMessages(ctx, a.Peek, q, messagePrinter{full: full || len(q.Select.TypedIDs()) > 0 || q.Source.Catch > 0, chosen: columns}, q.Source.Range.Follow)
	})
	sh.addQueryFlags(cmd, &q, nil)
	flags(cmd).BoolVar(&full, "full", false, "print each message whole, as --id does")
	flags(cmd).Var(columns.flag(), "columns", "print these `EXPRS`, such as body.orderId,origin, in place of the usual columns")
	cmd.MarkFlagsMutuallyExclusive("full", "columns")
	if !source.Stream {
		addCatchFlag(cmd, &q.Source)
	}
	return cmd
}
