package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
)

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
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			return c.resume(ctx, a, strings.Join(args, ""))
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
