package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/doctor"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

func newConfig(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Add, choose, edit and test profiles",
		Example: `  acemq-tui config add staging --url amqp://ops@rabbit/shop --password-env RABBIT_PASSWORD
  acemq-tui config test staging`,
		Args: subcommandsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigAdd(sh), newConfigUse(sh), newConfigRemove(sh), newConfigEdit(sh), newConfigList(sh), newConfigShow(sh), newConfigTest(sh), newConfigPath(sh))
	return cmd
}

func newConfigAdd(sh *shell) *cobra.Command {
	var (
		p           config.Profile
		makeDefault bool
	)
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Save the given flags as a new profile",
		Long: `Save the given flags as a new profile: those below, and the global ones for addresses,
TLS, --read-only, --assume, limits and schemas. The file never holds a password.`,
		Example: `  acemq-tui config add staging --url amqp://ops@rabbit/shop --password-env RABBIT_PASSWORD --default
  acemq-tui config add prod --url amqps://ops@rabbit/shop --ca-file ca.pem \
    --password-command 'pass show rabbit/prod' --production --mask-body card.number`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			o := &sh.options
			p.URL = strings.Join(o.URLs, ", ")
			p.ManagementURL = o.ManagementURL
			p.StreamAddress = o.StreamAddress
			p.CAFile = o.CAFile
			p.CertFile = o.CertFile
			p.KeyFile = o.KeyFile
			p.ServerName = o.ServerName
			p.ReadOnly = o.ReadOnly
			p.Assume = o.Assume
			p.MaxHeld = o.MaxHeld
			p.MaxHeldBytes = config.Size(o.MaxHeldBytes)
			p.Proto, p.ProtoMessage, p.AvroSchema = o.Schemas.Proto, o.Schemas.ProtoMessage, o.Schemas.AvroSchema
			if err := app.AddProfile(sh.options.Env, args[0], p, makeDefault); err != nil {
				return err
			}
			sh.tell("Added %s to %s. To try it: acemq-tui config test %[1]s", args[0], sh.options.Env.Path())
			return nil
		},
	}
	f := flags(cmd)
	f.StringVar(&p.PasswordEnv, "password-env", "", "take the password from the variable `NAME`")
	f.StringVar(&p.PasswordFile, "password-file", "", "take the password from the first line of `FILE`")
	f.StringVar(&p.PasswordCommand, "password-command", "", "take the password from the first line that `COMMAND` prints")
	f.StringVar(&p.ManagementPasswordEnv, "management-password-env", "", "variable `NAME` for the user in --management-url")
	f.StringVar(&p.ManagementPasswordFile, "management-password-file", "", "`FILE` for the user in --management-url")
	f.StringVar(&p.ManagementPasswordCommand, "management-password-command", "", "`COMMAND` for the user in --management-url")
	f.BoolVar(&p.ExternalAuth, "external-auth", false, "log in with the client certificate")
	f.BoolVar(&p.InsecureSkipVerify, "insecure-skip-verify", false, "do not verify the broker's certificate")
	f.BoolVar(&p.Production, "production", false, "a change needs the queue's name typed")
	f.BoolVar(&p.Protected, "protected", false, "")
	_ = f.MarkHidden("protected") // It is the older name of --production.
	f.StringArrayVar(&p.MaskHeaders, "mask-header", nil, "hide the header `NAME` in output; repeatable")
	f.StringArrayVar(&p.MaskBody, "mask-body", nil, "hide the body field at `PATH` in output; repeatable")
	f.StringArrayVar(&p.DeadLetterQueues, "dead-letter-queue", nil, "queues that match `PATTERN` are dead-letter queues; repeatable")
	f.StringArrayVar(&p.WorkQueues, "work-queue", nil, "queues that match `PATTERN` are not; repeatable")
	f.StringVar(&p.TraceURL, "trace-url", "", "link each message to its trace by a `TEMPLATE` with {trace_id} in it")
	f.StringVar(&p.LogsURL, "logs-url", "", "the same for its logs; a `TEMPLATE` can have any field, such as {body.orderId}")
	f.BoolVar(&makeDefault, "default", false, "use this profile when none is named")
	return cmd
}

type profileRow struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Default  bool   `json:"default"`
	ReadOnly bool   `json:"read_only"`
	// Scripts know Production by its older name too.
	Production bool `json:"production"`
	Protected  bool `json:"protected"`
}

func (r profileRow) cells() []string {
	var notes []string
	for note, applies := range map[string]bool{"default": r.Default, "read-only": r.ReadOnly, "production": r.Production} {
		if applies {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes)
	return []string{r.Name, orDash(r.URL), strings.Join(notes, ", ")}
}

func newConfigList(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the profiles",
		Example: "  acemq-tui config list",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			file, err := sh.options.Env.Read()
			if err != nil {
				return app.Usage(err)
			}
			var rows []profileRow
			for _, name := range file.Names() {
				p := file.Profiles[name].Public()
				rows = append(rows, profileRow{name, p.URL, name == file.DefaultProfile, p.ReadOnly, p.IsProduction(), p.IsProduction()})
			}
			if len(rows) == 0 {
				sh.tell("%s has no profiles. To add one: acemq-tui config add --help", sh.options.Env.Path())
			}
			if _, err := file.Profile(file.DefaultProfile); err != nil && file.DefaultProfile != "" && len(rows) > 0 {
				sh.tell("default_profile is wrong: %s", err)
			}
			return printList(sh.console, rows, "PROFILE,URL,NOTES", profileRow.cells)
		},
	}
}

func newConfigShow(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:               "show [NAME]",
		Short:             "Print a profile without its passwords; by default the one in use",
		Example:           "  acemq-tui config show prod",
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeProfiles,
		RunE: func(_ *cobra.Command, args []string) error {
			name, p, err := sh.chosenProfile(strings.Join(args, ""))
			if err != nil {
				return app.Usage(err)
			}
			if sh.format != formatTable {
				return sh.printJSON(struct {
					Name string `json:"name"`
					config.Profile
				}{name, p.Public()})
			}
			_, err = fmt.Fprint(sh.out, text.Block(fmt.Sprintf("[profiles.%s]\n%s", name, p)))
			return err
		},
	}
}

func (sh *shell) chosenProfile(name string) (_ string, p config.Profile, _ error) {
	file, err := sh.options.Env.Read()
	if err != nil {
		return "", p, err
	}
	name = cmp.Or(name, sh.options.Profile, sh.options.Env("ACEMQ_PROFILE"), file.DefaultProfile)
	if name == "" {
		return "", p, errors.New("no profile is in use: name one that acemq-tui config list shows")
	}
	p, err = file.Profile(name)
	return name, p, err
}

func newConfigTest(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:   "test [NAME]",
		Short: "Log in over AMQP, to the management API and to the stream port",
		Long: `Log in over AMQP, to the management API and to the stream port, and exit 1 if one fails.

With NAME it tests that profile, whatever ACEMQ_URL and the other variables say. Without,
it tests the settings that any other command would use.`,
		Example:           "  acemq-tui config test prod",
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				sh.options.Profile, sh.options.IgnoreEnv = args[0], true
			}
			a, err := sh.app()
			if err != nil {
				return err
			}
			all := a.Connections(cmd.Context())
			err = sh.printConnections(all)
			if slices.ContainsFunc(all, func(c doctor.Connection) bool { return c.Status == doctor.Failed }) {
				return remedy.Errorf("a connection failed; %s says what to try", remedy.Command("doctor"))
			}
			return err
		},
	}
}

func newConfigPath(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use:     "path",
		Short:   "Print where the config file is, or would be",
		Example: `  $EDITOR "$(acemq-tui config path)"`,
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if sh.format != formatTable {
				return sh.printJSON(map[string]string{"path": sh.options.Env.Path()})
			}
			_, err := fmt.Fprintln(sh.out, sh.options.Env.Path())
			return err
		},
	}
}
