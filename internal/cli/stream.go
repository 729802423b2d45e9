package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
)

func newStream(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stream",
		Short:   "List, read and replay streams, and manage their stored offsets",
		Example: "  acemq-tui stream read events --last 10",
		Args:    subcommandsOnly,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newStreamList(sh),
		newStreamInfo(sh),
		newStreamTimeline(sh),
		sh.peeking(app.Source{Stream: true}, &cobra.Command{
			Use:   "read STREAM",
			Short: "Print a range of a stream or a super stream; stores no offset",
			Example: `  acemq-tui stream read events --last 10
  acemq-tui stream read events --from 03:10 --to 03:25 --where 'body.tenant == 7'
  acemq-tui stream read events --from 5m --follow`,
		}),
		sh.replaying(app.Source{Stream: true}, &cobra.Command{
			Use:   "replay STREAM",
			Short: "Copy a range to each message's origin, or to a target; removes nothing",
			Example: `  acemq-tui stream replay dead-letters --from 2h
  acemq-tui stream replay events --from 137 --to 412 --to-queue billing`,
		}),
		newStreamOffsets(sh),
	)
	return cmd
}

// streamRow is a stream, or one partition of a super stream. An empty one has no offsets.
type streamRow struct {
	Name        string    `json:"name"`
	SuperStream string    `json:"super_stream,omitempty"`
	First       *int64    `json:"first_offset"`
	Last        *int64    `json:"last_offset"`
	FirstAt     time.Time `json:"first_at,omitzero"`
	LastAt      time.Time `json:"last_at,omitzero"`
	MaxAge      string    `json:"max_age,omitempty"`
	MaxBytes    int64     `json:"max_bytes,omitempty"`
}

const streamColumns = "STREAM,FIRST,LAST,FIRST WRITTEN,LAST WRITTEN,RETENTION,SUPER STREAM"

func (sh *shell) streamRows(infos ...streams.Info) (rows []streamRow) {
	told := map[string]bool{}
	for _, info := range infos {
		for _, notice := range info.Notices {
			if !told[notice] {
				told[notice] = true
				sh.notice(notice)
			}
		}
		for _, p := range info.Partitions {
			row := streamRow{Name: p.Name, FirstAt: p.FirstAt, LastAt: p.LastAt, MaxAge: p.MaxAge, MaxBytes: p.MaxBytes}
			if info.Super {
				row.SuperStream = info.Name
			}
			if !p.Empty {
				row.First, row.Last = &p.First, &p.Last
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (r streamRow) cells() []string {
	first, last := "empty", "-"
	if r.First != nil {
		first, last = fmt.Sprint(*r.First), fmt.Sprint(*r.Last)
	}
	retention := r.MaxAge
	if r.MaxBytes > 0 {
		retention = strings.TrimSpace(retention + " " + text.Number(r.MaxBytes) + " bytes")
	}
	return []string{r.Name, first, last, clock(r.FirstAt), clock(r.LastAt), orDash(retention), orDash(r.SuperStream)}
}

func newStreamList(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the streams, with their first and last offsets and retention",
		Example: "  acemq-tui stream list",
		Args:    arguments(0, 0),
		RunE:    sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.streamList(ctx, a) }),
	}
}

func (sh *shell) streamList(ctx context.Context, a *app.App) error {
	infos, listErr := a.Streams.List(ctx)
	rows := sh.streamRows(infos...)
	if listErr != nil && len(rows) == 0 {
		return listErr
	}
	if len(infos) == 0 {
		sh.tell("vhost %q has no streams", a.Settings.Vhost)
	}
	if err := printList(sh.console, rows, streamColumns, streamRow.cells); err != nil {
		return err
	}
	if listErr != nil {
		return problem.Partial(fmt.Errorf("the list is incomplete: %w", listErr))
	}
	return nil
}

func newStreamInfo(sh *shell) *cobra.Command {
	var source app.Source
	cmd := &cobra.Command{
		Use:     "info STREAM",
		Short:   "Show a stream's offsets, retention, partitions and consumers' lag",
		Example: "  acemq-tui stream info events",
		RunE:    sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.streamInfo(ctx, a, source.Name) }),
	}
	sh.takesName(cmd, &source)
	return cmd
}

func (sh *shell) streamInfo(ctx context.Context, a *app.App, name string) error {
	info, err := a.Streams.Info(ctx, name)
	if err != nil {
		return err
	}
	partitions := sh.streamRows(info)
	offsets, err := storedOffsets(ctx, a, name)
	if err != nil {
		sh.notice("the stored offsets are unknown: " + err.Error())
	}
	if sh.format != formatTable {
		whole := streamRow{Name: name}
		if !info.Super {
			whole = partitions[0]
		}
		return printWithList(sh.console, struct {
			streamRow
			Partitions []streamRow `json:"partitions"`
			Offsets    []offsetRow `json:"offsets"`
		}{whole, partitions, offsets}, partitions)
	}
	if err := printList(sh.console, partitions, streamColumns, streamRow.cells); err != nil || len(offsets) == 0 {
		return err
	}
	fmt.Fprintln(sh.out)
	return printList(sh.console, offsets, offsetColumns, offsetRow.cells)
}
