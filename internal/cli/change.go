package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
)

func newReplay(sh *shell) *cobra.Command {
	return sh.replaying(app.Source{}, &cobra.Command{
		Use:        "replay SOURCE...",
		SuggestFor: []string{"retry", "requeue", "move"},
		Short:      "Send messages back to the queue where each failed, or to a target",
		GroupID:    changing,
		Long: `Send messages back to the queue where each failed, and to no other.

A message leaves its queue only once the broker has confirmed the copy. On a terminal
the plan is shown first; elsewhere pass --yes.`,
		Example: `  acemq-tui replay orders.dlq --all --dry-run
  acemq-tui replay --all-dlqs --cause 3f9a1c07be --canary 10 --rate 200
  acemq-tui replay orders.dlq --where 'error contains "timed out"' --canary 10 --rate 200
  acemq-tui replay orders.dlq --where 'body.currency == "EURO"' --set currency=EUR --yes`,
	})
}

// replaying completes a command that replays.
func (sh *shell) replaying(source app.Source, cmd *cobra.Command) *cobra.Command {
	c := sh.newChange(cmd, app.Replay)
	c.Source = source
	sh.addSelectFlags(cmd, &c.Select, &c.Source)
	addOrderingFlags(cmd, &c.Request)
	sh.addTargetFlags(cmd, &c.Target)
	addEditFlags(cmd, &c.Request)
	addPaceFlags(cmd, &c.Pace)
	sh.addVerifyFlag(cmd)
	c.addFlags(cmd)
	if !source.Stream {
		addRotateFlag(cmd, &c.Rotate)
		flags(cmd).BoolVar(&c.Shared, "shared", false, "drain the queue together with other hosts; the order is not kept")
	}
	sh.takesSource(cmd, &c.Source, &c.Force)
	return cmd
}

func newPark(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "park QUEUE...",
		Short:   "Move messages, as they are, to a parking queue",
		GroupID: changing,
		Example: `  acemq-tui park orders.dlq --where 'replays >= 3'     # to orders.parked
  acemq-tui park orders.dlq --id A-1042 --to-queue later
  acemq-tui park billing --id A-1042 --catch 10s --allow live-queue`,
	}
	c := sh.removing(cmd, app.Park)
	sh.addToQueueFlag(cmd, &c.Target, "park in `QUEUE`, which must exist (default: the convention's, created if need be)")
	return cmd
}

func newDiscard(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "discard QUEUE...",
		SuggestFor: []string{"delete", "purge", "drop"},
		Short:      "Delete messages, keeping a copy for undo",
		GroupID:    changing,
		Example:    `  acemq-tui discard orders.dlq --where 'body.test == true'`,
	}
	sh.removing(cmd, app.Discard)
	return cmd
}

func (sh *shell) removing(cmd *cobra.Command, action app.Action) *change {
	c := sh.newChange(cmd, action)
	sh.takesQueues(cmd, &c.Source, &c.Force)
	sh.addSelectFlags(cmd, &c.Select, &c.Source)
	addRateFlag(cmd, &c.Pace)
	c.addFlags(cmd)
	addRotateFlag(cmd, &c.Rotate)
	addCatchFlag(cmd, &c.Source)
	return c
}

func newImport(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import FILE --to-queue QUEUE",
		Short:   "Put an archive's messages into a queue as they were",
		GroupID: changing,
		Example: `  acemq-tui import incident.jsonl --to-queue orders.dlq
  acemq-tui import --run 7f3a --to-queue orders.dlq
  acemq-tui export orders.dlq --masked --out - | acemq-tui import - --to-queue billing --profile local --yes`,
	}
	c := sh.newChange(cmd, app.Import)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if c.Source.Run != "" {
			return arguments(0, 0)(cmd, args)
		}
		if err := arguments(1, 1)(cmd, args); err != nil {
			return err
		}
		return name(&c.Source.File).Set(args[0])
	}
	sh.addRunFlag(cmd, &c.Source)
	sh.takesPipedArchive(cmd, &c.Source)
	sh.addToQueueFlag(cmd, &c.Target, "the `QUEUE` to put them into")
	sh.addToProfileFlag(cmd, &c.Target)
	sh.addSelectFlags(cmd, &c.Select, &c.Source)
	addPaceFlags(cmd, &c.Pace)
	c.addFlags(cmd)
	return cmd
}

func newApply(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:     "apply PLAN",
		Short:   "Run exactly what a dry run saved",
		GroupID: changing,
		Long:    "Run exactly what a dry run saved. Later arrivals are left alone, and messages that are gone are reported.",
		Example: `  acemq-tui replay orders.dlq --all --dry-run --save-plan plan.json
  acemq-tui apply plan.json --yes`,
		Args: arguments(1, 1),
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			req, err := a.LoadPlan(ctx, args[0], c.Allowed())
			if err != nil {
				return err
			}
			req.Confirm, req.Note = c.Confirm, cmp.Or(c.Note, req.Note)
			req.Pace = req.Pace.With(c.Pace).Without(liftedPace(cmd, c.Pace))
			c.Request = req
			return c.run(ctx, a)
		}),
	}
	addPaceFlags(cmd, &c.Pace)
	sh.addVerifyFlag(cmd)
	c.addFlags(cmd)
	return allowVhosts(cmd)
}
