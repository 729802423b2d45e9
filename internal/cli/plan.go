package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

func (c *change) printPlan(w io.Writer, p *app.Plan) {
	fmt.Fprintf(w, "Plan: %s %s from %s (read %s)\n", p.Action, text.Count(p.Moving, "message"), text.Line(p.Source), p.Coverage)
	unanswered := present.Unanswered(p.Lacking, p.Scanned, p.FilterHint)
	if p.Lacking > 0 && p.Lacking >= p.Scanned {
		fmt.Fprintf(w, "WARNING: %s\n", text.Line(unanswered))
	}
	printLines(w, "From", p.Sources())
	printLines(w, "To", p.Targets)
	printLines(w, "Not covered", p.Gaps())
	printLines(w, "Staying", p.Obstacles)
	if c.verbose {
		printLines(w, "Rewrites", p.Rewrites)
	} else {
		printLines(w, "Rewrites", foldRemovals(p.Rewrites))
	}
	printLines(w, "Warnings", p.Warnings)
	if p.Edited > 0 {
		fmt.Fprintf(w, "Edits (%s of %s shown)\n", text.Number(len(p.Diffs)), text.Number(p.Edited))
	}
	for _, diff := range p.Diffs {
		fmt.Fprintf(w, "  %s %s\n", diff.ID, text.Line(diff.MessageID))
		for line := range strings.Lines(diff.Text) {
			fmt.Fprintf(w, "    %s\n", text.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	notes := remedy.Texts(p.Notes)
	if p.Lacking > 0 && p.Lacking < p.Scanned {
		notes = append(notes, unanswered)
	}
	if p.Gone > 0 {
		notes = append(notes, gone(p.Gone))
	}
	if pace := p.Request().Pace.String(); pace != "" {
		notes = append(notes, pace)
	}
	if req := p.Request(); req.Source.Many != nil && req.Pace.Canary > 0 && len(p.Targets) > 1 {
		notes = append(notes, "each target gets a canary of its own")
	}
	printNotes(w, notes)
}

// foldRemovals makes one line of the headers that a framework has added to a failed message, of which
// there can be a dozen.
func foldRemovals(rewrites []replay.Line) []replay.Line {
	const fewest = 3
	var removals, others []replay.Line
	for _, line := range rewrites {
		if words := strings.Fields(line.Text); len(words) == 2 && words[0] == "remove" {
			removals = append(removals, line)
		} else {
			others = append(others, line)
		}
	}
	if len(removals) < fewest {
		return rewrites
	}
	folded := removals[0]
	folded.Text += fmt.Sprintf(" and %d other headers of the failure (--verbose lists them)", len(removals)-1)
	return append([]replay.Line{folded}, others...)
}

func printNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(w, "Note: %s\n", text.Line(note))
	}
}

func printLines(w io.Writer, title string, lines []replay.Line) {
	const shown = 20
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(w, title)
	for _, line := range lines[:min(len(lines), shown)] {
		if line.Queues != nil {
			line.Text += ", which reaches " + strings.Join(line.Queues, ", ")
		}
		fmt.Fprintf(w, "  %7s  %s\n", text.Number(line.Count), text.Line(line.Text))
	}
	if len(lines) > shown {
		fmt.Fprintf(w, "  and %s; -o json lists them\n", text.Count(len(lines)-shown, "more line"))
	}
}

func gone(n int) string {
	return fmt.Sprintf("%s of the plan's messages are gone from the source", text.Number(n))
}
