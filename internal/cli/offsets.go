package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

type offsetRow struct {
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	Offset   int64  `json:"offset"`
	Lag      int64  `json:"lag"`
	// Live is nil if the broker would not say.
	Live *bool `json:"live"`
}

const offsetColumns = "CONSUMER,STREAM,OFFSET,LAG (AT MOST),CONNECTED"

func (r offsetRow) cells() []string {
	connected := "no"
	switch {
	case r.Live == nil:
		connected = "unknown"
	case *r.Live:
		connected = "yes"
	}
	return []string{r.Consumer, r.Stream, fmt.Sprint(r.Offset), text.Number(r.Lag), connected}
}

func storedOffsets(ctx context.Context, a *app.App, name string) ([]offsetRow, error) {
	offsets, err := a.Streams.Offsets(ctx, name)
	rows := make([]offsetRow, len(offsets))
	for i, o := range offsets {
		rows[i] = offsetRow{Stream: o.Stream, Consumer: o.Consumer, Offset: o.Offset, Lag: o.Lag}
		if !o.LiveUnknown {
			rows[i].Live = &o.Live
		}
	}
	return rows, err
}

func newStreamOffsets(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var set string
	cmd := &cobra.Command{
		Use:   "offsets STREAM",
		Short: "List consumers' stored offsets, or rewind a consumer",
		Long: `List consumers' stored offsets, or rewind a consumer.

With --set, WHEN is first, next, a time or an age, and the consumer then starts with the
first message from there on, in every partition of a super stream. An offset is stored as
it is. Stop the consumer first. The change is in history, and undo takes it back.`,
		Example: `  acemq-tui stream offsets events
  acemq-tui stream offsets events --set billing=10:02 --dry-run
  acemq-tui stream offsets events --set billing=1200     # billing goes on at 1201`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			if set != "" {
				return c.setOffset(ctx, a, set)
			}
			offsets, err := storedOffsets(ctx, a, c.Source.Name)
			if err != nil {
				return err
			}
			if len(offsets) == 0 {
				sh.tell("no consumer has stored an offset in %s", c.Source.Name)
			}
			return printList(sh.console, offsets, offsetColumns, offsetRow.cells)
		}),
	}
	sh.takesName(cmd, &c.Source)
	flags(cmd).Var(name{&set}, "set", "move a consumer, as `CONSUMER=WHEN`")
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	return cmd
}

func (c *change) setOffset(ctx context.Context, a *app.App, assignment string) error {
	consumer, when, err := rewind.ParseAssignment(assignment, time.Now())
	if err != nil {
		return app.Usage(fmt.Errorf("--set %q: %w", assignment, err))
	}
	if err := a.Writable(app.Rewinding(c.Source.Name)); err != nil && !c.dryRun {
		return err
	}
	p, err := rewind.Prepare(ctx, a.Streams, c.Source.Name, consumer, when, a.Allowing(c.Allowed()))
	if err != nil {
		return err
	}
	return c.moveConsumer(ctx, a, p)
}

func (c *change) undoOffsets(ctx context.Context, a *app.App, record *app.Record) error {
	p, err := a.PlanOffsetsUndo(ctx, record, c.Allowed())
	if undone, ok := errors.AsType[*run.UndoneError](err); ok {
		c.tell("%v", err)
		return c.printNoRun(app.Result{Run: undone.By.Run, Action: app.Undo})
	}
	if err != nil {
		return err
	}
	return c.moveConsumer(ctx, a, p)
}

// offsetsJSON has Offset for a plain stream, and null for a super stream.
type offsetsJSON struct {
	DryRun bool   `json:"dry_run"`
	Run    string `json:"run"`
	Offset *int64 `json:"offset"`
	*rewind.Plan
}

func (c *change) moveConsumer(ctx context.Context, a *app.App, p *rewind.Plan) (err error) {
	result := offsetsJSON{DryRun: c.dryRun, Plan: p}
	if move := p.Moves[0]; move.Stream == p.Stream {
		result.Offset = &move.Offset
	}
	if c.format == formatTable && (c.dryRun || c.yes) {
		printOffsetsPlan(c.out, p)
	}
	if c.dryRun {
		c.tell("Nothing was changed.")
	} else {
		if err := c.consentToMove(ctx, a, p); err != nil {
			return err
		}
		if result.Run, err = a.SetOffsets(ctx, p, c.Confirm); err != nil {
			return err
		}
		done := fmt.Sprintf("%s, and read it back. Run %s", p.Done(), result.Run)
		if p.Undoable() {
			done += "; to take it back: " + c.wording.Remedy(remedy.Command("undo", result.Run).In(a.NamedVhost()))
		}
		c.tell("%s", done)
	}
	if c.format == formatTable {
		return nil
	}
	return c.printJSON(result)
}

func (c *change) consentToMove(ctx context.Context, a *app.App, p *rewind.Plan) error {
	req := app.Rewinding(p.Stream)
	switch err := a.Writable(req); {
	case err != nil:
		return err
	case p.Obstacle != "":
		return problem.Refuse(errors.New(p.Obstacle))
	case c.yes:
		return c.challenge(ctx, a.Challenge(req))
	case !c.interactive():
		return problem.Refusef("this makes a consumer skip or repeat messages, and there is no terminal to ask on: see the plan with --dry-run, then pass --yes")
	}
	printOffsetsPlan(c.err, p)
	return c.agree(ctx, "Store "+text.Count(len(p.Moves), "offset")+"?", a.Challenge(req))
}

func printOffsetsPlan(w io.Writer, p *rewind.Plan) {
	fmt.Fprintf(w, "Plan: move %s in %s; %s\n", text.Line(p.Consumer), text.Line(p.Stream), p.Outcome())
	t := newTable(w, "STREAM,OLD OFFSET,NEW OFFSET,READ AGAIN,SKIPPED")
	for _, move := range p.Moves {
		t.row(move.Stream, move.From(), fmt.Sprint(move.Offset), text.Number(move.ReadAgain), text.Number(move.Skipped))
	}
	_ = t.Flush() // A write error is the same at the final flush.
	printNotes(w, p.Notes)
	if p.Obstacle != "" {
		fmt.Fprintf(w, "Obstacle: %s\n", text.Line(p.Obstacle))
	}
}
