package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
)

// State is a run's state in one word.
func State(s journal.Summary) string {
	switch {
	case s.Running:
		return "running"
	case s.End.Abandoned:
		return "abandoned"
	case s.End.Finished:
		return "finished"
	}
	return "unfinished"
}

// Receipt is a run's record, for the operator or for an incident report.
type Receipt struct {
	*run.Record
	// First are the first of the messages that the run has moved.
	First []journal.Move
}

// Table is one part of a receipt.
type Table struct {
	// Caption may be empty, and so may the titles of the Columns.
	Caption string
	Columns []string
	Rows    [][]string
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Markdown writes the receipt so that nothing from a message is markup in it.
func (r Receipt) Markdown() string {
	var b strings.Builder
	title, tables := r.Layout(text.Markdown)
	fmt.Fprintf(&b, "## %s\n", title)
	for _, t := range tables {
		if t.Caption != "" {
			fmt.Fprintf(&b, "\n%s\n", t.Caption)
		}
		b.WriteString("\n|")
		for _, column := range t.Columns {
			b.WriteString(strings.TrimRight(" "+column, " ") + " |")
		}
		fmt.Fprintf(&b, "\n|%s\n", strings.Repeat(" --- |", len(t.Columns)))
		for _, row := range t.Rows {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		}
	}
	return b.String()
}

// Layout returns the receipt's title and its tables. All untrusted text in them has gone through quote.
func (r Receipt) Layout(quote func(string) string) (title string, tables []Table) {
	tables = []Table{r.facts(quote), r.moves(quote), r.parts(quote), r.doubts(quote)}
	return fmt.Sprintf("Run %s: %s of %s", r.Run, r.Action, quote(r.Source)), slices.DeleteFunc(tables, func(t Table) bool { return t.Rows == nil })
}

func (r Receipt) facts(quote func(string) string) Table {
	t := Table{Columns: []string{"", ""}}
	row := func(name, value string) {
		if value != "" && value != "0" {
			t.add(name, value)
		}
	}
	state := State(journal.Summary{Running: r.Running, End: journal.End{Finished: r.Finished, Abandoned: r.Abandoned}})
	row("State", state)
	row("By", quote(r.Operator))
	row("Note", quote(r.Note))
	row("Started", r.Started.Format(time.RFC3339))
	if !r.Ended.IsZero() {
		row("Ended", r.Ended.Format(time.RFC3339))
	}
	for _, remark := range r.Remarks[max(len(r.Remarks)-20, 0):] {
		did := "Resumed"
		if remark.Did == journal.Abandoned {
			did = "Abandoned"
		}
		row(did, strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", remark.At.Format(time.RFC3339), quote(remark.Operator), quote(remark.Note)), ": "))
	}
	row("Broker", quote(strings.Join(r.Broker.URLs, ", ")))
	row("Command", quote(r.Command))
	switch {
	case r.Request.Policy != "":
		for policy := range strings.SplitSeq(r.Request.Policy, "\n") {
			row("Policy", quote(policy))
		}
	case r.Request.Offsets != nil:
		for _, change := range r.Request.Offsets {
			row("Offset", quote(change.String()))
		}
	case r.Action != plan.TeamInit && r.Action != plan.Mark:
		row("Outcome", fmt.Sprintf("%s matched, %s moved, %s stayed, %s in doubt",
			text.Number(r.Matched), text.Number(r.Moved), text.Number(r.Stayed), text.Number(len(r.InDoubt))))
	}
	row("Duplicates", Superseded(r.Result))
	row("Came back, and sent again", text.Number(r.Resent))
	if v := r.Verification; v != nil {
		row("Verified", v.At.Format(time.RFC3339)+": "+Fates(*v))
		for _, c := range v.Causes[:min(len(v.Causes), 20)] {
			row("Came back", quote(Comeback(c))+": "+text.Number(c.Count))
		}
	} else {
		row("Failed again", text.Number(r.FailedAgain))
	}
	for _, target := range r.Targets {
		row("Sent to", quote(target.Text)+": "+text.Number(target.Count))
	}
	for _, reason := range r.Reasons[:min(len(r.Reasons), 20)] {
		row("Stayed", quote(reason.Text)+": "+text.Number(reason.Count))
	}
	row("Rotated", text.Number(r.Rotated))
	row("May be gone from their target", text.Number(r.AtRisk))
	kept := "Originals kept"
	if r.FromRecord {
		kept = "Originals kept by its machine"
	}
	row(kept, cmp.Or(Outgrown(r.Result), text.Number(r.Originals)))
	row("Originals evicted", text.Number(r.Evicted))
	row("Stopped by", quote(r.Error.Text))
	row("Journal", quote(r.Journal))
	return t
}

func (r Receipt) moves(quote func(string) string) Table {
	which := "The messages that were " + r.Action.Past()
	if len(r.First) < r.Moved {
		which = fmt.Sprintf("The first %d of the %s that were %s (the journal names them all)", len(r.First), text.Count(r.Moved, "message"), r.Action.Past())
	}
	t := Table{Caption: which + ":", Columns: []string{"id", "message_id"}}
	for _, move := range r.First {
		name := quote(move.MessageID)
		if _, patched := r.Request.Patches[move.ID]; patched || move.Lasting && !r.Request.Edits.IsZero() {
			name = strings.TrimSpace(name + " (edited)")
		}
		t.add(move.ID.String(), name)
	}
	return t
}

// parts has a row for each queue of a run over many.
func (r Receipt) parts(quote func(string) string) Table {
	t, withVhost := Table{Columns: []string{"Queue", "Outcome"}}, spansVhosts(r.Parts)
	for _, p := range r.Parts {
		outcome := fmt.Sprintf("%s matched, %s moved, %s stayed", text.Number(p.Matched), text.Number(p.Moved), text.Number(p.Stayed))
		if why := trouble(p).Text; why != "" {
			outcome += ": " + quote(why)
		}
		t.add(quote(p.Label(withVhost)), outcome)
	}
	return t
}

func (r Receipt) doubts(quote func(string) string) Table {
	t := Table{Caption: "These may have arrived twice:", Columns: []string{"id", "message_id"}}
	if len(r.Parts) == 0 {
		for _, ref := range r.InDoubt {
			t.add(ref.ID.String(), quote(ref.MessageID))
		}
		return t
	}
	t.Columns = append(t.Columns, "From")
	withVhost := spansVhosts(r.Parts)
	for _, p := range r.Parts {
		for _, ref := range p.InDoubt {
			t.add(ref.ID.String(), quote(ref.MessageID), quote(p.Label(withVhost)))
		}
	}
	return t
}
