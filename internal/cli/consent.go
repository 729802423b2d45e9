package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// change is a request on its way through consent to a run.
type change struct {
	*shell
	app.Request
	dryRun, yes bool
	savePlan    string
	writeOff    bool
	verbose     bool
}

func (sh *shell) newChange(cmd *cobra.Command, action app.Action) *change {
	c := &change{shell: sh, Request: app.Request{Action: action}}
	cmd.RunE = sh.with(func(ctx context.Context, a *app.App, _ []string) error { return c.run(ctx, a) })
	return c
}

func (c *change) addFlags(cmd *cobra.Command) {
	c.addDryRunFlag(cmd)
	flags(cmd).Var(name{&c.savePlan}, "save-plan", "a dry run that saves its plan to `FILE`, for apply")
	flags(cmd).BoolVar(&c.verbose, "verbose", false, "list each routine rewrite in the plan")
	c.addConsentFlags(cmd)
}

func (c *change) addDryRunFlag(cmd *cobra.Command) {
	flags(cmd).BoolVar(&c.dryRun, "dry-run", false, "show the plan and change nothing")
}

func (c *change) addConsentFlags(cmd *cobra.Command) {
	f := flags(cmd)
	f.BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	f.BoolVar(&c.Force, "force", false, "accept every hazard but live-queue, spend-delivery and drop-spent; --allow accepts one")
	f.StringVar(&c.Confirm, "confirm", "", "the `NAME` of the queue, or of the whole set, which a protected profile asks for")
}

// run shows a plan, asks about one, or with --yes goes straight ahead.
func (c *change) run(ctx context.Context, a *app.App) (err error) {
	if err := a.Check(c.Request); err != nil {
		return err
	}
	preview := c.dryRun || c.savePlan != ""
	if !preview {
		if err := a.Writable(c.Request); err != nil {
			return err
		}
		if c.yes {
			return c.start(ctx, a)
		}
		if !c.interactive() {
			return problem.Refuse(fmt.Errorf("%s changes the broker, and there is no terminal to ask on: see the plan with --dry-run, then pass --yes", c.Action))
		}
	}
	plan, err := a.Plan(ctx, c.Request)
	if err != nil {
		return err
	}
	c.tellOfUnmetIDs(plan.Misses)
	if preview {
		return c.show(plan, plan.Close())
	}
	defer func() { err = errors.Join(err, plan.Close()) }()
	return c.propose(ctx, a, plan)
}

func (c *change) start(ctx context.Context, a *app.App) error {
	if err := c.challenge(ctx, a.Challenge(c.Request)); err != nil {
		return err
	}
	run, err := a.Start(ctx, c.Request)
	if err != nil {
		return err
	}
	return c.follow(ctx, run)
}

// show ends a dry run.
func (c *change) show(plan *app.Plan, closeErr error) (err error) {
	if c.savePlan != "" {
		if err := plan.Save(c.savePlan); err != nil {
			return err
		}
	}
	if c.format == formatTable {
		c.printPlan(c.out, plan)
	} else {
		err = c.printJSON(planJSON{newDryRunJSON(plan.Staying), plan.Summary})
	}
	if c.savePlan != "" {
		c.tell("Nothing was changed. To run this plan: %s", remedy.Command("apply", c.savePlan).In(c.opened.NamedVhost()))
	} else {
		c.tell("Nothing was changed.")
	}
	return cmp.Or(closeErr, plan.Gap(), err)
}

// dryRunJSON has the fields of a run's result, and stands beside a plan so that one script can read both.
type dryRunJSON struct {
	DryRun  bool       `json:"dry_run"`
	Run     string     `json:"run"`
	Moved   int        `json:"moved"`
	Stayed  int        `json:"stayed"`
	InDoubt []struct{} `json:"in_doubt"`
}

func newDryRunJSON(staying int) dryRunJSON {
	return dryRunJSON{DryRun: true, Stayed: staying, InDoubt: []struct{}{}}
}

// planJSON is what a dry run prints.
type planJSON struct {
	dryRunJSON
	plan.Summary
}

// propose asks about a plan, and runs it. One that would move nothing needs no consent; its run
// gives the reasons and the exit code.
func (c *change) propose(ctx context.Context, a *app.App, plan *app.Plan) error {
	c.printPlan(c.err, plan)
	req := plan.Request()
	challenge := a.Challenge(req)
	confirm := challenge
	if plan.Moving > 0 || plan.IsSample() {
		question := text.Capital(plan.Action) + " " + text.Count(plan.Moving, "message")
		if plan.IsSample() && plan.Capped {
			question += ", and all that match beyond the hold cap"
		}
		if err := c.agree(ctx, question+"?", challenge); err != nil {
			return err
		}
		confirm = c.Confirm
	}
	run, err := plan.Start(ctx, confirm)
	if err != nil {
		return err
	}
	return c.follow(ctx, run)
}

// agree asks for a y, or on a protected profile for the name.
func (c *change) agree(ctx context.Context, question, challenge string) error {
	if challenge != "" && c.Confirm == "" {
		return c.challenge(ctx, challenge)
	}
	answer, err := c.ask(ctx, question+" [y/N] ")
	answer = strings.ToLower(answer)
	if err == nil && answer != "y" && answer != "yes" {
		err = errors.New("cancelled: nothing was changed")
	}
	return err
}

// challenge has the name typed, if one is needed and can be. The run checks the answer.
func (c *change) challenge(ctx context.Context, want string) (err error) {
	if want != "" && c.Confirm == "" && c.interactive() {
		c.Confirm, err = c.ask(ctx, fmt.Sprintf("This profile is protected. Type %s to go ahead: ", want))
	}
	return err
}
