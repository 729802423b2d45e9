package story

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// The newest runs are searched: their originals up to so many messages, and their ids up to so many.
const (
	MostOriginals = 500_000
	MostIDs       = 3_000_000
)

// Search looks for messages in what the runs of one vhost have moved.
//
// It first finds the messages that match, and then everything that is the same message. That takes two readings, because a
// match may be in a form that the message had only once, as before an edit, or in the only one of which there is an original.
type Search struct {
	Journals *journal.Store
	Reader   *letter.Reader
	IsHere   func(journal.Broker) bool
	// Fetch downloads the originals of some runs, as far as it can.
	Fetch func(ctx context.Context, runs ...string)
	// NewTest, if set, returns a test of originals, for one goroutine. Words, if set, are what that looks for, and are looked
	// for in the ids where there is no original.
	NewTest func() func(*letter.Letter) bool
	Words   []string
	// Limit is the most stories.
	Limit int
}

// Findings are the stories, the latest first, and what the search has had to leave out.
type Findings struct {
	Messages []Message
	// HasMore means that there were more than the limit.
	HasMore bool
	// Originals counts those that were searched. Lacking counts the messages of which only the ids were, in LackingRuns.
	Originals, Lacking int
	LackingRuns        []string
	// Mentioning are those of the LackingRuns whose command or note has the words.
	Mentioning []journal.Summary
	// Unsearched are the runs that are too far back, and Unreadable says which journals could not be read.
	Unsearched []string
	Unreadable error
}

// searched is a run or a part, and what was found in it.
type searched struct {
	journal.Summary
	// withOriginals is false if it is too far back for those.
	withOriginals bool
	// matches has the names of each message that matches.
	matches            [][]name
	originals, lacking int
	sightings          []sighting
	omitted            map[int]int
	err                error
	told               *Run
}

// Inquiry is a search that has found what matches in the history, and waits to Meet what is in the queues.
type Inquiry struct {
	search   Search
	runs     []*searched
	known    stories
	present  []sighting
	findings Findings
}

// Begin makes the first reading.
func (s Search) Begin(ctx context.Context) *Inquiry {
	q := &Inquiry{search: s, known: stories{limit: s.Limit, of: map[name]int{}}}
	q.runs = s.runs(&q.findings)
	if s.NewTest != nil {
		s.fetch(ctx, q.runs, func(r *searched) bool { return r.withOriginals })
		each(q.runs, func(r *searched) { s.match(ctx, r) })
	}
	for _, r := range q.runs {
		for _, names := range r.matches {
			q.known.add(names)
		}
	}
	return q
}

// Meet takes a message that is in a queue now, if it matches or is one that has matched before, and reports whether it is.
func (q *Inquiry) Meet(l *letter.Letter, matches bool) bool {
	if !matches && q.known.count == 0 {
		return false
	}
	seen := sighting{place: source.Place{Vhost: l.Vhost(), Queue: l.Queue}, letter: l}
	seen.entry.Ref = journal.Ref{ID: l.ID(), MessageID: l.ShownID()}
	names := namesOf(seen.entry, l)
	if _, isKnown := q.known.find(names); !matches && !isKnown {
		return false
	}
	q.known.add(names)
	if _, isKnown := q.known.find(names); isKnown && len(q.present)/mostMoves < q.known.count {
		q.present = append(q.present, seen)
	}
	return true
}

// Finish makes the second reading. If ctx is cancelled, the findings are not whole.
func (q *Inquiry) Finish(ctx context.Context) Findings {
	s := q.search
	gather := func(r *searched) { s.gather(ctx, r, &q.known) }
	if s.NewTest == nil && q.known.hasBodies {
		s.fetch(ctx, q.runs, func(r *searched) bool { return r.withOriginals })
	}
	if q.known.count > 0 {
		each(q.runs, gather)
	}
	if s.NewTest == nil {
		each(s.fetch(ctx, q.runs, func(r *searched) bool {
			return slices.ContainsFunc(r.sightings, func(seen sighting) bool { return seen.letter == nil })
		}), gather)
	}
	s.conclude(&q.findings, q.runs, q.present, &q.known)
	return q.findings
}

// runs are those that have taken or copied messages, newest first.
func (s Search) runs(f *Findings) (runs []*searched) {
	var topics []journal.Topic
	for _, action := range []plan.Action{plan.Replay, plan.Park, plan.Discard, plan.Undo, plan.Import, plan.Publish} {
		topics = append(topics, journal.OfAction(string(action)))
	}
	all, err := s.Journals.Runs(topics...)
	f.Unreadable = err
	commands, messages := map[string]string{}, 0
	for _, run := range all {
		commands[run.Run] = run.Command
	}
	for _, run := range all {
		size := run.End.Moved + run.End.Discarded + run.End.InDoubt
		switch {
		case run.Parts > 0 || size <= 0 || !s.IsHere(run.Broker):
		case messages >= MostIDs:
			f.Unsearched = append(f.Unsearched, run.Run)
		default:
			run.Command = s.Reader.Mask.Command(commands[journal.WholeOf(run.Run)])
			runs = append(runs, &searched{Summary: run, withOriginals: messages < MostOriginals})
			messages += min(size, MostIDs)
		}
	}
	return runs
}

// fetch downloads the originals of the wanted runs that another machine has had a hand in, and returns all that are wanted.
func (s Search) fetch(ctx context.Context, runs []*searched, isWanted func(*searched) bool) (wanted []*searched) {
	var shared []string
	for _, r := range runs {
		if !isWanted(r) {
			continue
		}
		if wanted = append(wanted, r); r.FromRecord || r.Record != "" && !s.Journals.HasEvictable(r.Run) {
			shared = append(shared, r.Run)
		}
	}
	if len(shared) > 0 {
		s.Fetch(ctx, shared...)
	}
	return wanted
}

func each(runs []*searched, do func(*searched)) {
	wait.SideBySide(runtime.GOMAXPROCS(0), runs, func(_ int, r *searched) { do(r) })
}

// eachMove gives visit a way to read the original, which is nil if the run lacks it or it is damaged.
func (s Search) eachMove(ctx context.Context, r *searched, visit func(move journal.Move, original func() *letter.Letter)) {
	moves, err := s.Journals.Moves(r.Run)
	if err != nil {
		r.err = err
		return
	}
	defer moves.Close()
	var move journal.Move
	original := func() *letter.Letter {
		m, err := move.Message()
		if err != nil {
			r.err = fmt.Errorf("run %s: %w", r.Run, err)
		}
		if m == nil {
			return nil
		}
		return s.Reader.Read(m)
	}
	for ctx.Err() == nil {
		if move, err = moves.Next(); err != nil {
			break
		}
		visit(move, original)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("run %s: %w", r.Run, err)
	}
}

func (s Search) match(ctx context.Context, r *searched) {
	test := s.NewTest()
	s.eachMove(ctx, r, func(move journal.Move, original func() *letter.Letter) {
		var l *letter.Letter
		if r.withOriginals {
			l = original()
		}
		var matches bool
		if l != nil {
			r.originals++
			matches = test(l)
		} else {
			r.lacking++
			matches = s.hasWords(move.MessageID) || len(s.Words) == 1 && len(s.Words[0]) >= 6 && strings.HasPrefix(move.ID.String(), s.Words[0])
		}
		if matches && len(r.matches) <= s.Limit {
			r.matches = append(r.matches, namesOf(move.Entry, l))
		}
	})
}

func (s Search) hasWords(text string) bool {
	text = strings.ToLower(text)
	return len(s.Words) > 0 && !slices.ContainsFunc(s.Words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
}

// gather collects a run's moves of the messages that are known. It reads an original only if it has to.
func (s Search) gather(ctx context.Context, r *searched, known *stories) {
	r.sightings, r.omitted = nil, map[int]int{}
	counts, resumption := map[int]int{}, s.resumptionsOf(r)
	s.eachMove(ctx, r, func(move journal.Move, original func() *letter.Letter) {
		var l *letter.Letter
		if known.hasBodies && r.withOriginals && !isName(move.MessageID) {
			l = original()
		}
		story, isKnown := known.find(namesOf(move.Entry, l))
		if !isKnown {
			return
		}
		if counts[story]++; counts[story] > mostMoves {
			r.omitted[story]++
			return
		}
		if l == nil {
			l = original()
		}
		r.sightings = append(r.sightings, sighting{source.Place{Vhost: r.Broker.Vhost}, r, move.Entry, l, move.Lasting, move.Doubt, resumption(move.Attempt)})
	})
}

// resumptionsOf returns a function that says in which resumption of a run an attempt was made, or nil for the run's first try.
func (s Search) resumptionsOf(r *searched) func(journal.MoveAttempt) *journal.Remark {
	remarks := sync.OnceValue(func() []journal.Remark {
		state, err := s.Journals.Load(journal.WholeOf(r.Run))
		if err != nil {
			return nil // The index of its parts is in another vhost's record.
		}
		return state.Remarks
	})
	return func(attempt journal.MoveAttempt) *journal.Remark {
		if attempt.Number <= 1 && !r.IsPart() { // A part may first be tried when its run is resumed.
			return nil
		}
		for _, remark := range slices.Backward(remarks()) {
			if remark.Did == journal.Resumed && !remark.At.After(attempt.At) {
				return &remark
			}
		}
		return nil
	}
}

func (s Search) conclude(f *Findings, runs []*searched, present []sighting, known *stories) {
	byStory, omitted := make([][]sighting, known.count), map[int]int{}
	add := func(sightings []sighting) {
		for _, seen := range sightings {
			if story, isKnown := known.find(namesOf(seen.entry, seen.letter)); isKnown && len(byStory[story]) < mostMoves {
				byStory[story] = append(byStory[story], seen)
			} else if isKnown {
				omitted[story]++
			}
		}
	}
	add(present)
	for _, r := range runs {
		add(r.sightings)
		for story, n := range r.omitted {
			omitted[story] += n
		}
		f.Originals += r.originals
		f.Lacking += r.lacking
		f.Unreadable = errors.Join(f.Unreadable, r.err)
		if r.lacking > 0 {
			f.LackingRuns = append(f.LackingRuns, r.Run)
		}
		if r.lacking > 0 && len(r.sightings) == 0 && s.hasWords(r.Command+" "+r.Note) {
			f.Mentioning = append(f.Mentioning, r.Summary)
		}
	}
	for story, sightings := range byStory {
		if len(sightings) > 0 {
			m := tell(s.Journals, sightings)
			m.Omitted = omitted[story]
			f.Messages = append(f.Messages, m)
		}
	}
	f.HasMore = known.hasMore
}
