package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/app/demo"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

type demoOptions struct {
	seedOnly, clean, serve, force bool
	out                           string
}

func newDemo(sh *shell) *cobra.Command {
	var o demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Stage an incident in queues of its own, and open the UI on it",
		Long: `Stage an incident in queues and exchanges named ` + demo.Prefix + `*, and open the UI on it.

A database was away for ten minutes, and twelve services failed with it. Press a to see
all the dead-letter queues as one, then Tab, r and y to send those orders home.

While the UI is open, the demo's consumers accept the orders that are valid, and reject
the rest again. Try the EURO orders with currency set to EUR, and the clues under the
plain rejects. Each payment that timed out is there five times, and billing still fails
those of one tenant.`,
		Example: `  acemq-tui demo
  acemq-tui demo --seed-only && acemq-tui groups '` + demo.Prefix + `*.dlq'
  acemq-tui demo --clean`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.demo(ctx, a, o) }),
	}
	f := flags(cmd)
	f.BoolVar(&o.seedOnly, "seed-only", false, "stage the incident and exit")
	f.BoolVar(&o.serve, "serve", false, "only run the consumers, until Ctrl-C")
	f.BoolVar(&o.clean, "clean", false, "delete the demo's queues and exchanges")
	f.Var(name(&o.out), "out", "write the dead letters to `FILE`; needs no broker")
	f.BoolVar(&o.force, "force", false, "replace the file if it exists")
	cmd.MarkFlagsMutuallyExclusive("seed-only", "serve", "clean", "out")
	return cmd
}

func (sh *shell) demo(ctx context.Context, a *app.App, o demoOptions) (err error) {
	switch {
	case o.out != "":
		w, err := a.CreateArchive(o.out, o.force)
		if err != nil {
			return err
		}
		if err = demo.Write(w); err == nil {
			sh.tell("To look at it: %s", text.Shell("acemq-tui", "open", "--file", o.out))
		}
		return err
	case a.Settings.Production:
		return problem.Refuse(errors.New("the demo does not run on a production profile"))
	case o.clean:
		return demo.Clean(ctx, a.Broker)
	case o.serve:
		return demo.Serve(ctx, a.Broker)
	case !o.seedOnly && !sh.hasScreen():
		return app.Usage(errors.New("the demo's UI needs a terminal; for scripts, use --seed-only"))
	}
	if err := demo.Seed(ctx, a.Broker); errors.Is(err, broker.ErrLost) {
		return fmt.Errorf("%w\nPoint --url at a test broker, or without one: acemq-tui demo --out demo.jsonl", err)
	} else if err != nil {
		return err
	}
	if o.seedOnly {
		sh.tell("The incident is staged. Start with: %s", remedy.Command("groups", demo.Prefix+"*.dlq"))
		return nil
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = demo.Serve(ctx, a.Broker) }() // If they fail, the UI shows queues without consumers.
	return sh.process.Launch(ctx, a, nil)
}
