package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
)

// mostHappenings are listed of one cause.
const mostHappenings = 10

// past says what has been said and done about a cause, if anything.
func (p *page) past(c story.Cause) {
	timeline := present.CauseTimeline(c, time.UTC)
	if len(timeline) == 0 {
		return
	}
	p.paragraph("State: %s.", present.Standing(c, time.UTC))
	var rows [][]string
	for _, h := range timeline[max(len(timeline)-mostHappenings, 0):] {
		rows = append(rows, []string{stamp(h.At), text.Markdown(h.By), text.Markdown(h.What), text.Markdown(p.hide(h.Why))})
	}
	p.table([]string{"Time (UTC)", "By", "What was done", "Note"}, rows)
}

// dealtWith tells of the causes that runs have taken out, and of which no message is left.
func (p *page) dealtWith() {
	if len(p.DealtWith) == 0 {
		return
	}
	p.paragraph("## Causes already dealt with")
	for _, c := range p.DealtWith[:min(len(p.DealtWith), mostDetailed)] {
		p.paragraph("### %s", text.MarkdownSpan(c.ID))
		p.paragraph("%s", text.MarkdownBlock("", p.hide(c.Cause)))
		if !c.First.IsZero() {
			p.paragraph("It struck from %s to %s UTC, and none of its messages is left here.", stamp(c.First), stamp(c.Last))
		}
		p.past(c)
	}
	if rest := p.DealtWith[min(len(p.DealtWith), mostDetailed):]; len(rest) > 0 {
		var list strings.Builder
		for _, c := range rest[:min(len(rest), mostListed)] {
			fmt.Fprintf(&list, "\n- %s %s", text.MarkdownSpan(c.ID), text.MarkdownSpan(p.hide(cause.Brief(c.Cause))))
		}
		p.paragraph("And %s:\n%s", text.Count(len(rest), "more cause"), list.String())
	}
}
