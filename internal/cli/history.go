package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
)

func newHistory(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "history [RUN]",
		Short:   "List this machine's runs, or print one's receipt in Markdown",
		GroupID: runs,
		Example: `  acemq-tui history
  acemq-tui history 7f3a >> incident.md`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(_ context.Context, a *app.App, args []string) error {
			if len(args) == 0 {
				return sh.listRuns(a.History())
			}
			record, err := a.Record(args[0])
			switch {
			case err != nil:
				return err
			case sh.format != formatTable:
				return sh.printJSON(record)
			}
			_, err = sh.out.WriteString(record.Receipt())
			return err
		}),
	}
}

type runRow struct {
	Run      string         `json:"run"`
	Started  time.Time      `json:"started"`
	Action   string         `json:"action"`
	Source   string         `json:"source"`
	State    string         `json:"state"`
	Matched  int            `json:"matched"`
	Moved    int            `json:"moved"`
	Stayed   int            `json:"stayed"`
	Doubts   int            `json:"in_doubt_count"`
	Operator string         `json:"operator"`
	Broker   journal.Broker `json:"broker"`
}

func (sh *shell) listRuns(history []journal.Summary) error {
	rows := make([]runRow, len(history))
	for i, s := range history {
		rows[i] = runRow{s.Run, s.Started, s.Action, s.Source, app.State(s), s.End.Matched, s.End.Moved, s.End.Stayed, s.End.InDoubt, s.Operator, s.Broker}
	}
	if len(rows) == 0 {
		sh.tell("no runs yet")
	}
	return printList(sh.console, rows, "RUN,STARTED,ACTION,SOURCE,STATE,MOVED,STAYED,IN DOUBT", func(r runRow) []string {
		return []string{r.Run, clock(r.Started), r.Action, r.Source, r.State, text.Number(r.Moved), text.Number(r.Stayed), text.Number(r.Doubts)}
	})
}

func newResume(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	cmd := &cobra.Command{
		Use:     "resume [RUN]",
		Short:   "Finish a run that stopped: by default the newest on this broker",
		GroupID: runs,
		Long: `Finish a run that stopped. What was confirmed is settled without being sent again,
and every message that may have arrived twice is listed.

The run has had its consent, so resume asks only on a terminal.`,
		Example: `  acemq-tui resume
  acemq-tui resume 7f3a --rate 50`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			return c.resume(ctx, a, append(args, "")[0])
		}),
	}
	addPaceFlags(cmd, &c.Pace)
	c.addConsentFlags(cmd)
	return cmd
}

func (c *change) resume(ctx context.Context, a *app.App, id string) error {
	record, err := a.Unfinished(ctx, id)
	if errors.Is(err, app.ErrNothingToResume) {
		c.tell("%v", err)
		if record != nil {
			return c.printResult(record.Result)
		}
		return c.printNoRun(app.Result{})
	} else if err != nil {
		return err
	}
	if challenge := a.Challenge(record.Request); c.yes || !interactive() {
		err = c.challenge(ctx, challenge)
	} else {
		c.tell("Run %s, started %s, has moved %s: %s", record.Run, clock(record.Started), text.Count(record.Moved, "message"), record.Command)
		err = c.agree(ctx, fmt.Sprintf("Go on with this %s of %s?", record.Action, record.Source), challenge)
	}
	if err != nil {
		return err
	}
	run, err := a.Resume(ctx, app.Resumption{Run: record.Run, Pace: c.Pace, Force: c.Force, Confirm: c.Confirm})
	if err != nil {
		return err
	}
	return c.follow(ctx, run)
}

// printNoRun gives a script the JSON of a run that had nothing to do.
func (sh *shell) printNoRun(r app.Result) error {
	if sh.format == formatTable {
		return nil
	}
	r.InDoubt, r.Finished = []journal.Ref{}, true
	return sh.printJSON(r)
}

func newUndo(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	cmd := &cobra.Command{
		Use:               "undo RUN",
		Short:             "Put back what a run discarded or parked",
		GroupID:           runs,
		Example:           "  acemq-tui undo 7f3a",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			req, err := a.Undo(ctx, args[0], c.Force)
			var undone *app.UndoneError
			switch {
			case errors.As(err, &undone) && (undone.By.End.Finished || c.dryRun):
				c.tell("%v", err)
				return c.printNoRun(app.Result{Run: undone.By.Run, Action: app.Undo})
			case errors.As(err, &undone):
				return c.resume(ctx, a, undone.By.Run)
			case err != nil:
				return err
			}
			req.Confirm, req.Pace = c.Confirm, c.Pace
			c.Request = req
			return c.run(ctx, a)
		}),
	}
	addRateFlag(cmd, &c.Pace)
	flags(cmd).BoolVar(&c.dryRun, "dry-run", false, "show the plan and change nothing")
	c.addConsentFlags(cmd)
	return cmd
}
