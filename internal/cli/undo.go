package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/replay"
)

func newUndo(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	cmd := &cobra.Command{
		Use:               "undo RUN",
		Short:             "Put back what a run discarded or parked, or the offsets that it replaced",
		GroupID:           runs,
		Example:           "  acemq-tui undo 7f3a",
		Args:              arguments(1, 1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			a.SyncHistory(ctx)
			if record, err := a.Record(args[0]); err == nil && record.Action == plan.Offsets {
				return c.undoOffsets(ctx, a, record)
			}
			req, err := a.Undo(ctx, args[0], c.Allowed())
			var undone *run.UndoneError
			switch {
			case errors.As(err, &undone) && (undone.By.End.Finished && !undone.By.End.Abandoned || c.dryRun):
				c.tell("%v", err)
				return c.printNoRun(app.Result{Run: undone.By.Run, Action: app.Undo})
			case errors.As(err, &undone):
				return c.resume(ctx, a, undone.By.Run, replay.Lifted{})
			case err != nil:
				return err
			}
			req.Confirm, req.Pace, req.Note = c.Confirm, c.Pace, c.Note
			c.Request = req
			return c.run(ctx, a)
		}),
	}
	addRateFlag(cmd, &c.Pace)
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	return allowVhosts(cmd)
}
