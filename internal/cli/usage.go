package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/text/suggest"
)

// arguments accepts from least to most of them. The usage line that follows its error names them.
func arguments(least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return errors.New("an argument is missing")
		case len(args) > most:
			return surplus(args[most])
		}
		return nil
	}
}

func surplus(arg string) error {
	return fmt.Errorf("%q is one argument too many; a value with spaces needs quotes", arg)
}

// subcommandsOnly is for a command that only gathers others, to which cobra suggests nothing.
func subcommandsOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q: there are %s", args[0], strings.Join(names, ", "))
}

// habits are other tools' names for our flags.
var habits = map[string]string{
	"filter": "where", "n": "limit", "count": "limit", "tail": "last", "since": "from", "until": "to",
	"json": "output", "format": "output", "host": "url", "uri": "url", "target": "to-queue",
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	meant := cmd.Flag(habits[unknown.GetSpecifiedName()])
	if meant == nil {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		closest, _ := suggest.Closest(unknown.GetSpecifiedName(), names)
		meant = cmd.Flag(closest)
	}
	if meant == nil || meant.Hidden {
		return err
	}
	_, usage := pflag.UnquoteUsage(meant)
	return fmt.Errorf("%w\nDid you mean --%s? %s", err, meant.Name, text.Capital(usage))
}

// misused adds the way to a command's help to an error in its command line.
func misused(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() {
		return app.Usage(fmt.Errorf("%w\nSee: %s --help", err, cmd.CommandPath()))
	}
	return app.Usage(fmt.Errorf("%w\nUsage: %s; --help says more", err, cmd.UseLine()))
}

// mistookSource adds a hint to an error that comes of a file's name without --file, or of --to for --to-queue.
func mistookSource(cmd *cobra.Command, s *app.Source, err error) error {
	_, wrongUsage := errors.AsType[*app.UsageError](err)
	said := remedy.Of(err)
	_, ofRange := said.Find(remedy.To)
	_, ofTarget := said.Find(remedy.ToQueue)
	if to := cmd.Flag("to-queue"); wrongUsage && to != nil && !to.Changed && (ofRange || ofTarget) && s.Range.To != "" {
		return fmt.Errorf("%w\n--to ends a stream's range. To send to a queue: %s", err, text.Shell("--to-queue", s.Range.To))
	}
	if errors.Is(err, broker.ErrNotFound) && cmd.Flag("file") != nil {
		if info, statErr := os.Stat(s.Name); statErr == nil && info.Mode().IsRegular() {
			return fmt.Errorf("%w\nTo read the file of that name: %s", err, text.Shell("--file", s.Name))
		}
	}
	return err
}
