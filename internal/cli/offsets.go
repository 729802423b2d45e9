package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
)

type offsetRow struct {
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	Offset   int64  `json:"offset"`
	Lag      int64  `json:"lag"`
	// Live is nil if that is unknown.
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
		if live, known := o.Live.Get(); known {
			rows[i].Live = &live
		}
	}
	return rows, err
}

func newStreamOffsets(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var set string
	var client streams.Language
	cmd := &cobra.Command{
		Use:   "offsets STREAM",
		Short: "List consumers' stored offsets, or rewind a consumer",
		Long: `List consumers' stored offsets, or rewind a consumer.

With --set, WHEN is first, next, a time or an age, and the consumer then starts with the
first message from there on, in every partition of a super stream. An offset is stored as
it is. At the very start of a stream, clients differ, so --client is needed there. Stop the
consumer first. The change is in history, and undo takes it back.`,
		Example: `  acemq-tui stream offsets events
  acemq-tui stream offsets events --set billing=10:02 --dry-run
  acemq-tui stream offsets events --set billing=1200     # billing goes on at 1201`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			if set != "" {
				return c.setOffset(ctx, a, set, client)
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
	flags(cmd).Var(name(&set), "set", "move a consumer, as `CONSUMER=WHEN`")
	flags(cmd).Var(language(&client), "client", "the consumer's library, by `NAME`: "+streams.LanguageNames)
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	return cmd
}

func (c *change) setOffset(ctx context.Context, a *app.App, assignment string, client streams.Language) error {
	consumer, when, err := rewind.ParseAssignment(assignment, time.Now())
	if err != nil {
		return app.Usage(fmt.Errorf("--set %q: %w", assignment, err))
	}
	when.Client = client
	if err := c.checkWritable(a, app.Request{Action: plan.Offsets, Source: c.Source}); err != nil {
		return err
	}
	p, err := a.PlanRewind(ctx, c.Source.Name, consumer, when, c.Allowed())
	if err != nil {
		return err
	}
	return c.rewind(ctx, p)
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
	return c.rewind(ctx, p)
}

// offsetsJSON has Offset for a plain stream, and null for a super stream.
type offsetsJSON struct {
	DryRun bool   `json:"dry_run"`
	Run    string `json:"run"`
	Offset *int64 `json:"offset"`
	*rewind.Rewinding
}

func (c *change) rewind(ctx context.Context, r *app.Rewind) error {
	outcome, err := c.carryOut(ctx, r)
	if err != nil {
		return err
	}
	result := offsetsJSON{DryRun: c.dryRun, Rewinding: r.Rewinding}
	if move := r.Moves[0]; move.Stream == r.Stream {
		result.Offset = &move.Offset
	}
	if outcome.Done != nil {
		result.Run = outcome.Done[0].Run
	}
	return c.printIfJSON(result)
}
