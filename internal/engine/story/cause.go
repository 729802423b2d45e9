// Package story reads the history of runs from two other sides: what has been said and done about one cause, and what has
// happened to one message. It writes nothing. All its texts may come from the team's record, and so are untrusted.
package story

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Cause is all that one vhost's history knows of a cause.
type Cause struct {
	ID    string      `json:"id"`
	Cause string      `json:"cause"`
	Vhost string      `json:"vhost"`
	State cause.State `json:"state"`
	// First and Last are the times between which it is known to have struck.
	First      time.Time `json:"first_seen,omitzero"`
	Last       time.Time `json:"last_seen,omitzero"`
	MutedUntil time.Time `json:"muted_until,omitzero"`
	FixedAt    time.Time `json:"fixed_at,omitzero"`
	// Count is the number of its messages that were found now, and Queues say where. Unread means that none were looked for.
	Unread bool          `json:"unread,omitempty"`
	Count  int           `json:"count"`
	Queues []cause.Share `json:"queues"`
	// Marks and Runs are oldest first.
	Marks []Mark `json:"marks"`
	Runs  []Run  `json:"runs"`

	// fix is the mark that says that it is fixed, if that stands.
	fix *Mark
	// sinceFix are the runs and parts that have moved its messages since then.
	sinceFix []Run
}

// Mark is what an operator has said of a cause.
type Mark struct {
	Run        string    `json:"run"`
	At         time.Time `json:"at"`
	Operator   string    `json:"operator"`
	Note       string    `json:"note,omitempty"`
	MutedUntil time.Time `json:"muted_until,omitzero"`
	Fixed      bool      `json:"fixed,omitempty"`
	Reopened   bool      `json:"reopened,omitempty"`
	// Stored is the mark as its journal has it.
	Stored *journal.CauseMark `json:"-"`
}

// Run is a run, as far as it has moved the messages of a story.
type Run struct {
	Run      string      `json:"run"`
	At       time.Time   `json:"at"`
	Action   plan.Action `json:"action"`
	Source   string      `json:"source"`
	Operator string      `json:"operator"`
	Rule     string      `json:"rule,omitempty"`
	Note     string      `json:"note,omitempty"`
	Count    int         `json:"count"`
	Finished bool        `json:"finished"`
	// FailedAgain and Verification are those of the whole run, which may have moved other messages too.
	FailedAgain  int            `json:"failed_again,omitempty"`
	Verification *verify.Result `json:"verification,omitempty"`

	copies bool
	// undated means that none of the messages of one of its groups said when it had failed.
	undated bool
}

func runOf(journals *journal.Store, s journal.Summary) Run {
	whole, moved := journal.WholeOf(s.Run), s.End.Moved
	if s.IsPart() {
		if index, err := journals.Summary(whole); err == nil { // Otherwise that is in another vhost's record.
			s.Note = cmp.Or(s.Note, index.Note)
			moved = max(moved, index.End.Moved)
		}
	}
	r := Run{
		Run: whole, At: s.Started, Action: plan.Action(s.Action), Source: s.Source, Operator: s.Operator, Rule: s.Rule, Note: s.Note,
		Finished: s.End.Finished && !s.End.Abandoned, FailedAgain: s.End.FailedAgain, copies: s.Copies,
	}
	if r.Action == plan.Replay {
		// A verification says nothing of what a resume has sent since.
		if last := verify.Last(journals, whole); last != nil && last.Sent >= moved {
			r.Verification = last
		}
	}
	return r
}

// Causes answers questions about the causes of one vhost.
type Causes struct {
	journals *journal.Store
	vhost    string
	isHere   func(journal.Broker) bool
	// marks are by the id that each cause has today, oldest first. todays has that id for every other one of a marked cause.
	marks  map[string][]Mark
	todays map[string]string
	// open are the runs that may go on, whose causes the index does not have yet.
	open []journal.Summary
}

// ReadCauses reads the marks of a vhost, and no other finished journal. The result is good beside an error, which names
// the journals that cannot be read.
func ReadCauses(journals *journal.Store, reader *letter.Reader, vhost string, isHere func(journal.Broker) bool) (*Causes, error) {
	c := &Causes{journals: journals, vhost: vhost, isHere: isHere, marks: map[string][]Mark{}, todays: map[string]string{}}
	// This comes first, since it has the index learn of the runs that have finished elsewhere.
	c.open, _ = journals.Unfinished(journal.Everything()) // The history tells of those that cannot be read.
	marks, err := journals.Marks()
	marks = slices.DeleteFunc(marks, func(s journal.Summary) bool { return !isHere(s.Broker) })
	for _, s := range marks {
		if m := s.Marked; m.Example != nil && c.todays[m.ID] == "" {
			c.todays[m.ID] = cause.IDOfExample(reader, m.Example)
		}
	}
	for _, s := range marks {
		m := s.Marked
		id := cmp.Or(c.todays[m.ID], m.ID)
		for _, other := range append([]string{m.ID, id}, m.Groups...) {
			c.todays[other] = id
		}
		c.marks[id] = append(c.marks[id], Mark{s.Run, m.At, s.Operator, s.Note, m.MutedUntil, m.Fixed, m.Reopened, m})
	}
	return c, err
}

// Resolve returns today's id of the cause that the history knows under an id, which may be a group's or an earlier release's.
func (c *Causes) Resolve(id string) (_ string, isKnown bool) {
	if today := c.todays[id]; today != "" {
		return today, true
	}
	runs := c.runsWith([]string{id}, Glance)
	for _, s := range runs {
		for _, moved := range s.End.Causes {
			if moved.Group == id {
				return cmp.Or(c.todays[moved.ID], moved.ID), true
			}
		}
	}
	return id, len(runs) > 0
}

// Marked lists the causes that have a mark.
func (c *Causes) Marked() []string { return slices.Sorted(maps.Keys(c.marks)) }

// How many of a cause's newest runs are read: for a line in a list, and for its story. A rule may have made thousands.
const (
	Glance = 8
	Whole  = 200
)

func (c *Causes) runsWith(ids []string, newest int) []journal.Summary {
	var topics []journal.Topic
	for _, id := range ids {
		topics = append(topics, journal.MovedWith(c.vhost, id).Newest(newest))
	}
	runs, _ := c.journals.Runs(topics...) // The history tells of those that cannot be read.
	for _, s := range c.open {
		has := func(m journal.MovedCause) bool { return slices.Contains(ids, m.ID) || slices.Contains(ids, m.Group) }
		if slices.ContainsFunc(s.End.Causes, has) && !slices.ContainsFunc(runs, func(r journal.Summary) bool { return r.Run == s.Run }) {
			runs = append(runs, s)
		}
	}
	runs = slices.DeleteFunc(runs, func(s journal.Summary) bool { return !c.isHere(s.Broker) })
	slices.SortStableFunc(runs, func(a, b journal.Summary) int { return a.Started.Compare(b.Started) })
	return runs
}

// Tell returns the story of a cause. found is what there is of it now, which may be no more than its ID. Its Queues
// are those in this vhost, or nil if its messages were not read from there.
func (c *Causes) Tell(found cause.Group, newest int, now time.Time) Cause {
	s := Cause{
		ID: found.ID, Cause: found.Cause, Vhost: c.vhost, Count: found.Count, Queues: append([]cause.Share{}, found.Queues...),
		Marks: append([]Mark{}, c.marks[found.ID]...), Runs: []Run{},
	}
	if len(found.Queues) == 0 {
		s.span(found.First, found.Last)
	} else {
		s.Count = 0 // The group's own figures may take in other vhosts.
	}
	for _, share := range found.Queues {
		s.Count += share.Count
		s.span(share.First, share.Last)
	}
	ids := []string{s.ID}
	for _, m := range s.Marks {
		s.take(m)
		if !slices.Contains(ids, m.Stored.ID) {
			ids = append(ids, m.Stored.ID)
		}
	}
	for _, summary := range c.runsWith(ids, newest) {
		run := runOf(c.journals, summary)
		for _, moved := range summary.End.Causes {
			if slices.Contains(ids, moved.ID) {
				run.Count += moved.Count
				run.undated = run.undated || moved.Last == 0
				s.Cause = cmp.Or(s.Cause, moved.Text)
				s.span(unix(moved.First), unix(moved.Last))
			}
		}
		if run.Action != plan.Import { // That only brings failures here, and has not dealt with them.
			s.addRun(run)
		}
		if s.fix != nil && !run.At.Before(s.fix.At) {
			s.sinceFix = append(s.sinceFix, run)
		}
	}
	switch {
	case s.MutedUntil.After(now):
		s.State = cause.Muted
	case s.fix != nil && (s.HasFailedAnew(s.Last) || s.hasGrown()):
		s.State = cause.Regressed
	case s.fix != nil:
		s.State = cause.Fixed
	case len(s.Marks)+len(s.Runs) > 0:
		s.State = cause.Known
	default:
		s.State = cause.New
	}
	if s.State != cause.Muted {
		s.MutedUntil = time.Time{}
	}
	return s
}

// take applies a mark. A fix ends a mute, so that its regression is heard of. A mute only hides a fix for a while.
func (s *Cause) take(m Mark) {
	switch {
	case m.Reopened:
		s.MutedUntil, s.FixedAt, s.fix = time.Time{}, time.Time{}, nil
	case m.Fixed:
		s.MutedUntil, s.FixedAt, s.fix = time.Time{}, m.At, &m
	case !m.MutedUntil.IsZero():
		s.MutedUntil = m.MutedUntil
	}
	s.Cause = cmp.Or(s.Cause, m.Stored.Text)
	s.span(m.Stored.First, m.Stored.Last)
}

// addRun takes the parts of a run over many queues together.
func (s *Cause) addRun(run Run) {
	i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Run == run.Run })
	switch {
	case run.Count == 0:
	case i < 0:
		s.Runs = append(s.Runs, run)
	default:
		whole := &s.Runs[i]
		whole.Count += run.Count
		whole.FailedAgain += run.FailedAgain
		whole.Finished = whole.Finished && run.Finished
		whole.Source = "several queues"
	}
}

func (s *Cause) span(times ...time.Time) {
	for _, at := range times {
		if !at.IsZero() && (s.First.IsZero() || at.Before(s.First)) {
			s.First = at
		}
		if at.After(s.Last) {
			s.Last = at
		}
	}
}

// HasFailedAnew reports whether a failure at this time came after the cause was marked as fixed.
//
// The broker dates a death in whole seconds, and a consumer's clock may be ahead. So a failure in the second of the mark
// counts, and none counts that is as old as one which was there when the mark was made.
func (s *Cause) HasFailedAnew(at time.Time) bool {
	if s.fix == nil || !at.After(s.fix.Stored.Last) {
		return false
	}
	return at.After(s.fix.At) || at.Equal(s.fix.At.Truncate(time.Second))
}

// hasGrown is for messages that do not say when they failed. Some of them are new if there are more than the fix has left, or if
// runs have taken more than that. It asks that of each queue, since a watcher sees one at a time, and of all together, since a
// run does not say where it has put its messages.
func (s *Cause) hasGrown() bool {
	var undated []string
	for _, share := range s.Queues {
		if share.Undated {
			undated = append(undated, share.Queue)
		}
	}
	for _, part := range s.sinceFix {
		if part.undated {
			undated = append(undated, part.Source)
		}
	}
	isCounted := s.fix.Stored.HasCounted
	return len(undated) > 0 && s.hasTooMany(isCounted) || slices.ContainsFunc(undated, func(queue string) bool {
		return isCounted(queue) && s.hasTooMany(func(other string) bool { return other == queue })
	})
}

// hasTooMany reports whether some queues have had more messages than the fix counted there. It errs towards no, which only puts
// a regression off: it takes every undo, import and park to have filled one of them.
func (s *Cause) hasTooMany(isAmong func(queue string) bool) bool {
	left := 0
	for queue, count := range s.fix.Stored.Present {
		if isAmong(queue) {
			left += count
		}
	}
	for _, part := range s.sinceFix {
		switch {
		case part.Action == plan.Undo, part.Action == plan.Import, part.Action == plan.Park && !isAmong(part.Source):
			left += part.Count
		case part.Action != plan.Park && isAmong(part.Source) && !part.copies:
			left -= part.Count
		}
	}
	for _, share := range s.Queues {
		if isAmong(share.Queue) {
			left -= share.Count
		}
	}
	return left < 0
}

// unix takes 0 for no time.
func unix(seconds int64) time.Time {
	if seconds <= 0 || seconds > 1<<37 { // JSON has no form for a year past 9999.
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// ErrUnknownCause means that neither the history nor the queues that were read have a cause.
var ErrUnknownCause = errors.New("no such cause")
