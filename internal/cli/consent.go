package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// change is a command that changes something, with the flags that all such commands have.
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
	flags(cmd).Var(name(&c.savePlan), "save-plan", "a dry run that saves its plan to `FILE`, for apply")
	flags(cmd).BoolVar(&c.verbose, "verbose", false, "list each routine rewrite in the plan")
	c.addConsentFlags(cmd)
}

func (c *change) addDryRunFlag(cmd *cobra.Command) {
	flags(cmd).BoolVar(&c.dryRun, "dry-run", false, "show the plan and change nothing")
}

func (c *change) addConsentFlags(cmd *cobra.Command) {
	f := flags(cmd)
	f.BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	f.BoolVar(&c.Force, "force", false, "accept most hazards; --allow accepts one by name, which some need")
	f.StringVar(&c.Confirm, "confirm", "", "the `NAME` of the queue, or of the whole set, which a production profile asks for")
	f.Var(note(&c.Note), "note", "say why, in `TEXT` that the receipt and the team's record keep")
}

// carryOut is the flow of every change: it shows the proposal, gets consent, applies the change and says what was done.
// A dry run ends after the first. What is printed in JSON is left to the caller.
func (c *change) carryOut(ctx context.Context, ch app.Change) (app.Outcome, error) {
	p := ch.Proposal()
	if c.dryRun {
		for i, section := range p.Sections {
			if section.IsGap { // The command ends with the gap and its advice, so the plan only lists the queues.
				p.Sections[i].Said, p.Sections[i].Counted = nil, present.WithoutAdvice(section.Counted)
			}
		}
		c.printProposal(c.report(), p)
		c.tell("Nothing was changed.")
		return app.Outcome{}, p.Gap
	}
	consent, err := c.consent(ctx, p)
	if err != nil {
		return app.Outcome{}, err
	}
	outcome, err := ch.Apply(ctx, consent)
	if outcome.Going != nil {
		return outcome, c.follow(ctx, outcome.Going)
	}
	for _, step := range outcome.Done {
		done := remedy.Say("%s. Run %s.", step.What, step.Run)
		if !step.Undo.IsZero() {
			done = remedy.Say("%s To take it back: %s", done, step.Undo)
		}
		fmt.Fprintln(c.report(), c.word(done))
	}
	if err != nil && outcome.Done != nil {
		return outcome, problem.Partial(err)
	}
	return outcome, err
}

// report is where a change is described in words. With JSON it is nowhere.
func (c *change) report() io.Writer {
	if c.format == formatTable {
		return c.out
	}
	return io.Discard
}

// consent returns the operator's yes, or why there is none.
func (c *change) consent(ctx context.Context, p app.Proposal) (_ app.Consent, err error) {
	asks := c.interactive() && !c.yes
	switch {
	case p.ReadOnly != nil || p.Obstacle != nil:
		return app.Consent{}, cmp.Or(p.ReadOnly, p.Obstacle)
	case asks:
		c.printProposal(c.err, p)
	case p.Agreed:
	case !c.yes && p.Idle == "":
		return app.Consent{}, errNobodyToAsk
	default:
		c.printUnasked(p)
	}
	switch {
	case p.Idle != "":
		return app.Consent{Confirm: p.Challenge, Note: c.Note}, nil
	case asks:
		err = c.agree(ctx, p.Question, p.Challenge)
	default:
		err = c.challenge(ctx, p.Challenge)
	}
	return app.Consent{Confirm: c.Confirm, Note: c.Note}, err
}

var errNobodyToAsk = problem.Refusef("this changes the broker, and there is no terminal to ask on: see the plan with --dry-run, then pass --yes")

// agree asks for a y, or on a production profile for the name.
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

// challenge has the name typed, if one is needed and can be. The change checks the answer.
func (c *change) challenge(ctx context.Context, want string) (err error) {
	if want != "" && c.Confirm == "" && c.interactive() {
		c.Confirm, err = c.ask(ctx, fmt.Sprintf("This is a production profile. Type %s to go ahead: ", want))
	}
	return err
}
