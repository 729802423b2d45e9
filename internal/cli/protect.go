package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
)

func newProtect(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var scope app.Scope
	cmd := &cobra.Command{
		Use:     "protect QUEUE...",
		Short:   "Lift a quorum queue's delivery limit, so that no look can drop a message",
		GroupID: changing,
		Long: `Lift a quorum queue's delivery limit, so that no look can drop a message.

A look at a quorum queue, with any tool, can spend one delivery of each message, and
RabbitMQ 4 drops a message after 20. This sets a policy for the queue alone that lifts the
limit and repeats the rest of the policy in force, and waits until the queue applies it.
Run it again when doctor says that a protection is undone or out of date. It needs the
policymaker tag.`,
		Example: `  acemq-tui protect orders.dlq --dry-run
  acemq-tui protect orders.dlq orders.parked --yes
  acemq-tui protect --all-dlqs`,
		Args: func(_ *cobra.Command, args []string) error {
			scope.Names = args
			if len(args) == 0 && !scope.DeadLetters || slices.Contains(args, "") {
				return errors.New("name the queue; acemq-tui doctor finds those with a delivery limit")
			}
			return nil
		},
		ValidArgsFunction: sh.completeQueues,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			scope.Vhosts, scope.AllVhosts, scope.Force = sh.vhosts.Vhosts, sh.vhosts.AllVhosts, c.Force
			return c.protect(ctx, a, scope)
		}),
	}
	flags(cmd).BoolVar(&scope.DeadLetters, "all-dlqs", false, "every dead-letter queue; parking queues need naming")
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	flags(cmd).Lookup("force").Usage = "let a glob take in a work queue that has consumers" // No other guard here can be overridden.
	return allowVhosts(cmd)
}

// protect goes on past a queue that it cannot protect, and then reports it.
func (c *change) protect(ctx context.Context, a *app.App, scope app.Scope) error {
	if err := c.checkWritable(a, app.Request{Action: app.Protect, Source: app.Source{Many: &scope}}); err != nil {
		return err
	}
	places, unlisted := a.Places(ctx, scope)
	if !hasResult(unlisted) {
		return unlisted
	}
	protection := a.PlanProtection(ctx, places, &scope)
	_, err := c.carryOut(ctx, protection)
	if unconsented := protection.Due(); len(unconsented) > 0 && !c.dryRun {
		for _, q := range unconsented {
			q.Fail(err)
		}
		err = protection.Failures()
	}
	if c.format == formatTable {
		return errors.Join(unlisted, err)
	}
	return errors.Join(unlisted, err, printWithList(c.console, struct {
		DryRun bool                   `json:"dry_run"`
		Queues []*app.QueueProtection `json:"queues"`
	}{c.dryRun, protection.Queues}, protection.Queues))
}
