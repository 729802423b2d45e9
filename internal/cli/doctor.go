package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/doctor"
	"github.com/acemq/acemq-tui/internal/text"
)

func newDoctor(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the connections, and find where messages are being lost",
		GroupID: looking,
		Long: `Check each connection and the alarms, then find where the vhost loses messages.

It changes nothing. Each finding comes with a command to run on a node. It exits 3 if
there are findings.`,
		Example: `  acemq-tui doctor --profile prod
  acemq-tui doctor -o json | jq -r '.findings[] | select(.queue == "orders") | .fix'`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.doctor(ctx, a) }),
	}
}

func (sh *shell) doctor(ctx context.Context, a *app.App) error {
	report, err := a.Doctor(ctx)
	if err != nil {
		return err
	}
	if sh.format == formatTable {
		err = sh.printReport(report)
	} else {
		err = sh.printJSON(report)
	}
	covered := fmt.Sprintf("%s of vhost %q", text.Count(report.Queues, "queue"), a.Settings.Vhost)
	if len(report.Findings) > 0 {
		return &findings{fmt.Errorf("%s; examined %s and changed nothing", text.Count(len(report.Findings), "finding"), covered)}
	}
	sh.tell("No findings in %s.", covered)
	return err
}

func (sh *shell) printReport(report doctor.Report) error {
	err := sh.printConnections(report.Connections)
	for _, f := range report.Findings {
		if f.Queue != "" {
			f.Problem = f.Queue + ": " + f.Problem
		}
		fmt.Fprintf(sh.out, "\n%s: %s\n  %s\n    %s\n", f.Severity, text.Line(f.Problem), text.Line(f.Advice), f.Fix)
	}
	if len(report.Findings) > 0 {
		fmt.Fprintln(sh.out)
	}
	return err
}

func (sh *shell) printConnections(all []doctor.Connection) error {
	return printList(sh.console, all, "CONNECTION,ADDRESS,STATUS,DETAIL", func(c doctor.Connection) []string {
		return []string{c.Kind, c.Address, string(c.Status), c.Detail}
	})
}
