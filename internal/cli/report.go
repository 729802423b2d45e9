package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/triage/cause"
)

func newReport(sh *shell) *cobra.Command {
	var q app.Query
	var with app.Comparison
	var samples int
	cmd := &cobra.Command{
		Use:     "report SOURCE...",
		Short:   "Write the incident up in Markdown, for a ticket",
		GroupID: looking,
		Long: `Write the incident up in Markdown, for a ticket: its causes, a timeline, clues, samples
with secrets, addresses and the profile's masks hidden, and the runs that were made from
this machine.`,
		Example: `  acemq-tui report orders.dlq > incident.md
  acemq-tui report --all-dlqs --samples 0
  acemq-tui report --file incident.jsonl`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.report(ctx, a, q, with, samples) }),
	}
	flags(cmd).IntVar(&samples, "samples", 1, "show `N` messages of each cause, from 0 to 10")
	sh.addQueryFlags(cmd, &q, nil)
	addComparisonFlags(cmd, &with)
	return cmd
}

func (sh *shell) report(ctx context.Context, a *app.App, q app.Query, with app.Comparison, samples int) error {
	if q.Source.Range.Follow {
		return app.Usage(errors.New("a report needs an end to count to: leave out --follow"))
	}
	if q.Select.By != "" && len(q.Select.Groups) == 0 {
		return app.Usage(errors.New("a report is by cause: leave out --by"))
	}
	if samples < 0 || samples > 10 {
		return app.Usage(errors.New("--samples is from 0 to 10; for more, use export --masked"))
	}
	incident, read, err := a.Incident(ctx, q, with, samples)
	if incident == nil {
		return err
	}
	// A write error is the same at the final flush.
	if sh.format == formatTable {
		_, _ = sh.out.WriteString(incident.Markdown())
	} else {
		_ = sh.printJSON(struct {
			app.Coverage
			Matched   int           `json:"matched"`
			Masked    bool          `json:"masked"`
			Unmatched []string      `json:"unmatched_masks"`
			Causes    []cause.Group `json:"causes"`
			Markdown  string        `json:"markdown"`
		}{incident.Coverage, incident.Matched, incident.Masked, incident.Unmatched, incident.Causes, incident.Markdown()})
	}
	sh.tellCoverage(q.Source, read)
	for _, caution := range incident.Cautions() {
		sh.notice(caution)
	}
	return err
}
