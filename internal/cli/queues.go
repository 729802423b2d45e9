package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/doctor"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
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
  acemq-tui queues --all-vhosts
  acemq-tui queues --fail-above 0 -o json     # exits 3 if any has a message`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.queues(ctx, a, o) }),
	}
	flags(cmd).BoolVar(&o.all, "all", false, "list every queue")
	flags(cmd).IntVar(&o.failAbove, "fail-above", -1, "exit 3 if a listed queue has more than `N` messages")
	flags(cmd).Lookup("fail-above").DefValue = "0" // Keeps the stand-in for "not given" out of the help.
	return allowVhosts(cmd)
}

type queueRow struct {
	Name      string   `json:"name"`
	Vhost     string   `json:"vhost"`
	Role      string   `json:"role"`
	Type      string   `json:"type"`
	Messages  int      `json:"messages"`
	Ready     int      `json:"ready"`
	Held      int      `json:"held"`
	Stuck     int      `json:"stuck_dead_letters"`
	Consumers int      `json:"consumers"`
	FedBy     []string `json:"fed_by"`
	Hazards   []string `json:"hazards"`
	// Loop is how many messages a second its consumers return and get again.
	Loop float64 `json:"requeues_per_second"`
}

var roles = map[convention.Role]string{
	convention.Work: "work", convention.DeadLetter: "dead-letter", convention.Parking: "parking", convention.Retry: "retry",
}

func (sh *shell) queues(ctx context.Context, a *app.App, o queuesOptions) error {
	surveys, gaps := app.InEachVhost(ctx, a, sh.vhosts, (*app.App).Overview)
	if !hasResult(gaps) {
		return gaps
	}
	several := sh.vhosts.SpansVhosts()
	var rows []queueRow
	var loops []remedy.Sentence
	surveyed := 0
	for _, vhost := range slices.Sorted(maps.Keys(surveys)) {
		surveyed += len(surveys[vhost].Queues)
		for _, q := range surveys[vhost].Queues {
			if o.all || q.Role.HoldsFailures() || q.Stuck > 0 || q.Loop > 0 {
				rows = append(rows, queueRow{
					q.Name, vhost, roles[q.Role], q.Type, q.Depth(), q.Ready, q.Unacked, q.Stuck, q.Consumers,
					append([]string{}, q.FedBy...), append([]string{}, q.Hazards()...), q.Loop,
				})
			}
			if q.Loop > 0 {
				named := a.NamedVhost()
				if several {
					named = vhost
				}
				loops = append(loops, remedy.Say("a consumer of %s keeps returning messages. To see one: %s", q.Name, doctor.Catch(named, q.Name)))
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b queueRow) int { return b.Messages - a.Messages })
	err := sh.printQueues(rows, several)
	for _, loop := range loops {
		sh.advise(loop)
	}
	if len(rows) == 0 {
		where := fmt.Sprintf("vhost %q has", a.Settings.Vhost)
		if several {
			where = "the vhosts have"
		}
		sh.tell("%s %s, and none for dead letters; a profile's dead_letter_queues can name them", where, text.Count(surveyed, "queue"))
	}
	var above []string
	for _, q := range rows {
		count := q.Messages + q.Stuck
		if !o.all && (q.Role == roles[convention.Work] || q.Role == roles[convention.Retry]) {
			count = q.Stuck // It is listed only for those, or for a loop.
		}
		if o.failAbove >= 0 && count > o.failAbove {
			above = append(above, source.Place{Vhost: q.Vhost, Queue: q.Name}.Label(several))
		}
	}
	if len(above) > 0 {
		return errors.Join(&findings{fmt.Errorf("more than %s in %s", text.Count(o.failAbove, "message"), text.Line(some(above)))}, gaps)
	}
	return cmp.Or(err, gaps)
}

func (sh *shell) printQueues(rows []queueRow, withVhost bool) error {
	header := "QUEUE,MESSAGES,ROLE,TYPE,FED BY,HAZARDS"
	if withVhost {
		header = "VHOST," + header
	}
	return printList(sh.console, rows, header, func(q queueRow) []string {
		depth := text.Number(q.Messages)
		if q.Held > 0 {
			depth += fmt.Sprintf(" (%s held)", text.Number(q.Held))
		}
		cells := []string{q.Name, depth, q.Role, q.Type, orDash(some(q.FedBy)), orDash(strings.Join(q.Hazards, ", "))}
		if withVhost {
			return append([]string{q.Vhost}, cells...)
		}
		return cells
	}, "FED BY", "TYPE")
}

// some lists the first few names.
func some(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:shown], ", "), text.Number(len(names)-shown))
	}
	return strings.Join(names, ", ")
}
