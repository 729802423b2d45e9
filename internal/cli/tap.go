package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
)

func newTap(sh *shell) *cobra.Command {
	var tap source.Tap
	printer := messagePrinter{tapped: true}
	o := exportOptions{Query: app.Query{Source: app.Source{Tap: &tap}}}
	cmd := &cobra.Command{
		Use:        "tap {QUEUE | --exchange NAME}",
		SuggestFor: []string{"tail", "trace", "listen"},
		Short:      "Print a copy of live traffic, and change nothing for publishers or consumers",
		GroupID:    looking,
		Long: `Print a copy of what is routed to a queue, or through an exchange, from now on.

A tap has a temporary queue of its own, with copies of existing bindings. It cannot see
what is sent to a queue by its name, through the default exchange.`,
		Example: `  acemq-tui tap billing --limit 20
  acemq-tui tap --exchange events --key order.placed --where 'body.amount > 100' --for 5m
  acemq-tui tap billing --limit 500 --out good.jsonl`,
		ValidArgsFunction: sh.completeQueues,
		Args: func(cmd *cobra.Command, args []string) error {
			tap.Queue = strings.Join(args, "")
			if err := arguments(0, 1)(cmd, args); err != nil {
				return err
			}
			if o.out == "" && (o.masked || o.force) {
				return errors.New("--masked and --force go with --out")
			}
			return o.Source.Check()
		},
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			if o.out != "" {
				return sh.export(ctx, a, a.ExportTap, o)
			}
			return sh.printMessages(ctx, a.Tap, o.Query, printer, true)
		}),
	}
	f := flags(cmd)
	f.Var(name(&tap.Exchange), "exchange", "tap the exchange `NAME`, not a queue")
	f.Var(optional(&tap.Key), "key", "with --exchange, only this binding `KEY` (default: those of all its queues)")
	f.Var(conjunction(&o.Select.Where), "where", "only messages that match `EXPR`, such as 'body.amount > 100'")
	f.Var(positive(&o.Select.Limit), "limit", "stop after `N` that match")
	f.DurationVar(&tap.For, "for", source.UsualTap, "stop after this long")
	f.BoolVar(&printer.full, "full", false, "print each message whole")
	f.Var(printer.chosen.flag(), "columns", "print these `EXPRS`, such as body.orderId,routing_key, in place of the usual columns")
	f.Var(name(&o.out), "out", "write an archive to `FILE`, as export does; - is standard output")
	f.BoolVar(&o.force, "force", false, "replace the file if it exists")
	f.BoolVar(&o.masked, "masked", false, "hide secrets, addresses and what the profile masks in the file")
	f.StringVar(&o.Confirm, "confirm", "", "the exchange's `NAME`, which a production profile asks for with --allow wide-tap")
	cmd.MarkFlagsMutuallyExclusive("full", "columns", "out")
	return cmd
}
