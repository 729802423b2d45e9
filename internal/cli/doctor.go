package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/doctor"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
)

type doctorOptions struct {
	overAPI     bool
	definitions string
}

func newDoctor(sh *shell) *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the connections, and find where messages are being lost",
		GroupID: looking,
		Long: `Check each connection and the alarms, then find where the vhost loses messages.

It changes nothing. Each finding comes with a command to run on a node. For a hosted
broker, which has no rabbitmqctl, add --api or --definitions. It exits 3 if there are findings.`,
		Example: `  acemq-tui doctor --profile prod
  acemq-tui doctor --api
  acemq-tui doctor -o json | jq -r '.findings[] | select(.queue == "orders") | .fix'`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.doctor(ctx, a, o) }),
	}
	flags(cmd).BoolVar(&o.overAPI, "api", false, "give each fix as calls to the management API, with curl")
	flags(cmd).Var(name(&o.definitions), "definitions", "write the fixes to a new `FILE` that the management UI can import")
	return allowVhosts(cmd)
}

func (sh *shell) doctor(ctx context.Context, a *app.App, o doctorOptions) error {
	reports, gaps := app.InEachVhost(ctx, a, sh.vhosts, (*app.App).Doctor)
	if !hasResult(gaps) {
		return gaps
	}
	report, where := reports[a.Settings.Vhost], fmt.Sprintf("vhost %q", a.Settings.Vhost)
	if sh.vhosts.SpansVhosts() {
		report, where = doctor.Diagnosis{Findings: []doctor.Finding{}}, text.Count(len(reports), "vhost")
		for _, vhost := range slices.Sorted(maps.Keys(reports)) {
			report.Add(vhost, reports[vhost])
		}
	}
	var err error
	if o.definitions != "" && slices.ContainsFunc(report.Findings, doctor.Finding.Importable) {
		if err := writeDefinitions(o.definitions, report.Definitions()); err != nil {
			return err
		}
	}
	if sh.format == formatTable {
		err = sh.printReport(report, o)
	} else {
		err = printWithList(sh.console, report, report.Findings)
	}
	covered := text.Count(report.Queues, "queue") + " of " + where
	if len(report.Findings) > 0 {
		return errors.Join(&findings{fmt.Errorf("%s; examined %s and changed nothing", text.Count(len(report.Findings), "finding"), covered)}, gaps)
	}
	sh.tell("No findings in %s.", covered)
	return cmp.Or(err, gaps)
}

// writeDefinitions replaces no file: one of that name may be the broker's own export.
func writeDefinitions(path string, d doctor.Definitions) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return problem.Refusef("%s exists: choose another name, or remove it", path)
	} else if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(d), file.Close())
}

func (sh *shell) printReport(report doctor.Diagnosis, o doctorOptions) error {
	err := sh.printConnections(report.Connections)
	for _, alike := range report.Alike() {
		sh.printAlike(alike, o)
	}
	if len(report.Findings) > 0 {
		fmt.Fprintln(sh.out)
	}
	return err
}

// printAlike ends with the fixes of all the queues, as one block to paste.
func (sh *shell) printAlike(alike doctor.Alike, o doctorOptions) {
	var places, fixes []string
	for _, f := range alike.Findings {
		places = append(places, source.Place{Vhost: f.Vhost, Queue: f.Queue}.Label(f.Vhost != ""))
		if fix := o.fix(f); !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
		}
	}
	heading := text.Line(alike.Problem)
	if len(places) > 1 {
		heading = fmt.Sprintf("each of %s: %s\n  %s", text.Count(len(places), "queue"), heading, text.Line(strings.Join(places, ", ")))
	} else if places[0] != "" {
		heading = text.Line(places[0]) + ": " + heading
	}
	fmt.Fprintf(sh.out, "\n%s: %s\n  %s\n    %s\n", alike.Findings[0].Severity, heading, sh.word(alike.Advice), strings.Join(fixes, "\n    "))
}

// fix is the form of the finding's fix that was asked for.
func (o doctorOptions) fix(f doctor.Finding) string {
	switch {
	case o.definitions != "" && f.Importable():
		return "Import " + text.Line(o.definitions) + ", which has this fix."
	case o.definitions != "" || o.overAPI:
		return cmp.Or(f.APIFix, doctor.NoAPIFix)
	}
	return f.Fix
}

func (sh *shell) printConnections(all []doctor.Connection) error {
	return printList(sh.console, all, "CONNECTION,ADDRESS,STATUS,DETAIL", func(c doctor.Connection) []string {
		return []string{c.Kind, c.Address, string(c.Status), c.Detail}
	})
}
