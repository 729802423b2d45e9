package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
)

const (
	// mostListed causes have a row in the summary, and the largest mostDetailed of them a section.
	mostListed   = 30
	mostDetailed = 10
	mostShares   = 20
	mostRuns     = 30
	sparkWidth   = 24
)

// page is a report being written.
type page struct {
	strings.Builder
	*Incident
}

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// table takes cells that are safe already.
func (p *page) table(header []string, rows [][]string) {
	rule := slices.Repeat([]string{"---"}, len(header))
	for _, row := range slices.Concat([][]string{header, rule}, rows) {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
	p.WriteString("\n")
}

// Markdown is the report. Its times are in UTC, since its readers may be anywhere.
func (i *Incident) Markdown() string {
	p := &page{Incident: i}
	p.summary()
	if len(i.Causes) > 0 {
		p.causes()
	}
	p.timeline()
	for n, g := range i.Causes[:min(len(i.Causes), mostDetailed)] {
		p.detail(n+1, g)
	}
	p.dealtWith()
	p.runs()
	return strings.TrimSuffix(p.String(), "\n")
}

func (p *page) summary() {
	p.paragraph("# Failed messages in %s", text.MarkdownSpan(p.Source))
	what := present.Distinct(p.Matched, p.Distinct)
	if p.Distinct < p.Matched {
		what += ","
	}
	what += " with " + text.Count(len(p.Causes), "cause")
	if len(p.DealtWith) > 0 {
		what += fmt.Sprintf(", besides %s already dealt with", text.Count(len(p.DealtWith), "cause"))
	}
	if p.Narrowed {
		what += ", selected from those that were read"
	}
	p.paragraph("As of %s UTC: %s. Read: %s.", stamp(p.At), what, text.Line(p.Coverage.String()))
	if len(p.Broker.URLs) > 0 {
		p.paragraph("The broker is %s.", text.MarkdownSpan(strings.Join(p.Broker.URLs, ", ")))
	}
	if p.Gaps != "" {
		p.paragraph("**Not everything was read, so the counts may be too low.**\n\n%s", text.MarkdownBlock("", p.Gaps))
	}
	if p.Masked {
		p.paragraph("Masked values show as `***`.")
	}
}

func (p *page) causes() {
	p.paragraph("## Causes")
	var rows [][]string
	for n, g := range p.Causes[:min(len(p.Causes), mostListed)] {
		rows = append(rows, []string{fmt.Sprint(n + 1), text.Number(g.Count), fmt.Sprintf("%.0f%%", 100*g.Share), text.Markdown(cause.Brief(g.Title())), text.Markdown(g.ID), string(p.Stories[g.ID].State)})
	}
	p.table([]string{"No.", "Messages", "Share", "Cause", "Id", "State"}, rows)
	if more := len(p.Causes) - mostListed; more > 0 {
		p.paragraph("The table leaves out %s.", text.Count(more, "smaller cause"))
	}
}

func (p *page) timeline() {
	type event struct {
		at   time.Time
		what string
	}
	var events []event
	for n, g := range p.Causes[:min(len(p.Causes), mostDetailed)] {
		switch {
		case g.First.IsZero():
		case stamp(g.First) == stamp(g.Last):
			events = append(events, event{g.First, fmt.Sprintf("Cause %d: %s failed", n+1, text.Count(g.Count, "message"))})
		default:
			events = append(events, event{g.First, fmt.Sprintf("Cause %d: the first failure", n+1)}, event{g.Last, fmt.Sprintf("Cause %d: the last failure so far", n+1)})
		}
	}
	for _, c := range p.DealtWith[:min(len(p.DealtWith), mostDetailed)] {
		if !c.First.IsZero() {
			events = append(events, event{c.First, fmt.Sprintf("Cause %s, since dealt with: the first failure", text.Markdown(c.ID))})
		}
	}
	for _, s := range p.Runs[:min(len(p.Runs), mostRuns)] {
		events = append(events, event{s.Started, fmt.Sprintf("Run %s: %s of %s", text.Markdown(s.Run), text.Line(s.Action), text.Markdown(s.Source))})
	}
	p.paragraph("## Timeline")
	if len(events) == 0 {
		p.paragraph("No message says when it failed.")
		return
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	rows := make([][]string, len(events))
	for i, e := range events {
		rows[i] = []string{stamp(e.at), e.what}
	}
	p.table([]string{"Time (UTC)", "Event"}, rows)
}

func (p *page) detail(number int, g cause.Group) {
	p.paragraph("## Cause %d: %s", number, text.Count(g.Count, "message"))
	p.paragraph("%s", text.MarkdownBlock("", g.Title()))
	if !g.First.IsZero() {
		p.paragraph("They failed from %s to %s UTC. Over the whole incident: `|%s|`", stamp(g.First), stamp(g.Last), cause.Sparkline(g.Timeline, sparkWidth))
	}
	if g.Estimated > 0 {
		p.paragraph("For %s there is no time of failure, and the time of publishing or of a replay stands in.", text.Count(g.Estimated, "message"))
	}
	if g.Replayed > 0 {
		p.paragraph("Replayed before, and failed again: %s.", text.Count(g.Replayed, "message"))
	}
	p.shares(g.Queues)
	p.past(p.Stories[g.ID])
	if len(g.Traits)+len(g.Clues) > 0 {
		p.paragraph("### Clues")
		for _, c := range g.Clues {
			fmt.Fprintf(p, "- %s: %s\n", text.Count(c.Count, "message"), text.MarkdownSpan(c.Text))
		}
		for _, trait := range g.Traits {
			fmt.Fprintf(p, "- %s\n", text.MarkdownSpan(trait.String()))
		}
		p.WriteString("\n")
	}
	for _, s := range p.samples[g.ID] {
		p.sample(s)
	}
}

func (p *page) shares(shares []cause.Share) {
	if len(shares) == 0 {
		return
	}
	withVhost := slices.ContainsFunc(p.Causes, func(g cause.Group) bool {
		return slices.ContainsFunc(g.Queues, func(s cause.Share) bool { return s.Vhost != p.Broker.Vhost })
	})
	var rows [][]string
	for _, s := range shares[:min(len(shares), mostShares)] {
		where := p.Source
		if s.Queue != "" {
			where = source.Place{Vhost: s.Vhost, Queue: s.Queue}.Label(withVhost && p.Broker.Vhost != "")
		}
		rows = append(rows, []string{text.Number(s.Count), text.Markdown(where), text.Markdown(s.Origin)})
	}
	p.table([]string{"Messages", "Now in", "Failed in"}, rows)
	if more := len(shares) - mostShares; more > 0 {
		p.paragraph("The table leaves out %s.", text.Count(more, "smaller row"))
	}
}

func (p *page) sample(s sample) {
	p.paragraph("### Sample `%s`", s.id)
	if s.messageID != "" {
		p.paragraph("Its `message_id` is %s.", text.MarkdownSpan(s.messageID))
	}
	block := func(title, language, content string) {
		if content != "" {
			p.paragraph("%s\n\n%s", title, text.MarkdownBlock(language, content))
		}
	}
	block("Error:", "", s.trace)
	block("Headers:", "", s.headers)
	block("Body:", s.language, s.body)
	if s.leftOut != "" {
		p.paragraph("%s", s.leftOut)
	}
}

func (p *page) runs() {
	p.paragraph("## Runs so far")
	if len(p.Broker.URLs) == 0 {
		p.paragraph("These messages were not read from a broker, so the runs on their queues are not listed. `acemq-tui history` has them.")
		return
	}
	if len(p.Runs) == 0 {
		p.paragraph("None has been made from this machine.")
		return
	}
	header := []string{"Run", "Started (UTC)", "By", "Action", "State", "Moved", "Stayed", "In doubt", "Failed again"}
	if !p.HasOwnMasks {
		header = append(header, "Command")
	}
	var rows [][]string
	for _, s := range slices.Backward(p.Runs[:min(len(p.Runs), mostRuns)]) {
		if v := p.Verified[s.Run]; v != nil {
			s.End.FailedAgain = max(s.End.FailedAgain, v.CameBack)
		}
		row := []string{
			text.Markdown(s.Run), stamp(s.Started), text.Markdown(s.Operator), text.Line(s.Action), present.State(s),
			text.Number(s.End.Moved), text.Number(s.End.Stayed), text.Number(s.End.InDoubt), text.Number(s.End.FailedAgain), text.Markdown(s.Command),
		}
		rows = append(rows, row[:len(header)])
	}
	p.table(header, rows)
	for _, run := range slices.Sorted(maps.Keys(p.Verified)) {
		v := p.Verified[run]
		p.paragraph("Of the %s that run %s sent, as verified at %s UTC: %s.", text.Count(v.Sent, "message"), text.Markdown(run), stamp(v.At), present.Fates(*v))
	}
	if more := len(p.Runs) - mostRuns; more > 0 {
		p.paragraph("The table leaves out %s.", text.Count(more, "earlier run"))
	}
	if p.HasOwnMasks {
		// A filter or an edit can name a value of a message that is long gone, where no mask can find it.
		p.paragraph("Their commands are left out, because a filter or an edit can have personal data in it.")
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }
