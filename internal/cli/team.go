package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

func newTeam(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "team", Short: "Keep one record of runs on the broker, for everybody on call", GroupID: runs,
		Args: subcommandsOnly, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newTeamInit(sh), newTeamStatus(sh))
	return cmd
}

func (sh *shell) inOneVhost(cmd *cobra.Command, args []string) error {
	if sh.vhosts.SpansVhosts() {
		return errors.New("each vhost has a record of its own: name one with --vhost")
	}
	return arguments(0, 0)(cmd, args)
}

func newTeamInit(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var originals bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Declare the record in this vhost",
		Long: `Declare the team's record in this vhost. Every command here then finds it, and history,
verify, resume and undo work from any machine. Running it again does no harm.`,
		Example: `  acemq-tui team init --dry-run
  acemq-tui team init --originals`,
		Args: sh.inOneVhost,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			setup, err := a.PlanTeamInit(ctx, originals)
			if err != nil {
				return err
			}
			if _, err = c.carryOut(ctx, setup); err != nil || c.format == formatTable {
				return err
			}
			status, err := a.TeamStatus(ctx)
			return errors.Join(err, c.printJSON(status))
		}),
	}
	flags(cmd).BoolVar(&originals, "originals", false, "also keep the messages that runs take, so that anybody can undo a discard")
	c.addDryRunFlag(cmd)
	c.addConsentFlags(cmd)
	return allowVhosts(cmd)
}

func newTeamStatus(sh *shell) *cobra.Command {
	return allowVhosts(&cobra.Command{
		Use:   "status",
		Short: "Say where the record is, how large, and who has written to it",
		Long:  "Say where the record is, how large, and who has written to it. It first mirrors what the record lacks of this machine's runs.",
		Args:  sh.inOneVhost,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			status, err := a.TeamStatus(ctx)
			switch {
			case sh.format != formatTable && err == nil:
				return sh.printJSON(status)
			case errors.Is(err, broker.ErrDenied) && sh.format == formatTable:
				sh.printSections(sh.out, []app.Section{app.PermissionsSection(status.Permissions)})
			case err != nil:
			case !status.Exists:
				fmt.Fprintln(sh.out, sh.word(remedy.Say("Vhost %q has no team record, so each machine has only its own history. To make one: %s",
					status.Vhost, remedy.Command("team", "init").In(a.NamedVhost()))))
			default:
				sh.printSections(sh.out, statusSections(status))
			}
			return err
		}),
	})
}

func statusSections(s app.TeamStatus) []app.Section {
	say := func(label string, texts ...string) app.Section {
		return app.Section{Label: label, Said: remedy.Plains(texts...)}
	}
	sections := []app.Section{
		say("Record", fmt.Sprintf("stream %s in vhost %q; %s", s.Record.Name, s.Vhost, s.Record.Retention()),
			fmt.Sprintf("%s in %s, since %s", text.Count(s.Runs, "run"), text.Bytes(s.Bytes), clock(s.Since))),
		say("Originals", "not kept, so only the machine that made a discard can undo it"),
	}
	if s.Originals.Exists {
		sections[1] = say("Originals", fmt.Sprintf("stream %s; %s", s.Originals.Name, s.Originals.Retention()), text.Bytes(s.OriginalsBytes)+" have been written to it")
	}
	writers := [][]string{{"OPERATOR", "RUNS", "LAST WROTE"}}
	for _, w := range s.Writers {
		writers = append(writers, []string{w.Operator, text.Number(w.Runs), clock(w.Last)})
	}
	sections = append(sections, app.Section{Label: "Writers", Table: writers})
	if n := len(s.Waiting); n > 0 {
		sections = append(sections, say("Waiting", fmt.Sprintf("the record lacks some or all of %s of this machine: %s", text.Count(n, "run"), strings.Join(s.Waiting[:min(n, 5)], ", ")),
			fmt.Sprint(s.WriteErr)))
	}
	for _, skipped := range s.Skipped {
		sections = append(sections, say("Skipped", fmt.Sprintf("offset %d of %s: %s", skipped.Offset, team.Stream, skipped.Why)))
	}
	return append(sections, app.PermissionsSection(s.Permissions))
}
