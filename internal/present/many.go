package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// spansVhosts reports whether a run's queues need their vhosts to be told apart.
func spansVhosts(parts []run.Part) bool {
	return slices.ContainsFunc(parts, func(p run.Part) bool { return p.Vhost != parts[0].Vhost })
}

// Sources counts what a run over many queues has moved out of each that had any selected.
func Sources(r run.Result) (lines []replay.Line) {
	withVhost := spansVhosts(r.Parts)
	for _, p := range r.Parts {
		if p.Matched == 0 {
			continue
		}
		line := p.Label(withVhost)
		if p.Stayed > 0 {
			line += fmt.Sprintf(" (%s stayed)", text.Number(p.Stayed))
		}
		lines = append(lines, replay.Line{Text: line, Count: p.Moved})
	}
	return plan.AddLines(nil, lines)
}

// writeTroubles says for each queue that did not go through what kept it, and what it needs first.
func writeTroubles(b *strings.Builder, e *run.Incomplete) {
	const shown = 20
	b.WriteString(e.Cause.Error())
	withVhost := spansVhosts(e.Parts)
	// One that the run never reached has nothing to say.
	troubled := slices.DeleteFunc(slices.Clone(e.Parts), func(p run.Part) bool { return !p.Troubled() || trouble(p) == "" })
	for _, p := range troubled[:min(len(troubled), shown)] {
		fmt.Fprintf(b, "\n  %s: %s", p.Label(withVhost), strings.ReplaceAll(trouble(p), "\n", "; "))
		if p.Next == run.ProtectAndResume && !strings.Contains(p.Error, "--allow ") {
			vhost := ""
			if scope := e.Request.Source.Many; scope != nil && scope.NamesVhosts() {
				vhost = p.Vhost
			}
			fmt.Fprintf(b, ". Resume with --allow spend-delivery, or first lift its delivery limit: %s", hold.ProtectCommand(vhost, p.Queue))
		}
	}
	if more := len(troubled) - shown; more > 0 {
		fmt.Fprintf(b, "\n  and %s; acemq-tui history %s lists them", text.Count(more, "more queue"), e.Run)
	}
}

func trouble(p run.Part) string {
	const shown = 3
	var why []string
	if p.Error != "" && p.Error != run.ErrStopped.Error() && p.Error != run.ErrHungUp.Error() {
		why = append(why, p.Error)
	}
	for _, reason := range p.Reasons[:min(len(p.Reasons), shown)] {
		why = append(why, text.Number(reason.Count)+" stayed: "+reason.Text)
	}
	return strings.Join(why, "; ")
}

// writeParts ends a receipt with a row for each queue, and the messages in doubt by their queue.
func writeParts(b *strings.Builder, r *run.Record) {
	withVhost := spansVhosts(r.Parts)
	b.WriteString("\n| Queue | Outcome |\n| --- | --- |\n")
	for _, p := range r.Parts {
		outcome := fmt.Sprintf("%s matched, %s moved, %s stayed", text.Number(p.Matched), text.Number(p.Moved), text.Number(p.Stayed))
		if why := trouble(p); why != "" {
			outcome += ": " + text.Markdown(why)
		}
		fmt.Fprintf(b, "| %s | %s |\n", text.Markdown(p.Label(withVhost)), outcome)
	}
	if len(r.InDoubt) > 0 {
		b.WriteString("\nThese may have arrived twice:\n\n| id | message_id | From |\n| --- | --- | --- |\n")
	}
	for _, p := range r.Parts {
		for _, ref := range p.InDoubt {
			fmt.Fprintf(b, "| %s | %s | %s |\n", ref.ID, text.Markdown(ref.MessageID), text.Markdown(p.Label(withVhost)))
		}
	}
}
