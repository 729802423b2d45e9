package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

func newFind(sh *shell) *cobra.Command {
	scope := app.Scope{DeadLetters: true, Parking: true}
	var q app.Query
	var full, history bool
	var sought []string
	cmd := &cobra.Command{
		Use:        "find WORDS...",
		SuggestFor: []string{"search", "grep", "where"},
		Short:      "Search every dead-letter and parking queue for messages",
		GroupID:    looking,
		Long: `Search every dead-letter and parking queue, and print each message as it is found.

A message must mention all the words, in its body, headers, error or ids. Case does not
matter. Nothing is removed, and each queue keeps its order.

--history also searches what runs have moved, here or anywhere in the team, and tells each
message's story: its failures, who moved it, when and why, and where it is now.`,
		Example: `  acemq-tui find 84213
  acemq-tui find 84213 --history
  acemq-tui find 'connection refused' pg-main --all-vhosts
  acemq-tui find --where 'body.order_id == "ORD-84213"' --streams --full`,
		Args: func(_ *cobra.Command, words []string) error {
			if len(words) == 0 && q.Select.Where == "" {
				return errors.New("say what to find: some words, or --where")
			}
			if len(words) == 0 {
				return nil
			}
			search, err := searchFor(words)
			if err != nil {
				return err
			}
			if q.Select.Where == "" && strings.HasPrefix(search, "mentions(") && !strings.HasPrefix(words[0], "mentions(") {
				sought = strings.Fields(strings.ReplaceAll(strings.Join(words, " "), `"`, " "))
			}
			return conjunction(&q.Select.Where).Set(search)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error {
			scope.Vhosts, scope.AllVhosts = sh.vhosts.Vhosts, sh.vhosts.AllVhosts
			q.Source.Many = &scope
			if history {
				return sh.printStories(ctx, a, q, sought, full)
			}
			return sh.printMessages(ctx, a.Find, q, messagePrinter{full: full}, true)
		}),
	}
	f := flags(cmd)
	f.Var(conjunction(&q.Select.Where), "where", "only messages that match `EXPR`, such as 'body.amount > 100'")
	f.Var(positive(&q.Select.Limit), "limit", "stop at the first `N` that match")
	f.BoolVar(&scope.Streams, "streams", false, "search every stream too, from its start")
	f.BoolVar(&history, "history", false, "search what runs have moved too, and tell each message's story")
	f.BoolVar(&full, "full", false, "print each message whole")
	return allowVhosts(cmd)
}

// searchFor turns the arguments into a filter. One argument is read as the UI's search box would read it.
// Among several, each is a word or a phrase.
func searchFor(words []string) (string, error) {
	for _, word := range words {
		if strings.TrimSpace(word) == "" {
			return "", errors.New("one of the words is empty")
		}
	}
	if len(words) == 1 {
		return filter.Search(words[0]), nil
	}
	return filter.Mentions(words), nil
}
