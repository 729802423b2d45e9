// Package cli is the commands: flags in, tables or JSON out, and errors into exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

// Launcher shows the UI: at the overview, or in source if that is not nil.
type Launcher func(ctx context.Context, a *app.App, source *app.Source) error

// Process is what a command has of the world outside it. The commands reach for nothing else, so a
// test can run several at once, each with its own.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Env            config.Env
	Dial           broker.Dial
	Disk           disk.Disk
	Launch         Launcher
	// Reloads is called by a watcher, which is from then on told to read its rules again in place of being stopped by SIGHUP.
	Reloads func() <-chan os.Signal
}

func init() { cobra.EnableCommandSorting = false }

// shell is what every command has: the terminal, the settings and, once asked for, the App.
type shell struct {
	*console
	options   app.Options
	debugPath string
	// vhosts has only the vhost flags.
	vhosts app.Scope
	opened *app.App
	// verifyFor is how long a replay is verified once it has ended, or 0 for not at all.
	verifyFor time.Duration
	// started means that cobra has accepted the command line, so a later error is no usage error.
	started bool
	// completing means that the command line is the shell's request for completions.
	completing bool
}

// Main runs a command line and returns its exit code.
func Main(ctx context.Context, args []string, p Process) int {
	sh := &shell{console: newConsole(p), completing: len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)}
	sh.options.Env, sh.options.Dial, sh.options.Disk = sh.env, p.Dial, p.Disk
	sh.options.Waits = new(broker.Waits)
	context.AfterFunc(ctx, func() { sh.options.Waits.Hurry() })
	root := newRoot(sh)
	root.SetArgs(args)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if sh.opened != nil {
		sh.opened.Close()
	}
	if flushErr := sh.out.Flush(); err == nil {
		err = flushErr
	}
	if err != nil && !sh.started {
		err = misused(cmd, err)
	}
	return sh.exit(ctx, err)
}

// env is the process's variables, in which --config overrides its own.
func (sh *shell) env(name string) string {
	if name == config.FileVariable && sh.options.ConfigFile != "" {
		return sh.options.ConfigFile
	}
	return sh.process.Env(name)
}

// The groups in which help lists commands.
const (
	looking  = "look"
	changing = "change"
	runs     = "runs"
)

func newRoot(sh *shell) *cobra.Command {
	root := &cobra.Command{
		Use:   "acemq-tui",
		Short: "Find out why RabbitMQ messages failed, fix them and replay them without losing one",
		Long: `Find out why RabbitMQ messages failed, fix them and replay them without losing one.

Without a command, acemq-tui opens its terminal UI.

Exit codes: 0 done; 1 failed, nothing changed; 2 wrong usage; 3 stopped part-way, or
some selected messages stayed; 4 refused by a guard; 130 interrupted.`,
		Example: `  acemq-tui --url amqp://user:password@host/vhost
  acemq-tui groups --all-dlqs
  acemq-tui find 84213
  acemq-tui replay orders.dlq --where 'error contains "timed out"' --canary 10`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), sh.checkVhosts(cmd)); err != nil {
				return err
			}
			sh.started = true
			if sh.mayAsk(cmd) {
				sh.options.Ask = sh.askAbout
			}
			sh.options.Writable = cmd.Flags().Changed("read-only") && !sh.options.ReadOnly
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return sh.showUI(cmd.Context(), nil) },
	}
	sh.addGlobalFlags(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.AddGroup(
		&cobra.Group{ID: looking, Title: "Look (removes nothing):"},
		&cobra.Group{ID: changing, Title: "Change:"},
		&cobra.Group{ID: runs, Title: "Runs:"},
	)
	for _, command := range []func(*shell) *cobra.Command{
		newOpen, newQueues, newDoctor, newGroups, newCause, newFind, newPeek, newTap, newExport, newReport,
		newReplay, newPark, newDiscard, newImport, newPublish, newApply, newProtect, newWatch,
		newHistory, newVerify, newResume, newUndo, newTeam,
		newStream, newDemo, newConfig, newVersion, newManual,
	} {
		root.AddCommand(command(sh))
	}
	setUsage(root)
	return root
}

// app reads the configuration on first use, so that help and completion scripts need none.
func (sh *shell) app() (_ *app.App, err error) {
	if sh.opened != nil {
		return sh.opened, nil
	}
	sh.options.Notify = sh.advise
	if sh.debugPath != "" {
		file, err := os.OpenFile(sh.debugPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, app.Usage(fmt.Errorf("--debug: %w", err))
		}
		sh.options.Log = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: sh.maskField}))
	}
	if slices.ContainsFunc(append([]string{sh.options.ManagementURL}, sh.options.URLs...), urlPassword.MatchString) {
		sh.notice("a password on the command line shows in ps and in the shell's history: set ACEMQ_PASSWORD or ACEMQ_URL, or give a profile a password_env, password_file or password_command")
	}
	if sh.opened, err = app.New(sh.options); err == nil {
		sh.wording = sh.opened.Wording()
		sh.opened.BoundMemory()
		sh.masks.Store(sh.opened.Mask)
	}
	if named := sh.vhosts.Vhosts; err == nil && len(named) > 0 && !sh.vhosts.SpansVhosts() {
		sh.opened, err = sh.opened.WithVhost(named[0])
	}
	if err == nil && sh.options.Log != nil {
		s := sh.opened.Settings
		sh.options.Log.Info("start", "version", buildVersion(), "profile", s.Profile, "urls", s.URLs(), "management", s.ManagementURL, "streams", s.StreamAddress)
	}
	return sh.opened, err
}

// with makes a command's run function of one that needs the App.
func (sh *shell) with(run func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := sh.app()
		if err != nil {
			return err
		}
		return run(cmd.Context(), a, args)
	}
}
