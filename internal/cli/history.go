package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
)

func newHistory(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "history [RUN]",
		Short:   "List the runs of this machine and the team, or print one's receipt in Markdown",
		GroupID: runs,
		Example: `  acemq-tui history
  acemq-tui history 7f3a >> incident.md`,
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			a.SyncHistory(ctx)
			if len(args) == 0 {
				return sh.listRuns(a.History())
			}
			a.SyncRun(ctx, args[0])
			if sh.format != formatTable {
				record, err := a.Record(args[0])
				if err != nil {
					return err
				}
				return sh.printJSON(record)
			}
			receipt, err := a.Receipt(args[0])
			if err == nil {
				_, err = sh.out.WriteString(receipt.Markdown())
			}
			return err
		}),
	}
}

type runRow struct {
	Run       string         `json:"run"`
	Started   time.Time      `json:"started"`
	Action    string         `json:"action"`
	Source    string         `json:"source"`
	State     string         `json:"state"`
	Matched   int            `json:"matched"`
	Moved     int            `json:"moved"`
	Stayed    int            `json:"stayed"`
	Doubts    int            `json:"in_doubt_count"`
	Operator  string         `json:"operator"`
	Broker    journal.Broker `json:"broker"`
	Note      string         `json:"note,omitempty"`
	SplitFrom string         `json:"split_from,omitempty"`
}

func (sh *shell) listRuns(history []journal.Summary) error {
	rows := make([]runRow, len(history))
	for i, s := range history {
		rows[i] = runRow{s.Run, s.Started, s.Action, s.Source, present.State(s), s.End.Matched, s.End.Moved, s.End.Stayed, s.End.InDoubt, s.Operator, s.Broker, s.Note, s.SplitFrom}
	}
	if len(rows) == 0 {
		sh.tell("no runs yet")
	}
	// On a machine that works alone, every run is by the same operator.
	columns := "RUN,STARTED,ACTION,SOURCE,STATE,MOVED,STAYED,IN DOUBT"
	withOperator := slices.ContainsFunc(history, func(s journal.Summary) bool { return s.FromRecord })
	if withOperator {
		columns += ",BY"
	}
	withNote := slices.ContainsFunc(rows, func(r runRow) bool { return r.Note != "" })
	if withNote {
		columns += ",NOTE"
	}
	// A narrow terminal can do without a count only if it is 0 in every row.
	var optional []string
	if !slices.ContainsFunc(rows, func(r runRow) bool { return r.Doubts > 0 }) {
		optional = append(optional, "IN DOUBT")
	}
	if !slices.ContainsFunc(rows, func(r runRow) bool { return r.Stayed > 0 }) {
		optional = append(optional, "STAYED")
	}
	return printList(sh.console, rows, columns, func(r runRow) []string {
		cells := []string{r.Run, clock(r.Started), r.Action, r.Source, r.State, text.Number(r.Moved), text.Number(r.Stayed), text.Number(r.Doubts)}
		if withOperator {
			cells = append(cells, r.Operator)
		}
		if withNote {
			cells = append(cells, r.Note)
		}
		return cells
	}, optional...)
}
