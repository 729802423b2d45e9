package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/replay"
)

// run carries out a request to move messages. A plan takes a look at the source, which has its price, so whatever
// would refuse the plan comes first. With --yes no plan is made.
func (c *change) run(ctx context.Context, a *app.App) (err error) {
	if err := a.Check(c.Request); err != nil {
		return err
	}
	c.dryRun = c.dryRun || c.savePlan != ""
	if err := c.checkWritable(a, c.Request); err != nil {
		return err
	}
	switch {
	case c.dryRun:
		return c.preview(ctx, a)
	case c.yes && !c.plansAnyway(a):
		_, err := c.carryOut(ctx, a.Unplanned(c.Request))
		return err
	case !c.yes && !c.interactive():
		return errNobodyToAsk
	}
	plan, err := c.plan(ctx, a)
	if err != nil {
		return err
	}
	if gap := plan.Gap(); c.Source.Catch > 0 && plan.Matched == 0 && gap != nil {
		result := app.Result{Action: c.Action, Source: plan.Source, Coverage: plan.Coverage, Error: remedy.Of(gap)}
		result.InDoubt, result.Targets, result.Reasons = []journal.Ref{}, []replay.Line{}, []replay.Line{}
		return errors.Join(gap, plan.Close(), c.printIfJSON(result))
	}
	c.tellOfUnmetIDs(plan.Misses)
	_, err = c.carryOut(ctx, c.folded(plan))
	return errors.Join(err, plan.Close())
}

// plansAnyway is true of a catch, so that its journal knows the message by its id. One that a production profile is
// going to refuse is not planned, since that would hold up the consumers for nothing.
func (c *change) plansAnyway(a *app.App) bool {
	want := a.Challenge(c.Request)
	return c.Source.Catch > 0 && (want == "" || want == c.Confirm || c.Confirm == "" && c.interactive())
}

// plan shows on a terminal how far a transform has come.
func (c *change) plan(ctx context.Context, a *app.App) (*app.Plan, error) {
	req := c.Request
	if req.Edits.Transform == "" || !isTerminal(c.process.Stderr) {
		return a.Plan(ctx, req)
	}
	req.Transforms = new(plan.Meter)
	planning, done := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		defer c.setStatus("")
		for range wait.Poll(planning, 100*time.Millisecond, wait.Forever) {
			c.setStatus(present.Transforming(req.Transforms))
		}
	})
	defer showing.Wait()
	defer done()
	return a.Plan(ctx, req)
}

// checkWritable refuses a change on a read-only profile before it is planned.
func (c *change) checkWritable(a *app.App, req app.Request) error {
	if c.dryRun {
		return nil
	}
	return a.Writable(req)
}

// preview gives the messages back before it prints, since the reader of its output may be slow.
func (c *change) preview(ctx context.Context, a *app.App) error {
	p, err := c.plan(ctx, a)
	if err != nil {
		return err
	}
	closeErr := p.Close()
	c.tellOfUnmetIDs(p.Misses)
	if c.savePlan != "" {
		if err := p.Save(c.savePlan); err != nil {
			return err
		}
	}
	_, gap := c.carryOut(ctx, c.folded(p))
	if c.savePlan != "" {
		c.tell("To run this plan: %s", remedy.Command("apply", c.savePlan).In(a.NamedVhost()))
	}
	return cmp.Or(closeErr, gap, c.printIfJSON(struct {
		dryRunJSON
		plan.Summary
	}{newDryRunJSON(p.Staying), p.Summary}))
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

// folded returns the plan with one line for the headers that a framework has added to a failed message, of which
// there can be a dozen.
func (c *change) folded(p *app.Plan) *app.Plan {
	const fewest = 3
	var removals, others []replay.Line
	for _, line := range p.Rewrites {
		if convention.RemovesOneHeader(line.Text) {
			removals = append(removals, line)
		} else {
			others = append(others, line)
		}
	}
	if c.verbose || len(removals) < fewest {
		return p
	}
	removals[0].Text += fmt.Sprintf(" and %d other headers of the failure (--verbose lists them)", len(removals)-1)
	folded := *p
	folded.Rewrites = slices.Concat(removals[:1], others)
	return &folded
}
