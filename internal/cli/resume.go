package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/replay"
)

func newResume(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var abandon bool
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:     "resume [RUN]",
		Short:   "Finish a run that stopped: by default the newest on this broker",
		GroupID: runs,
		Long: `Finish a run that stopped. It leaves alone whatever has arrived since the run began,
and lists every message that may have arrived twice.

The run has had its consent, so resume asks only on a terminal. It keeps its pace, unless
you give another: 0 lifts its --canary, --rate or --max-target-depth.`,
		Example: `  acemq-tui resume
  acemq-tui resume 7f3a --rate 50
  acemq-tui resume 7f3a --abandon`,
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			id := strings.Join(args, "")
			if abandon {
				return c.abandon(ctx, a, id)
			}
			return c.resume(ctx, a, id, liftedPace(cmd, c.Pace))
		}),
	}
	flags(cmd).BoolVar(&abandon, "abandon", false, "close the run as it is, and move nothing")
	flags(cmd).BoolVar(&c.writeOff, "write-off", false, "take messages that have not come back to the queue to be gone")
	addPaceFlags(cmd, &c.Pace)
	sh.addVerifyFlag(cmd)
	flags(cmd).BoolVar(&c.dryRun, "dry-run", false, "say which run is meant and change nothing")
	c.addConsentFlags(cmd)
	return allowVhosts(cmd)
}

func (c *change) resume(ctx context.Context, a *app.App, id string, lifted replay.Lifted) error {
	record, err := a.Unfinished(ctx, id)
	if errors.Is(err, run.ErrNothingToResume) {
		return c.nothingToResume(record, err)
	}
	if err != nil {
		return err
	}
	_, err = c.carryOut(ctx, a.PlanResume(record, app.Resumption{Pace: c.Pace, Lifted: lifted, Force: c.Force, WriteOff: c.writeOff}))
	if c.dryRun {
		return c.printIfJSON(record.Result)
	}
	if errors.Is(err, run.ErrNothingToResume) { // Another command has finished it meanwhile.
		finished, _ := a.Record(record.Run) // Without it there is only no result to print.
		return c.nothingToResume(finished, err)
	}
	return c.offerUncertain(ctx, a, err)
}

// offerUncertain shows a plan for the messages that a resumed run could not tell from later arrivals,
// and asks. A --yes that was given before anyone had seen that plan is no answer to it.
func (c *change) offerUncertain(ctx context.Context, a *app.App, err error) error {
	ended, ok := errors.AsType[*run.Incomplete](err)
	if !ok || ended.Uncertain == 0 || !c.interactive() || c.yes || ctx.Err() != nil {
		return err
	}
	c.tell("%v", ended)
	again := &change{shell: c.shell, Request: ended.Request}
	if again.Select.Limit > 0 {
		again.Select.Limit -= ended.Moved
	}
	if planErr := again.run(ctx, a); planErr != nil {
		return problem.Partial(planErr)
	}
	return nil
}

func (c *change) abandon(ctx context.Context, a *app.App, id string) error {
	if id == "" {
		return problem.Usagef("name the run to abandon; acemq-tui history lists them")
	}
	a.SyncHistory(ctx)
	record, err := a.Record(journal.WholeOf(id))
	switch {
	case err != nil:
		return err
	case record.Finished:
		state := present.State(journal.Summary{End: journal.End{Finished: true, Abandoned: record.Abandoned}})
		return c.nothingToResume(record, fmt.Errorf("nothing to abandon: run %s is %s", record.Run, state))
	}
	abandonment := a.PlanAbandon(record, nil)
	switch _, err := c.carryOut(ctx, abandonment); {
	case err != nil:
		return err
	case c.dryRun:
		return c.printIfJSON(record.Result)
	}
	return c.printResult(abandonment.Result)
}

func (c *change) nothingToResume(record *app.Record, why error) error {
	c.tell("%v", why)
	if record == nil {
		return c.printNoRun(app.Result{})
	}
	return c.printResult(record.Result)
}

// printNoRun gives a script the JSON of a run that had nothing to do.
func (sh *shell) printNoRun(r app.Result) error {
	r.InDoubt, r.Finished = []journal.Ref{}, true
	return sh.printIfJSON(r)
}
