package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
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

// troubles says what stopped a run over many queues, and then for each queue that did not go through what kept it, and
// what it needs first.
func troubles(e *run.Incomplete) []remedy.Sentence {
	const shown = 20
	lines := []remedy.Sentence{remedy.Of(e.Cause)}
	withVhost := spansVhosts(e.Parts)
	// One that the run never reached has nothing to say.
	troubled := slices.DeleteFunc(slices.Clone(e.Parts), func(p run.Part) bool { return !p.Troubled() || trouble(p).IsZero() })
	for _, p := range troubled[:min(len(troubled), shown)] {
		line := remedy.Say("%s: %s", p.Label(withVhost), trouble(p).Map(func(s string) string { return strings.ReplaceAll(s, "\n", "; ") }))
		if p.Next == run.ProtectAndResume && hazard.Named(p.Error) == "" {
			vhost := ""
			if scope := e.Request.Source.Many; scope != nil && scope.NamesVhosts() {
				vhost = p.Vhost
			}
			line = remedy.Say("%s. Resume with %s, or first lift its delivery limit: %s",
				line, remedy.Allow.Of(string(hazard.SpendDelivery)), remedy.Protect(vhost, p.Queue))
		}
		lines = append(lines, line)
	}
	lines = remedy.AdviseOnce(lines)
	if more := len(troubled) - shown; more > 0 {
		lines = append(lines, remedy.Say("and %s; %s lists them", text.Count(more, "more queue"), remedy.Command("history", e.Run)))
	}
	return lines
}

func trouble(p run.Part) remedy.Sentence {
	const shown = 3
	var why []remedy.Sentence
	if !slices.Contains([]string{"", run.ErrStopped.Error(), run.ErrHungUp.Error()}, p.Error.Text) {
		why = append(why, p.Error)
	}
	for _, reason := range p.Reasons[:min(len(p.Reasons), shown)] {
		why = append(why, remedy.Say("%s stayed: %s", text.Number(reason.Count), reason.Sentence()))
	}
	return remedy.Join(why, "; ")
}
