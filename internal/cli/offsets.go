package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/problem"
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
		Short: "List consumers' stored offsets, or set one",
		Example: `  acemq-tui stream offsets events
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
	flags(cmd).Var(name{&set}, "set", "store an offset, as `CONSUMER=OFFSET`")
	c.addConsentFlags(cmd)
	return cmd
}

func (c *change) setOffset(ctx context.Context, a *app.App, assignment string) error {
	i := strings.LastIndexByte(assignment, '=')
	offset, err := strconv.ParseInt(assignment[i+1:], 10, 64)
	if i < 1 || err != nil {
		return app.Usage(fmt.Errorf("--set %q: write it as CONSUMER=OFFSET", assignment))
	}
	consumer, stream := assignment[:i], c.Source.Name
	c.Action = "set an offset in"
	switch err = a.Writable(c.Request); {
	case err != nil:
	case c.yes:
		err = c.challenge(ctx, a.Challenge(c.Request))
	case interactive():
		err = c.agree(ctx, fmt.Sprintf("Store offset %d for %s in %s?", offset, consumer, stream), a.Challenge(c.Request))
	default:
		err = problem.Refuse(errors.New("this makes a consumer skip or repeat messages, and there is no terminal to ask on: pass --yes"))
	}
	if err == nil {
		err = a.SetOffset(ctx, c.Request, consumer, offset)
	}
	if err != nil {
		return err
	}
	if c.format != formatTable {
		return c.printJSON(struct {
			Stream   string `json:"stream"`
			Consumer string `json:"consumer"`
			Offset   int64  `json:"offset"`
		}{stream, consumer, offset})
	}
	c.tell("stored offset %d for %s in %s, and read it back", offset, consumer, stream)
	return nil
}
