package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// Marking is what is to be said of a cause, besides a note. At most one field is set.
type Marking struct {
	Mute   time.Duration
	Fixed  bool
	Reopen bool
}

// CauseMarking is the Change that marks a cause, with one run in each vhost that has it. It moves no message, so it needs no
// yes, and not the name that a production profile asks for.
type CauseMarking struct {
	app   *App
	found *FoundCause
	how   Marking
}

// PlanMark works out a mark. Its note comes with the consent.
func (a *App) PlanMark(found *FoundCause, how Marking) *CauseMarking {
	return &CauseMarking{a, found, how}
}

// words are the verb, what it does to the cause and what then holds.
func (c *CauseMarking) words() (verb, aim, done, effect string) {
	name := "cause " + c.found.Stories[0].ID
	switch {
	case c.how.Reopen:
		return "reopen", "reopen " + name, "Reopened " + name, "it is neither muted nor fixed"
	case c.how.Fixed:
		return "mark", "mark " + name + " as fixed", "Marked " + name + " as fixed", "a message that fails for it from now on makes it regressed"
	case c.how.Mute > 0:
		name += " until " + time.Now().Add(c.how.Mute).Format("2006-01-02 15:04")
		return "mute", "mute " + name, "Muted " + name, "it sorts last, and sends no alert"
	}
	return "note", "add a note to " + name, "Added the note to " + name, ""
}

func (c *CauseMarking) request() Request {
	return Request{Action: plan.Mark, Source: Source{Name: c.found.Stories[0].ID}}
}

// Proposal names the cause, and says how it stands.
func (c *CauseMarking) Proposal() Proposal {
	p := Proposal{Question: "Mark it?", Agreed: true, Guards: Guards{ReadOnly: c.app.Writable(c.request())}}
	p.Verb, p.Aim, _, p.Effect = c.words()
	p.Sections = []Section{saying("Cause", text.Cut(c.found.Stories[0].Cause, 300))}
	for _, s := range c.found.Stories {
		now := present.Standing(s, time.Local)
		if len(c.found.Stories) > 1 {
			now = fmt.Sprintf("in vhost %q, %s", s.Vhost, now)
		}
		p.Sections = append(p.Sections, saying("Until now", now))
	}
	return p
}

// Apply writes the marks, and brings the stories up to date.
func (c *CauseMarking) Apply(ctx context.Context, consent Consent) (outcome Outcome, _ error) {
	req := consent.to(c.request())
	if err := c.app.Writable(req); err != nil {
		return outcome, err
	}
	_, _, done, _ := c.words()
	for i, s := range c.found.Stories {
		there, err := c.app.In(s.Vhost)
		if err != nil {
			return outcome, err
		}
		req.Marked = c.mark(s)
		step := Step{What: done}
		if len(c.found.Stories) > 1 {
			step.What += fmt.Sprintf(" in vhost %q", s.Vhost)
		}
		if c.how.Fixed || c.how.Mute > 0 {
			step.Undo = remedy.Command("cause", s.ID).With(remedy.Reopen).In(there.NamedVhost())
		}
		if step.Run, err = there.record(ctx, req, c.command(s.ID), func(*journal.Writer, *journal.End) error { return nil }); err != nil {
			return outcome, err
		}
		outcome.Done = append(outcome.Done, step)
		g := c.found.group
		g.ID, g.Queues, g.Count = s.ID, s.Queues, s.Count
		c.found.Stories[i] = there.CauseMemory(Source{}).In(ctx, s.Vhost).Tell(g, story.Whole, time.Now())
		c.found.Stories[i].Unread = s.Unread
	}
	return outcome, nil
}

func (c *CauseMarking) command(id string) string {
	command := remedy.Command("cause", id)
	switch {
	case c.how.Reopen:
		command = command.With(remedy.Reopen)
	case c.how.Fixed:
		command = command.With(remedy.Fixed)
	case c.how.Mute > 0:
		command = command.With(remedy.Mute, c.how.Mute.String())
	}
	return command.String()
}

// mark is what goes to the journal, and so to the team's record. It is masked as a report is, whatever this command shows.
func (c *CauseMarking) mark(s story.Cause) *journal.CauseMark {
	const mostGroups = 100
	groups := c.found.group.GroupIDs
	m := &journal.CauseMark{
		CauseName: journal.CauseName{ID: s.ID, Text: text.Cut(c.app.Mask.At(mask.ForOthers).Text(s.Cause), 300)},
		Groups:    groups[:min(len(groups), mostGroups)], At: time.Now().UTC(), Fixed: c.how.Fixed, Reopened: c.how.Reopen, First: s.First, Last: s.Last,
	}
	if c.how.Mute > 0 {
		m.MutedUntil = m.At.Add(c.how.Mute)
	}
	for _, earlier := range s.Marks {
		if !m.At.After(earlier.At) {
			m.At = earlier.At.Add(time.Nanosecond)
		}
		if earlier.Stored.Example != nil {
			m.Example = earlier.Stored.Example
		}
	}
	if d := c.found.diagnosis; d != nil {
		m.Text, m.Example = cmp.Or(d.Shareable(), m.Text), d.Example(c.app.Reader)
	}
	if c.how.Fixed {
		m.Present, m.Everywhere = map[string]int{}, c.found.isEverywhere
		for _, place := range c.found.read {
			if place.Vhost == s.Vhost {
				m.Present[place.Queue] = 0
			}
		}
		for _, share := range s.Queues {
			if _, isWhole := m.Present[share.Queue]; isWhole || m.Everywhere {
				m.Present[share.Queue] += share.Count
			}
		}
	}
	return m
}

// ParseMute reads how long a cause is to be muted. A mute has an end, so that none is forgotten.
func ParseMute(typed string) (time.Duration, error) {
	d, ok := text.ParseDuration(typed)
	if !ok || d <= 0 || d > 366*24*time.Hour {
		return 0, errors.New("write a duration above zero and of a year at most, such as 90m, 4h or 7d")
	}
	return d, nil
}
