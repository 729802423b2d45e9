package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/protect"
	"github.com/acemq/acemq-tui/internal/text"
)

func newProtect(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	cmd := &cobra.Command{
		Use:     "protect QUEUE...",
		Short:   "Lift a quorum queue's delivery limit, so that no look can drop a message",
		GroupID: changing,
		Long: `Lift a quorum queue's delivery limit, so that no look can drop a message.

Every look at a quorum queue, with any tool, spends one delivery of each message, and
RabbitMQ 4 drops a message after 20. This sets a policy for the queue alone that lifts the
limit and repeats the rest of the policy in force. It needs the policymaker tag.`,
		Example: `  acemq-tui protect orders.dlq --dry-run
  acemq-tui protect orders.dlq orders.parked --yes`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "") {
				return errors.New("name the queue; acemq-tui doctor finds those with a delivery limit")
			}
			return nil
		},
		ValidArgsFunction: sh.completeQueues,
		RunE:              sh.with(c.protect),
	}
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	_ = cmd.Flags().MarkHidden("force") // No guard here can be overridden.
	return cmd
}

// protection is the JSON of one queue.
type protection struct {
	protect.Plan
	// Protected means that the queue has no delivery limit now. Run is set if this command lifted it.
	Protected bool   `json:"protected"`
	Run       string `json:"run,omitempty"`
	Error     string `json:"error,omitempty"`
}

// protect goes on past a queue that it cannot protect, and then reports it.
func (c *change) protect(ctx context.Context, a *app.App, queues []string) error {
	if !c.dryRun {
		if err := a.Writable(app.Protection(queues[0])); err != nil {
			return err
		}
	}
	var all []protection
	var failures []error
	for _, queue := range queues {
		if slices.ContainsFunc(all, func(p protection) bool { return p.Queue == queue }) {
			continue
		}
		p, err := c.protectOne(ctx, a, queue)
		if err != nil {
			p.Queue, p.Error = queue, err.Error()
			failures = append(failures, err)
		}
		all = append(all, p)
		if ctx.Err() != nil {
			break
		}
	}
	if c.format != formatTable {
		failures = append(failures, c.printJSON(struct {
			DryRun bool         `json:"dry_run"`
			Queues []protection `json:"queues"`
		}{c.dryRun, all}))
	}
	if c.dryRun {
		c.tell("Nothing was changed.")
	}
	err := errors.Join(failures...)
	if err != nil && slices.ContainsFunc(all, func(p protection) bool { return p.Run != "" && p.Protected }) {
		return problem.Partial(err)
	}
	return err
}

func (c *change) protectOne(ctx context.Context, a *app.App, queue string) (p protection, err error) {
	if p.Plan, err = a.PlanProtection(ctx, queue); err != nil {
		return p, err
	}
	report := io.Discard
	if c.format == formatTable {
		report = c.out
	}
	if p.Policy == nil {
		p.Protected = true
		fmt.Fprintf(report, "%s has no delivery limit: there is nothing to do.\n", text.Line(queue))
		return p, nil
	}
	if c.dryRun || c.yes {
		printProtection(report, p.Plan)
	}
	if c.dryRun {
		return p, nil
	}
	confirm, err := c.consentToProtect(ctx, a, p.Plan)
	if err != nil {
		return p, err
	}
	if p.Run, err = a.Protect(ctx, p.Plan, confirm); err != nil {
		return p, err
	}
	p.Protected = true
	fmt.Fprintf(report, "Protected %s: the broker shows no delivery limit now. Run %s.\n", text.Line(queue), p.Run)
	return p, c.out.Flush()
}

// consentToProtect returns the name that was typed for a protected profile, if any. With several
// queues, --confirm takes their names with commas between them.
func (c *change) consentToProtect(ctx context.Context, a *app.App, plan protect.Plan) (confirm string, err error) {
	one := change{shell: c.shell}
	if c.Confirm == plan.Queue || slices.Contains(strings.Split(c.Confirm, ","), plan.Queue) {
		one.Confirm = plan.Queue
	}
	challenge := a.Challenge(app.Protection(plan.Queue))
	switch {
	case c.yes:
		err = one.challenge(ctx, challenge)
	case interactive():
		printProtection(os.Stderr, plan)
		err = one.agree(ctx, "Set this policy?", challenge)
	default:
		err = problem.Refusef("protect changes a policy, and there is no terminal to ask on: see the plan with --dry-run, then pass --yes")
	}
	return one.Confirm, err
}

func printProtection(w io.Writer, p protect.Plan) {
	fmt.Fprintf(w, "Plan: lift the delivery limit of %d from %s\n", *p.Limit, text.Line(p.Queue))
	fmt.Fprintf(w, "Policy %s, priority %d, pattern %s\n  %s\n",
		text.Line(p.Policy.Name), p.Policy.Priority, text.Line(p.Policy.Pattern), text.Line(p.Policy.DefinitionText()))
	for _, note := range p.Notes {
		fmt.Fprintf(w, "Note: %s\n", text.Line(note))
	}
}
