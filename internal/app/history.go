package app

import (
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
)

// History lists this user's runs on every broker, newest first.
func (a *App) History() []journal.Summary {
	runs, damaged := a.journals.List()
	for _, err := range damaged {
		a.notify(err.Error())
	}
	return runs
}

// State is a run's state in one word.
func State(s journal.Summary) string {
	switch {
	case s.Running:
		return "running"
	case s.End.Finished:
		return "finished"
	}
	return "unfinished"
}

// Record is all that is known of one run.
type Record struct {
	Result
	Operator string         `json:"operator"`
	Started  time.Time      `json:"started"`
	Ended    time.Time      `json:"ended,omitzero"`
	Running  bool           `json:"running"`
	Broker   journal.Broker `json:"broker"`
	Command  string         `json:"command"`
	// Saved counts the originals that the Journal file keeps.
	Saved   int     `json:"originals"`
	Journal string  `json:"journal"`
	Request Request `json:"-"`
}

// Record reads a run's journal. The start of the run's id is enough.
func (a *App) Record(run string) (*Record, error) {
	run, err := a.journals.Find(run)
	if err != nil {
		return nil, err
	}
	s, err := a.journals.Load(run)
	if err != nil {
		return nil, err
	}
	r := &Record{
		Result: resultOf(s), Operator: s.Operator, Started: s.Started, Running: a.journals.Running(run),
		Broker: s.Broker, Command: s.Command, Saved: s.Saved, Journal: a.journals.Path(run),
	}
	if r.Total = s.Depth; s.End != nil {
		r.Ended = s.End.At
	}
	r.Request, err = request(s)
	return r, err
}

// Receipt is the record in Markdown, for an incident report. Nothing from a message is markup in it.
func (r *Record) Receipt() string {
	var b strings.Builder
	row := func(name, value string) {
		if value != "" && value != "0" {
			fmt.Fprintf(&b, "| %s | %s |\n", name, value)
		}
	}
	state := State(journal.Summary{Running: r.Running, End: journal.End{Finished: r.Finished}})
	fmt.Fprintf(&b, "## Run %s: %s of %s\n\n| | |\n| --- | --- |\n", r.Run, r.Action, text.Markdown(r.Source))
	row("State", state)
	row("By", text.Markdown(r.Operator))
	row("Started", r.Started.Format(time.RFC3339))
	if !r.Ended.IsZero() {
		row("Ended", r.Ended.Format(time.RFC3339))
	}
	row("Broker", text.Markdown(strings.Join(r.Broker.URLs, ", ")))
	row("Command", text.Markdown(r.Command))
	row("Outcome", fmt.Sprintf("%s matched, %s moved, %s stayed, %s in doubt",
		text.Number(r.Matched), text.Number(r.Moved), text.Number(r.Stayed), text.Number(len(r.InDoubt))))
	for _, target := range r.Targets {
		row("Sent to", text.Markdown(target.Text)+": "+text.Number(target.Count))
	}
	for _, reason := range r.Reasons[:min(len(r.Reasons), 20)] {
		row("Stayed", text.Markdown(reason.Text)+": "+text.Number(reason.Count))
	}
	row("Rotated", text.Number(r.Rotated))
	row("Originals kept", text.Number(r.Saved))
	row("Stopped by", text.Markdown(r.Error))
	row("Journal", text.Markdown(r.Journal))
	if len(r.InDoubt) > 0 {
		b.WriteString("\nThese may have arrived twice:\n\n| id | message_id |\n| --- | --- |\n")
		for _, ref := range r.InDoubt {
			fmt.Fprintf(&b, "| %s | %s |\n", ref.ID, text.Markdown(ref.MessageID))
		}
	}
	return b.String()
}
