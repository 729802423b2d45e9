package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

func (c *change) printProposal(w io.Writer, p app.Proposal) {
	if p.Effect != "" {
		p.Aim += "; " + p.Effect
	}
	if p.Aim != "" {
		fmt.Fprintf(w, "Plan: %s\n", text.Line(p.Aim))
	}
	c.printSections(w, slices.Concat(p.Sections, p.Details))
	if p.Obstacle != nil {
		fmt.Fprintf(w, "Obstacle: %s\n", c.word(remedy.Of(p.Obstacle)))
	}
}

func (c *console) printSections(w io.Writer, sections []app.Section) {
	for _, section := range sections {
		c.printLines(w, section.Label, section.Counted)
		for _, said := range section.Said {
			if section.Label != "" {
				fmt.Fprint(w, section.Label, ": ")
			}
			fmt.Fprintln(w, c.word(said))
		}
		t := newTable(w, "")
		for _, row := range section.Table {
			t.row(row...)
		}
		_ = t.Flush() // A write error is the same at the final flush.
	}
}

// printUnasked puts a proposal on record that nobody is asked about. Beside JSON, its cautions go to standard error.
func (c *change) printUnasked(p app.Proposal) {
	p.Details = nil
	c.printProposal(c.report(), p)
	_ = c.out.Flush() // A write error is the same at the final flush.
	for _, section := range p.Sections {
		if c.format == formatTable || section.Tone == app.Routine {
			continue
		}
		for _, line := range section.Counted {
			c.advise(line.Sentence())
		}
		for _, said := range section.Said {
			c.advise(said)
		}
	}
}

func (c *console) printLines(w io.Writer, title string, lines []replay.Line) {
	const shown = present.ShownLines
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(w, title)
	for _, line := range lines[:min(len(lines), shown)] {
		if line.Queues != nil {
			line.Text += ", which reaches " + strings.Join(line.Queues, ", ")
		}
		fmt.Fprintf(w, "  %7s  %s\n", text.Number(line.Count), c.word(line.Sentence()))
	}
	if len(lines) > shown {
		fmt.Fprintf(w, "  and %s; -o json lists them\n", text.Count(len(lines)-shown, "more line"))
	}
}
