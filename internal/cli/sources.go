package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
)

// spansVhosts marks, among a command's annotations, one that can work in several vhosts at once.
const spansVhosts = "spans-vhosts"

func allowVhosts(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{spansVhosts: "true"}
	return cmd
}

func (sh *shell) addVhostFlags(root *cobra.Command) {
	f := root.PersistentFlags()
	f.Var(names(&sh.vhosts.Vhosts), "vhost", "work in vhost `NAME`, not the URL's; repeatable")
	f.BoolVar(&sh.vhosts.AllVhosts, "all-vhosts", false, "work in every vhost that the login may use")
}

func (sh *shell) checkVhosts(cmd *cobra.Command) error {
	switch v := sh.vhosts; {
	case v.AllVhosts && len(v.Vhosts) > 0:
		return errors.New("--all-vhosts leaves nothing for --vhost to add: give one of the two")
	case !v.SpansVhosts() || cmd.Annotations[spansVhosts] != "":
		return nil
	case !cmd.HasParent():
		return errors.New("the overview shows one vhost, and V switches it. For the dead letters of several, run: acemq-tui open --all-dlqs --all-vhosts")
	}
	return fmt.Errorf("%s works in one vhost: name it with a single --vhost", cmd.CommandPath())
}

// operators are what a filter falls apart into when its quotes are left out.
var operators = []string{"==", "!=", "=", ">", "<", ">=", "<=", "&&", "||", "contains", "matches", "startsWith", "endsWith"}

// takesQueues has a command take names and globs, or --all-dlqs. By the time that it runs, the source is
// one queue or many. force is the command's own --force, if it has one.
func (sh *shell) takesQueues(cmd *cobra.Command, s *app.Source, force *bool) {
	var scope app.Scope
	if !s.Stream {
		flags(cmd).BoolVar(&scope.DeadLetters, "all-dlqs", false, "every dead-letter queue; parking queues need naming")
	}
	if force == nil {
		force = flags(cmd).Bool("force", false, "let a glob take in a work queue that has consumers")
	}
	allowVhosts(cmd)
	cmd.ValidArgsFunction = sh.completeQueues
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		scope.Names = args
		return checkSources(cmd, *s, scope)
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.File != "" || s.Run != "" {
			if sh.vhosts.SpansVhosts() {
				return app.Usage(errors.New("a file or a journal is in no vhost: give at most one --vhost"))
			}
			return run(cmd, args)
		}
		a, err := sh.app()
		if err != nil {
			return err
		}
		scope.Vhosts, scope.AllVhosts, scope.Force = sh.vhosts.Vhosts, sh.vhosts.AllVhosts, *force
		if *s, err = a.SourceOf(cmd.Context(), *s, scope); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

func checkSources(cmd *cobra.Command, s app.Source, scope app.Scope) error {
	if i := slices.IndexFunc(scope.Names, func(name string) bool { return slices.Contains(operators, name) }); i >= 0 && len(scope.Names) > 1 {
		return surplus(scope.Names[i])
	}
	if len(scope.Names) > 1 && slices.Contains(scope.Names, "") {
		return errors.New("one of the names is empty")
	}
	switch given := slices.DeleteFunc([]string{scope.String(), s.File, s.Run}, func(source string) bool { return source == "" }); {
	case len(given) > 1:
		return fmt.Errorf("%q and %q are both given to read from: name only one source", given[0], given[1])
	case slices.Contains(scope.Names, "") && scope.DeadLetters:
		return errors.New("the name is empty")
	case len(given) == 1:
		return nil
	case cmd.Parent().Name() == "stream":
		return errors.New("name the stream; acemq-tui stream list shows them")
	}
	return errors.New("name the queue or stream, or pass --all-dlqs; acemq-tui queues lists those with dead letters")
}
