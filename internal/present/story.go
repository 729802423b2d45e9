package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Happening is one line of a story's timeline. Its texts are untrusted.
type Happening struct {
	At time.Time
	// By is an operator or a rule, and empty for a failure. Why is their note.
	By, What, Why string
}

// CauseTimeline has a cause's marks and runs, oldest first. Times in its texts are in zone.
func CauseTimeline(c story.Cause, zone *time.Location) (all []Happening) {
	for _, r := range c.Runs {
		what := fmt.Sprintf("%s %s from %s (run %s)%s", past(r), text.Number(r.Count), r.Source, r.Run, ending(r))
		all = append(all, Happening{r.At, by(r), what, r.Note})
	}
	for _, m := range c.Marks {
		all = append(all, Happening{m.At, m.Operator, deed(m, zone), m.Note})
	}
	slices.SortStableFunc(all, func(a, b Happening) int { return a.At.Compare(b.At) })
	return all
}

// Latest is the last that was done about a cause and the last that was said, the newer first, or "".
func Latest(c story.Cause, zone *time.Location) string {
	var run, mark string
	var ranAt, markedAt time.Time
	if n := len(c.Runs); n > 0 {
		r := c.Runs[n-1]
		run, ranAt = fmt.Sprintf("%s %s on %s%s", past(r), text.Number(r.Count), r.At.In(zone).Format("2 Jan"), ending(r)), r.At
	}
	for _, m := range c.Marks {
		if m.Note != "" {
			mark = fmt.Sprintf("%s (%s)", m.Note, m.Operator)
		}
		markedAt = m.At
	}
	if n := len(c.Marks); n > 0 && mark == "" {
		mark = fmt.Sprintf("%s (%s)", deed(c.Marks[n-1], zone), c.Marks[n-1].Operator)
	}
	parts := []string{mark, run}
	if ranAt.After(markedAt) {
		slices.Reverse(parts)
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}

// Standing is a cause's state, with the time that goes with it.
func Standing(c story.Cause, zone *time.Location) string {
	switch {
	case !c.MutedUntil.IsZero():
		return "muted until " + minute(c.MutedUntil, zone)
	case !c.FixedAt.IsZero():
		return fmt.Sprintf("%s; it was marked as fixed at %s", c.State, minute(c.FixedAt, zone))
	}
	return string(c.State)
}

func minute(t time.Time, zone *time.Location) string { return t.In(zone).Format("2006-01-02 15:04") }

func deed(m story.Mark, zone *time.Location) string {
	switch {
	case m.Reopened:
		return "reopened it"
	case m.Fixed:
		return "marked it as fixed"
	case !m.MutedUntil.IsZero():
		return "muted it until " + minute(m.MutedUntil, zone)
	}
	return "noted"
}

func past(r story.Run) string { return cmp.Or(r.Action.Past(), string(r.Action)) }

func by(r story.Run) string {
	if r.Rule != "" {
		return "rule " + r.Rule
	}
	return r.Operator
}

// ending says how a run has ended, behind a comma, or is empty. A verification counts all that its run has sent.
func ending(r story.Run) (said string) {
	switch v := r.Verification; {
	case v != nil && v.IsClear() && r.FailedAgain == 0:
		said = ", none came back"
	case v != nil && !v.IsClear() && v.Sent == r.Count:
		said = ": " + Fates(*v)
	case v != nil && !v.IsClear():
		said = fmt.Sprintf("; of the run's %s: %s", text.Number(v.Sent), Fates(*v))
	case r.FailedAgain > 0:
		said = fmt.Sprintf(", %s of the run's came back", text.Number(r.FailedAgain))
	case r.Action == plan.Replay:
		said = ", not verified"
	}
	if !r.Finished {
		said += "; the run did not finish"
	}
	return said
}

// MessageTimeline has a message's failures and moves, oldest first.
func MessageTimeline(m story.Message) (all []Happening) {
	if m.Omitted > 0 {
		all = append(all, Happening{What: text.Count(m.Omitted, "further move") + " of messages with this name, left out"})
	}
	for _, e := range m.Events {
		if f := e.Failure; f != nil {
			where := ""
			if f.Origin != "" {
				where = " in " + f.Origin
			}
			all = append(all, Happening{At: e.At, What: fmt.Sprintf("failed%s: %s", where, OneLine(f.Error, 300))})
			continue
		}
		what := fmt.Sprintf("%s from %s", past(e.Move.Run), e.Move.Source)
		if e.Move.To != "" {
			what += " to " + e.Move.To
		} else {
			what = "discarded from " + e.Move.Source // A replay discards the duplicates that it does not send.
		}
		what += fmt.Sprintf(" (run %s)", e.Move.Run.Run)
		if e.Move.InDoubt {
			what += ", perhaps twice"
		}
		if e.Move.Edited {
			all = append(all, Happening{At: e.At, By: by(e.Move.Run), What: strings.TrimSuffix("edited: "+e.Move.Command, ": ")})
		}
		all = append(all, Happening{e.At, by(e.Move.Run), what, e.Move.Note})
	}
	return all
}

// Fate is where a message's story stands. It claims no more than was seen.
func Fate(m story.Message) string {
	last := m.LastMove()
	switch {
	case len(m.Queues) > 0 && last == nil:
		return fmt.Sprintf("it is in %s, and no run in the history has moved it", strings.Join(m.Queues, " and "))
	case len(m.Queues) > 0 && last.Action == plan.Replay && m.Events[len(m.Events)-1].Failure != nil:
		return "it came back, and is in " + strings.Join(m.Queues, " and ")
	case len(m.Queues) > 0:
		return "it is in " + strings.Join(m.Queues, " and ")
	case last.To == "":
		return "it was discarded, and has not been put back"
	case last.Action != plan.Replay:
		return fmt.Sprintf("it was %s, and was not found in a dead-letter or parking queue now", past(last.Run))
	}
	fate, v := "it was replayed, and was not found in a dead-letter or parking queue now", last.Verification
	switch {
	case v == nil:
		return fate + "; the run has not been verified"
	case v.IsClear():
		return fate + "; when the run was verified, none had come back"
	}
	return fmt.Sprintf("%s; of the run's %s: %s", fate, text.Number(v.Sent), Fates(*v))
}

// Unsearched says what a search of the history has left out.
func Unsearched(f story.Findings, vhost string) (said []remedy.Sentence) {
	some := func(runs []string) string {
		if len(runs) > 3 {
			return fmt.Sprintf("%s and %s more", strings.Join(runs[:3], ", "), text.Number(len(runs)-3))
		}
		return strings.Join(runs, ", ")
	}
	if f.Lacking > 0 {
		why := "neither this machine nor the team's record has their originals"
		if f.Originals >= story.MostOriginals {
			why = fmt.Sprintf("a search reads the originals of the last %s, as far as they are kept", text.Number(story.MostOriginals))
		}
		said = append(said, remedy.Say("of %s, only the ids and message_ids could be searched, because %s (runs: %s). Search by message_id, or "+
			"where the originals are, run: %s", text.Count(f.Lacking, "moved message"), why, some(f.LackingRuns),
			remedy.Command("peek").In(vhost).With(remedy.Run, f.LackingRuns[0]).With(remedy.Where, "WORDS")))
	}
	for _, s := range f.Mentioning[:min(len(f.Mentioning), 5)] {
		said = append(said, remedy.Say("it may be in run %s (%s of %s, by %s at %s), whose command or note has the words: %s",
			s.Run, s.Action, s.Source, s.Operator, minute(s.Started, time.Local), remedy.Command("history", s.Run).In(vhost)))
	}
	if len(f.Unsearched) > 0 {
		said = append(said, remedy.Say("a search goes back %s, so these runs were not searched: %s", text.Count(story.MostIDs, "message"), some(f.Unsearched)))
	}
	if f.Unreadable != nil {
		said = append(said, remedy.Say("not all of the history could be read: %s", remedy.Of(f.Unreadable)))
	}
	return said
}
