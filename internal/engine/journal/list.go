package journal

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// Summary is a run's line in the history.
type Summary struct {
	Header
	// End is that of the last attempt. If that was killed or is running, it has the counts so far.
	End     End
	Running bool
}

// List returns the runs and their parts, newest first, and an error for each journal that cannot be read.
func (s *Store) List() (summaries []Summary, damaged []error) {
	for _, run := range s.runs() {
		summary, err := s.summary(run)
		if err != nil {
			damaged = append(damaged, err)
			continue
		}
		summaries = append(summaries, summary)
	}
	addUpParts(summaries)
	slices.SortStableFunc(summaries, func(a, b Summary) int { return b.Started.Compare(a.Started) })
	return summaries, damaged
}

// closedJournal stands for as long as nothing is appended to its file.
type closedJournal struct {
	Summary
	size int64
}

func (s *Store) recall(run string) (closedJournal, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, ok := s.closed[run]
	return known, ok
}

func (s *Store) remember(j closedJournal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed[j.Run] = j
}

// summary reads only the two ends of a journal that was closed.
func (s *Store) summary(run string) (Summary, error) {
	info, err := s.disk.Stat(s.Path(run))
	if err != nil {
		return Summary{}, err
	}
	if known, ok := s.recall(run); ok && known.size == info.Size() {
		return known.Summary, nil
	}
	r, err := s.openReader(run)
	if err != nil {
		return Summary{}, err
	}
	defer r.close()
	if end := lastEnd(r.file); end != nil {
		summary := Summary{Header: r.header, End: *end}
		s.remember(closedJournal{summary, info.Size()})
		return summary, nil
	}
	state := NewState(r.header)
	if err := r.each(state.Apply); err != nil {
		return Summary{}, err
	}
	if state.End == nil {
		state.End = &End{Matched: state.Moved, Moved: state.Moved, InDoubt: len(state.InDoubt())}
	}
	return Summary{Header: r.header, End: *state.End, Running: s.Running(run)}, nil
}

func lastEnd(file disk.File) *End {
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, min(info.Size(), 4<<10))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return nil
	}
	tail, whole := bytes.CutSuffix(tail, []byte("\n"))
	var rec Record
	if !whole || json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &rec) != nil {
		return nil
	}
	return rec.End
}

// Running reports whether a process is at work on the run.
func (s *Store) Running(run string) bool { return s.disk.IsLocked(s.lockPath("run-" + run)) }
