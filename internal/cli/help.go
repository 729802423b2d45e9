package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups orders the help of a command with many flags. A flag that is in none comes last.
var flagGroups = []struct{ title, flags string }{
	{"Usual flags", "where cause limit all all-dlqs dry-run yes canary rate note output allow"},
	{"Which messages", "id id-file by since catch file run from to last follow"},
	{"Where to", "to-queue to-exchange routing-key via-exchange to-jms redirect to-profile"},
	{"Edits", "set unset compute rename set-header remove-header set-property transform schema keep-deaths"},
	{"Once, and in order", "unique-by latest-by discard-superseded order-by key"},
	{"Pace and outcome", "canary-wait tolerate max-target-depth verify"},
}

// fewFlags is the most that need no groups.
const fewFlags = 16

// setUsage has each command list its own flags by purpose, and leave those that every command has to a page of their own.
func setUsage(root *cobra.Command) {
	whole := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd == root {
			return whole(cmd)
		}
		w := cmd.OutOrStderr()
		fmt.Fprintf(w, "Usage:\n  %s\n", cmd.UseLine())
		if cmd.HasExample() {
			fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
		}
		if cmd.HasAvailableSubCommands() {
			fmt.Fprintln(w, "\nCommands:")
		}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(w, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
		_, err := fmt.Fprintf(w, "%s\nFor --url, --profile and the other flags of every command: acemq-tui help connection\n", groupedFlags(cmd))
		return err
	})
	root.AddCommand(&cobra.Command{
		Use: "connection", Short: "The flags of every command: the broker, TLS, limits and schemas",
		Long: "Every command takes these flags.\n\n" + root.PersistentFlags().FlagUsages(),
	})
}

func groupedFlags(cmd *cobra.Command) (text string) {
	var left []*pflag.Flag
	own := cmd.LocalFlags()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && (own.Lookup(f.Name) != nil || f.Name == "output" || f.Name == "allow" && cmd.Flag("dry-run") != nil) {
			left = append(left, f)
		}
	})
	add := func(title string, belongs func(*pflag.Flag) bool) {
		group := pflag.NewFlagSet(title, pflag.ContinueOnError)
		group.SortFlags = false
		left = slices.DeleteFunc(left, func(f *pflag.Flag) bool {
			if belongs(f) {
				group.AddFlag(f)
			}
			return belongs(f)
		})
		if group.HasFlags() {
			text += fmt.Sprintf("\n%s:\n%s", title, group.FlagUsages())
		}
	}
	rest := "Flags"
	if len(left) > fewFlags {
		rest = "Other flags"
		for _, g := range flagGroups {
			add(g.title, func(f *pflag.Flag) bool { return slices.Contains(strings.Fields(g.flags), f.Name) })
		}
	}
	add(rest, func(*pflag.Flag) bool { return true })
	return text
}
