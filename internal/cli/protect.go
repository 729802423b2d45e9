package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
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

// protection is the JSON of one queue.
type protection struct {
	protect.Plan
	Vhost string `json:"vhost"`
	// Protected means that the queue has no delivery limit now. Run is set if this command lifted it.
	Protected bool   `json:"protected"`
	Run       string `json:"run,omitempty"`
	Error     string `json:"error,omitempty"`

	app   *app.App
	label string
	err   error
}

func (p *protection) fail(err error) {
	if err != nil {
		p.err, p.Error = err, err.Error()
	}
}

// protect goes on past a queue that it cannot protect, and then reports it.
func (c *change) protect(ctx context.Context, a *app.App, scope app.Scope) error {
	if !c.dryRun {
		if err := a.Writable(app.Protection(scope.String())); err != nil {
			return err
		}
	}
	places, err := a.Places(ctx, scope)
	if !hasResult(err) {
		return err
	}
	all := make([]*protection, len(places))
	var due []*protection
	for i, place := range places {
		all[i] = c.planProtection(ctx, a, place, scope)
		if all[i].err == nil && all[i].Policy != nil {
			due = append(due, all[i])
		}
	}
	if !c.dryRun && len(due) > 0 {
		c.setPolicies(ctx, a, scope, due)
	}
	return c.reportProtections(all, err)
}

// report is where the account of a protection goes.
func (c *change) report() io.Writer {
	if c.format == formatTable {
		return c.out
	}
	return io.Discard
}

func (c *change) planProtection(ctx context.Context, a *app.App, place source.Place, scope app.Scope) *protection {
	p := &protection{Vhost: place.Vhost, label: place.Label(scope.SpansVhosts())}
	var err error
	if p.app, err = a.In(place.Vhost); err == nil {
		p.Plan, err = p.app.PlanProtection(ctx, place.Queue)
	}
	p.Queue = place.Queue
	switch {
	case err != nil:
		p.fail(err)
	case p.Policy == nil:
		p.Protected = true
		fmt.Fprintf(c.report(), "%s has no delivery limit: there is nothing to do.\n", text.Line(p.label))
	case c.dryRun || c.yes:
		printProtection(c.report(), p)
	}
	return p
}

func (c *change) setPolicies(ctx context.Context, a *app.App, scope app.Scope, due []*protection) {
	if err := c.consentToProtect(ctx, a, scope, due); err != nil {
		for _, p := range due {
			p.fail(err)
		}
		return
	}
	c.tell("Waiting for the broker to show that no limit is applied, which takes a few seconds.")
	var setting errgroup.Group
	setting.SetLimit(app.ProtectedAtOnce)
	for _, p := range due {
		// The word for the whole set confirms each queue in it, and so does a list of their names.
		confirm := ""
		if c.Confirm == scope.Word() || c.Confirm == p.Queue || slices.Contains(strings.Split(c.Confirm, ","), p.Queue) {
			confirm = p.Queue
		}
		setting.Go(func() (err error) {
			p.Run, err = p.app.Protect(ctx, p.Plan, confirm)
			p.Protected = err == nil
			p.fail(err)
			return nil
		})
	}
	_ = setting.Wait() // Each queue has its own error.
	for _, p := range due {
		if p.Protected {
			fmt.Fprintf(c.report(), "Protected %s: the broker shows no delivery limit now. Run %s.\n", text.Line(p.label), p.Run)
		}
	}
}

// consentToProtect asks once for all the policies.
func (c *change) consentToProtect(ctx context.Context, a *app.App, scope app.Scope, due []*protection) (err error) {
	request := app.Request{Action: app.Protect, Source: app.Source{Many: &scope}}
	challenge := a.Challenge(request)
	_ = c.out.Flush() // A write error is the same at the final flush.
	switch {
	case c.yes:
		err = c.challenge(ctx, challenge)
	case c.interactive():
		for _, p := range due {
			printProtection(c.err, p)
		}
		question := "Set this policy?"
		if len(due) > 1 {
			question = fmt.Sprintf("Set these %s policies?", text.Number(len(due)))
		}
		err = c.agree(ctx, question, challenge)
	default:
		err = problem.Refusef("protect changes a policy, and there is no terminal to ask on: see the plan with --dry-run, then pass --yes")
	}
	if err == nil && challenge != "" && c.Confirm == "" {
		return app.Unconfirmed(challenge)
	}
	return err
}

func (c *change) reportProtections(all []*protection, gaps error) error {
	failures := []error{gaps}
	for _, p := range all {
		if !slices.Contains(failures, p.err) {
			failures = append(failures, p.err)
		}
	}
	if c.format != formatTable {
		failures = append(failures, c.printJSON(struct {
			DryRun bool          `json:"dry_run"`
			Queues []*protection `json:"queues"`
		}{c.dryRun, all}))
	}
	if c.dryRun {
		c.tell("Nothing was changed.")
	}
	err := errors.Join(failures...)
	if err != nil && slices.ContainsFunc(all, func(p *protection) bool { return p.Run != "" && p.Protected }) {
		return problem.Partial(err)
	}
	return err
}

func printProtection(w io.Writer, p *protection) {
	fmt.Fprintf(w, "Plan: %s\n", p.Aim(text.Line(p.label)))
	fmt.Fprintf(w, "Policy %s, priority %d, pattern %s\n  %s\n",
		text.Line(p.Policy.Name), p.Policy.Priority, text.Line(p.Policy.Pattern), text.Line(p.Policy.DefinitionText()))
	printNotes(w, p.Notes)
}
