package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/text"
)

type exportOptions struct {
	app.Query
	out   string
	force bool
}

func newExport(sh *shell) *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:     "export SOURCE --out FILE",
		Short:   "Copy messages to an archive, with every header type",
		GroupID: looking,
		Example: `  acemq-tui export orders.dlq --out incident.jsonl
  acemq-tui export events --from 2h --out events.jsonl.zst`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.export(ctx, a, o) }),
	}
	flags(cmd).Var(name{&o.out}, "out", "`FILE` to write, compressed if it ends in .gz or .zst; - is standard output")
	flags(cmd).BoolVar(&o.force, "force", false, "replace the file if it exists")
	sh.addQueryFlags(cmd, &o.Query)
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

func (sh *shell) export(ctx context.Context, a *app.App, o exportOptions) (err error) {
	var w *archive.Writer
	switch {
	case o.out != "-":
		w, err = app.CreateArchive(o.out, o.force)
	case isTerminal(os.Stdout):
		err = app.Usage(errors.New("an archive is neither masked nor safe for a terminal: redirect it, or use peek"))
	default:
		w, o.SlowReader = archive.NewWriter(sh.out), true
	}
	if err != nil {
		return err
	}
	report, err := a.Export(ctx, o.Query, w)
	if !hasResult(err) {
		return err
	}
	sh.tellCoverage(o.Source, report)
	switch {
	case o.out == "-":
	case sh.format == formatTable:
		sh.tell("wrote %s to %s", text.Count(report.Matched, "message"), o.out)
	default:
		// A write error is the same at the final flush.
		_ = sh.printJSON(struct {
			app.Coverage
			File    string `json:"file"`
			Matched int    `json:"matched"`
		}{report.Coverage, o.out, report.Matched})
	}
	return err
}
