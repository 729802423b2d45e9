package present

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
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

// Receipt is the record in Markdown, for an incident report. Nothing from a message is markup in it.
// first are the first of the messages that the run has moved.
func Receipt(r *run.Record, first []journal.Move) string {
	var b strings.Builder
	row := func(name, value string) {
		if value != "" && value != "0" {
			fmt.Fprintf(&b, "| %s | %s |\n", name, value)
		}
	}
	state := State(journal.Summary{Running: r.Running, End: journal.End{Finished: r.Finished, Abandoned: r.Abandoned}})
	fmt.Fprintf(&b, "## Run %s: %s of %s\n\n| | |\n| --- | --- |\n", r.Run, r.Action, text.Markdown(r.Source))
	row("State", state)
	row("By", text.Markdown(r.Operator))
	row("Started", r.Started.Format(time.RFC3339))
	if !r.Ended.IsZero() {
		row("Ended", r.Ended.Format(time.RFC3339))
	}
	row("Broker", text.Markdown(strings.Join(r.Broker.URLs, ", ")))
	row("Command", text.Markdown(r.Command))
	if policy := r.Request.Policy; policy != "" {
		row("Policy", text.Markdown(policy))
	} else if r.Request.Offsets != nil {
		for _, change := range r.Request.Offsets {
			row("Offset", text.Markdown(change.String()))
		}
	} else {
		row("Outcome", fmt.Sprintf("%s matched, %s moved, %s stayed, %s in doubt",
			text.Number(r.Matched), text.Number(r.Moved), text.Number(r.Stayed), text.Number(len(r.InDoubt))))
	}
	row("Failed again", text.Number(r.FailedAgain))
	for _, target := range r.Targets {
		row("Sent to", text.Markdown(target.Text)+": "+text.Number(target.Count))
	}
	for _, reason := range r.Reasons[:min(len(r.Reasons), 20)] {
		row("Stayed", text.Markdown(reason.Text)+": "+text.Number(reason.Count))
	}
	row("Rotated", text.Number(r.Rotated))
	row("May be gone from their target", text.Number(r.AtRisk))
	row("Originals kept", cmp.Or(Outgrown(r.Result), text.Number(r.Originals)))
	row("Originals evicted", text.Number(r.Evicted))
	row("Stopped by", text.Markdown(r.Error.Text))
	row("Journal", text.Markdown(r.Journal))
	writeMoves(&b, r, first)
	if len(r.Parts) > 0 {
		writeParts(&b, r)
	} else if len(r.InDoubt) > 0 {
		b.WriteString("\nThese may have arrived twice:\n\n| id | message_id |\n| --- | --- |\n")
		for _, ref := range r.InDoubt {
			fmt.Fprintf(&b, "| %s | %s |\n", ref.ID, text.Markdown(ref.MessageID))
		}
	}
	return b.String()
}

func writeMoves(b *strings.Builder, r *run.Record, first []journal.Move) {
	if len(first) == 0 {
		return
	}
	which := "The messages that were " + r.Action.Past()
	if len(first) < r.Moved {
		which = fmt.Sprintf("The first %d of the %s that were %s (the journal names them all)", len(first), text.Count(r.Moved, "message"), r.Action.Past())
	}
	fmt.Fprintf(b, "\n%s:\n\n| id | message_id |\n| --- | --- |\n", which)
	for _, move := range first {
		name := text.Markdown(move.MessageID)
		if _, patched := r.Request.Patches[move.ID]; patched || move.Lasting && !r.Request.Edits.IsZero() {
			name = strings.TrimSpace(name + " (edited)")
		}
		fmt.Fprintf(b, "| %s | %s |\n", move.ID, name)
	}
}
