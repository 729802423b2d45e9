package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/text"
)

func newPeek(sh *shell) *cobra.Command {
	return sh.peeking(app.Source{}, &cobra.Command{
		Use:     "peek SOURCE",
		Short:   "Print messages, and leave them where they are, in order",
		GroupID: looking,
		Example: `  acemq-tui peek orders.dlq --limit 20
  acemq-tui peek orders.dlq --where 'body.order_id == "A-1042"' --full
  acemq-tui peek --file incident.jsonl -o jsonl | jq -r .failure.error`,
	})
}

// peeking completes a command that prints messages.
func (sh *shell) peeking(source app.Source, cmd *cobra.Command) *cobra.Command {
	q := app.Query{Source: source}
	var full bool
	cmd.RunE = sh.with(func(ctx context.Context, a *app.App, _ []string) error {
		p := messagePrinter{jsonList: jsonList{console: sh.console}, full: full || len(q.Select.IDs) > 0}
		report, err := a.Peek(ctx, q, func(l *letter.Letter) error {
			err := p.print(l)
			if err == nil && q.Source.Range.Follow {
				err = sh.out.Flush()
			}
			return err
		})
		if hasResult(err) || p.count > 0 {
			p.end()
			sh.tellCoverage(q.Source, report)
		}
		return err
	})
	sh.addQueryFlags(cmd, &q)
	flags(cmd).BoolVar(&full, "full", false, "print each message whole, as --id does")
	return cmd
}

func (sh *shell) addQueryFlags(cmd *cobra.Command, q *app.Query) {
	addSelectFlags(cmd, &q.Select)
	sh.takesSource(cmd, &q.Source)
	if !q.Source.Stream {
		flags(cmd).StringVar(&q.Source.Run, "run", "", "read the originals that the journal of `RUN` keeps, not a queue")
		addRotateFlag(cmd, &q.Rotate)
		flags(cmd).StringVar(&q.Confirm, "confirm", "", "the queue's `NAME`, which a protected profile asks for with --rotate")
		flags(cmd).BoolP("yes", "y", false, "")
		_ = flags(cmd).MarkHidden("yes") // Nothing is asked here, but scripts pass it wherever something is written.
	}
}

// hasResult reports whether a command got far enough to have something to print.
func hasResult(err error) bool {
	var partial *app.PartialError
	return err == nil || errors.As(err, &partial)
}

// tellCoverage says what a reading command covered.
func (sh *shell) tellCoverage(source app.Source, r app.Report) {
	line := fmt.Sprintf("%s: read %s", source, r.Coverage)
	if r.Matched != r.Scanned {
		line += fmt.Sprintf("; %s matched", text.Number(r.Matched))
	}
	if r.Lacking > 0 {
		line += "; " + lacking(r.Lacking)
	}
	if r.Limit > 0 && r.Scanned > 0 {
		line += fmt.Sprintf("; %d of %d looks left", r.LooksLeft, r.Limit)
	}
	sh.tell("%s", line)
}

func lacking(n int) string { return text.Number(n) + " lack a field that the filter needs" }
