package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/config"
	programs "github.com/acemq/acemq-tui/internal/system/shell"
)

func newConfigUse(sh *shell) *cobra.Command {
	return sh.changingProfile("use", "Make a profile the one that is used when none is named", config.Env.Use, "%s is now the default in %s.")
}

func newConfigRemove(sh *shell) *cobra.Command {
	return sh.changingProfile("remove", "Delete a profile from the config file", config.Env.Remove, "Removed %s from %s.")
}

// changingProfile makes a command that changes the file. done takes the profile's name and the file's.
func (sh *shell) changingProfile(verb, short string, change func(config.Env, string) error, done string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  acemq-tui config " + verb + " staging",
		Args: arguments(1, 1), ValidArgsFunction: sh.completeProfiles,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := change(sh.options.Env, args[0]); err != nil {
				return app.Usage(err)
			}
			sh.tell(done, args[0], sh.options.Env.Path())
			return nil
		},
	}
}

func newConfigEdit(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "edit", Short: "Open the config file in $EDITOR, and check it afterwards", Example: "  acemq-tui config edit", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := sh.options.Env.Path()
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
			if err := sh.handOver(programs.Editor(cmd.Context(), path)); err != nil {
				return fmt.Errorf("the editor failed (%w); $VISUAL or $EDITOR names it", err)
			}
			if _, err := sh.options.Env.Read(); err != nil {
				return app.Usage(fmt.Errorf("%w\nTo mend that: acemq-tui config edit", err))
			}
			return nil
		},
	}
}
