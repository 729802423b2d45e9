package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/text"
)

type queuesOptions struct {
	all bool
	// failAbove is negative if not given.
	failAbove int
}

func newQueues(sh *shell) *cobra.Command {
	var o queuesOptions
	cmd := &cobra.Command{
		Use:        "queues",
		SuggestFor: []string{"list", "ls"},
		Short:      "List dead-letter and parking queues, deepest first",
		GroupID:    looking,
		Example: `  acemq-tui queues
  acemq-tui queues --fail-above 0 -o json     # exits 3 if any has a message`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.queues(ctx, a, o) }),
	}
	flags(cmd).BoolVar(&o.all, "all", false, "list every queue")
	flags(cmd).IntVar(&o.failAbove, "fail-above", -1, "exit 3 if a listed queue has more than `N` messages")
	flags(cmd).Lookup("fail-above").DefValue = "0" // Keeps the stand-in for "not given" out of the help.
	return cmd
}

type queueRow struct {
	Name      string   `json:"name"`
	Role      string   `json:"role"`
	Type      string   `json:"type"`
	Messages  int      `json:"messages"`
	Ready     int      `json:"ready"`
	Held      int      `json:"held"`
	Consumers int      `json:"consumers"`
	FedBy     []string `json:"fed_by"`
	Hazards   []string `json:"hazards"`
}

var roles = map[convention.Role]string{
	convention.Work: "work", convention.DeadLetter: "dead-letter", convention.Parking: "parking", convention.Retry: "retry",
}

func (sh *shell) queues(ctx context.Context, a *app.App, o queuesOptions) error {
	estate, err := a.Survey(ctx)
	if err != nil {
		return err
	}
	var rows []queueRow
	var above []string
	for _, q := range estate.Queues {
		if !o.all && !q.Role.HoldsFailures() {
			continue
		}
		rows = append(rows, queueRow{
			q.Name, roles[q.Role], q.Type, q.Depth(), q.Ready, q.Unacked, q.Consumers,
			append([]string{}, q.FedBy...), append([]string{}, q.Hazards()...),
		})
		if o.failAbove >= 0 && q.Depth() > o.failAbove {
			above = append(above, q.Name)
		}
	}
	err = printList(sh.console, rows, "QUEUE,MESSAGES,ROLE,TYPE,FED BY,HAZARDS", func(q queueRow) []string {
		depth := text.Number(q.Messages)
		if q.Held > 0 {
			depth += fmt.Sprintf(" (%s held)", text.Number(q.Held))
		}
		return []string{q.Name, depth, q.Role, q.Type, orDash(some(q.FedBy)), orDash(strings.Join(q.Hazards, ", "))}
	})
	if len(rows) == 0 {
		sh.tell("vhost %q has %s, and none for dead letters; a profile's dead_letter_queues can name them", a.Settings.Vhost, text.Count(len(estate.Queues), "queue"))
	}
	if len(above) > 0 {
		return &findings{fmt.Errorf("more than %s in %s", text.Count(o.failAbove, "message"), text.Line(some(above)))}
	}
	return err
}

// some lists the first few names.
func some(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:shown], ", "), text.Number(len(names)-shown))
	}
	return strings.Join(names, ", ")
}
