package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// newManual is for whoever builds a package.
func newManual(*shell) *cobra.Command {
	return &cobra.Command{
		Use:     "manual FOLDER",
		Short:   "Write a man page for each command",
		Example: "  acemq-tui manual share/man/man1",
		Hidden:  true,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Manual: "acemq-tui manual", Source: "acemq-tui " + buildVersion()}, args[0])
		},
	}
}
