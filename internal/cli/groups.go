package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

func newGroups(sh *shell) *cobra.Command {
	var q app.Query
	var with app.Comparison
	cmd := &cobra.Command{
		Use:     "groups SOURCE...",
		Short:   "Show the causes of failure, largest first",
		GroupID: looking,
		Example: `  acemq-tui groups orders.dlq
  acemq-tui groups --all-dlqs --all-vhosts
  acemq-tui groups '*.dlq' '*.parked'
  acemq-tui groups orders.dlq --by body.tenant
  acemq-tui groups orders.dlq --like good.jsonl
  acemq-tui groups orders.dlq --like tap:orders
  acemq-tui groups orders.dlq --like events --from 2h --to 1h
  acemq-tui groups orders.dlq --schema order.schema.json
  acemq-tui replay orders.dlq --cause ID     # with an id from the first column`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.groups(ctx, a, q, with) }),
	}
	sh.addQueryFlags(cmd, &q, nil)
	addComparisonFlags(cmd, &with)
	return cmd
}

func addComparisonFlags(cmd *cobra.Command, with *app.Comparison) {
	flags(cmd).Var(name(&with.Like), "like", "compare with the good messages in `SOURCE`, an archive, a stream or tap:QUEUE")
	flags(cmd).Var(name(&with.Schema), "schema", "check the bodies against the JSON Schema in `FILE`")
}

func (sh *shell) groups(ctx context.Context, a *app.App, q app.Query, with app.Comparison) error {
	if q.Source.Range.Follow {
		return app.Usage(errors.New("groups needs an end to count to: leave out --follow"))
	}
	if with != (app.Comparison{}) && q.Select.By != "" {
		return app.Usage(errors.New("--like and --schema give clues for each cause: leave out --by"))
	}
	sorted, report, err := a.Groups(ctx, q, with)
	if !hasResult(err) {
		return err
	}
	listed, withVhost := sorted.Groups, false
	if many := q.Source.Many; many != nil && q.Select.By == "" {
		listed, withVhost = sorted.Causes, many.SpansVhosts()
	}
	if sh.format == formatTable {
		sh.printGroups(listed, withVhost)
	} else {
		// A write error is the same at the final flush.
		_ = printWithList(sh.console, struct {
			app.Coverage
			Matched  int              `json:"matched"`
			Distinct int              `json:"distinct"`
			Groups   []cause.Group    `json:"groups"`
			Causes   []cause.Group    `json:"causes"`
			Queues   []source.Covered `json:"queues,omitzero"`
		}{report.Coverage, report.Matched, sorted.Distinct, sorted.Groups, sorted.Causes, report.Queues}, listed)
	}
	if sh.format == formatTable && sorted.Distinct < report.Matched {
		fmt.Fprintf(sh.out, "%s. To send each once, replay with %s\n", present.Distinct(report.Matched, sorted.Distinct), remedy.UniqueBy.Of(filter.Identity))
	}
	sh.tellCoverage(q.Source, report)
	if len(report.Parked) > 0 {
		sh.tellOfParked(report.Parked, q.Source.Many.SpansVhosts())
	}
	return err
}

// tellOfParked keeps a cause that was parked from seeming to be gone.
func (sh *shell) tellOfParked(queues []source.Queue, withVhost bool) {
	fullest := slices.MaxFunc(queues, func(a, b source.Queue) int { return cmp.Compare(a.Depth, b.Depth) })
	where := text.Line(fullest.Label(withVhost))
	if len(queues) > 1 {
		where += " and " + text.Count(len(queues)-1, "other queue")
	}
	sh.tell("not read: %s in %s. Name a parking queue to include it", text.Count(source.Set{Queues: queues}.Depth(), "parked message"), where)
}

// printGroups gives each cause a few lines, since an error rarely fits beside its figures.
func (sh *shell) printGroups(groups []cause.Group, withVhost bool) {
	const shown = 50
	limit := width(sh.process.Stdout, 400) - 2
	for i, g := range groups {
		if i == shown && isTerminal(sh.process.Stdout) {
			fmt.Fprintf(sh.out, "and %s; -o json lists them all\n", text.Count(len(groups)-shown, "smaller group"))
			return
		}
		detail := func(s string) { fmt.Fprintf(sh.out, "  %s\n", text.Cut(present.OneLine(s, limit), limit)) }
		fmt.Fprintf(sh.out, "%s  %s (%.0f%%)", g.ID, present.Distinct(g.Count, g.Distinct), 100*g.Share)
		if len(g.Queues) > 0 {
			fmt.Fprintf(sh.out, " in %s", text.Count(g.QueueCount(), "queue"))
		} else if g.Origin != "" {
			fmt.Fprintf(sh.out, " from %s", text.Line(g.Origin))
		}
		if g.Replayed > 0 {
			fmt.Fprintf(sh.out, ", %s replayed before", text.Number(g.Replayed))
		}
		if g.State != "" {
			fmt.Fprintf(sh.out, "  [%s]", g.State)
		}
		fmt.Fprintln(sh.out)
		detail(g.Title())
		if g.Latest != "" {
			detail("last: " + g.Latest)
		}
		if !g.First.IsZero() {
			fmt.Fprintf(sh.out, "  %s  %s\n", cause.Sparkline(g.Timeline, 24), period(g.First, g.Last))
		}
		if g.Estimated > 0 {
			detail(fmt.Sprintf("%s with no time of failure, and dated by when they were published or replayed", text.Count(g.Estimated, "message")))
		}
		for _, trait := range g.Traits {
			detail(trait.String())
		}
		if g.ID != cause.OtherID {
			detail(fmt.Sprintf("example %s %s", g.Example.ID, g.Example.Root))
		}
		if g.Example.Hint != "" {
			fmt.Fprintf(sh.out, "  %s\n", text.Line(g.Example.Hint))
		}
		sh.printClues(g.Clues)
		sh.printShares(g.Queues, withVhost)
		fmt.Fprintln(sh.out)
	}
}

func (sh *shell) printShares(shares []cause.Share, withVhost bool) {
	const shown = 12
	for _, share := range shares[:min(len(shares), shown)] {
		where := source.Place{Vhost: share.Vhost, Queue: share.Queue}.Label(withVhost)
		if share.Origin != "" {
			where += ", from " + share.Origin
		}
		fmt.Fprintf(sh.out, "    %*s in %s\n", len(text.Number(shares[0].Count)), text.Number(share.Count), text.Line(where))
	}
	if len(shares) > shown {
		fmt.Fprintf(sh.out, "    and %s more; -o json lists them\n", text.Number(len(shares)-shown))
	}
}

// printClues never cuts a filter, which is there to be copied.
func (sh *shell) printClues(clues []clue.Clue) {
	digits := 0
	for _, c := range clues {
		digits = max(digits, len(text.Number(c.Count)))
	}
	for _, c := range clues {
		fmt.Fprintf(sh.out, "  clue  %*s  %s\n", digits, text.Number(c.Count), text.Line(c.Text))
		fmt.Fprintf(sh.out, "        %*s  %s\n", digits, "", text.Shell("--where", c.Where))
	}
}

func period(first, last time.Time) string {
	from, to := clock(first), clock(last)
	if day := len(time.DateOnly) + 1; from[:day] == to[:day] {
		to = to[day:]
	}
	return from + " to " + to
}
