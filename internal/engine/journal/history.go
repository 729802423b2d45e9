package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// recentRuns is how many of a topic's newest runs are compared with their files, even if the index has them as
// finished. That notices a recent journal which has been restored from a backup, or has lost its end.
const recentRuns = 64

// Runs returns the runs and parts that are about any of the topics, newest first. It reads their journals and no
// others. The error has an *UnreadableError for each that cannot be read, and comes with the rest of the answer,
// which is enough to show but not to decide on.
func (s *Store) Runs(about ...Topic) ([]Summary, error) { return s.ask(about, false) }

// Unfinished is Runs for those that are running, were interrupted or stopped, or have been abandoned.
func (s *Store) Unfinished(about Topic) ([]Summary, error) { return s.ask([]Topic{about}, true) }

func (s *Store) ask(about []Topic, onlyUnfinished bool) (runs []Summary, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return nil, err
	}
	var failures []error
	asked := map[*indexEntry]bool{}
	for _, t := range about {
		for _, e := range s.candidates(t, onlyUnfinished) {
			if asked[e] {
				continue
			}
			read := s.current(e)
			if read == nil || !s.concerns(t, e, read) {
				continue
			}
			asked[e] = true
			if read.err != nil {
				failures = append(failures, read.err)
			} else if !onlyUnfinished || !read.End.isFinal() {
				runs = append(runs, s.soFar(read.Summary))
			}
		}
	}
	slices.SortFunc(runs, func(a, b Summary) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.Run, b.Run)) })
	return runs, errors.Join(failures...)
}

// candidates returns the entries whose journals have to be read for a question.
func (s *Store) candidates(t Topic, onlyUnfinished bool) (found []*indexEntry) {
	recent, wholes := 0, map[string]bool{}
	for _, e := range slices.Backward(s.index.byTopic[t.key]) {
		if e.absent || t.only != "" && t.only != e.run {
			continue
		}
		if whole := WholeOf(e.run); t.newest > 0 && !wholes[whole] {
			if len(wholes) == t.newest {
				continue
			}
			wholes[whole] = true
		}
		recent++
		if !onlyUnfinished || e.finalSize == 0 || recent <= recentRuns && s.sizeOf(s.Path(e.run)) != e.finalSize {
			found = append(found, e)
		}
	}
	if t.guardsRepeat {
		found = append(found, s.index.unknown...)
	}
	return found
}

// current returns an entry's journal as it is now, or nil if that has gone. It corrects the index if need be.
func (s *Store) current(e *indexEntry) *summaryAt {
	last := e.read
	e.read = s.readSummary(e.run, last)
	if e.read == nil || e.read == last || e.read.err != nil {
		return e.read
	}
	if isFinal := e.read.End.isFinal(); isFinal && e.finalSize != e.read.size || !isFinal && e.finalSize != 0 || len(e.topics) == 0 {
		_ = s.index.append(s.index.put(s.entryOf(e.read))) // The next process reads it again.
	}
	return e.read
}

// concerns reports whether a journal belongs in the answer about a topic, or may for all that is known of it.
func (s *Store) concerns(t Topic, e *indexEntry, read *summaryAt) bool {
	if t.on != nil && read.Format == format && !read.Broker.Is(*t.on) {
		return false
	}
	if since := s.index.entries[t.since]; read.err != nil && since != nil && since != e && !read.modified.IsZero() {
		// A file's time is coarser than a run's.
		if began := s.current(since); began != nil && read.modified.Add(2*time.Second).Before(began.Started) {
			return false
		}
	}
	return t.key == everything || len(e.topics) == 0 || slices.Contains(e.topics, t.key)
}

// soFar completes the summary of a run whose last attempt has no end. One over many queues has its parts' counts.
func (s *Store) soFar(run Summary) Summary {
	if !run.End.At.IsZero() {
		return run
	}
	run.Running = s.Running(run.Run)
	for i := range run.Parts {
		if e := s.index.entries[PartID(run.Run, i)]; e != nil && s.current(e) != nil {
			part := e.read.End
			run.End.Matched += part.Matched
			run.End.Moved += part.Moved
			run.End.Stayed += part.Stayed
			run.End.InDoubt += part.InDoubt
		}
	}
	return run
}

// IDs lists the runs and parts that have a topic, oldest first. It reads no journal.
func (s *Store) IDs(t Topic) (runs []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.refresh()
	for _, e := range s.index.byTopic[t.key] {
		if !e.absent {
			runs = append(runs, e.run)
		}
	}
	return runs, err
}

// Summary returns one run's line in the history.
func (s *Store) Summary(run string) (Summary, error) {
	read := s.readSummary(run, nil)
	if read == nil {
		return Summary{}, fmt.Errorf("run %s: %w", run, fs.ErrNotExist)
	}
	return read.Summary, read.err
}

// IsAbout reports whether a run in the history has a topic. It reads no journal.
func (s *Store) IsAbout(run string, t Topic) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.refresh()
	e := s.index.entries[run]
	return e != nil && !e.absent && slices.Contains(e.topics, t.key), err
}

// Find returns the run whose id starts with prefix. A part of a run is found only by its whole id.
func (s *Store) Find(prefix string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index.entries[prefix] != nil && s.Has(prefix) {
		return prefix, nil
	}
	s.index.listed = time.Time{} // It may have been copied here a moment ago.
	if err := s.refresh(); err != nil {
		return "", err
	}
	var matches []string
	for run := range s.index.entries {
		isMeant := run == prefix || prefix != "" && WholeOf(run) == run && strings.HasPrefix(run, prefix)
		if isMeant && s.Has(run) {
			matches = append(matches, run)
		}
	}
	switch len(matches) {
	case 0:
		for run := range s.index.entries {
			if prefix != "" && strings.HasPrefix(run, prefix) && s.Has(run) {
				return "", remedy.Errorf("the history has only a part of run %s, which began in another vhost: name that with %s, or name the part, %s",
					WholeOf(run), remedy.Vhost, run)
			}
		}
		return "", remedy.Errorf("no run %q in the history: %s lists them", prefix, remedy.Command("history"))
	case 1:
		return matches[0], nil
	}
	slices.Sort(matches)
	return "", fmt.Errorf("%q could be any of the runs %s", prefix, strings.Join(matches, ", "))
}

// sizeOf is 0 for a file that is missing.
func (s *Store) sizeOf(path string) int64 {
	info, err := s.disk.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
