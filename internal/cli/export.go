package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

type exportOptions struct {
	app.Query
	out           string
	force, masked bool
}

func newExport(sh *shell) *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:     "export SOURCE... --out FILE",
		Short:   "Copy messages to an archive, with every header type",
		GroupID: looking,
		Example: `  acemq-tui export orders.dlq --out incident.jsonl
  acemq-tui export events --from 2h --out events.jsonl.zst
  acemq-tui export orders.dlq --limit 5 --masked --out sample.jsonl`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.export(ctx, a, a.Export, o) }),
	}
	flags(cmd).Var(name(&o.out), "out", "`FILE` to write, compressed if it ends in .gz or .zst; - is standard output")
	flags(cmd).BoolVar(&o.force, "force", false, "replace the file if it exists, and let a glob take in a work queue that has consumers")
	flags(cmd).BoolVar(&o.masked, "masked", false, "hide secrets, addresses and what the profile masks, for a sample to hand to others")
	sh.addQueryFlags(cmd, &o.Query, &o.force)
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

// exporter is a use case that writes the messages of a query to an archive, and closes that.
type exporter func(context.Context, app.Query, *archive.Writer) (app.Report, error)

func (sh *shell) export(ctx context.Context, a *app.App, write exporter, o exportOptions) (err error) {
	var w *archive.Writer
	switch {
	case o.out != "-":
		w, err = a.CreateArchive(o.out, o.force)
	case isTerminal(sh.process.Stdout):
		err = app.Usage(errors.New("an archive is not safe for a terminal: redirect it, or use peek"))
	default:
		w, o.SlowReader = archive.NewWriter(sh.out.verbatim()), true
	}
	if err != nil {
		return err
	}
	var sampler *mask.Sampler
	if o.masked {
		sampler = a.MaskInto(w)
		if caution := a.MaskCaution(); caution != "" {
			sh.notice(caution)
		}
	} else if a.Mask.HasOwn() {
		sh.notice("this archive is not masked, and has the values that the profile hides: for one to hand to others, add --masked")
	}
	report, err := write(ctx, o.Query, w)
	if !hasResult(err) {
		return err
	}
	sh.tellCoverage(o.Source, report)
	masking := sh.tellMasking(sampler)
	switch {
	case o.out == "-":
	case sh.format == formatTable:
		sh.tell("wrote %s to %s", text.Count(report.Matched, "message"), o.out)
	default:
		// A write error is the same at the final flush.
		_ = sh.printJSON(struct {
			app.Coverage
			File    string           `json:"file"`
			Matched int              `json:"matched"`
			Queues  []source.Covered `json:"queues,omitzero"`
			*maskingJSON
		}{report.Coverage, o.out, report.Matched, report.Queues, masking})
	}
	return err
}

type maskingJSON struct {
	Masked        bool     `json:"masked"`
	BodiesLeftOut int      `json:"bodies_left_out"`
	Unmatched     []string `json:"unmatched_masks"`
}

// tellMasking says what the masks could not do. For a plain export, both the sampler and the result are nil.
func (sh *shell) tellMasking(sampler *mask.Sampler) *maskingJSON {
	if sampler == nil {
		return nil
	}
	for _, note := range sampler.Notes() {
		sh.notice(note)
	}
	return &maskingJSON{true, sampler.BodiesLeftOut(), sampler.Unmatched()}
}
